check_LIBRARIES = libfuzz.a
libfuzz_a_CPPFLAGS = $(AM_CPPFLAGS)
libfuzz_a_SOURCES = \
	report/archive/scratch.c \
	tests/fuzz/decoded.h \
	tests/fuzz/event_file.c \
	tests/fuzz/event_spec.c \
	tests/fuzz/fake_jvm.h tests/fuzz/fake_python.h tests/fuzz/fake_vm.c tests/fuzz/fake_vm.h \
	tests/fuzz/fake_v8.c tests/fuzz/fake_v8.h \
	tests/fuzz/files.c tests/fuzz/files.h \
	tests/fuzz/heap_ring.c \
	tests/fuzz/hotspot.c \
	tests/fuzz/jit.c \
	tests/fuzz/metric.c \
	tests/fuzz/perf_data.c \
	tests/fuzz/profile_spec.c \
	tests/fuzz/python.c \
	tests/fuzz/ring.c \
	tests/fuzz/session.c \
	tests/fuzz/target.h tests/fuzz/targets.c \
	tests/fuzz/unwind.c \
	tests/fuzz/v8.c
if HAVE_ARCHIVE
libfuzz_a_CPPFLAGS += -DFUZZ_ARCHIVE $(ARCHIVE_CFLAGS)
libfuzz_a_SOURCES += report/archive/tar.c report/archive/unpack.c tests/fuzz/archive.c
endif
FUZZ_LIBS = libfuzz.a libopreports.a libopevents.a libcompat.a libdaemon.a libprocess.a libperf.a \
	$(REPORT_LIBS) $(CAP_LIBS) $(BPF_LIBS) $(ARCHIVE_LIBS)

check_PROGRAMS += tests/fuzz/replay
UNIT_TESTS += tests/fuzz/replay
tests_fuzz_replay_LDADD = $(FUZZ_LIBS)
EXTRA_DIST += tests/fuzz/inputs tests/fuzz/excess.py

# Only scripts/fuzz builds it, since it takes clang.
EXTRA_PROGRAMS = tests/fuzz/fuzzer
CLEANFILES += tests/fuzz/fuzzer
tests_fuzz_fuzzer_LDFLAGS = $(AM_LDFLAGS) -fsanitize=fuzzer
tests_fuzz_fuzzer_LDADD = $(FUZZ_LIBS)
