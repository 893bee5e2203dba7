#include "daemon/stack/runtime/v8/positions.h"

#include "libbase/cursor.h"

enum {
	EXTERNAL_BIT = 1, /* the position is in V8's own source */
	SOURCE_BITS = 30,
	INLINING_BITS = 16,
	MOST_POSITIONS = 1 << 17,
	LAST_PREFIX = 1, /* the first bytecodes only widen the operands of the next */
};

struct xp_v8_position xp_v8_position_unpack(uint64_t word)
{
	int32_t source = (int32_t)(word >> 1 & ((1U << SOURCE_BITS) - 1)) - 1;

	return (struct xp_v8_position){ .source = word & EXTERNAL_BIT ? -1 : source,
					.inlining = word >> (1 + SOURCE_BITS) &
						    ((1U << INLINING_BITS) - 1) };
}

static struct xp_cursor cursor_over(GBytes *bytes)
{
	gsize size = 0;
	const void *data = bytes ? g_bytes_get_data(bytes, &size) : NULL;

	return xp_cursor_over(data, size);
}

static bool add(GArray *positions, uint64_t offset, struct xp_v8_position position)
{
	position.offset = (uint32_t)offset;
	g_array_append_val(positions, position);
	return offset <= INT32_MAX && positions->len <= MOST_POSITIONS;
}

GArray *xp_v8_positions_decode(GBytes *table)
{
	g_autoptr(GArray) positions = g_array_new(FALSE, FALSE, sizeof(struct xp_v8_position));
	struct xp_cursor cur = cursor_over(table);
	uint64_t offset = UINT64_MAX, word = 0;

	/* Each entry has two differences. The sign of the first only tells of a statement. */
	while (xp_cursor_left(&cur)) {
		int64_t step = xp_cursor_zigzag(&cur);

		offset += (uint64_t)(step < 0 ? ~step : step);
		word += (uint64_t)xp_cursor_zigzag(&cur);
		/* Offsets count from -1, which stands for the function's entry. */
		if (cur.failed ||
		    !add(positions, offset == UINT64_MAX ? 0 : offset, xp_v8_position_unpack(word)))
			return NULL;
	}
	return positions->len ? g_steal_pointer(&positions) : NULL;
}

/* Slow paths from all over the function follow the last entry, and have none of their own. */
GArray *xp_v8_positions_of_optimized(GBytes *table)
{
	GArray *positions = xp_v8_positions_decode(table);
	struct xp_v8_position *last;

	if (!positions)
		return NULL;
	last = &g_array_index(positions, struct xp_v8_position, positions->len - 1);
	*last = (struct xp_v8_position){ last->offset, .source = -1 };
	return positions;
}

GArray *xp_v8_positions_of_baseline(const struct xp_v8_layout *layout, GBytes *sizes,
				    GBytes *bytecode, const GArray *positions)
{
	g_autoptr(GArray) found = g_array_new(FALSE, FALSE, sizeof(struct xp_v8_position));
	struct xp_cursor table = cursor_over(sizes), code = cursor_over(bytecode);
	const uint8_t *start = code.at;
	uint64_t offset = xp_cursor_uleb(&table); /* after the prologue */

	while (positions && xp_cursor_left(&code)) {
		struct xp_v8_position position = xp_v8_position_at(positions,
								   (uint64_t)(code.at - start));
		uint8_t first = xp_cursor_u8(&code);
		uint8_t size = first <= LAST_PREFIX ?
				       layout->bytecode_sizes[first + 1][xp_cursor_u8(&code)] :
				       layout->bytecode_sizes[0][first];

		if (!size || !add(found, offset, position))
			return NULL;
		xp_cursor_take(&code, size - 1U);
		offset += xp_cursor_uleb(&table);
	}
	if (!found->len || code.failed || table.failed || xp_cursor_left(&table))
		return NULL;
	return g_steal_pointer(&found);
}

struct xp_v8_position xp_v8_position_at(const GArray *positions, uint64_t offset)
{
	size_t low = 0, high = positions ? positions->len : 0;

	while (low < high) {
		size_t middle = (low + high) / 2;

		if (g_array_index(positions, struct xp_v8_position, middle).offset <= offset)
			low = middle + 1;
		else
			high = middle;
	}
	return low ? g_array_index(positions, struct xp_v8_position, low - 1) :
		     (struct xp_v8_position){ .source = -1 };
}
