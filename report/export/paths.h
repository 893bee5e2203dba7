/* Stacks as sequences of numbered names, one for each frame: equal sequences get one number. */
#ifndef XP_REPORT_EXPORT_PATHS_H
#define XP_REPORT_EXPORT_PATHS_H

#include "report/model/selection.h"

typedef uint32_t xp_paths_namer(void *user, const struct xp_function *function);

/* It lasts until the exit. */
struct xp_paths {
	GArray *steps; /* struct xp_node, by path: the path without its last name, and that name */

	struct xp_node_index index;
	const struct xp_selection *selection;
	xp_paths_namer *name_of_function;
	void *user;
	uint32_t *of_function; /* its name + 1; 0 until it is needed */
	uint32_t *of_node;     /* 0 until it is needed */
	GArray *climbed;
};

/* The profile needs its names. `name_of_function` is asked once about each function that is met. */
void xp_paths_init(struct xp_paths *paths, const struct xp_selection *selection,
		   xp_paths_namer *name_of_function, void *user);

/* From 1; 0 is the empty path. */
uint32_t xp_paths_of(struct xp_paths *paths, const struct xp_stack *stack);

#endif
