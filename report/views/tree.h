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

/* `path` has the steps (struct xp_tree_step) from a root, while they may reach the threshold. */
typedef void xp_tree_visitor(void *user, const struct xp_stack *stack, const GArray *path);

/*
 * Visits each stack that is in the tree. The view has its options and selection. Returns the number
 * of lines that are on no path.
 */
uint32_t xp_tree_walk(const struct xp_view *view, struct xp_grouping *grouping,
		      xp_tree_visitor *visit, void *user);

#endif
