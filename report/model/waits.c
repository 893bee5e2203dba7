#include "report/model/waits.h"

#include <string.h>

#include "report/symbols/symbolize.h"

static bool is_scheduler(const struct xp_profile *profile, uint32_t place)
{
	const struct xp_function *function = XP_FUNCTION(profile,
							 XP_PLACE(profile, place)->function);
	const char *name = function->symbol + strspn(function->symbol, "_");

	return xp_image_is_kernel(XP_IMAGE(profile, function->image)) &&
	       (g_str_has_prefix(name, "schedule") || g_str_has_prefix(name, "io_schedule") ||
		g_str_has_prefix(name, "preempt_schedule") || g_str_has_prefix(name, "perf_"));
}

void xp_waits_trim(struct xp_profile *profile)
{
	for (guint i = 0; i < profile->stacks->len; i++) {
		struct xp_stack *stack = XP_STACK(profile, i);

		if (!stack->caller ||
		    !xp_event_is(&XP_EVENT(profile, stack->event)->info, XP_KIND_OFF_CPU))
			continue;
		xp_symbolize(profile);
		while (xp_image_is_state(
			       XP_IMAGE(profile, XP_PLACE(profile, stack->place)->image)) &&
		       stack->caller &&
		       is_scheduler(profile, XP_NODE(profile, stack->caller)->location))
			stack->caller = XP_NODE(profile, stack->caller)->parent;
		while (stack->caller && is_scheduler(profile, stack->place)) {
			stack->place = XP_NODE(profile, stack->caller)->location;
			stack->caller = XP_NODE(profile, stack->caller)->parent;
		}
	}
}
