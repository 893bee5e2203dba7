#include "libsession/node_index.h"

enum {
	FEWEST_SLOTS = 512
};

static bool is_at(const GArray *nodes, uint32_t number, struct xp_node node)
{
	const struct xp_node *there = &g_array_index(nodes, struct xp_node, number);

	return there->parent == node.parent && there->location == node.location;
}

static uint32_t append(GArray *nodes, struct xp_node node)
{
	return g_array_append_val(nodes, node)->len - 1;
}

/*
 * New nodes mostly come as a chain, each the child of the one before. Those are found by their
 * place and need no entry in the hash table, which would take several times their own size.
 */
uint32_t xp_node_index_find_by(struct xp_node_index *index, GArray *nodes, struct xp_node node,
			       uint32_t hash)
{
	if (node.parent + 1 == nodes->len)
		return append(nodes, node);
	if (is_at(nodes, node.parent + 1, node))
		return node.parent + 1;
	if (index->count >= index->slot_count / 2) {
		uint32_t count = MAX(index->slot_count * 2, FEWEST_SLOTS);

		index->slots = xp_interner_grow_slots(index->slots, index->slot_count, count);
		index->slot_count = count;
	}
	for (uint32_t mask = index->slot_count - 1, at = hash & mask;; at = (at + 1) & mask) {
		struct xp_interner_slot *slot = &index->slots[at];

		if (!slot->number_plus_1) {
			*slot = (struct xp_interner_slot){ hash, append(nodes, node) + 1 };
			index->count++;
			return slot->number_plus_1 - 1;
		}
		if (slot->hash == hash && is_at(nodes, slot->number_plus_1 - 1, node))
			return slot->number_plus_1 - 1;
	}
}

uint32_t xp_node_index_find(struct xp_node_index *index, GArray *nodes, struct xp_node node)
{
	return xp_node_index_find_by(index, nodes, node, xp_hash(node.parent, node.location));
}

void xp_node_index_clear(struct xp_node_index *index)
{
	g_free(index->slots);
	*index = (struct xp_node_index){ 0 };
}
