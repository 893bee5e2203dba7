# `make check` runs the tests that need no guest; scripts/test sets the machine up first.
SHELL_TESTS = \
	tests/shell/annotate.test \
	tests/shell/archive.test \
	tests/shell/command_line.test \
	tests/shell/completion.test \
	tests/shell/counters.test \
	tests/shell/daemon.test \
	tests/shell/debug_files.test \
	tests/shell/diff.test \
	tests/shell/export.test \
	tests/shell/faults.test \
	tests/shell/functions.test \
	tests/shell/gaps.test \
	tests/shell/go.test \
	tests/shell/html.test \
	tests/shell/import.test \
	tests/shell/jit.test \
	tests/shell/keeping.test \
	tests/shell/languages.test \
	tests/shell/limits.test \
	tests/shell/lines.test \
	tests/shell/list.test \
	tests/shell/metrics.test \
	tests/shell/names.test \
	tests/shell/oprofile_events.test \
	tests/shell/oprofile_reports.test \
	tests/shell/record.test \
	tests/shell/released.test \
	tests/shell/report.test \
	tests/shell/shares.test \
	tests/shell/stacks.test \
	tests/shell/stalls.test \
	tests/shell/stat.test \
	tests/shell/surroundings.test \
	tests/shell/system.test \
	tests/shell/top.test
if HAVE_MAN
SHELL_TESTS += tests/shell/manual.test
endif
if HAVE_FLEET
SHELL_TESTS += tests/shell/clickhouse.test tests/shell/pyroscope.test
endif
TESTS = $(SHELL_TESTS)
# A recorder of the whole system would meet its hung mounts, and could then not end.
tests/shell/stalls.log: \
	tests/shell/clickhouse.log tests/shell/completion.log tests/shell/counters.log \
	tests/shell/daemon.log tests/shell/jit.log tests/shell/keeping.log tests/shell/names.log \
	tests/shell/oprofile_events.log tests/shell/pyroscope.log tests/shell/record.log \
	tests/shell/system.log tests/shell/top.log
TAP_DRIVER = env AM_TAP_AWK='$(AWK)' $(SHELL) $(top_srcdir)/build-aux/tap-driver.sh --comments
LOG_DRIVER = $(TAP_DRIVER)
TEST_LOG_DRIVER = $(TAP_DRIVER)
AM_TESTS_ENVIRONMENT = export XPROF_BUILD='$(abs_builddir)';

check_PROGRAMS += tests/forge
tests_forge_LDADD = $(LOWER_LIBS)
check_PROGRAMS += bench/generate
bench_generate_LDADD = $(LOWER_LIBS)
check_PROGRAMS += tests/browser/compose
tests_browser_compose_LDADD = $(LOWER_LIBS)

if HAVE_CHECK
check_PROGRAMS += tests/unit/run
TESTS += tests/unit/run
endif
tests_unit_run_CFLAGS = $(AM_CFLAGS) $(CHECK_CFLAGS)
tests_unit_run_LDADD = libdaemon.a libstat.a libprocess.a libperf.a $(REPORT_LIBS) $(CAP_LIBS) \
	$(CHECK_LIBS)
tests_unit_run_SOURCES = \
	tests/unit/collector.c \
	tests/unit/diff.c \
	tests/unit/events.c \
	tests/unit/format.c \
	tests/unit/import.c \
	tests/unit/main.c \
	tests/unit/metric.c \
	tests/unit/option.c \
	tests/unit/properties.c \
	tests/unit/ring.c \
	tests/unit/scope.c \
	tests/unit/sessions.c tests/unit/sessions.h \
	tests/unit/stat.c \
	tests/unit/suites.h \
	tests/unit/unwind.c \
	tests/unit/view.c

include tests/fuzz/local.mk
