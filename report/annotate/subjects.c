#include "report/annotate/subjects.h"

#include <math.h>

struct finder {
	const struct xp_selection *selection;
	const struct xp_columns *columns;
	const bool *chosen;
	GArray *subjects;
	GArray *counted_for; /* uint32_t, for each subject: the last stack in it, plus 1 */
	struct xp_interner known;
	struct xp_margin hidden; /* all that is incomplete or unseen */
};

static void clear_subject(void *subject)
{
	g_free(((struct xp_hot_function *)subject)->totals);
}

static void note_hidden(const struct finder *finder, struct xp_margin *margin, uint32_t number)
{
	const struct xp_stack *stack = XP_STACK(finder->selection, number);
	struct xp_sum sum;

	if (!xp_stack_is_incomplete(stack) && !xp_stack_is_unseen(stack))
		return;
	sum = xp_columns_weigh(finder->columns, stack);
	xp_margin_add_sum(margin, &sum, 1);
}

/* Until all are counted, a subject's margin is the part of `hidden` that it has. */
static void count(struct finder *finder, uint32_t number, uint32_t at, bool is_leaf)
{
	const struct xp_place *place = XP_PLACE(finder->selection, at);
	uint32_t index, *counted_for;

	if (!finder->chosen[place->function] || !xp_selection_keeps_frame(finder->selection, at))
		return;
	index = xp_intern(&finder->known, place->function, place->image);
	if (index == finder->subjects->len) {
		g_array_append_vals(
			finder->subjects,
			&(struct xp_hot_function){ place->function, place->image,
						   .totals = xp_cells_new(finder->columns) },
			1);
		g_array_set_size(finder->counted_for, index + 1);
	}
	counted_for = &g_array_index(finder->counted_for, uint32_t, index);
	if (*counted_for == number + 1)
		return;
	*counted_for = number + 1;
	xp_cells_count(finder->columns, XP_AT(finder->subjects, xp_hot_function, index)->totals,
		       XP_STACK(finder->selection, number), is_leaf);
	note_hidden(finder, &XP_AT(finder->subjects, xp_hot_function, index)->margin, number);
}

static int hottest_first(const void *left, const void *right)
{
	const struct xp_hot_function *a = left, *b = right;

	if (a->heat != b->heat)
		return a->heat < b->heat ? 1 : -1;
	return (a->callees_heat < b->callees_heat) - (a->callees_heat > b->callees_heat);
}

GArray *xp_hot_functions_find(const struct xp_selection *selection,
			      const struct xp_columns *columns, const bool *chosen)
{
	struct finder finder = { selection, columns, chosen,
				 .subjects = g_array_new(FALSE, FALSE,
							 sizeof(struct xp_hot_function)),
				 .counted_for = g_array_new(FALSE, TRUE, sizeof(uint32_t)) };

	g_array_set_clear_func(finder.subjects, clear_subject);
	for (guint i = 0; i < selection->stacks->len && columns->all->len; i++) {
		const struct xp_stack *stack = XP_STACK(selection, i);

		if (!selection->filter.context[stack->context])
			continue;
		note_hidden(&finder, &finder.hidden, i);
		count(&finder, i, stack->place, true);
		for (uint32_t node = stack->caller; node; node = XP_NODE(selection, node)->parent)
			count(&finder, i, XP_NODE(selection, node)->location, false);
	}
	for (guint i = finder.subjects->len; i-- > 0;) {
		struct xp_hot_function *subject = XP_AT(finder.subjects, xp_hot_function, i);
		struct xp_margin own = subject->margin;
		uint64_t samples = 0;

		subject->margin = finder.hidden;
		xp_margin_add(&subject->margin, &own, -1);
		subject->heat = fabs(xp_sum_weight(&subject->totals[columns->lead]));
		subject->callees_heat = subject->totals[xp_columns_callees(columns)].gross;
		for (guint cell = 0; cell <= xp_columns_callees(columns); cell++)
			samples += subject->totals[cell].count;
		if (!samples)
			g_array_remove_index_fast(finder.subjects, i);
	}
	g_array_sort(finder.subjects, hottest_first);
	g_array_unref(finder.counted_for);
	xp_interner_clear(&finder.known);
	return finder.subjects;
}
