/* The sums over a profile's stacks, which are the same for a session and for a fleet. */
#ifndef XP_REPORT_LOAD_TOTALS_H
#define XP_REPORT_LOAD_TOTALS_H

#include "report/model/profile.h"

/*
 * Counts a stack in its event and the coverage, and if its weight `is_load`, in its period. False
 * if it is idle time, and left out; else the caller adds it. For a comparison, it widens the
 * stack's sum. A minor stack counts nowhere.
 */
bool xp_profile_count_stack(struct xp_profile *profile, struct xp_stack *stack, bool is_load);

/* The same, and adds it as a stack of its own. */
void xp_profile_add_stack(struct xp_profile *profile, struct xp_stack stack);

/* The last step of a load: sets the profile's coverage from its events and stacks. */
void xp_profile_sum_up(struct xp_profile *profile);

#endif
