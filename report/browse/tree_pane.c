/* Calls as an outline that folds. */
#include "report/browse/calls_pane.h"

/* The shares of the whole tree from which a call starts open, and from which + opens it. */
#define HOT 0.1
#define VISIBLE 0.005

enum {
	/* The stacks that one key may add up for the calls that it opens unasked. */
	ALLOWANCE = 500000
};

static void fold(struct xp_calls_pane *tree, const struct xp_call *call, bool open)
{
	uint32_t index = xp_intern(&tree->folds, call->id, 0);

	g_byte_array_set_size(tree->is_open, tree->folds.count)->data[index] = open;
}

static bool is_decided(const struct xp_calls_pane *tree, const struct xp_call *call)
{
	return xp_interner_find(&tree->folds, call->id, 0) != UINT32_MAX;
}

static bool is_open(const struct xp_calls_pane *tree, const struct xp_call *call)
{
	return call->has_children &&
	       (!call->parent ||
		(is_decided(tree, call) &&
		 tree->is_open->data[xp_interner_find(&tree->folds, call->id, 0)]));
}

static bool has_share(const struct xp_calls_pane *tree, const struct xp_call *call, double share)
{
	return call->has_children && call->size >= share * xp_calls_root(tree->calls)->size;
}

/* The next that is shown, of those below `top`; or NULL. */
static struct xp_call *next_shown(struct xp_calls_pane *tree, struct xp_call *call,
				  const struct xp_call *top)
{
	if (is_open(tree, call) && xp_calls_expand(tree->calls, call))
		return call->children;
	while (call != top && call == &call->parent->children[call->parent->child_count - 1])
		call = call->parent;
	return call == top ? NULL : call + 1;
}

/* The calls that are shown, with the way to the cursor opened. Sets the list to match. */
static GPtrArray *list_calls(struct xp_calls_pane *tree)
{
	struct xp_call *root = xp_calls_root(tree->calls);
	GPtrArray *shown = g_ptr_array_new();
	uint64_t spent = 0;

	for (const struct xp_call *call = tree->cursor->parent; call; call = call->parent)
		fold(tree, call, true);
	for (struct xp_call *call = root; (call = next_shown(tree, call, root));) {
		if (has_share(tree, call, HOT) && !is_decided(tree, call))
			fold(tree, call, (spent += xp_call_stacks(call)) < ALLOWANCE);
		if (call == tree->cursor)
			tree->pane.list.cursor = (int)shown->len;
		g_ptr_array_add(shown, call);
	}
	tree->pane.list.count = (int)shown->len;
	return shown;
}

static void draw(struct xp_pane *pane, struct xp_area area)
{
	struct xp_calls_pane *tree = (void *)pane;
	g_autoptr(GPtrArray) shown = list_calls(tree);
	int count = xp_list_fit(&pane->list, area.height - 1);
	g_autofree struct xp_shown_row *rows = g_new0(struct xp_shown_row, count + 1);

	for (int i = 0; i < count; i++) {
		struct xp_call *call = shown->pdata[pane->list.first + i];

		rows[i] = xp_calls_pane_row(tree, call);
		rows[i].depth = call->depth;
		rows[i].fold = !call->has_children ? " " : is_open(tree, call) ? "-" : "+";
	}
	xp_rows_draw(pane->subject, rows, count, pane->list.cursor - pane->list.first,
		     &tree->widths, area);
}

static void open_below(struct xp_calls_pane *tree, struct xp_call *top)
{
	uint64_t spent = 0;

	fold(tree, top, true);
	for (struct xp_call *call = top;
	     spent < ALLOWANCE && (call = next_shown(tree, call, top));) {
		if (!has_share(tree, call, VISIBLE) || is_open(tree, call))
			continue;
		spent += xp_call_stacks(call);
		fold(tree, call, true);
	}
}

static void close_below(struct xp_calls_pane *tree, struct xp_call *top)
{
	g_autoptr(GPtrArray) shown = g_ptr_array_new();

	for (struct xp_call *call = top; call; call = next_shown(tree, call, top))
		g_ptr_array_add(shown, call);
	for (guint i = 0; i < shown->len; i++)
		fold(tree, shown->pdata[i], false);
}

/* From the first line of callers or callees, it leads back to where they were asked for. */
static bool go_left(struct xp_calls_pane *tree)
{
	struct xp_call *call = tree->cursor;

	if (is_open(tree, call) && (call->depth || tree->kind == XP_VIEW_TREE))
		fold(tree, call, false);
	else if (call->depth)
		tree->cursor = call->parent;
	else
		return false;
	return true;
}

static bool press(struct xp_pane *pane, int key)
{
	struct xp_calls_pane *tree = (void *)pane;
	g_autoptr(GPtrArray) shown = list_calls(tree);
	struct xp_call *call = tree->cursor;

	if (!shown->len)
		return false;
	if (xp_list_press(&pane->list, key))
		tree->cursor = shown->pdata[pane->list.cursor];
	else if (key == XP_PRESS_LEFT)
		return go_left(tree);
	else if (key == XP_PRESS_RIGHT && is_open(tree, call))
		tree->cursor = call->children;
	else if (key == XP_PRESS_RIGHT || key == XP_PRESS_ENTER)
		fold(tree, call, !is_open(tree, call));
	else if (key == '+' || key == '-')
		(key == '+' ? open_below : close_below)(tree, call);
	else if (key == 'v')
		pane->type = &xp_flame_pane_type;
	else
		return false;
	return true;
}

const struct xp_pane_type xp_tree_pane_type = {
	"Enter fold  +/- all  v flame  < callers  > callees  a code  Esc back  ? keys",
	.build = xp_calls_pane_build,
	.drop = xp_calls_pane_drop,
	.free = xp_calls_pane_free,
	.draw = draw,
	.press = press,
	.find = xp_calls_pane_find,
	.spot = xp_calls_pane_spot,
};
