/* The source that reads a recording of perf's. It is not polled, so it is no struct xp_source. */
#ifndef XP_DAEMON_SOURCE_IMPORT_IMPORT_SOURCE_H
#define XP_DAEMON_SOURCE_IMPORT_IMPORT_SOURCE_H

#include "daemon/source/import/event_slots.h"
#include "libperf/ring.h"

/*
 * A file has no pauses in which to flush, so this comes before each sample. With `full`, the
 * sample's event needs a new segment. A result other than 0 ends the reading.
 */
typedef int xp_import_pause(void *user, bool full);

/* Set the first five, which it borrows, and zero the rest. */
struct xp_import_source {
	struct xp_data_reader *reader;
	struct xp_event_slots *slots;
	struct xp_sample_sink *sink;
	xp_import_pause *pause;
	void *user;

	uint64_t now_ns; /* the latest time so far */
	const struct xp_manifest *manifest;
	int machine; /* -1 until the first sample, before which a pipe may not have said */
	uint64_t calls[XP_RECORD_MAX_BYTES / sizeof(uint64_t)];
};

/* Passes the whole recording to the sink. */
int xp_import_source_read(struct xp_import_source *import, struct xp_error *err);

/* Sets the run's target, and its way of taking stacks. */
void xp_import_describe_run(const struct xp_manifest *manifest, struct xp_run_info *run);

#endif
