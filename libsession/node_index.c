#include "libsession/node_index.h"

static uint32_t append(GArray *nodes, struct xp_node node)
{
	return g_array_append_val(nodes, node)->len - 1;
}

/*
 * New nodes mostly come as a chain, each the child of the one before. Those are found by their
 * place and need no entry in the hash table, which would take five times their own size.
 */
uint32_t xp_node_index_find(struct xp_node_index *index, GArray *nodes, struct xp_node node)
{
	const struct xp_node *next;
	uint32_t branch;

	if (node.parent + 1 == nodes->len)
		return append(nodes, node);
	next = &g_array_index(nodes, struct xp_node, node.parent + 1);
	if (next->parent == node.parent && next->location == node.location)
		return node.parent + 1;
	if (!index->numbers)
		index->numbers = g_array_new(FALSE, FALSE, sizeof(uint32_t));
	branch = xp_intern(&index->branches, node.parent, node.location);
	if (branch == index->numbers->len)
		g_array_append_vals(index->numbers, &(uint32_t){ append(nodes, node) }, 1);
	return g_array_index(index->numbers, uint32_t, branch);
}

void xp_node_index_clear(struct xp_node_index *index)
{
	xp_interner_clear(&index->branches);
	g_clear_pointer(&index->numbers, g_array_unref);
}
