#include "libsession/columns.h"

#include "libbase/put.h"

enum coding {
	PLAIN,
	SIGNED,
	STEPS, /* each value less the one before */
};

/* A field of the items of a list. Its tag is its place in the list's table, from 1. */
struct column {
	size_t offset, size;
	uint64_t limit; /* values are less; 0 for any */
	enum coding coding;
};

struct list {
	const struct column *columns;
	size_t column_count;
	size_t version_1_columns; /* that version has these, in order and without tags */
	size_t item_bytes;
};

#define FIELD(type, member) offsetof(struct type, member), sizeof(((struct type *)0)->member)

/* A new column goes at the end of its table: older chunks then give it 0. */
static const struct column row_columns[] = {
	{ FIELD(xp_row, leaf.offset), 0, STEPS },
	{ FIELD(xp_row, slice), UINT32_MAX, PLAIN },
	{ FIELD(xp_row, event), XP_MAX_EVENTS, PLAIN },
	{ FIELD(xp_row, context), XP_MAX_CONTEXTS, PLAIN },
	{ FIELD(xp_row, cpu), XP_MAX_CPUS, PLAIN },
	{ FIELD(xp_row, caller), XP_MAX_NODES, PLAIN },
	{ FIELD(xp_row, end), UINT32_MAX, PLAIN },
	{ FIELD(xp_row, count), XP_MAX_ROW_COUNT, PLAIN },
	{ FIELD(xp_row, weight), 0, SIGNED },
	{ FIELD(xp_row, length), UINT32_MAX, PLAIN },
	{ FIELD(xp_row, data.image), XP_MAX_IMAGES + 1, PLAIN },
	{ FIELD(xp_row, data.offset), 0, PLAIN },
	{ FIELD(xp_row, data.address), 0, PLAIN },
	{ FIELD(xp_row, data.source), 0, PLAIN },
	{ FIELD(xp_row, data.latency), 0, PLAIN },
	{ FIELD(xp_row, branch), UINT32_MAX, PLAIN },
	{ FIELD(xp_row, wait.number), 0, PLAIN },
	{ FIELD(xp_row, wait.waker), XP_MAX_NODES, PLAIN },
	{ FIELD(xp_row, wait.waker_context), XP_MAX_CONTEXTS + 1, PLAIN },
	{ FIELD(xp_row, wait.waker_end), UINT32_MAX, PLAIN },
	{ FIELD(xp_row, wait.futex), UINT32_MAX, PLAIN },
	{ FIELD(xp_row, unfreed), 2, PLAIN },
	{ FIELD(xp_row, size), 0, PLAIN },
};

static const struct column location_columns[] = {
	{ FIELD(xp_location, image), XP_MAX_IMAGES, PLAIN },
	{ FIELD(xp_location, offset), 0, PLAIN },
};

/* In the file, `parent` holds the node's own number less its parent's. */
static const struct column node_columns[] = {
	{ FIELD(xp_node, parent), XP_MAX_NODES, PLAIN },
	{ FIELD(xp_node, location), XP_MAX_NODES, PLAIN },
};

static const struct list row_list = { row_columns, G_N_ELEMENTS(row_columns), 9,
				      sizeof(struct xp_row) };
static const struct list location_list = { location_columns, G_N_ELEMENTS(location_columns), 2,
					   sizeof(struct xp_location) };
static const struct list node_list = { node_columns, G_N_ELEMENTS(node_columns), 2,
				       sizeof(struct xp_node) };

/* *previous is the field of the item before, or 0. */
static uint64_t encoded(struct column column, const void *field, uint64_t *previous)
{
	uint64_t value = column.size == sizeof(uint32_t) ? *(const uint32_t *)field :
							   *(const uint64_t *)field;
	uint64_t step = value - *previous;

	*previous = value;
	if (column.coding == PLAIN)
		return value;
	return column.coding == STEPS ? step : value << 1 ^ -(value >> 63);
}

/* Values are stored less the least of them. The first column always has some; see get_list(). */
static void put_column(GString *out, const struct list *list, size_t index, const char *items,
		       size_t count)
{
	const struct column column = list->columns[index];
	g_autofree uint64_t *values = g_new(uint64_t, count);
	g_autoptr(GString) body = g_string_sized_new(count * 3);
	uint64_t least = UINT64_MAX, most = 0, previous = 0;

	for (size_t i = 0; i < count; i++) {
		values[i] = encoded(column, items + column.offset + i * list->item_bytes,
				    &previous);
		least = MIN(least, values[i]);
		most = MAX(most, values[i]);
	}
	if (index && !most)
		return;
	xp_put_uleb(body, least);
	for (size_t i = 0; i < count && (!index || least < most); i++)
		xp_put_uleb(body, values[i] - least);
	xp_put_uleb(out, index + 1);
	xp_put_uleb(out, body->len);
	g_string_append_len(out, body->str, (gssize)body->len);
}

static void put_list(GString *out, const struct list *list, const void *items, size_t count)
{
	xp_put_uleb(out, count);
	for (size_t i = 0; count && i < list->column_count; i++)
		put_column(out, list, i, items, count);
	xp_put_uleb(out, 0);
}

