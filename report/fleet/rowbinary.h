/* ClickHouse's RowBinary: little-endian numbers; strings and arrays follow a LEB128 length. */
#ifndef XP_REPORT_FLEET_ROWBINARY_H
#define XP_REPORT_FLEET_ROWBINARY_H

#include "libbase/cursor.h"
#include "libbase/put.h"

static inline void xp_rowbinary_put(GString *out, uint64_t value, size_t size)
{
	uint64_t bytes = GUINT64_TO_LE(value);

	g_string_append_len(out, (const char *)&bytes, (gssize)size);
}

static inline void xp_rowbinary_put_u64(GString *out, uint64_t value)
{
	xp_rowbinary_put(out, value, sizeof(value));
}

static inline void xp_rowbinary_put_float(GString *out, float value)
{
	uint32_t bits;

	memcpy(&bits, &value, sizeof(bits));
	xp_put_le32(out, bits);
}

/* NULL goes as "". */
static inline void xp_rowbinary_put_text(GString *out, const char *text)
{
	xp_put_uleb(out, text ? strlen(text) : 0);
	g_string_append(out, text ? text : "");
}

static inline uint64_t xp_rowbinary_u64(struct xp_cursor *cur)
{
	return xp_cursor_fixed(cur, sizeof(uint64_t), false);
}

static inline double xp_rowbinary_double(struct xp_cursor *cur)
{
	uint64_t bits = xp_rowbinary_u64(cur);
	double value;

	memcpy(&value, &bits, sizeof(value));
	return value;
}

/* Equal ones have one address in `strings`. */
static inline const char *xp_rowbinary_text(struct xp_cursor *cur, GStringChunk *strings)
{
	uint64_t size = xp_cursor_uleb(cur);
	const char *bytes = xp_cursor_take(cur, size);
	g_autofree char *text = g_strndup(cur->failed ? "" : bytes, cur->failed ? 0 : size);

	return g_string_chunk_insert_const(strings, text);
}

/* The length of an array, whose elements take a byte at least. */
static inline uint32_t xp_rowbinary_length(struct xp_cursor *cur)
{
	return xp_cursor_below(cur, MIN(xp_cursor_left(cur), UINT32_MAX));
}

#endif
