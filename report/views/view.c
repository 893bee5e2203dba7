#include "report/views/view.h"

#include <math.h>
#include <string.h>

/* A line's index is the number of its key in `keys`. */
struct builder {
	struct xp_view *view;
	const struct xp_selection *selection;
	struct xp_grouping grouping;
	struct xp_interner keys;
	GArray *lines;
	GArray *counted_for; /* uint32_t, for each line: the last stack in its total, plus 1 */
	GArray *frames;
	GArray *incomplete; /* struct xp_margin, by group */
	GArray *unseen;	    /* the same, by event and period */
	struct xp_interner unseen_keys;
	uint64_t *row_of_place; /* a table's last lookup for each place: group + 1, then line */
	bool *is_callee;	/* by function */
};

static uint32_t line_for(struct builder *builder, uint64_t a, uint64_t b,
			 const struct xp_stack *stack, struct xp_line fresh)
{
	uint32_t index = xp_intern(&builder->keys, a, b);

	if (index == builder->lines->len) {
		fresh.event = stack->event;
		fresh.context = xp_grouping_context(&builder->grouping, stack);
		fresh.cpu = stack->cpu;
		fresh.period = stack->period;
		fresh.group = xp_grouping_group(&builder->grouping, stack);
		fresh.unseen = xp_stack_unseen_name(builder->selection->profile, stack);
		g_array_append_val(builder->lines, fresh);
		g_array_set_size(builder->counted_for, index + 1);
	}
	return index;
}

static struct xp_line *line_at(const struct builder *builder, uint32_t index)
{
	return XP_AT(builder->lines, xp_line, index);
}

static void add_to_total(struct xp_line *line, const struct xp_stack *stack)
{
	xp_sum_add(&line->total, &stack->sum);
	if (xp_stack_is_incomplete(stack) || xp_stack_is_unseen(stack))
		xp_margin_add_sum(&line->incomplete, &stack->sum, 1);
	if (!xp_stack_is_unseen(stack))
		line->unseen = NULL;
}

static inline uint32_t table_line(struct builder *builder, const struct xp_stack *stack,
				  uint32_t group, uint32_t place)
{
	uint64_t *known = &builder->row_of_place[place];

	if (*known >> 32 != group + 1)
		*known = (uint64_t)(group + 1) << 32 |
			 line_for(builder, group, builder->grouping.of_place[place], stack,
				  (struct xp_line){ .place = place, .parent = XP_NONE });
	return (uint32_t)*known;
}

/* Returns whether the sample is one of those that the self column adds up. */
static bool add_to_table(struct builder *builder, uint32_t number, uint32_t group)
{
	const struct xp_stack *stack = XP_STACK(builder->selection, number);
	const struct xp_selection *selection = builder->selection;
	const struct xp_node *nodes = XP_NODE(builder->selection, 0);
	uint32_t place = stack->place, next = builder->view->has_totals ? stack->caller : 0;
	bool counted = xp_selection_keeps_frame(selection, place);

	if (counted)
		xp_sum_add(&line_at(builder, table_line(builder, stack, group, place))->self,
			   &stack->sum);
	for (;; place = nodes[next].location, next = nodes[next].parent) {
		if (xp_selection_keeps_frame(selection, place)) {
			uint32_t index = table_line(builder, stack, group, place);
			uint32_t *counted_for = &g_array_index(builder->counted_for, uint32_t,
							       index);

			/* However often a function recurs in a stack, the sample counts once for
			 * it. */
			if (*counted_for != number + 1)
				add_to_total(line_at(builder, index), stack);
			*counted_for = number + 1;
		}
		if (!next)
			return counted;
	}
}

