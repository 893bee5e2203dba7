#include "report/views/tree.h"

#include <math.h>
#include <string.h>

#include "report/model/prefetch.h"

enum {
	AT_THRESHOLD = UINT16_MAX
};

struct tree {
	const struct xp_view *view;
	struct xp_grouping *grouping;
	bool *is_root; /* by function; NULL in the tree of all calls */
	struct xp_interner roots;
	GArray *frames, *path;

	/* With a threshold: every line, as a node whose location is its key. */
	GArray *nodes;
	struct xp_node_index index;
	uint16_t *sizes; /* by node: never less than its importance, up to AT_THRESHOLD */
	uint32_t pruned;
};

static bool *find_roots(const struct xp_view *view)
{
	const struct xp_selection *selection = view->selection;
	const char *image = view->options.function_image;
	bool *roots = xp_functions_matching(selection->functions,
					    (char *[]){ (char *)view->options.function, NULL });

	for (guint i = 0; image && i < selection->functions->len; i++)
		roots[i] &= !strcmp(
			XP_IMAGE(selection, XP_FUNCTION(selection, i)->image)->info.path, image);
	return roots;
}

/* Adds a step to `count` others, unless it repeats the last. Returns the new count. */
static inline guint add_step(const struct tree *tree, guint count, enum xp_line_kind kind,
			     uint32_t place, bool is_self)
{
	struct xp_tree_step *steps = XP_AT(tree->path, xp_tree_step, 0);
	uint32_t key = (kind == XP_LINE_FRAME ? tree->grouping->of_place[place] << 2 : 0) | kind;

	if (count && steps[count - 1].key == key) {
		steps[count - 1].recursive = tree->grouping->keys & XP_KEY(XP_BY_SYMBOL);
		steps[count - 1].is_self |= is_self;
		return count;
	}
	steps[count] = (struct xp_tree_step){ key, place, kind, false, is_self };
	return count + 1;
}

static bool is_root(const struct tree *tree, uint32_t place)
{
	return tree->is_root[XP_PLACE(tree->view->selection, place)->function];
}

/* From the outermost frame, or else from the outermost call of the function that was asked for. */
static guint add_callees(const struct tree *tree, guint count, const struct xp_stack *stack)
{
	const uint32_t *places = &g_array_index(tree->frames, uint32_t, 0);
	guint frames = tree->frames->len;

	while (tree->is_root && frames && !is_root(tree, places[frames - 1]))
		frames--;
	if (!frames)
		return 0;
	if (!tree->is_root && xp_stack_is_truncated(stack))
		count = add_step(tree, count, XP_LINE_TRUNCATED, stack->place, false);
	for (guint i = frames; i-- > 0;)
		count = add_step(tree, count, XP_LINE_FRAME, places[i], !i);
	return count;
}

/* From the callee's innermost call, so that a sample counts once however often it recurs. */
static guint add_callers(const struct tree *tree, guint count, const struct xp_stack *stack)
{
	const uint32_t *places = &g_array_index(tree->frames, uint32_t, 0);
	guint first = 0, frames = tree->frames->len;

	while (first < frames && !is_root(tree, places[first]))
		first++;
	if (first == frames)
		return 0;
	for (guint i = first; i < frames; i++)
		count = add_step(tree, count, XP_LINE_FRAME, places[i], !first);
	if (xp_stack_is_truncated(stack))
		count = add_step(tree, count, XP_LINE_TRUNCATED, stack->place, !first);
	return count;
}

/* Sets all the steps of a stack, and returns whether it is in the tree. */
static bool find_path(struct tree *tree, const struct xp_stack *stack)
{
	/* Without a metric, each event has a section of its own. */
	unsigned sections = tree->view->selection->metric ? 0 : XP_KEY(XP_BY_EVENT);
	struct xp_tree_step *root;
	guint count = 0;

	if (!xp_selection_keeps(tree->view->selection, stack))
		return false;
	xp_stack_frames(tree->view->selection->nodes, stack, tree->frames);
	root = XP_AT(g_array_set_size(tree->path, tree->frames->len + 2), xp_tree_step, 0);
	if (tree->grouping->keys & ~(XP_FRAME_KEYS | sections))
		count = add_step(tree, count, XP_LINE_GROUP, stack->place, false);
	count = (tree->view->options.kind == XP_VIEW_CALLERS ? add_callers :
							       add_callees)(tree, count, stack);
	if (count)
		root->key = xp_intern(&tree->roots, xp_grouping_group(tree->grouping, stack),
				      root->key);
	return g_array_set_size(tree->path, count)->len;
}

