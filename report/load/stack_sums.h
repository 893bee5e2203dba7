/* Adds samples up into the stacks of a profile, one for each that a view could tell apart. */
#ifndef XP_REPORT_LOAD_STACK_SUMS_H
#define XP_REPORT_LOAD_STACK_SUMS_H

#include "report/model/profile.h"

enum {
	XP_STACKS_AT_ONCE = 64
};

/*
 * The tables are far larger than the processor's cache, so stacks wait until there are several,
 * whose misses then overlap. A zeroed struct is empty.
 */
struct xp_stack_sums {
	struct xp_interner keys, moments;
	struct xp_stack waiting[XP_STACKS_AT_ONCE];
	struct xp_window times[XP_STACKS_AT_ONCE];
	size_t count;
};

/* Adds a stack to its like, or appends it; and notes its time in the trace, if that is needed. */
void xp_stack_sums_add(struct xp_stack_sums *sums, struct xp_profile *profile,
		       const struct xp_stack *stack, struct xp_window time);

/* Adds those that still wait, and frees the tables. */
void xp_stack_sums_finish(struct xp_stack_sums *sums, struct xp_profile *profile);

#endif