/* Moves from the line `at` to its child, and counts the sample there. */
static uint32_t descend(struct builder *builder, uint32_t at, uint32_t group,
			const struct xp_stack *stack, enum xp_line_kind kind, uint32_t place)
{
	const uint32_t *of_place = builder->grouping.of_place;
	uint64_t frame = kind == XP_LINE_FRAME ? of_place[place] : 0;
	struct xp_line *parent = at == XP_NONE ? NULL : line_at(builder, at);
	struct xp_line fresh = { .place = place, .kind = kind, .parent = at };

	if (parent && kind == XP_LINE_FRAME && parent->kind == kind &&
	    of_place[parent->place] == frame) {
		parent->recursive |= builder->grouping.keys & XP_KEY(XP_BY_SYMBOL);
		return at;
	}
	fresh.depth = parent ? parent->depth + 1 : 0;
	at = line_for(builder, (uint64_t)group << 32 | at, frame << 2 | kind, stack, fresh);
	add_to_total(line_at(builder, at), stack);
	return at;
}

static uint32_t tree_root(struct builder *builder, uint32_t group, const struct xp_stack *stack)
{
	/* Without a metric, each event has a section of its own. */
	unsigned sections = builder->selection->metric ? 0 : XP_KEY(XP_BY_EVENT);

	if (!(builder->grouping.keys & ~(XP_FRAME_KEYS | sections)))
		return XP_NONE;
	return descend(builder, XP_NONE, group, stack, XP_LINE_GROUP, stack->place);
}

static bool add_to_tree(struct builder *builder, const struct xp_stack *stack, uint32_t group)
{
	const uint32_t *places = &g_array_index(builder->frames, uint32_t, 0);
	uint32_t at = tree_root(builder, group, stack);

	if (xp_stack_is_truncated(stack))
		at = descend(builder, at, group, stack, XP_LINE_TRUNCATED, stack->place);
	for (guint i = builder->frames->len; i-- > 0;)
		at = descend(builder, at, group, stack, XP_LINE_FRAME, places[i]);
	xp_sum_add(&line_at(builder, at)->self, &stack->sum);
	return true;
}

/* From the callee's innermost call, so that a sample counts once however often it recurs. */
static bool add_to_callers(struct builder *builder, const struct xp_stack *stack, uint32_t group)
{
	const struct xp_selection *selection = builder->selection;
	const uint32_t *places = &g_array_index(builder->frames, uint32_t, 0);
	guint first = 0, count = builder->frames->len;
	uint32_t at;

	while (first < count && !builder->is_callee[XP_PLACE(selection, places[first])->function])
		first++;
	if (first == count)
		return false;
	at = tree_root(builder, group, stack);
	for (guint i = first; i < count + xp_stack_is_truncated(stack); i++) {
		uint32_t from = at;

		at = i < count ?
			     descend(builder, at, group, stack, XP_LINE_FRAME, places[i]) :
			     descend(builder, at, group, stack, XP_LINE_TRUNCATED, stack->place);
		if (!first && at != from)
			xp_sum_add(&line_at(builder, at)->self, &stack->sum);
	}
	return true;
}

static void add_stack(struct builder *builder, uint32_t number)
{
	struct xp_view *view = builder->view;
	const struct xp_stack *stack = XP_STACK(view->selection, number);
	uint32_t group = xp_grouping_group(&builder->grouping, stack);
	bool counted;

	if (view->options.kind == XP_VIEW_TABLE) {
		counted = add_to_table(builder, number, group);
	} else {
		xp_stack_frames(view->selection->nodes, stack, builder->frames);
		counted = view->options.kind == XP_VIEW_TREE ?
				  add_to_tree(builder, stack, group) :
				  add_to_callers(builder, stack, group);
	}
	view->samples += counted ? stack->sum.count : 0;
	view->complete += counted && stack->end == XP_WALK_ROOT ? stack->sum.count : 0;
}

static struct xp_margin *margin_at(GArray *margins, uint32_t index)
{
	return XP_AT(g_array_set_size(margins, MAX(margins->len, index + 1)), xp_margin, index);
}

/* What was not seen may be of any group that has its event and period. */
static struct xp_margin *unseen_of(struct builder *builder, uint32_t event, uint32_t period)
{
	bool apart = xp_grouping_parts_events(&builder->grouping);

	return margin_at(builder->unseen,
			 xp_intern(&builder->unseen_keys, apart ? event : 0, period));
}

