# `make check` runs the tests that need no guest; scripts/test sets the machine up first.
#
# Exact tests run side by side. A live one waits until it has the machine to itself (see
# tests/shell/lib.sh), so with -j the live ones come last, where they hold nothing up.
UNIT_TESTS =
EXACT_TESTS = \
	tests/shell/branches.test \
	tests/shell/browse.test \
	tests/shell/cache.test \
	tests/shell/damage.test \
	tests/shell/data.test \
	tests/shell/filters.test \
	tests/shell/import.test \
	tests/shell/ophelp.test \
	tests/shell/pgo.test \
	tests/shell/runtime_frames.test \
	tests/shell/symbols.test \
	tests/shell/topdown.test \
	tests/shell/vendor.test \
	tests/shell/windows.test
LIVE_TESTS = \
	tests/shell/bpf.test \
	tests/shell/counters.test \
	tests/shell/daemon.test \
	tests/shell/data_live.test \
	tests/shell/faults.test \
	tests/shell/functions.test \
	tests/shell/frames.test \
	tests/shell/gaps.test \
	tests/shell/go.test \
	tests/shell/heap.test \
	tests/shell/java.test \
	tests/shell/javascript.test \
	tests/shell/jit.test \
	tests/shell/joins.test \
	tests/shell/keeping.test \
	tests/shell/known_answers.test \
	tests/shell/languages.test \
	tests/shell/moments.test \
	tests/shell/names.test \
	tests/shell/oprofile_events.test \
	tests/shell/other_runtimes.test \
	tests/shell/pause.test \
	tests/shell/perf.test \
	tests/shell/pmu.test \
	tests/shell/python.test \
	tests/shell/record.test \
	tests/shell/stacks.test \
	tests/shell/stalls.test \
	tests/shell/stat.test \
	tests/shell/surroundings.test \
	tests/shell/system.test \
	tests/shell/topdown_live.test \
	tests/shell/waits.test
SHELL_TESTS = $(EXACT_TESTS) $(LIVE_TESTS)
TESTS = $(UNIT_TESTS) $(SHELL_TESTS)
# The unit tests take longest. They wait for a look at config.h, and would otherwise start last.
$(SHELL_TESTS:.test=.log): | config.h
TAP_DRIVER = env AM_TAP_AWK='$(AWK)' $(SHELL) $(top_srcdir)/build-aux/tap-driver.sh --comments
LOG_DRIVER = $(TAP_DRIVER)
TEST_LOG_DRIVER = $(TAP_DRIVER)
# The unit tests take the lock that exact shell tests take for themselves.
LOG_COMPILER = flock --shared --close tests
AM_TESTS_ENVIRONMENT = export XPROF_BUILD='$(abs_builddir)';
EXTRA_DIST += tests/shell/lib

clean-local:
	rm -rf tests/compiled

check_PROGRAMS += tests/bpf/compare
tests_bpf_compare_LDADD = $(DAEMON_LIBS)

check_PROGRAMS += bench/generate
bench_generate_LDADD = $(LOWER_LIBS)

include tests/compose/local.mk
include tests/fuzz/local.mk
include tests/unit/local.mk
