/* The taken branches in the samples' branch stacks. The profile needs its `branches`. */
#ifndef XP_REPORT_MODEL_BRANCHES_H
#define XP_REPORT_MODEL_BRANCHES_H

#include "report/model/selection.h"

/* All three are places. */
struct xp_branch {
	uint32_t start; /* of the straight run of code that it ended; XP_NONE if that is unknown */
	uint32_t from, to;
	uint64_t count, mispredicted;
	uint64_t judged; /* the part of the count whose prediction is known */
};

/* Those of the events and threads that pass the filter, each once, in no order. */
GArray *xp_branches_of(const struct xp_selection *selection);

/* Puts the branches in the place of the stacks. Each then weighs as often as it was taken. */
void xp_branches_select(struct xp_selection *selection);

static inline const struct xp_jump *xp_jump_of(const struct xp_profile *profile, uint32_t detail)
{
	return XP_AT(profile->jumps, xp_jump, detail);
}

static inline bool xp_jump_is_judged(const struct xp_jump *jump)
{
	return jump->flags & (XP_BRANCH_MISPREDICTED | XP_BRANCH_PREDICTED);
}

#endif
