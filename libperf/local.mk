libperf_a_SOURCES = \
	libperf/counter.c libperf/counter.h \
	libperf/data/backlog.c libperf/data/backlog.h \
	libperf/data/bytes.h \
	libperf/data/deferred.c libperf/data/deferred.h \
	libperf/data/header.c libperf/data/header.h \
	libperf/data/manifest.c libperf/data/manifest.h \
	libperf/data/off_cpu.c libperf/data/off_cpu.h \
	libperf/data/reader.c libperf/data/reader.h \
	libperf/data/recording.c libperf/data/recording.h \
	libperf/data/stream.c libperf/data/stream.h \
	libperf/data/tracing.c libperf/data/tracing.h \
	libperf/host.c libperf/host.h \
	libperf/merge.c libperf/merge.h \
	libperf/pulse.c libperf/pulse.h \
	libperf/record.c libperf/record.h \
	libperf/refusal.c libperf/refusal.h \
	libperf/ring.c libperf/ring.h \
	libperf/stamp.c libperf/stamp.h \
	libperf/trial.c libperf/trial.h
