/*
 * Stacks that are kept with their threads' names, for longer than those threads may live. Equal
 * ones are kept once.
 */
#ifndef XP_DAEMON_MEASURE_KEPT_STACKS_H
#define XP_DAEMON_MEASURE_KEPT_STACKS_H

#include "daemon/measure/observation.h"

struct xp_kept_stack {
	struct xp_thread *thread; /* a likeness, which has only ids and names */
	const struct xp_frame *frames;
	size_t frame_count;
	enum xp_walk_end end;
	unsigned hash, users;
};

/* Free it with g_hash_table_unref(), after every stack has been put. */
GHashTable *xp_kept_stacks_new(void);

struct xp_kept_stack *xp_kept_stack_get(GHashTable *all, const struct xp_observation *seen);
void xp_kept_stack_put(GHashTable *all, struct xp_kept_stack *stack);

#endif
