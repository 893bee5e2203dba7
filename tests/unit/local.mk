if HAVE_CHECK
check_PROGRAMS += tests/unit/run
UNIT_TESTS += tests/unit/run
endif
tests_unit_run_CFLAGS = $(AM_CFLAGS) $(CHECK_CFLAGS)
tests_unit_run_LDADD = libfuzz.a libdaemon.a libstat.a libprocess.a libperf.a $(REPORT_LIBS) $(CAP_LIBS) \
	$(BPF_LIBS) $(CHECK_LIBS)
tests_unit_run_SOURCES = \
	tests/unit/bpf.c \
	tests/unit/cfi.c \
	tests/unit/collector.c \
	tests/unit/derive.c \
	tests/unit/diff.c \
	tests/unit/events.c \
	tests/unit/flusher.c \
	tests/unit/format.c \
	tests/unit/heap.c \
	tests/unit/hotspot.c \
	tests/unit/import.c \
	tests/unit/fake_thread.c tests/unit/fake_thread.h \
	tests/unit/joins.c \
	tests/unit/main.c \
	tests/unit/metric.c \
	tests/unit/option.c \
	tests/unit/pipeline.c \
	tests/unit/properties.c \
	tests/unit/python.c \
	tests/unit/replay.c tests/unit/replay.h \
	tests/unit/ring.c \
	tests/unit/scope.c \
	tests/unit/sessions.c tests/unit/sessions.h \
	tests/unit/stat.c \
	tests/unit/suites.h \
	tests/unit/rollup.c \
	tests/unit/unwind.c \
	tests/unit/v8.c \
	tests/unit/view.c \
	tests/unit/vms.c
