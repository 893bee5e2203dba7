/* Finds the nodes of a tree of callers by their parent and location, as the tree grows. */
#ifndef XP_SESSION_NODE_INDEX_H
#define XP_SESSION_NODE_INDEX_H

#include <glib.h>

#include "libbase/interner.h"
#include "libsession/format.h"

/* A zeroed struct is empty. */
struct xp_node_index {
	struct xp_interner branches;
	GArray *numbers; /* uint32_t: the node of each branch */
};

/*
 * The number of that node in `nodes` (struct xp_node, from the root), which gains it if it is new.
 * A node that was added in another way may be added again.
 */
uint32_t xp_node_index_find(struct xp_node_index *index, GArray *nodes, struct xp_node node);

void xp_node_index_clear(struct xp_node_index *index);

#endif