/* Even a stack that has no frame which passes the filter may have lost one. */
static void note_hidden(struct builder *builder, const struct xp_stack *stack)
{
	if (xp_stack_is_unseen(stack))
		xp_margin_add_sum(unseen_of(builder, stack->event, stack->period), &stack->sum, 1);
	else if (xp_stack_is_incomplete(stack) &&
		 builder->selection->filter.context[stack->context])
		xp_margin_add_sum(margin_at(builder->incomplete,
					    xp_grouping_group(&builder->grouping, stack)),
				  &stack->sum, 1);
}

/* In a tree, what is under [truncated] stands for just those stacks. Parents come first. */
static void set_margins(struct builder *builder)
{
	g_autofree bool *exact = g_new(bool, builder->lines->len);

	for (guint i = 0; i < builder->lines->len; i++) {
		struct xp_line *line = line_at(builder, i);

		exact[i] = line->unseen || line->kind == XP_LINE_TRUNCATED ||
			   (line->parent != XP_NONE && exact[line->parent]);
		if (exact[i])
			continue;
		line->margin = *unseen_of(builder, line->event, line->period);
		if (line->kind == XP_LINE_GROUP)
			continue;
		xp_margin_add(&line->margin, margin_at(builder->incomplete, line->group), 1);
		xp_margin_add(&line->margin, &line->incomplete, -1);
	}
}

/*
 * By size, so that a large loss is not buried. A table of ratios goes by the part of each that is
 * beyond doubt, or a row with two samples would lead it; their tree goes by the denominator.
 */
static double rank_of(const struct xp_view *view, const struct xp_sum *sum)
{
	const struct xp_whole *whole = &view->selection->weighed.whole;
	struct xp_estimate ratio;

	if (!whole->is_ratio)
		return fabs(xp_sum_weight(sum));
	if (view->options.kind != XP_VIEW_TABLE)
		return fabs(sum->below);
	ratio = xp_estimate(whole, sum);
	return isnan(ratio.value) ? -1 : fmax(fabs(ratio.value) - ratio.error, 0);
}

static int larger_first(const struct xp_view *view, const struct xp_sum *a, const struct xp_sum *b)
{
	double left = rank_of(view, a), right = rank_of(view, b);

	if (left == right && view->selection->metric)
		return (a->gross < b->gross) - (a->gross > b->gross);
	return (left < right) - (left > right);
}

/* Siblings together, in the order of their parents' indexes, with the roots last. */
static int compare_lines(const void *left, const void *right, void *user)
{
	const struct builder *builder = user;
	const struct xp_view_options *options = &builder->view->options;
	const struct xp_line *a = line_at(builder, *(const uint32_t *)left);
	const struct xp_line *b = line_at(builder, *(const uint32_t *)right);
	int self = larger_first(builder->view, &a->self, &b->self);
	int total = larger_first(builder->view, &a->total, &b->total);

	if (a->parent != b->parent)
		return a->parent < b->parent ? -1 : 1;
	if (a->event != b->event && !builder->selection->metric)
		return a->event < b->event ? -1 : 1;
	if (options->by_total || options->kind != XP_VIEW_TABLE)
		return total ? total : self;
	return self ? self : total;
}

struct visit {
	uint32_t line;
	uint32_t parent; /* its index in the view */
};

/* Pushes the lines of `order` that have one parent and end at `end`, the first on top. */
static void push_siblings(const struct builder *builder, const GArray *order, guint end,
			  uint32_t parent, GArray *pending)
{
	const uint32_t *sorted = (const void *)order->data;

	for (guint i = end; i-- > 0;) {
		if (line_at(builder, sorted[i])->parent !=
		    line_at(builder, sorted[end - 1])->parent)
			break;
		g_array_append_vals(pending, &(struct visit){ sorted[i], parent }, 1);
	}
}

