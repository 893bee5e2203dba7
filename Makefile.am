AM_CPPFLAGS = -D_GNU_SOURCE -D_FILE_OFFSET_BITS=64 -I$(top_srcdir) $(BASE_CFLAGS) $(JSON_CFLAGS) $(BPF_CFLAGS)
AM_CFLAGS = -std=c11 -Wall -Wextra -pthread
AM_LDFLAGS = -Wl,--as-needed
ARFLAGS = cr

# The build tree has the layout of a prefix, so bin/xprof runs in place.
bin_PROGRAMS = bin/xprof
pkglibexec_PROGRAMS = libexec/xprof/xprofd libexec/xprof/xprof-report \
	libexec/xprof/xprof-stat libexec/xprof/xprof-list libexec/xprof/xprof-control \
	libexec/xprof/xprof-annotate
noinst_LIBRARIES = libdaemon.a libreport.a libstat.a libprocess.a libperf.a libevents.a \
	libsession.a libbinary.a libbase.a

LOWER_LIBS = libevents.a libsession.a libbinary.a libbase.a $(BASE_LIBS) $(DL_LIBS) -lm
DAEMON_LIBS = libdaemon.a libprocess.a libperf.a $(LOWER_LIBS) $(CAP_LIBS) $(BPF_LIBS)
REPORT_LIBS = libreport.a $(LOWER_LIBS) $(JSON_LIBS) $(LZMA_LIBS) $(BFD_LIBS)

# Not $(libdir): systemd looks in lib/ on every architecture.
unitdir = $(prefix)/lib/systemd/system
unit_DATA = share/systemd/xprof.service
CLEANFILES = $(unit_DATA)

MAKE_UNIT = $(AM_V_GEN)$(MKDIR_P) share/systemd && \
	sed -e 's|[@]bindir@|$(bindir)|' -e 's|[@]docdir@|$(docdir)|' $(srcdir)/$@.in >$@

share/systemd/xprof.service: share/systemd/xprof.service.in Makefile
	$(MAKE_UNIT)
share/systemd/xprof-push.service: share/systemd/xprof-push.service.in Makefile
	$(MAKE_UNIT)

check_PROGRAMS =
dist_pkgdata_DATA =
dist_doc_DATA = NEWS README.md events/COPYING.libpfm4 doc/admin.md doc/annotate.md doc/branches.md doc/browse.md doc/data.md \
	doc/architecture.md doc/compatibility.md doc/count.c doc/diff.md doc/events.md doc/export.md \
	doc/fleet.md doc/format.md doc/hardware.md doc/heap.md doc/html.md doc/import.md doc/install.md doc/libevents.md \
	doc/limits.md doc/metrics.md doc/oprofile.md doc/performance.md doc/pgo.md doc/record.md doc/report.md doc/runtime-internals.md doc/runtimes.md \
	doc/report.png doc/security.md doc/stacks.md doc/stat.md doc/symbols.md doc/waits.md
EXTRA_DIST = $(SHELL_TESTS) tests/shell/lib.sh tests/guest tests/install.test tests/workloads \
	bench scripts events libevents/embed.awk libevents/libevents.map share/systemd/xprof.service.in

AM_DISTCHECK_CONFIGURE_FLAGS = --enable-oprofile-names

# A folder in EXTRA_DIST comes with all that was built in it.
dist-hook:
	chmod -R u+w '$(distdir)'
	cd '$(distdir)' && rm -f $(check_PROGRAMS) tests/guest/*.log && \
	find . \( -name .deps -o -name .dirstamp -o -name __pycache__ -o -name '*.o' -o -name '*.trs' \) \
		-prune -exec rm -r {} +

include libbase/local.mk
include libbinary/local.mk
include libsession/local.mk
include libevents/local.mk
include libperf/local.mk
include libprocess/local.mk
include commands/control/local.mk
include commands/list/local.mk
include commands/stat/local.mk
include daemon/local.mk
include report/local.mk
include compat/local.mk
include commands/xprof/local.mk
include share/completion/local.mk
include share/man/local.mk
include tests/released/local.mk
include debian/local.mk
include tests/local.mk
