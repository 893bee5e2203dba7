/* Sends what a session has beyond the bookmark, segment by segment. */
#ifndef XP_REPORT_FLEET_PUSHER_H
#define XP_REPORT_FLEET_PUSHER_H

#include "report/fleet/bookmark.h"
#include "report/fleet/retry.h"

/* Set the first group, which is borrowed, and zero the rest. */
struct xp_pusher {
	struct xp_sink *sink;
	const struct xp_lookup *lookup;
	bool lines;
	const char *dir, *session; /* as xp_session_find() takes them */
	const char *origin; /* what the bookmark is for, if not that directory; may be NULL */
	const char *state_dir, *since; /* may be NULL */
	struct xp_retry retry;

	char *destination;
	struct xp_bookmark bookmark;
	bool live;		    /* the last segment has not ended */
	uint64_t waiting_unix_ns;   /* then: the start of its first window that is not sent whole */
	uint64_t following_unix_ns; /* since when; or 0 */
	GHashTable *told;	    /* the warnings so far */
};

/* Reaches the server. These two retry what may pass. */
int xp_pusher_connect(struct xp_pusher *pusher, struct xp_error *err);

/* With `partial`, also a window that is still being recorded, if the sink takes that. */
int xp_pusher_push(struct xp_pusher *pusher, bool partial, struct xp_error *err);

/* Goes on pushing until a signal, or a failure that will not pass. */
int xp_pusher_follow(struct xp_pusher *pusher, struct xp_error *err);

#endif
