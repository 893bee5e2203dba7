#include "report/views/view.h"

#include <math.h>

#include "report/model/branches.h"
#include "report/model/data_access.h"
#include "report/model/prefetch.h"
#include "report/views/margins.h"
#include "report/views/tree.h"

struct builder {
	struct xp_view *view;
	const struct xp_selection *selection;
	struct xp_grouping grouping;
	GArray *lines; /* the view's, in the order of their making until they are arranged */

	/* Of a tree. Node n stands for line n - 1, and so the root for XP_NONE. */
	GArray *nodes;
	struct xp_node_index index;
};

/* Every frame of every stack adds to a total, so those are kept close together until the end. */
struct table {
	struct xp_interner keys; /* group and frame, for each line */
	GArray *totals;		 /* struct xp_sum, for each line: of its complete stacks */
	GArray *counted_for;	 /* uint32_t, for each line: the last stack in its total, plus 1 */
	uint64_t *row_of_place;	 /* the last lookup for each place: group + 1, then line */
};

struct xp_line xp_line_of(struct xp_grouping *grouping, const struct xp_stack *stack,
			  struct xp_line line)
{
	line.event = stack->event;
	line.context = xp_grouping_context(grouping, stack);
	line.cpu = stack->cpu;
	line.period = stack->period;
	line.detail = stack->detail;
	line.wait_kind = stack->wait_kind;
	line.group = xp_grouping_group(grouping, stack);
	line.unseen = xp_stack_unseen_name(grouping->selection->profile, stack);
	return line;
}

static void add_line(struct builder *builder, const struct xp_stack *stack, struct xp_line line)
{
	line = xp_line_of(&builder->grouping, stack, line);
	g_array_append_val(builder->lines, line);
}

static struct xp_line *line_at(const struct builder *builder, uint32_t index)
{
	return XP_AT(builder->lines, xp_line, index);
}

static void count_samples(struct xp_view *view, const struct xp_stack *stack)
{
	view->samples += stack->sum.count;
	view->complete += stack->end == XP_WALK_ROOT ? stack->sum.count : 0;
}

static void add_cost(struct xp_cost *cost, const struct xp_selection *selection,
		     const struct xp_stack *stack)
{
	const struct xp_jump *jump = selection->of_branches ?
					     xp_jump_of(selection->profile, stack->detail) :
					     NULL;
	const struct xp_data_access *access =
		jump ? NULL : xp_data_access_of(selection->profile, stack->detail);

	if (jump ? !xp_jump_is_judged(jump) : !access || !xp_data_access_is_timed(access))
		return;
	cost->known += stack->sum.gross;
	cost->sum += stack->sum.gross *
		     (jump ? !!(jump->flags & XP_BRANCH_MISPREDICTED) : access->latency);
}

static uint32_t find_line(struct builder *builder, struct table *table,
			  const struct xp_stack *stack, uint32_t group, uint32_t place)
{
	uint32_t index = xp_intern(&table->keys, group, builder->grouping.of_place[place]);

	if (index == builder->lines->len) {
		add_line(builder, stack, (struct xp_line){ .place = place, .parent = XP_NONE });
		g_array_set_size(table->counted_for, table->keys.count);
		g_array_set_size(table->totals, table->keys.count);
	}
	table->row_of_place[place] = (uint64_t)(group + 1) << 32 | index;
	return index;
}

static inline uint32_t table_line(struct builder *builder, struct table *table,
				  const struct xp_stack *stack, uint32_t group, uint32_t place)
{
	uint64_t known = table->row_of_place[place];

	return G_LIKELY(known >> 32 == group + 1) ? (uint32_t)known :
						    find_line(builder, table, stack, group, place);
}

static void add_to_table(struct builder *builder, struct table *table, uint32_t number)
{
	const struct xp_selection *selection = builder->selection;
	const struct xp_stack *stack = XP_STACK(selection, number);
	const struct xp_node *nodes = XP_NODE(selection, 0);
	const struct xp_sum sum = stack->sum;
	const bool is_complete = !xp_stack_is_incomplete(stack) && !stack->unseen;
	uint32_t group = xp_grouping_group(&builder->grouping, stack);
	uint32_t place = stack->place, next = builder->view->has_totals ? stack->caller : 0;

	if (xp_selection_keeps_frame(selection, place)) {
		struct xp_line *line = line_at(builder,
					       table_line(builder, table, stack, group, place));

		xp_sum_add(&line->self, &sum);
		count_samples(builder->view, stack);
		if (builder->view->options.parties)
			xp_parties_add(builder->view->options.parties, &line->parties, stack);
		if (builder->grouping.of_detail) {
			add_cost(&line->cost, selection, stack);
			add_cost(&builder->view->cost, selection, stack);
		}
	}
	for (;; place = nodes[next].location, next = nodes[next].parent) {
		if (xp_selection_keeps_frame(selection, place)) {
			uint32_t index = table_line(builder, table, stack, group, place);
			uint32_t *counted_for = &g_array_index(table->counted_for, uint32_t, index);

			/* However often a function recurs in a stack, the sample counts once. */
			if (*counted_for != number + 1 && is_complete)
				xp_sum_add(XP_AT(table->totals, xp_sum, index), &sum);
			else if (*counted_for != number + 1)
				xp_line_add_to_total(line_at(builder, index), stack);
			*counted_for = number + 1;
		}
		if (!next)
			return;
	}
}