/* Drops the lines below the threshold and orders the rest. Stacks are too deep to recurse. */
static void arrange(struct builder *builder)
{
	struct xp_view *view = builder->view;
	g_autoptr(GArray) order = g_array_new(FALSE, FALSE, sizeof(uint32_t));
	g_autoptr(GArray) pending = g_array_new(FALSE, FALSE, sizeof(struct visit));
	g_autofree guint *children_end = g_new0(guint, builder->lines->len);
	guint roots_end = 0;

	for (uint32_t i = 0; i < builder->lines->len; i++) {
		const struct xp_line *line = line_at(builder, i);

		if (xp_importance(&xp_selection_measure(view->selection, line->event)->whole,
				  &line->total) >= view->options.threshold)
			g_array_append_val(order, i);
	}
	g_array_sort_with_data(order, compare_lines, builder);
	for (guint i = 0; i < order->len; i++) {
		uint32_t parent = line_at(builder, g_array_index(order, uint32_t, i))->parent;

		*(parent == XP_NONE ? &roots_end : &children_end[parent]) = i + 1;
	}
	push_siblings(builder, order, roots_end, XP_NONE, pending);
	while (pending->len) {
		struct visit visit = g_array_index(pending, struct visit, pending->len - 1);
		struct xp_line line = *line_at(builder, visit.line);

		g_array_set_size(pending, pending->len - 1);
		push_siblings(builder, order, children_end[visit.line], view->lines->len, pending);
		line.parent = visit.parent;
		g_array_append_val(view->lines, line);
	}
	view->hidden = builder->lines->len - view->lines->len;
}

void xp_view_build(struct xp_view *view, const struct xp_selection *selection,
		   const struct xp_view_options *options)
{
	struct builder builder = {
		.view = view,
		.selection = selection,
		.lines = g_array_new(FALSE, FALSE, sizeof(struct xp_line)),
		.counted_for = g_array_new(FALSE, TRUE, sizeof(uint32_t)),
		.frames = g_array_new(FALSE, FALSE, sizeof(uint32_t)),
		.incomplete = g_array_new(FALSE, TRUE, sizeof(struct xp_margin)),
		.unseen = g_array_new(FALSE, TRUE, sizeof(struct xp_margin)),
		.row_of_place = g_new0(uint64_t, selection->places->len),
	};

	*view = (struct xp_view){
		.options = *options,
		.selection = selection,
		.lines = g_array_new(FALSE, FALSE, sizeof(struct xp_line)),
		.has_totals = selection->profile->has_callers &&
			      ((options->keys & XP_FRAME_KEYS) || selection->filter.place),
	};
	xp_grouping_init(&builder.grouping, selection, options->keys);
	if (options->kind == XP_VIEW_CALLERS)
		builder.is_callee = xp_functions_matching(
			selection->functions, (char *[]){ (char *)options->callee, NULL });
	for (guint i = 0;
	     builder.is_callee && options->callee_image && i < selection->functions->len; i++)
		builder.is_callee[i] &=
			!strcmp(XP_IMAGE(selection, XP_FUNCTION(selection, i)->image)->info.path,
				options->callee_image);
	for (uint32_t i = 0; i < selection->stacks->len; i++) {
		note_hidden(&builder, XP_STACK(selection, i));
		if (xp_selection_keeps(selection, XP_STACK(selection, i)))
			add_stack(&builder, i);
	}
	set_margins(&builder);
	if (options->relative && view->samples < xp_selection_samples(selection))
		view->options.threshold *= (double)view->samples /
					   (double)xp_selection_samples(selection);
	arrange(&builder);

	xp_grouping_clear(&builder.grouping);
	xp_interner_clear(&builder.keys);
	g_array_unref(builder.lines);
	g_array_unref(builder.counted_for);
	g_array_unref(builder.frames);
	g_array_unref(builder.incomplete);
	g_array_unref(builder.unseen);
	xp_interner_clear(&builder.unseen_keys);
	g_free(builder.row_of_place);
	g_free(builder.is_callee);
}

void xp_view_clear(struct xp_view *view)
{
	g_clear_pointer(&view->lines, g_array_unref);
}
