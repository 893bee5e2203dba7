AM_CPPFLAGS = -D_GNU_SOURCE -D_FILE_OFFSET_BITS=64 -I$(top_srcdir) $(BASE_CFLAGS) $(JSON_CFLAGS)
AM_CFLAGS = -std=c11 -Wall -Wextra -pthread
AM_LDFLAGS = -Wl,--as-needed
ARFLAGS = cr

# The build tree has the layout of a prefix, so bin/xprof runs in place.
bin_PROGRAMS = bin/xprof
pkglibexec_PROGRAMS = libexec/xprof/xprofd libexec/xprof/xprof-report
noinst_LIBRARIES = libdaemon.a libreport.a libperf.a libevents.a libsession.a libbase.a

LOWER_LIBS = libevents.a libsession.a libbase.a $(BASE_LIBS)
DAEMON_LIBS = libdaemon.a libperf.a $(LOWER_LIBS)
REPORT_LIBS = libreport.a $(LOWER_LIBS) $(JSON_LIBS) $(BFD_LIBS) -lm

bin_xprof_SOURCES = cli/xprof.c
bin_xprof_CPPFLAGS = -D_GNU_SOURCE -DPKGLIBEXECDIR='"$(pkglibexecdir)"'

libexec_xprof_xprofd_SOURCES = daemon/main.c
libexec_xprof_xprofd_LDADD = $(DAEMON_LIBS)

libexec_xprof_xprof_report_SOURCES = report/main.c
libexec_xprof_xprof_report_LDADD = $(REPORT_LIBS)

libbase_a_SOURCES = \
	libbase/clock.h \
	libbase/command.c libbase/command.h \
	libbase/cursor.h \
	libbase/error.c libbase/error.h \
	libbase/file.c libbase/file.h \
	libbase/interner.c libbase/interner.h \
	libbase/put.h \
	libbase/text.c libbase/text.h \
	libbase/weight.h

libsession_a_SOURCES = \
	libsession/binary.c libsession/binary.h \
	libsession/cache.c libsession/cache.h \
	libsession/chunk.c libsession/chunk.h \
	libsession/columns.c libsession/columns.h \
	libsession/coverage.c libsession/coverage.h \
	libsession/entry.c libsession/entry.h \
	libsession/format.h \
	libsession/reader.c libsession/reader.h \
	libsession/store.c libsession/store.h \
	libsession/writer.c libsession/writer.h

libevents_a_SOURCES = \
	libevents/events.c libevents/events.h

libperf_a_SOURCES = \
	libperf/counter.c libperf/counter.h \
	libperf/host.c libperf/host.h \
	libperf/merge.c libperf/merge.h \
	libperf/record.c libperf/record.h \
	libperf/refusal.c libperf/refusal.h \
	libperf/ring.c libperf/ring.h

libdaemon_a_SOURCES = \
	daemon/aggregate.c daemon/aggregate.h \
	daemon/batch.c daemon/batch.h \
	daemon/budget.c daemon/budget.h \
	daemon/cgroup.c daemon/cgroup.h \
	daemon/child.c daemon/child.h \
	daemon/commands.h \
	daemon/doctor.c \
	daemon/heritage.c daemon/heritage.h \
	daemon/image.c daemon/image.h \
	daemon/images.c daemon/images.h \
	daemon/kallsyms.c daemon/kallsyms.h \
	daemon/kernel.c daemon/kernel.h \
	daemon/kernel_names.c daemon/kernel_names.h \
	daemon/maps.c daemon/maps.h \
	daemon/pipeline.c daemon/pipeline.h \
	daemon/plan.c daemon/plan.h \
	daemon/procfs.c daemon/procfs.h \
	daemon/record_command.c \
	daemon/recorder.c daemon/recorder.h \
	daemon/request.c daemon/request.h \
	daemon/rings.c daemon/rings.h \
	daemon/sampler.c daemon/sampler.h \
	daemon/scribe.c daemon/scribe.h \
	daemon/signals.c daemon/signals.h \
	daemon/summary.c daemon/summary.h \
	daemon/target.c daemon/target.h \
	daemon/tasks.c daemon/tasks.h \
	daemon/unwind/aarch64.c \
	daemon/unwind/arch.c daemon/unwind/arch.h \
	daemon/unwind/code.c daemon/unwind/code.h \
	daemon/unwind/frame.h \
	daemon/unwind/i386.c \
	daemon/unwind/program.c daemon/unwind/program.h \
	daemon/unwind/rule.h \
	daemon/unwind/rule_cache.c daemon/unwind/rule_cache.h \
	daemon/unwind/walk.c daemon/unwind/walk.h \
	daemon/unwind/x86.c daemon/unwind/x86.h \
	daemon/unwind/x86_64.c \
	daemon/vdso.c daemon/vdso.h

libreport_a_SOURCES = \
	report/commands.h \
	report/export/folded.c report/export/folded.h \
	report/export_command.c \
	report/filter.c report/filter.h \
	report/load.c report/load.h \
	report/profile.c report/profile.h \
	report/query.c report/query.h \
	report/report_command.c \
	report/symbols/bounds.c report/symbols/bounds.h \
	report/symbols/elf_names.c report/symbols/elf_names.h \
	report/symbols/locate.c report/symbols/locate.h \
	report/symbols/match.c report/symbols/match.h \
	report/symbols/plt.c report/symbols/plt.h \
	report/symbols/symbolize.c report/symbols/symbolize.h \
	report/symbols/symtab.c report/symbols/symtab.h \
	report/views/empty.c report/views/empty.h \
	report/views/header.c report/views/header.h \
	report/views/json.c report/views/json.h \
	report/views/keys.c report/views/keys.h \
	report/views/label.c report/views/label.h \
	report/views/outline.c report/views/outline.h \
	report/views/terminal.c report/views/terminal.h \
	report/views/text.c report/views/text.h \
	report/views/view.c report/views/view.h

# `make check` runs the tests that need no guest; scripts/test sets the machine up first.
SHELL_TESTS = \
	tests/shell/faults.test \
	tests/shell/names.test \
	tests/shell/record.test \
	tests/shell/report.test \
	tests/shell/stacks.test
TESTS = $(SHELL_TESTS)
TAP_DRIVER = env AM_TAP_AWK='$(AWK)' $(SHELL) $(top_srcdir)/build-aux/tap-driver.sh --comments
LOG_DRIVER = $(TAP_DRIVER)
TEST_LOG_DRIVER = $(TAP_DRIVER)
AM_TESTS_ENVIRONMENT = export XPROF_BUILD='$(abs_builddir)';

if HAVE_CHECK
check_PROGRAMS = tests/unit/run
TESTS += tests/unit/run
endif
tests_unit_run_CFLAGS = $(AM_CFLAGS) $(CHECK_CFLAGS)
tests_unit_run_LDADD = libdaemon.a libperf.a $(REPORT_LIBS) $(CHECK_LIBS)
tests_unit_run_SOURCES = \
	tests/unit/collector.c \
	tests/unit/format.c \
	tests/unit/main.c \
	tests/unit/option.c \
	tests/unit/ring.c \
	tests/unit/sessions.c tests/unit/sessions.h \
	tests/unit/suites.h \
	tests/unit/unwind.c \
	tests/unit/view.c

dist_doc_DATA = README.md doc/architecture.md doc/format.md doc/performance.md doc/record.md \
	doc/report.md
EXTRA_DIST = $(SHELL_TESTS) tests/shell/lib.sh tests/guest tests/install.test tests/workloads \
	bench scripts
