/*
 * The path that each stack takes through a tree of callees or callers. Most lines of a large tree
 * are below its threshold. They are only counted, at a twentieth of the memory that a line takes.
 */
#ifndef XP_REPORT_VIEWS_TREE_H
#define XP_REPORT_VIEWS_TREE_H

#include "report/views/view.h"

/* One line on a stack's path. */
struct xp_tree_step {
	uint32_t key; /* tells it from its siblings */
	uint32_t place;
	enum xp_line_kind kind;
	bool recursive; /* calls to itself are folded into it */
	bool is_self;	/* the stack counts in its self figure too */
};

/* Borrows the view, which has its options and selection, and the grouping. */
struct xp_tree *xp_tree_new(const struct xp_view *view, struct xp_grouping *grouping);
void xp_tree_free(struct xp_tree *tree);

/*
 * The steps (struct xp_tree_step) from a root for as long as they may reach the threshold, borrowed
 * until the next call. NULL if the stack is not in the tree.
 */
const GArray *xp_tree_path(struct xp_tree *tree, const struct xp_stack *stack);

/* The number of lines that no path is given for. */
uint32_t xp_tree_pruned(const struct xp_tree *tree);

#endif