/* Without `varied`, it reads nothing, and every value is the least. */
static void get_values(struct xp_cursor *from, const struct list *list, size_t index, GArray *items,
		       uint64_t least, bool varied)
{
	const struct column column = list->columns[index];
	struct xp_cursor cur = *from;
	char *field = items->data + column.offset;
	uint64_t previous = 0, most = 0;

	for (guint i = items->len; i; i--, field += list->item_bytes) {
		uint64_t value = least + (varied ? xp_cursor_uleb(&cur) : 0);

		most = MAX(most, value);
		if (column.coding == SIGNED)
			value = value >> 1 ^ -(value & 1);
		else if (column.coding == STEPS)
			value = previous += value;
		if (column.size == sizeof(uint32_t))
			*(uint32_t *)(void *)field = (uint32_t)value;
		else
			*(uint64_t *)(void *)field = value;
	}
	cur.failed |= column.limit && most >= column.limit;
	*from = cur;
}

static void get_tagged(struct xp_cursor *cur, const struct list *list, GArray *items)
{
	for (uint64_t tag, last = 0; (tag = xp_cursor_uleb(cur)); last = tag) {
		uint64_t size = xp_cursor_uleb(cur), least;
		const void *bytes = xp_cursor_take(cur, size);
		struct xp_cursor body;

		cur->failed |= tag <= last;
		if (cur->failed)
			return;
		if (tag > list->column_count)
			continue;
		body = xp_cursor_over(bytes, size);
		least = xp_cursor_uleb(&body);
		get_values(&body, list, tag - 1, items, least, xp_cursor_left(&body));
		cur->failed |= body.failed;
	}
}

/* Each item takes a byte at least, so a short payload cannot ask for much memory. */
static void get_list(struct xp_cursor *cur, uint32_t version, const struct list *list,
		     uint64_t most, GArray *items)
{
	size_t least_bytes = version == 1 ? list->version_1_columns : 1;

	g_array_set_size(items,
			 xp_cursor_below(cur, MIN(most, xp_cursor_left(cur) / least_bytes) + 1));
	if (items->len)
		memset(items->data, 0, items->len * list->item_bytes);
	if (version > 1)
		get_tagged(cur, list, items);
	for (size_t i = 0; version == 1 && items->len && i < list->version_1_columns; i++)
		get_values(cur, list, i, items, 0, true);
}

static int compare_rows(const void *left, const void *right)
{
	const struct xp_row *a = left, *b = right;

	if (!a->branch != !b->branch)
		return a->branch ? -1 : 1;
	if (a->leaf.image != b->leaf.image)
		return a->leaf.image < b->leaf.image ? -1 : 1;
	if (a->leaf.offset != b->leaf.offset)
		return a->leaf.offset < b->leaf.offset ? -1 : 1;
	return (a->caller > b->caller) - (a->caller < b->caller);
}

void xp_rows_sort(GArray *rows)
{
	g_array_sort(rows, compare_rows);
}

guint xp_rows_in_chunk(const GArray *rows, guint first)
{
	const struct xp_row *row = &g_array_index(rows, struct xp_row, first);
	guint count = 1;

	while (count < MIN(rows->len - first, XP_MAX_CHUNK_ROWS) &&
	       row[count].leaf.image == row->leaf.image && !row[count].branch == !row->branch)
		count++;
	return count;
}

void xp_rows_put(GString *out, const struct xp_row *rows, size_t count)
{
	xp_put_uleb(out, count ? rows->leaf.image : 0);
	put_list(out, &row_list, rows, count);
}

bool xp_rows_get(struct xp_cursor *cur, uint32_t version, GArray *rows)
{
	uint32_t image = xp_cursor_below(cur, XP_MAX_IMAGES);

	get_list(cur, version, &row_list, XP_MAX_CHUNK_ROWS, rows);
	for (guint i = 0; i < rows->len; i++) {
		struct xp_row *row = &g_array_index(rows, struct xp_row, i);

		row->leaf.image = image;
		row->end = xp_walk_end_known(row->end);
		row->wait.waker_end = xp_walk_end_known(row->wait.waker_end);
		cur->failed |= !row->count;
	}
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

/* Turns the numbers of parents into distances, or back. False if one is not before its child. */
static bool flip_parents(GArray *nodes, uint32_t first)
{
	bool in_order = true;

	for (guint i = 0; i < nodes->len; i++) {
		uint32_t *parent = &g_array_index(nodes, struct xp_node, i).parent;

		*parent = first + i - *parent;
		in_order &= *parent < first + i;
	}
	return in_order;
}

void xp_tree_part_put(GString *out, const struct xp_tree_part *part)
{
	g_autoptr(GArray) nodes = g_array_copy(part->nodes);

	flip_parents(nodes, part->first_node);
	xp_put_uleb(out, part->first_location);
	put_list(out, &location_list, part->locations->data, part->locations->len);
	xp_put_uleb(out, part->first_node);
	put_list(out, &node_list, nodes->data, nodes->len);
}

bool xp_tree_part_get(struct xp_cursor *cur, uint32_t version, struct xp_tree_part *part)
{
	part->first_location = xp_cursor_below(cur, XP_MAX_NODES);
	get_list(cur, version, &location_list, XP_MAX_NODES - part->first_location,
		 part->locations);
	part->first_node = xp_cursor_below(cur, XP_MAX_NODES);
	get_list(cur, version, &node_list, XP_MAX_NODES - part->first_node, part->nodes);
	return flip_parents(part->nodes, part->first_node) && !cur->failed;
}
