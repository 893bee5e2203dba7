/* The source that reads a recording of perf's. One drain gives all of it. */
#ifndef XP_DAEMON_SOURCE_IMPORT_IMPORT_SOURCE_H
#define XP_DAEMON_SOURCE_IMPORT_IMPORT_SOURCE_H

#include "daemon/source/import/event_slots.h"

/*
 * A file has no pauses in which to flush, so this comes before each sample. With `full`, the
 * sample's event needs a new segment. A result other than 0 ends the drain.
 */
typedef int xp_import_pause(void *user, bool full);

struct xp_import_source {
	struct xp_source source; /* frees all of it */
	struct xp_event_slots *slots;
	uint64_t now_ns; /* the latest time so far */
};

/* Borrows all. */
struct xp_import_source *xp_import_source_new(struct xp_data_reader *reader,
					      struct xp_sample_sink *sink, xp_import_pause *pause,
					      void *user);

/* Sets the run's target, and its way of taking stacks. */
void xp_import_describe_run(const struct xp_manifest *manifest, struct xp_run_info *run);

#endif
