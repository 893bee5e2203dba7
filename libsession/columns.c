#include "libsession/columns.h"

#include "libbase/put.h"

enum {
	MIN_ROW_BYTES = 9,
	MIN_PAIR_BYTES = 2
};

void xp_rows_put(GString *out, const struct xp_row *rows, size_t count)
{
	const struct xp_row *end = rows + count, *row;
	uint64_t offset = 0;

	xp_put_uleb(out, count ? rows->leaf.image : 0);
	xp_put_uleb(out, count);
	for (row = rows; row < end; offset = row++->leaf.offset)
		xp_put_uleb(out, row->leaf.offset - offset);
	for (row = rows; row < end; row++)
		xp_put_uleb(out, row->slice);
	for (row = rows; row < end; row++)
		xp_put_uleb(out, row->event);
	for (row = rows; row < end; row++)
		xp_put_uleb(out, row->context);
	for (row = rows; row < end; row++)
		xp_put_uleb(out, row->cpu);
	for (row = rows; row < end; row++)
		xp_put_uleb(out, row->caller);
	for (row = rows; row < end; row++)
		xp_put_uleb(out, row->end);
	for (row = rows; row < end; row++)
		xp_put_uleb(out, row->count);
	for (row = rows; row < end; row++)
		xp_put_zigzag(out, row->weight);
}

bool xp_rows_get(struct xp_cursor *cur, GArray *rows)
{
	uint32_t image = xp_cursor_below(cur, XP_MAX_IMAGES);
	uint32_t count = xp_cursor_below(cur, xp_cursor_left(cur) / MIN_ROW_BYTES + 1);
	struct xp_row *first, *end, *row;
	uint64_t offset = 0;

	g_array_set_size(rows, count);
	if (!count)
		return !cur->failed;
	first = &g_array_index(rows, struct xp_row, 0);
	end = first + count;
	for (row = first; row < end; row++) {
		offset += xp_cursor_uleb(cur);
		row->leaf = (struct xp_location){ .image = image, .offset = offset };
	}
	for (row = first; row < end; row++)
		row->slice = xp_cursor_below(cur, UINT32_MAX);
	for (row = first; row < end; row++)
		row->event = xp_cursor_below(cur, XP_MAX_EVENTS);
	for (row = first; row < end; row++)
		row->context = xp_cursor_below(cur, XP_MAX_CONTEXTS);
	for (row = first; row < end; row++)
		row->cpu = xp_cursor_below(cur, XP_MAX_CPUS);
	for (row = first; row < end; row++)
		row->caller = xp_cursor_below(cur, XP_MAX_NODES);
	for (row = first; row < end; row++)
		row->end = xp_cursor_below(cur, XP_WALK_END_COUNT);
	for (row = first; row < end; row++) {
		row->count = xp_cursor_below(cur, UINT32_MAX);
		cur->failed |= !row->count;
	}
	for (row = first; row < end; row++)
		row->weight = xp_cursor_zigzag(cur);
	return !cur->failed;
}

void xp_tree_part_init(struct xp_tree_part *part)
{
	*part = (struct xp_tree_part){
		.locations = g_array_new(FALSE, FALSE, sizeof(struct xp_location)),
		.nodes = g_array_new(FALSE, FALSE, sizeof(struct xp_node)),
	};
}

void xp_tree_part_clear(struct xp_tree_part *part)
{
	g_clear_pointer(&part->locations, g_array_unref);
	g_clear_pointer(&part->nodes, g_array_unref);
}

void xp_tree_part_put(GString *out, const struct xp_tree_part *part)
{
	const struct xp_location *locations = (const void *)part->locations->data;
	const struct xp_node *nodes = (const void *)part->nodes->data;

	xp_put_uleb(out, part->first_location);
	xp_put_uleb(out, part->locations->len);
	for (guint i = 0; i < part->locations->len; i++)
		xp_put_uleb(out, locations[i].image);
	for (guint i = 0; i < part->locations->len; i++)
		xp_put_uleb(out, locations[i].offset);

	xp_put_uleb(out, part->first_node);
	xp_put_uleb(out, part->nodes->len);
	for (guint i = 0; i < part->nodes->len; i++)
		xp_put_uleb(out, part->first_node + i - nodes[i].parent);
	for (guint i = 0; i < part->nodes->len; i++)
		xp_put_uleb(out, nodes[i].location);
}

/* Reads the number of the first item and sizes `items` for those that follow. */
static uint32_t get_range(struct xp_cursor *cur, GArray *items)
{
	uint32_t first = xp_cursor_below(cur, XP_MAX_NODES);
	uint64_t limit = MIN(xp_cursor_left(cur) / MIN_PAIR_BYTES, XP_MAX_NODES - first);

	g_array_set_size(items, xp_cursor_below(cur, limit + 1));
	return first;
}

bool xp_tree_part_get(struct xp_cursor *cur, struct xp_tree_part *part)
{
	struct xp_location *locations;
	struct xp_node *nodes;

	part->first_location = get_range(cur, part->locations);
	locations = (void *)part->locations->data;
	for (guint i = 0; i < part->locations->len; i++)
		locations[i].image = xp_cursor_below(cur, XP_MAX_IMAGES);
	for (guint i = 0; i < part->locations->len; i++)
		locations[i].offset = xp_cursor_uleb(cur);

	part->first_node = get_range(cur, part->nodes);
	nodes = (void *)part->nodes->data;
	for (guint i = 0; i < part->nodes->len; i++) {
		uint32_t number = part->first_node + i;
		uint32_t distance = xp_cursor_below(cur, (uint64_t)number + 1);

		cur->failed |= !distance;
		nodes[i].parent = number - distance;
	}
	for (guint i = 0; i < part->nodes->len; i++)
		nodes[i].location = xp_cursor_below(cur, XP_MAX_NODES);
	return !cur->failed;
}