static void build_table(struct builder *builder)
{
	const struct xp_selection *selection = builder->selection;
	struct table table = { .totals = g_array_new(FALSE, TRUE, sizeof(struct xp_sum)),
			       .counted_for = g_array_new(FALSE, TRUE, sizeof(uint32_t)),
			       .row_of_place = g_new0(uint64_t, selection->places->len) };

	for (uint32_t i = 0; i < selection->stacks->len; i++) {
		if (builder->view->has_totals)
			xp_prefetch_stacks(selection, i);
		if (xp_selection_keeps(selection, XP_STACK(selection, i)))
			add_to_table(builder, &table, i);
	}
	for (guint i = 0; i < builder->lines->len; i++) {
		const struct xp_sum *total = XP_AT(table.totals, xp_sum, i);

		xp_sum_add(&line_at(builder, i)->total, total);
		if (!xp_sum_is_empty(total))
			line_at(builder, i)->unseen = NULL;
	}
	xp_interner_clear(&table.keys);
	g_array_unref(table.totals);
	g_array_unref(table.counted_for);
	g_free(table.row_of_place);
}

static void add_to_tree(void *user, const struct xp_stack *stack, const GArray *path)
{
	struct builder *builder = user;

	for (uint32_t depth = 0, node = 0; depth < path->len; depth++) {
		const struct xp_tree_step *step = XP_AT(path, xp_tree_step, depth);
		uint32_t parent = node - 1;
		struct xp_line *line;

		node = xp_node_index_find(&builder->index, builder->nodes,
					  (struct xp_node){ node, step->key });
		if (node > builder->lines->len)
			add_line(builder, stack,
				 (struct xp_line){ .place = step->place,
						   .kind = step->kind,
						   .parent = parent,
						   .depth = depth });
		line = line_at(builder, node - 1);
		line->recursive |= step->recursive;
		xp_line_add_to_total(line, stack);
		if (step->is_self)
			xp_sum_add(&line->self, &stack->sum);
		if (step->is_self && builder->view->options.parties)
			xp_parties_add(builder->view->options.parties, &line->parties, stack);
	}
	count_samples(builder->view, stack);
}

static void build_tree(struct builder *builder)
{
	builder->nodes = xp_nodes_new();
	builder->view->hidden = xp_tree_walk(builder->view, &builder->grouping, add_to_tree,
					     builder);
	xp_node_index_clear(&builder->index);
	g_array_unref(builder->nodes);
}

/* Parents come first. */
static void set_margins(struct builder *builder)
{
	g_autofree bool *exact = g_new(bool, builder->lines->len);
	struct xp_margins margins;

	xp_margins_init(&margins, &builder->grouping);
	for (guint i = 0; i < builder->lines->len; i++) {
		struct xp_line *line = line_at(builder, i);

		exact[i] = (line->parent != XP_NONE && exact[line->parent]) ||
			   !xp_margins_set(&margins, line);
	}
	xp_margins_clear(&margins);
}

/*
 * By size, so that a large loss is not buried. A table of ratios goes by the part of each that is
 * beyond doubt, or a row with two samples would lead it; their tree goes by the denominator.
 */
static double rank_of(const struct xp_view *view, const struct xp_sum *sum)
{
	const struct xp_grand_total *grand_total = &view->selection->weighed.grand_total;
	struct xp_estimate ratio;

	if (!grand_total->is_ratio)
		return fabs(xp_sum_weight(sum));
	if (view->options.kind != XP_VIEW_TABLE)
		return fabs(sum->below);
	ratio = xp_estimate(grand_total, sum);
	return isnan(ratio.value) ? -1 : fmax(fabs(ratio.value) - ratio.error, 0);
}

static int larger_first(const struct xp_view *view, const struct xp_sum *a, const struct xp_sum *b)
{
	double left = rank_of(view, a), right = rank_of(view, b);

	if (left == right && view->selection->metric)
		return (a->gross < b->gross) - (a->gross > b->gross);
	return (left < right) - (left > right);
}

