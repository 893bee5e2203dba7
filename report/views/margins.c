#include "report/views/margins.h"

static struct xp_margin *margin_at(GArray *margins, uint32_t index)
{
	return XP_AT(g_array_set_size(margins, MAX(margins->len, index + 1)), xp_margin, index);
}

/* What was not seen may be of any group that has its event and period. */
static struct xp_margin *unseen_of(struct xp_margins *margins, uint32_t event, uint32_t period)
{
	bool apart = xp_grouping_parts_events(margins->grouping);

	return margin_at(margins->unseen,
			 xp_intern(&margins->unseen_keys, apart ? event : 0, period));
}

/* Even a stack that has no frame which passes the filter may have lost one. */
static void add_stack(struct xp_margins *margins, const struct xp_stack *stack)
{
	if (stack->unseen)
		xp_margin_add_sum(unseen_of(margins, stack->event, stack->period), &stack->sum, 1);
	else if (xp_stack_is_incomplete(stack) &&
		 margins->grouping->selection->filter.context[stack->context])
		xp_margin_add_sum(
			margin_at(margins->incomplete, xp_grouping_group(margins->grouping, stack)),
			&stack->sum, 1);
}

void xp_margins_init(struct xp_margins *margins, struct xp_grouping *grouping)
{
	*margins = (struct xp_margins){
		.grouping = grouping,
		.incomplete = g_array_new(FALSE, TRUE, sizeof(struct xp_margin)),
		.unseen = g_array_new(FALSE, TRUE, sizeof(struct xp_margin)),
	};
	for (guint i = 0; i < grouping->selection->stacks->len; i++)
		add_stack(margins, XP_STACK(grouping->selection, i));
}

void xp_margins_clear(struct xp_margins *margins)
{
	g_clear_pointer(&margins->incomplete, g_array_unref);
	g_clear_pointer(&margins->unseen, g_array_unref);
	xp_interner_clear(&margins->unseen_keys);
}

bool xp_margins_set(struct xp_margins *margins, struct xp_line *line)
{
	if (line->unseen || line->kind == XP_LINE_TRUNCATED)
		return false;
	line->margin = *unseen_of(margins, line->event, line->period);
	if (line->kind == XP_LINE_GROUP)
		return true;
	xp_margin_add(&line->margin, margin_at(margins->incomplete, line->group), 1);
	xp_margin_add(&line->margin, &line->incomplete, -1);
	return true;
}
