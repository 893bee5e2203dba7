#include "report/model/branches.h"

GArray *xp_branches_of(const struct xp_selection *selection)
{
	const struct xp_profile *profile = selection->profile;
	GArray *branches = g_array_new(FALSE, TRUE, sizeof(struct xp_branch));
	XP_AUTO_INTERNER seen = { 0 };

	for (guint i = 0; i < profile->branches->len; i++) {
		const struct xp_stack *stack = XP_AT(profile->branches, xp_stack, i);
		const struct xp_jump *jump = xp_jump_of(profile, stack->detail);
		struct xp_branch *branch;
		uint32_t index;

		if (!selection->filter.event[stack->event] ||
		    !selection->filter.context[stack->context])
			continue;
		index = xp_intern(&seen, (uint64_t)stack->place << 32 | jump->to, jump->start);
		if (index == branches->len)
			g_array_append_vals(
				branches,
				&(struct xp_branch){ jump->start, stack->place, .to = jump->to },
				1);
		branch = XP_AT(branches, xp_branch, index);
		branch->count += stack->sum.count;
		branch->judged += xp_jump_is_judged(jump) ? stack->sum.count : 0;
		branch->mispredicted += jump->flags & XP_BRANCH_MISPREDICTED ? stack->sum.count : 0;
	}
	return branches;
}

void xp_branches_select(struct xp_selection *selection)
{
	const GArray *branches = selection->profile->branches;
	GArray *events = xp_selection_unshare(selection, &selection->events);

	g_array_unref(selection->stacks);
	selection->stacks = g_array_copy(selection->profile->branches);
	selection->of_branches = true;
	selection->has_callers = false;
	for (guint i = 0; i < events->len; i++)
		XP_AT(events, xp_profile_event, i)->grand_total = (struct xp_grand_total){ 0 };
	for (guint i = 0; i < branches->len; i++) {
		const struct xp_stack *stack = XP_AT(branches, xp_stack, i);

		xp_sum_add(&XP_AT(events, xp_profile_event, stack->event)->grand_total.all,
			   &stack->sum);
	}
}
