#include "report/annotate/hot_functions.h"

#include <math.h>

#include "report/model/branches.h"
#include "report/model/prefetch.h"

struct finder {
	const struct xp_selection *selection;
	const struct xp_columns *columns;
	const bool *chosen;
	GArray *all;
	struct xp_interner known;
	struct xp_margin margin; /* all that is incomplete or unseen */
};

static void clear_function(void *hot)
{
	g_free(((struct xp_hot_function *)hot)->totals);
}

static void add_to_margin(const struct finder *finder, struct xp_margin *margin, uint32_t number)
{
	const struct xp_stack *stack = XP_STACK(finder->selection, number);
	struct xp_sum sum;

	if (!xp_stack_is_incomplete(stack) && !stack->unseen)
		return;
	sum = xp_column_weigh(XP_COLUMN(finder->columns, finder->columns->lead), stack);
	xp_margin_add_sum(margin, &sum, 1);
}

/* NULL if it is not wanted. Valid until the next call. */
static struct xp_hot_function *function_at(struct finder *finder, uint32_t at)
{
	const struct xp_place *place = XP_PLACE(finder->selection, at);
	uint32_t index;

	if (!finder->chosen[place->function] || !xp_selection_keeps_frame(finder->selection, at))
		return NULL;
	index = xp_intern(&finder->known, place->function, place->image);
	if (index == finder->all->len) {
		struct xp_hot_function added = { place->function, place->image,
						 .totals = xp_cells_new(finder->columns) };

		g_array_append_val(finder->all, added);
	}
	return XP_AT(finder->all, xp_hot_function, index);
}

/* A function may be in branch stacks without a sample of its own. */
static void add_branching(struct finder *finder)
{
	g_autoptr(GArray) branches = xp_branches_of(finder->selection);

	for (guint i = 0; i < branches->len; i++) {
		struct xp_hot_function *hot = function_at(finder,
							  XP_AT(branches, xp_branch, i)->from);

		if (hot)
			hot->branches = true;
	}
}

/* Until all are counted, a function's margin is the part of `margin` that it has. */
static void count(struct finder *finder, uint32_t number, uint32_t at, bool is_leaf)
{
	struct xp_hot_function *hot = function_at(finder, at);

	if (!hot || hot->last_stack == number + 1)
		return;
	hot->last_stack = number + 1;
	xp_cells_count(finder->columns, hot->totals, XP_STACK(finder->selection, number), is_leaf);
	add_to_margin(finder, &hot->margin, number);
}

static int hottest_first(const void *left, const void *right)
{
	const struct xp_hot_function *a = left, *b = right;

	if (a->self_weight != b->self_weight)
		return a->self_weight < b->self_weight ? 1 : -1;
	return (a->callees_weight < b->callees_weight) - (a->callees_weight > b->callees_weight);
}

GArray *xp_hot_functions_find(const struct xp_selection *selection,
			      const struct xp_columns *columns, const bool *chosen)
{
	struct finder finder = { selection, columns, chosen,
				 .all = g_array_new(FALSE, FALSE, sizeof(struct xp_hot_function)) };

	g_array_set_clear_func(finder.all, clear_function);
	for (guint i = 0; i < selection->stacks->len && columns->all->len; i++) {
		const struct xp_stack *stack = XP_STACK(selection, i);

		xp_prefetch_stacks(selection, i);
		if (!selection->filter.context[stack->context])
			continue;
		add_to_margin(&finder, &finder.margin, i);
		if (stack->left_out)
			continue;
		count(&finder, i, stack->place, true);
		for (uint32_t node = stack->caller; node; node = XP_NODE(selection, node)->parent)
			count(&finder, i, XP_NODE(selection, node)->location, false);
	}
	if (columns->all->len)
		add_branching(&finder);
	for (guint i = finder.all->len; i-- > 0;) {
		struct xp_hot_function *hot = XP_AT(finder.all, xp_hot_function, i);
		struct xp_margin own = hot->margin;
		uint64_t samples = 0;

		hot->margin = finder.margin;
		xp_margin_add(&hot->margin, &own, -1);
		hot->self_weight = fabs(xp_sum_weight(&hot->totals[columns->lead]));
		hot->callees_weight = hot->totals[xp_columns_callees(columns)].gross;
		for (guint cell = 0; cell <= xp_columns_callees(columns); cell++)
			samples += hot->totals[cell].count;
		if (!samples && !hot->branches)
			g_array_remove_index_fast(finder.all, i);
	}
	g_array_sort(finder.all, hottest_first);
	xp_interner_clear(&finder.known);
	return finder.all;
}
