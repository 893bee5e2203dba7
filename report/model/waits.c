#include "report/model/waits.h"

#include <string.h>

#include "report/model/weigh.h"

static bool is_scheduler(const struct xp_selection *selection, uint32_t place)
{
	const struct xp_function *function = XP_FUNCTION_AT(selection, place);
	const char *name = function->symbol + strspn(function->symbol, "_");

	return xp_image_is_kernel(XP_IMAGE(selection, function->image)) &&
	       (g_str_has_prefix(name, "schedule") || g_str_has_prefix(name, "io_schedule") ||
		g_str_has_prefix(name, "preempt_schedule") || g_str_has_prefix(name, "perf_"));
}

static bool is_wait_with_callers(const struct xp_profile *profile, const struct xp_stack *stack)
{
	return stack->caller &&
	       xp_event_is(&XP_EVENT(profile, stack->event)->info, XP_KIND_OFF_CPU);
}

bool xp_waits_have_callers(const struct xp_profile *profile, const struct xp_metric *metric)
{
	for (guint i = 0; i < profile->stacks->len; i++)
		if (is_wait_with_callers(profile, XP_STACK(profile, i)) &&
		    (!metric || xp_weigh_term(profile, metric, XP_STACK(profile, i)->event)))
			return true;
	return false;
}

void xp_waits_trim(struct xp_selection *selection)
{
	for (guint i = 0; i < selection->stacks->len; i++) {
		struct xp_stack *stack;

		if (!is_wait_with_callers(selection->profile, XP_STACK(selection, i)))
			continue;
		stack = XP_AT(xp_selection_unshare(selection, &selection->stacks), xp_stack, i);
		while (xp_image_is_state(XP_IMAGE_AT(selection, stack->place)) && stack->caller &&
		       is_scheduler(selection, XP_NODE(selection, stack->caller)->location))
			stack->caller = XP_NODE(selection, stack->caller)->parent;
		while (stack->caller && is_scheduler(selection, stack->place)) {
			stack->place = XP_NODE(selection, stack->caller)->location;
			stack->caller = XP_NODE(selection, stack->caller)->parent;
		}
	}
}
