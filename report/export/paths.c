#include "report/export/paths.h"

void xp_paths_init(struct xp_paths *paths, const struct xp_selection *selection,
		   xp_paths_namer *name_of_function, void *user)
{
	*paths = (struct xp_paths){
		.selection = selection,
		.steps = xp_nodes_new(),
		.name_of_function = name_of_function,
		.user = user,
		.of_function = g_new0(uint32_t, selection->functions->len),
		.of_node = g_new0(uint32_t, selection->nodes->len),
		.climbed = g_array_new(FALSE, FALSE, sizeof(uint32_t)),
	};
}

static uint32_t extend(struct xp_paths *paths, uint32_t parent, uint32_t place)
{
	uint32_t *name = &paths->of_function[XP_PLACE(paths->selection, place)->function];

	if (!*name)
		*name = 1 + paths->name_of_function(paths->user,
						    XP_FUNCTION_AT(paths->selection, place));
	return xp_node_index_find(&paths->index, paths->steps,
				  (struct xp_node){ parent, *name - 1 });
}

uint32_t xp_paths_of(struct xp_paths *paths, const struct xp_stack *stack)
{
	const struct xp_selection *selection = paths->selection;
	uint32_t node = stack->caller, path;

	g_array_set_size(paths->climbed, 0);
	for (; node && !paths->of_node[node]; node = XP_NODE(selection, node)->parent)
		g_array_append_val(paths->climbed, node);
	path = paths->of_node[node];
	for (guint i = paths->climbed->len; i-- > 0;) {
		node = g_array_index(paths->climbed, uint32_t, i);
		path = paths->of_node[node] = extend(paths, path,
						     XP_NODE(selection, node)->location);
	}
	return extend(paths, path, stack->place);
}
