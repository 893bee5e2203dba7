libsession_a_SOURCES = \
	libsession/cache.c libsession/cache.h \
	libsession/cgroup_path.c libsession/cgroup_path.h \
	libsession/chunk.c libsession/chunk.h \
	libsession/columns.c libsession/columns.h \
	libsession/coverage.c libsession/coverage.h \
	libsession/entry.c libsession/entry.h \
	libsession/event_kind.c libsession/event_kind.h \
	libsession/eviction.c libsession/eviction.h \
	libsession/format.h \
	libsession/holds.c libsession/holds.h \
	libsession/layout.c libsession/layout.h \
	libsession/mount_probe.c libsession/mount_probe.h \
	libsession/node_index.c libsession/node_index.h \
	libsession/reader.c libsession/reader.h \
	libsession/rollup.c libsession/rollup.h \
	libsession/rollup_writer.c libsession/rollup_writer.h \
	libsession/row_set.c libsession/row_set.h \
	libsession/segment_filter.c libsession/segment_filter.h \
	libsession/session.c libsession/session.h \
	libsession/snapshot.c libsession/snapshot.h \
	libsession/status_file.c libsession/status_file.h \
	libsession/store.c libsession/store.h \
	libsession/trivial.c libsession/trivial.h \
	libsession/unnamed.c libsession/unnamed.h \
	libsession/writer.c libsession/writer.h
