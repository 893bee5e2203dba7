#include "report/model/trace.h"

#include <math.h>

#include "report/model/compare.h"
#include "report/model/weigh.h"

static double weight_before(double weight, struct xp_window time, uint64_t unix_ns)
{
	if (unix_ns >= time.until)
		return weight;
	return round(weight * (double)(unix_ns - time.since) / (double)xp_window_length(time));
}

double xp_weight_within(double weight, struct xp_window time, struct xp_window part)
{
	return weight_before(weight, time, part.until) - weight_before(weight, time, part.since);
}

/* False if none of it is in the window. */
static bool cut(const struct xp_window *window, struct xp_occurrence *occurrence)
{
	struct xp_window time = occurrence->time;

	if (!xp_window_length(time))
		return window->since <= time.since && time.since < xp_window_end(window);
	occurrence->time = xp_window_cut(window, time);
	occurrence->weight = xp_weight_within(occurrence->weight, time, occurrence->time);
	return xp_window_length(occurrence->time);
}

struct xp_sum xp_occurrence_sum(const struct xp_profile *profile, const struct xp_stack *whole,
				const struct xp_occurrence *part)
{
	const struct xp_event_info *event = &XP_EVENT(profile, whole->event)->info;
	struct xp_sum sum = xp_sum_of(part->count, (int64_t)part->weight,
				      xp_event_kind(event)->exact);

	if ((whole->unseen || xp_event_is_heap(event)) && whole->sum.gross > 0)
		sum.spread.variance = whole->sum.spread.variance * sum.gross / whole->sum.gross;
	return sum;
}

bool xp_trace_can_narrow(const struct xp_profile *profile, struct xp_window window)
{
	double unseen = 0;

	for (guint i = 0; i < profile->doubts->len; i++) {
		const struct xp_doubt *doubt = XP_READ(profile->doubts, xp_doubt, i);

		if (xp_window_length(xp_window_cut(&window, doubt->time)))
			unseen += doubt->kind == XP_LOST ? INFINITY : doubt->weight / doubt->grain;
	}
	return profile->needs.trace && !xp_profile_has_heap(profile) &&
	       unseen < XP_NOTABLE_PERIODS && window.since >= profile->asked.since &&
	       xp_window_end(&window) <= xp_window_end(&profile->asked);
}

void xp_trace_narrow(struct xp_selection *selection)
{
	const struct xp_profile *profile = selection->profile;
	GArray *events = xp_selection_unshare(selection, &selection->events);
	g_autofree uint32_t *numbers = g_new0(uint32_t, profile->stacks->len); /* each plus 1 */

	g_array_unref(selection->stacks);
	selection->stacks = g_array_new(FALSE, TRUE, sizeof(struct xp_stack));
	for (guint i = 0; i < events->len; i++) {
		XP_AT(events, xp_profile_event, i)->grand_total.all = (struct xp_sum){ 0 };
		XP_AT(events, xp_profile_event, i)->unseen = 0;
	}
	for (guint i = 0; i < profile->trace->len; i++) {
		struct xp_occurrence part = *XP_AT(profile->trace, xp_occurrence, i);
		struct xp_profile_event *event;
		struct xp_stack stack;
		struct xp_sum sum;

		if (!cut(&selection->window, &part) || XP_STACK(profile, part.stack)->unseen)
			continue;
		stack = *XP_STACK(profile, part.stack);
		stack.sum = (struct xp_sum){ 0 };
		if (!numbers[part.stack])
			numbers[part.stack] = g_array_append_val(selection->stacks, stack)->len;
		sum = xp_occurrence_sum(profile, XP_STACK(profile, part.stack), &part);
		xp_sum_add(&XP_AT(selection->stacks, xp_stack, numbers[part.stack] - 1)->sum, &sum);
		event = XP_AT(events, xp_profile_event, stack.event);
		xp_sum_add(&event->grand_total.all, &sum);
	}
}

void xp_trace_sort(GArray *trace)
{
	guint sorted = 1;

	while (sorted < trace->len && XP_AT(trace, xp_occurrence, sorted - 1)->time.since <=
					      XP_AT(trace, xp_occurrence, sorted)->time.since)
		sorted++;
	if (sorted < trace->len)
		g_array_sort(trace, xp_by_value);
}

GArray *xp_trace_of(const struct xp_selection *selection)
{
	const struct xp_profile *profile = selection->profile;
	g_autofree uint32_t *numbers = g_new0(uint32_t, profile->stacks->len); /* each plus 1 */
	g_autofree double *factors = g_new(double, profile->events->len);
	GArray *trace = g_array_new(FALSE, FALSE, sizeof(struct xp_occurrence));

	for (guint i = 0; i < profile->events->len; i++) {
		const struct xp_metric_term *term =
			selection->metric ? xp_weigh_term(profile, selection->metric, i) : NULL;

		factors[i] = term ? term->above : 1;
	}
	for (guint i = 0; i < selection->stacks->len; i++)
		numbers[XP_STACK(selection, i)->origin] = i + 1;
	for (guint i = 0; i < profile->trace->len; i++) {
		struct xp_occurrence part = *XP_AT(profile->trace, xp_occurrence, i);

		if (!numbers[part.stack] || !cut(&selection->window, &part))
			continue;
		part.stack = numbers[part.stack] - 1;
		part.weight *= factors[XP_STACK(selection, part.stack)->event];
		g_array_append_val(trace, part);
	}
	xp_trace_sort(trace);
	return trace;
}
