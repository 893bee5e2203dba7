#include "daemon/stack/runtime/python/lines.h"

#include "daemon/stack/runtime/python/protocol.h"

/* The kinds of entry, from 3.11. Those below the first stay on their line. */
enum {
	SAME_LINE = 10,
	ANY_LINE = 13, /* and the next, which also has columns */
	NO_LINE = 15,
};

struct decoder {
	struct xp_cursor table;
	uint32_t end, line;
	GArray *spans;
	guint first;
};

static void add_span(struct decoder *decoder, uint32_t size, bool has_line)
{
	struct xp_python_span span = { decoder->end += size, has_line ? decoder->line : 0 };
	GArray *spans = decoder->spans;

	if (!size || decoder->table.failed)
		return;
	if (spans->len > decoder->first &&
	    g_array_index(spans, struct xp_python_span, spans->len - 1).line == span.line)
		g_array_set_size(spans, spans->len - 1);
	g_array_append_val(spans, span);
}

/* Six bits to a byte, and the sign in the lowest. */
static uint32_t take_signed(struct xp_cursor *table)
{
	uint32_t value = 0;

	for (unsigned shift = 0, byte = 64; byte & 64 && shift < 32; shift += 6) {
		byte = xp_cursor_u8(table);
		value |= (byte & 63) << shift;
	}
	return value & 1 ? -(value >> 1) : value >> 1;
}

/* Only the first byte of an entry has its highest bit set. */
static void take_location(struct decoder *decoder)
{
	unsigned byte = xp_cursor_u8(&decoder->table), kind = byte >> 3 & 15;

	if (byte < 128)
		return;
	if (kind >= SAME_LINE && kind < NO_LINE)
		decoder->line += kind < ANY_LINE ? kind - SAME_LINE : take_signed(&decoder->table);
	add_span(decoder, 2 * (byte % 8 + 1), kind != NO_LINE);
}

/* 3.9 changes the line after the bytes, and 3.10 before them. */
static void take_pair(struct decoder *decoder, unsigned minor)
{
	uint8_t size = xp_cursor_u8(&decoder->table);
	int8_t change = (int8_t)xp_cursor_u8(&decoder->table);

	if (minor == 9)
		add_span(decoder, size, true);
	if (minor == 9 || change != INT8_MIN)
		decoder->line += (uint32_t)change;
	if (minor == 10)
		add_span(decoder, size, change != INT8_MIN);
}

void xp_python_decode_lines(unsigned minor, struct xp_cursor table, uint32_t first_line,
			    GArray *spans)
{
	struct decoder decoder = { table, 0, first_line, spans, spans->len };

	while (xp_cursor_left(&decoder.table))
		if (minor < 11)
			take_pair(&decoder, minor);
		else
			take_location(&decoder);
	if (minor == 9 && xp_cursor_left(&table) < XP_PYTHON_MOST_TABLE_BYTES)
		add_span(&decoder, INT32_MAX - decoder.end, true);
}

uint32_t xp_python_line_at(const GArray *spans, uint32_t first, uint32_t end, uint32_t offset)
{
	uint32_t line = 0;

	while (first < end) {
		uint32_t middle = first + (end - first) / 2;
		struct xp_python_span span = g_array_index(spans, struct xp_python_span, middle);

		if (span.end > offset) {
			line = span.line;
			end = middle;
		} else {
			first = middle + 1;
		}
	}
	return line;
}