int xp_view_compare(const struct xp_view *view, const struct xp_line *a, const struct xp_line *b)
{
	int self = larger_first(view, &a->self, &b->self);
	int total = larger_first(view, &a->total, &b->total);

	if (a->event != b->event && !view->selection->metric)
		return a->event < b->event ? -1 : 1;
	if (view->options.by_cost && a->cost.sum != b->cost.sum)
		return a->cost.sum < b->cost.sum ? 1 : -1;
	if (view->options.by_total || view->options.kind != XP_VIEW_TABLE)
		return total ? total : self;
	return self ? self : total;
}

/* Siblings together, in the order of their parents' indexes, with the roots last. */
static int compare_lines(const void *left, const void *right, void *user)
{
	const struct builder *builder = user;
	const struct xp_line *a = line_at(builder, *(const uint32_t *)left);
	const struct xp_line *b = line_at(builder, *(const uint32_t *)right);

	if (a->parent != b->parent)
		return a->parent < b->parent ? -1 : 1;
	return xp_view_compare(builder->view, a, b);
}

/* Pushes the lines of `order` that have one parent and end at `end`, the first on top. */
static void push_siblings(const struct builder *builder, const GArray *order, guint end,
			  GArray *pending)
{
	const uint32_t *sorted = (const void *)order->data;

	for (guint i = end; i-- > 0;) {
		if (line_at(builder, sorted[i])->parent !=
		    line_at(builder, sorted[end - 1])->parent)
			break;
		g_array_append_val(pending, sorted[i]);
	}
}

/* In place, as the lines are most of a reader's memory. Those without a position go. */
static void move_lines(struct builder *builder, uint32_t *positions, uint32_t count)
{
	for (uint32_t i = 0; i < builder->lines->len; i++)
		if (line_at(builder, i)->parent != XP_NONE)
			line_at(builder, i)->parent = positions[line_at(builder, i)->parent];
	for (uint32_t i = 0; i < builder->lines->len; i++)
		for (uint32_t to; (to = positions[i]) != i && to != XP_NONE; positions[to] = to) {
			struct xp_line displaced = *line_at(builder, to);

			*line_at(builder, to) = *line_at(builder, i);
			*line_at(builder, i) = displaced;
			positions[i] = positions[to];
		}
	builder->view->hidden += builder->lines->len - count;
	g_array_set_size(builder->lines, count);
}

/* Drops the lines below the threshold and orders the rest. Stacks are too deep to recurse. */
static void arrange(struct builder *builder)
{
	struct xp_view *view = builder->view;
	g_autoptr(GArray) order = g_array_new(FALSE, FALSE, sizeof(uint32_t));
	g_autoptr(GArray) pending = g_array_new(FALSE, FALSE, sizeof(uint32_t));
	g_autofree guint *children_end = g_new0(guint, builder->lines->len);
	g_autofree uint32_t *positions = g_new0(uint32_t, builder->lines->len);
	guint roots_end = 0, count = 0;

	for (uint32_t i = 0; i < builder->lines->len; i++) {
		const struct xp_line *line = line_at(builder, i);

		positions[i] = XP_NONE;
		if (xp_importance(&xp_selection_measure(view->selection, line->event)->grand_total,
				  &line->total) >= view->options.threshold ||
		    (view->options.by_cost &&
		     line->cost.sum > view->cost.sum * view->options.threshold))
			g_array_append_val(order, i);
	}
	g_array_sort_with_data(order, compare_lines, builder);
	for (guint i = 0; i < order->len; i++) {
		uint32_t parent = line_at(builder, g_array_index(order, uint32_t, i))->parent;

		*(parent == XP_NONE ? &roots_end : &children_end[parent]) = i + 1;
	}
	push_siblings(builder, order, roots_end, pending);
	while (pending->len) {
		uint32_t line = g_array_index(pending, uint32_t, pending->len - 1);

		g_array_set_size(pending, pending->len - 1);
		push_siblings(builder, order, children_end[line], pending);
		positions[line] = count++;
	}
	move_lines(builder, positions, count);
}

void xp_view_build(struct xp_view *view, const struct xp_selection *selection,
		   const struct xp_view_options *options)
{
	struct builder builder = {
		.view = view,
		.selection = selection,
		.lines = g_array_new(FALSE, FALSE, sizeof(struct xp_line)),
	};

	*view = (struct xp_view){
		.options = *options,
		.selection = selection,
		.lines = builder.lines,
		.has_totals = selection->has_callers && !options->self_only &&
			      ((options->keys & XP_FRAME_KEYS) || selection->filter.place),
	};
	xp_grouping_init(&builder.grouping, selection, options->keys);
	(options->kind == XP_VIEW_TABLE ? build_table : build_tree)(&builder);
	set_margins(&builder);
	view->options.threshold = xp_view_threshold(view, view->samples);
	arrange(&builder);

	xp_grouping_clear(&builder.grouping);
}

void xp_view_clear(struct xp_view *view)
{
	g_clear_pointer(&view->lines, g_array_unref);
}
