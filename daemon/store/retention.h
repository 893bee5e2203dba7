/* Keeps `current` within a size and an age by removing old segments. One thread at a time. */
#ifndef XP_DAEMON_STORE_RETENTION_H
#define XP_DAEMON_STORE_RETENTION_H

#include <glib.h>
#include <stdint.h>

#include "libbase/error.h"
#include "libsession/cache.h"

/* Set the first four, and zero the rest. A limit of 0 is none. */
struct xp_retention {
	int dir_fd; /* the session directory, borrowed */
	uint64_t max_bytes, max_age_ns;
	struct xp_cache *cache; /* borrowed, or NULL */
	char *outgrown; /* up to this segment, the copies of binaries take too much; or NULL */
	GQueue closed;	/* oldest first */
	uint64_t closed_bytes, open_bytes;
	uint64_t flush_bytes; /* the most that a recent flush has added */
};

/* At what size, and after what time, a segment should end for the limits to hold. */
uint64_t xp_retention_segment_bytes(uint64_t max_bytes);
uint64_t xp_retention_segment_ns(uint64_t max_age_ns);

/* Measures the closed segments that it does not know yet: all but the last `open` ones. */
void xp_retention_survey(struct xp_retention *retention, guint open);

/*
 * Leaves room for the open segment, which now takes `open_bytes`, to grow. Any result but 0
 * comes with something for the user to hear.
 */
int xp_retention_apply(struct xp_retention *retention, uint64_t open_bytes, struct xp_error *err);

/* Takes account of new rollups, and removes those whose first segments have gone. */
void xp_retention_update(struct xp_retention *retention);

/* It may be used again, and then surveys anew. */
void xp_retention_clear(struct xp_retention *retention);

#endif
