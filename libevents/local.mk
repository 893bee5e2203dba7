libevents_a_SOURCES = \
	libevents/catalog.c libevents/catalog.h \
	libevents/counters.c libevents/counters.h \
	libevents/cpu_id.c libevents/cpu_id.h \
	libevents/events.h \
	libevents/field.c libevents/field.h \
	libevents/hybrid.c libevents/hybrid.h \
	libevents/listing.c libevents/listing.h \
	libevents/metric.c libevents/metric.h \
	libevents/models.c libevents/models.h \
	libevents/modifiers.c libevents/modifiers.h \
	libevents/names.c libevents/names.h \
	libevents/parse.c \
	libevents/pfm.c libevents/pfm.h \
	libevents/pmu_events.c libevents/pmu_events.h \
	libevents/rules.c \
	libevents/schedule.c libevents/schedule.h \
	libevents/event_selection.c libevents/event_selection.h \
	libevents/suggest.c libevents/suggest.h \
	libevents/sysfs.c libevents/sysfs.h \
	libevents/table.c libevents/table.h \
	libevents/table_syntax.c \
	libevents/terms.c libevents/terms.h \
	libevents/tracefs.c libevents/tracefs.h \
	libevents/word.c libevents/word.h

nodist_libevents_a_SOURCES = libevents/table_files.c
CLEANFILES += libevents/table_files.c

EVENT_FILES = \
	events/amd.events \
	events/arm.events \
	events/cpus.events \
	events/generic.events \
	events/intel-vendor.events \
	events/intel.events \
	events/k7-names.events \
	events/k7.events \
	events/k8-names.events \
	events/k8.events \
	events/metrics.events \
	events/neoverse-vendor.events \
	events/neoverse.events \
	events/p4-early.events \
	events/p4-names.events \
	events/p4.events \
	events/power-sampling.events \
	events/power.events \
	events/power10-names.events \
	events/power10.events \
	events/power6-names.events \
	events/power6.events \
	events/power8-names.events \
	events/power8.events \
	events/power9-names.events \
	events/power9.events \
	events/slots.events \
	events/x86.events \
	events/zen-vendor.events \
	events/zen.events

EXTRA_DIST += tests/vectors

libevents/table_files.c: libevents/embed.awk $(EVENT_FILES) Makefile
	$(AM_V_GEN)$(MKDIR_P) libevents && (cd $(srcdir) && \
		$(AWK) -f libevents/embed.awk $(EVENT_FILES)) >$@.new && mv $@.new $@

# The programs link the archive, which starts faster and lets a prefix move. The shared library is
# for others; on Linux alone, that needs no libtool.
SONAME = libevents.so.1
solibdir = $(libdir)
solib_PROGRAMS = lib/libevents.so.1
lib_libevents_so_1_SOURCES =
lib_libevents_so_1_LDFLAGS = $(AM_LDFLAGS) -shared -Wl,-soname,$(SONAME) \
	-Wl,--version-script=$(srcdir)/libevents/libevents.map \
	-Wl,--undefined=xp_events_parse,--undefined=xp_events_check
lib_libevents_so_1_LDADD = libevents.a libbase.a $(GLIB_LIBS) $(DL_LIBS)
EXTRA_lib_libevents_so_1_DEPENDENCIES = libevents/libevents.map
libevents_a_CFLAGS = $(AM_CFLAGS) -fPIC
pkginclude_HEADERS = libevents/events.h
pkgconfigdir = $(libdir)/pkgconfig
pkgconfig_DATA = libevents/libevents.pc

install-data-hook:
	ln -sf $(SONAME) "$(DESTDIR)$(libdir)/libevents.so"

uninstall-hook:
	rm -f "$(DESTDIR)$(libdir)/libevents.so"
