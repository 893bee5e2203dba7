/* Adds samples up into the stacks of a profile, one for each that a view could tell apart. */
#ifndef XP_REPORT_LOAD_STACK_SUMS_H
#define XP_REPORT_LOAD_STACK_SUMS_H

#include "report/model/profile.h"

enum {
	XP_STACKS_AT_ONCE = 64
};

/* A zeroed struct is empty. */
struct xp_stack_sums {
	struct xp_interner keys, moments;
};

/*
 * Adds each of XP_STACKS_AT_ONCE stacks at most to its like, or appends it. The tables are far
 * larger than the processor's cache, and with several in hand their misses overlap.
 */
void xp_stack_sums_add(struct xp_stack_sums *sums, struct xp_profile *profile,
		       const struct xp_stack *stacks, size_t count);

void xp_stack_sums_clear(struct xp_stack_sums *sums);

#endif
