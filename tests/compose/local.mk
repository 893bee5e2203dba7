# The programs that write sessions for tests, and the tests of what reads sessions.
check_PROGRAMS += tests/compose/compose
tests_compose_compose_SOURCES = tests/compose/compose.c tests/compose/words.c tests/compose/words.h
tests_compose_compose_LDADD = $(LOWER_LIBS)
EXTRA_DIST += tests/compose/README.md tests/compose/lib.sh tests/compose/program.c
check_PROGRAMS += tests/forge
tests_forge_LDADD = $(LOWER_LIBS)
check_PROGRAMS += tests/browser/compose
tests_browser_compose_LDADD = $(LOWER_LIBS)

EXACT_TESTS += \
	tests/shell/annotate.test \
	tests/shell/archive.test \
	tests/shell/command_line.test \
	tests/shell/completion.test \
	tests/shell/debug_files.test \
	tests/shell/diff.test \
	tests/shell/export.test \
	tests/shell/html.test \
	tests/shell/limits.test \
	tests/shell/lines.test \
	tests/shell/list.test \
	tests/shell/metrics.test \
	tests/shell/oprofile_reports.test \
	tests/shell/released.test \
	tests/shell/report.test \
	tests/shell/shares.test \
	tests/shell/top.test
if HAVE_MAN
EXACT_TESTS += tests/shell/manual.test
endif
if HAVE_FLEET
EXACT_TESTS += tests/shell/clickhouse.test tests/shell/pyroscope.test
endif
