/*
 * Bounded reading of untrusted bytes. A read past the end returns zero or NULL and sets
 * `failed`, which stays set, so a parser may check once after a run of reads.
 */
#ifndef XP_BASE_CURSOR_H
#define XP_BASE_CURSOR_H

#include <endian.h>
#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>
#include <string.h>

struct xp_cursor {
	const uint8_t *at;
	const uint8_t *end;
	bool failed;
};

static inline struct xp_cursor xp_cursor_over(const void *data, size_t size)
{
	const uint8_t *start = data;

	return (struct xp_cursor){ .at = start, .end = size ? start + size : start };
}

static inline size_t xp_cursor_left(const struct xp_cursor *cur)
{
	return (size_t)(cur->end - cur->at);
}

static inline const void *xp_cursor_take(struct xp_cursor *cur, uint64_t size)
{
	const uint8_t *start = cur->at;

	if (size > xp_cursor_left(cur)) {
		cur->at = cur->end;
		cur->failed = true;
		return NULL;
	}
	cur->at += size;
	return start;
}

/* Fixed-width integers are in the host's byte order. */
#define XP_CURSOR_READER(name, type)                           \
	static inline type name(struct xp_cursor *cur)         \
	{                                                      \
		type value = 0;                                \
                                                               \
		if (xp_cursor_left(cur) >= sizeof(type))       \
			memcpy(&value, cur->at, sizeof(type)); \
		xp_cursor_take(cur, sizeof(type));             \
		return value;                                  \
	}
XP_CURSOR_READER(xp_cursor_u8, uint8_t)
XP_CURSOR_READER(xp_cursor_u16, uint16_t)
XP_CURSOR_READER(xp_cursor_u32, uint32_t)
XP_CURSOR_READER(xp_cursor_u64, uint64_t)

static inline uint32_t xp_cursor_le32(struct xp_cursor *cur)
{
	return le32toh(xp_cursor_u32(cur));
}

/* An unsigned number of up to 8 bytes, in either byte order. */
static inline uint64_t xp_cursor_fixed(struct xp_cursor *cur, size_t size, bool big_endian)
{
	uint64_t value = 0;

	for (size_t i = 0; size <= xp_cursor_left(cur) && i < size; i++)
		value = value << 8 | cur->at[big_endian ? i : size - 1 - i];
	xp_cursor_take(cur, size);
	return value;
}

static inline uint64_t xp_cursor_uleb(struct xp_cursor *cur)
{
	uint64_t value = 0;

	for (unsigned shift = 0; shift < 64 && cur->at < cur->end; shift += 7) {
		uint8_t byte = *cur->at++;

		value |= (uint64_t)(byte & 0x7f) << shift;
		if (!(byte & 0x80))
			return value;
	}
	cur->failed = true;
	return 0;
}

static inline int64_t xp_cursor_sleb(struct xp_cursor *cur)
{
	const uint8_t *start = cur->at;
	uint64_t value = xp_cursor_uleb(cur);
	size_t bits = 7 * (size_t)(cur->at - start);

	return (int64_t)(bits && bits < 64 && (value >> (bits - 1)) ? value | UINT64_MAX << bits :
								      value);
}

/* A varint that must be less than `limit`. */
static inline uint32_t xp_cursor_below(struct xp_cursor *cur, uint64_t limit)
{
	uint64_t value = xp_cursor_uleb(cur);

	if (value < limit)
		return (uint32_t)value;
	cur->failed = true;
	return 0;
}

static inline int64_t xp_cursor_zigzag(struct xp_cursor *cur)
{
	uint64_t value = xp_cursor_uleb(cur);

	return (int64_t)((value >> 1) ^ -(value & 1));
}

/* A NUL-terminated string, borrowed from the input; "" on failure. */
static inline const char *xp_cursor_string(struct xp_cursor *cur)
{
	size_t left = xp_cursor_left(cur);
	const char *text = left ? xp_cursor_take(cur, strnlen((const char *)cur->at, left) + 1) :
				  NULL;

	cur->failed |= !text;
	return text ? text : "";
}

#endif
