#include "compat/reports/order.h"

#include <string.h>

#include "compat/reports/figures.h"

/* In their default order. */
static const char *const key_names[] = { "sample", "app-name", "image", "symbol",
					 "debug",  "vma",      NULL };

int xp_op_order_read(struct xp_op_order *order, char *const *lists, struct xp_error *err)
{
	g_auto(GStrv) items = xp_option_split(lists);
	unsigned seen = 0;

	for (char **item = items; *item; item++) {
		int key = xp_option_choice("--sort", *item, key_names, err);

		if (key < 0)
			return key;
		if (!(seen & 1U << key))
			order->keys[order->count++] = key;
		seen |= 1U << key;
	}
	return 0;
}

const char *xp_op_shown_path(const char *path, bool long_names)
{
	const char *slash = long_names ? NULL : strrchr(path, '/');

	return slash ? slash + 1 : path;
}

static int compare_paths(const struct xp_op_order *order, const char *a, const char *b)
{
	return a == b ? 0 :
			strcmp(xp_op_shown_path(a ? a : "", order->long_names),
			       xp_op_shown_path(b ? b : "", order->long_names));
}

static int compare(const void *left, const void *right, void *user)
{
	const struct xp_op_order *order = user;
	const struct xp_op_row *a = *(void *const *)left, *b = *(void *const *)right;
	int by_file = compare_paths(order, a->source.file, b->source.file), result = 0;
	const int orders[XP_OP_SORT_KEYS] = {
		XP_ORDER(*b->counts, *a->counts),
		compare_paths(order, a->owner.app, b->owner.app),
		compare_paths(order, a->owner.image, b->owner.image),
		strcmp(a->name, b->name),
		by_file ? by_file : XP_ORDER(a->source.line, b->source.line),
		XP_ORDER(a->address, b->address),
	};

	for (int i = 0; i < order->count && !result; i++)
		result = orders[order->keys[i]];
	if (!result)
		result = xp_first_order(orders, XP_OP_SORT_KEYS);
	return order->reverse ? -result : result;
}

void xp_op_order_apply(const struct xp_op_order *order, GPtrArray *rows)
{
	g_ptr_array_sort_with_data(rows, compare, (void *)order);
}
