#include "report/load/totals.h"

#include "libbase/text.h"

bool xp_profile_count_stack(struct xp_profile *profile, struct xp_stack *stack, bool is_load)
{
	struct xp_profile_event *event = XP_AT(profile->events, xp_profile_event, stack->event);
	bool idle = XP_CONTEXT(profile, stack->context)->flags & XP_CONTEXT_IDLE;

	if (stack->minor)
		return !idle || profile->needs.idle;
	/* Two runs differ by chance, even where every event was seen. */
	if (profile->needs.compared)
		stack->sum.spread.variance += stack->sum.gross *
					      (double)xp_event_kind(&event->info)->grain;
	if (profile->period_ns && is_load && !idle)
		XP_AT(profile->periods, xp_period, stack->period)->busy_ns +=
			(uint64_t)stack->sum.weight;
	if (idle && !profile->needs.idle) {
		xp_sum_add(&event->idle, &stack->sum);
		return false;
	}
	xp_sum_add(&event->grand_total.all, &stack->sum);
	event->unseen += stack->unseen ? stack->sum.gross : 0;
	if (!(event->info.flags & XP_EVENT_OF_WAKERS))
		profile->coverage.ends[stack->end] += stack->sum.count;
	return true;
}

void xp_profile_add_stack(struct xp_profile *profile, struct xp_stack stack)
{
	bool is_load = !stack.event && xp_event_is(&XP_EVENT(profile, 0)->info, XP_KIND_CPU_TIME);

	stack.origin = profile->stacks->len;
	if (xp_profile_count_stack(profile, &stack, is_load))
		g_array_append_val(profile->stacks, stack);
}

static bool follows_processes(const struct xp_profile *profile)
{
	for (guint i = 0; i < profile->runs->len; i++)
		if (XP_RUN(profile, i)->target >= XP_TARGET_SYSTEM)
			return false;
	return true;
}

void xp_profile_sum_up(struct xp_profile *profile)
{
	struct xp_coverage *coverage = &profile->coverage;

	if (coverage->ends[XP_WALK_NONE] && xp_coverage_stacks(coverage)) {
		for (guint i = 0; i < profile->stacks->len; i++)
			if (XP_STACK(profile, i)->end == XP_WALK_NONE &&
			    !XP_STACK(profile, i)->unseen)
				XP_AT(profile->stacks, xp_stack, i)->end = XP_WALK_UNRECORDED;
		coverage->ends[XP_WALK_UNRECORDED] += coverage->ends[XP_WALK_NONE];
		coverage->ends[XP_WALK_NONE] = 0;
	}
	profile->has_callers = profile->needs.callers && profile->stacks->len &&
			       !coverage->ends[XP_WALK_NONE];
	if (profile->events->len && follows_processes(profile) && !profile->needs.samples_only)
		coverage->followed_ns = XP_EVENT(profile, 0)->elapsed_ns;
	coverage->event_count = MIN(profile->events->len, XP_MAX_EVENTS);
	for (size_t i = 0; i < coverage->event_count; i++)
		coverage->events[i] = xp_event_coverage(XP_EVENT(profile, i));
	if (coverage->ends[XP_WALK_DAMAGED])
		xp_texts_add(profile->warnings,
			     "%s: the callers of %" G_GUINT64_FORMAT
			     " samples are in damaged or missing files",
			     profile->path, coverage->ends[XP_WALK_DAMAGED]);
}
