# The programs that write sessions for tests, and the tests of what reads sessions.
check_PROGRAMS += tests/compose/compose
tests_compose_compose_SOURCES = tests/compose/compose.c tests/compose/words.c tests/compose/words.h
tests_compose_compose_LDADD = $(LOWER_LIBS)
EXTRA_DIST += tests/compose/README.md tests/compose/lib.sh tests/compose/program.c \
	tests/browser/lib.sh tests/shell/limits.sh tests/shell/oprofile_reports.sh \
	tests/consumers/package.json tests/consumers/package-lock.json \
	tests/consumers/flame_graph.py tests/consumers/speedscope.js tests/consumers/tables.py

# The longest come first, so that no core is left idle at the end.
if HAVE_FLEET
EXACT_TESTS += tests/shell/clickhouse.test tests/shell/pyroscope.test
LIVE_TESTS += tests/shell/push_live.test
endif
EXACT_TESTS += \
	tests/shell/html.test \
	tests/shell/lines.test \
	tests/shell/oprofile_reports.test \
	tests/shell/export.test \
	tests/shell/limits.test \
	tests/shell/annotate.test \
	tests/shell/archive.test \
	tests/shell/command_line.test \
	tests/shell/completion.test \
	tests/shell/debug_files.test \
	tests/shell/diff.test \
	tests/shell/flame_graph.test \
	tests/shell/memory.test \
	tests/shell/metrics.test \
	tests/shell/released.test \
	tests/shell/report.test \
	tests/shell/shares.test
LIVE_TESTS += \
	tests/shell/limits_live.test \
	tests/shell/list.test \
	tests/shell/metrics_live.test \
	tests/shell/oprofile_reports_live.test \
	tests/shell/readers_live.test \
	tests/shell/top.test
if HAVE_MAN
EXACT_TESTS += tests/shell/manual.test
endif

# export.test installs its consumers there.
distclean-local:
	rm -rf tests/consumers/npm
