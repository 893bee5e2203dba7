/* What one flush hands from the draining thread to the writing thread. */
#ifndef XP_DAEMON_STORE_BATCH_H
#define XP_DAEMON_STORE_BATCH_H

#include "libsession/columns.h"

struct xp_batch {
	/* struct xp_event_info: a segment's further events, if it starts with none; else NULL. */
	GArray *events;
	GArray *contexts; /* struct xp_context_info, with its names in `strings` */
	struct xp_tree_part tree;
	GStringChunk *strings;
	GArray *rows;	    /* struct xp_row */
	GPtrArray *caveats; /* sentences on what the profile lacks */
	uint64_t origin_ns; /* the start of the recording, on the monotonic clock */
	struct xp_tally tallies[XP_MAX_EVENTS];
	struct xp_progress progress;
	uint64_t next_segment_unix_ns; /* if not 0, another segment follows, starting then */
};

struct xp_batch *xp_batch_new(void);
void xp_batch_free(struct xp_batch *batch);

#endif
