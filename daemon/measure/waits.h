/* The time that a thread spends off its CPU, and the stack that it waits in. */
#ifndef XP_DAEMON_MEASURE_WAITS_H
#define XP_DAEMON_MEASURE_WAITS_H

#include <glib.h>

#include "daemon/stack/unwind/walk.h"

enum xp_wait_state {
	XP_WAIT_NONE,
	XP_WAIT_SAMPLED, /* its stack has come; the record of its switch follows */
	XP_WAIT_ON,
};

/* A zeroed struct is no wait. Its memory is reused from one wait to the next. */
struct xp_wait {
	enum xp_wait_state state;
	uint64_t since_ns; /* the time up to here has been credited */
	uint32_t cpu;
	enum xp_walk_end end;
	GArray *frames; /* struct xp_frame, each with a reference to its image */
};

/* Forgets any earlier wait's. */
void xp_wait_set_stack(struct xp_wait *wait, const struct xp_frames *frames);

void xp_wait_add_leaf(struct xp_wait *wait, struct xp_image *image);

/* Sets `frames` to its stack, and returns the nanoseconds up to `now_ns` that are still owed. */
uint64_t xp_wait_take(struct xp_wait *wait, uint64_t now_ns, struct xp_frames *frames);

void xp_wait_clear(struct xp_wait *wait);

/*
 * Walks the user stack of a thread that blocked before the recording. /proc gives only its pc and
 * its stack pointer, so the walk may stop early. No frames if the thread is running, or gone.
 */
enum xp_walk_end xp_wait_inspect(struct xp_rule_cache *rules, const struct xp_maps *maps,
				 uint32_t pid, uint32_t tid, struct xp_frames *frames);

#endif