static uint32_t descend(struct tree *tree, uint32_t node, guint step)
{
	return xp_node_index_find(
		&tree->index, tree->nodes,
		(struct xp_node){ node, XP_AT(tree->path, xp_tree_step, step)->key });
}

static void add_size(uint16_t *size, double more)
{
	*size = more < AT_THRESHOLD - *size ? (uint16_t)(*size + more) : AT_THRESHOLD;
}

/* A line is no more important than its stacks are together, and each of those is rounded up. */
static void measure_lines(struct tree *tree)
{
	const struct xp_selection *selection = tree->view->selection;
	g_autofree uint32_t *ends = g_new0(uint32_t, selection->stacks->len);
	uint64_t samples = 0;
	double threshold;

	for (guint i = 0; i < selection->stacks->len; i++) {
		const struct xp_stack *stack = XP_STACK(selection, i);

		if (!find_path(tree, stack))
			continue;
		for (guint step = 0; step < tree->path->len; step++)
			ends[i] = descend(tree, ends[i], step);
		samples += stack->sum.count;
	}
	threshold = xp_view_threshold(tree->view, samples);
	tree->sizes = g_new0(uint16_t, tree->nodes->len);
	for (guint i = 0; i < selection->stacks->len; i++) {
		const struct xp_stack *stack = XP_STACK(selection, i);
		double importance = xp_importance(
			&xp_selection_measure(selection, stack->event)->grand_total, &stack->sum);

		add_size(&tree->sizes[ends[i]],
			 threshold > 0 ? fabs(importance) / threshold * AT_THRESHOLD + 1 :
					 AT_THRESHOLD);
	}
	for (uint32_t node = tree->nodes->len - 1; node; node--) {
		add_size(&tree->sizes[XP_AT(tree->nodes, xp_node, node)->parent],
			 tree->sizes[node]);
		tree->pruned += tree->sizes[node] < AT_THRESHOLD;
	}
}

/* Ends the path before its first line that cannot reach the threshold. */
static const GArray *prune_path(struct tree *tree)
{
	for (uint32_t step = 0, node = 0; tree->sizes && step < tree->path->len; step++) {
		node = descend(tree, node, step);
		if (tree->sizes[node] < AT_THRESHOLD)
			return g_array_set_size(tree->path, step);
	}
	return tree->path;
}

uint32_t xp_tree_walk(const struct xp_view *view, struct xp_grouping *grouping,
		      xp_tree_visitor *visit, void *user)
{
	g_autofree bool *roots = view->options.kind != XP_VIEW_TREE ? find_roots(view) : NULL;
	g_autoptr(GArray) frames = g_array_new(FALSE, FALSE, sizeof(uint32_t));
	g_autoptr(GArray) path = g_array_new(FALSE, FALSE, sizeof(struct xp_tree_step));
	g_autoptr(GArray) nodes = xp_nodes_new();
	struct tree tree = {
		view, grouping, roots, .frames = frames, .path = path, .nodes = nodes
	};

	if (view->options.threshold > 0)
		measure_lines(&tree);
	for (guint i = 0; i < view->selection->stacks->len; i++) {
		xp_prefetch_stacks(view->selection, i);
		if (find_path(&tree, XP_STACK(view->selection, i)))
			visit(user, XP_STACK(view->selection, i), prune_path(&tree));
	}
	xp_interner_clear(&tree.roots);
	xp_node_index_clear(&tree.index);
	g_free(tree.sizes);
	return tree.pruned;
}
