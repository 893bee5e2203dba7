/* Finds the nodes of a tree of callers by their parent and location, as the tree grows. */
#ifndef XP_SESSION_NODE_INDEX_H
#define XP_SESSION_NODE_INDEX_H

#include <glib.h>

#include "libbase/interner.h"
#include "libsession/format.h"

/* A zeroed struct is empty. */
struct xp_node_index {
	struct xp_interner_slot *slots; /* with the numbers of nodes */
	uint32_t count, slot_count;
};

/*
 * The number of that node in `nodes` (struct xp_node, from the root), which gains it if it is new.
 * A node that was added in another way may be added again.
 */
uint32_t xp_node_index_find(struct xp_node_index *index, GArray *nodes, struct xp_node node);

/*
 * The same with the caller's own hash, which must then be the same for each search of a node. One
 * that needs no parent's number lets a whole path be fetched from memory at once.
 */
uint32_t xp_node_index_find_by(struct xp_node_index *index, GArray *nodes, struct xp_node node,
			       uint32_t hash);

static inline void xp_node_index_prefetch(const struct xp_node_index *index, uint32_t hash)
{
	if (index->slots)
		__builtin_prefetch(&index->slots[hash & (index->slot_count - 1)]);
}

void xp_node_index_clear(struct xp_node_index *index);

#endif
