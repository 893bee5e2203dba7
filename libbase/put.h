/* Writes the values that cursor.h reads. */
#ifndef XP_BASE_PUT_H
#define XP_BASE_PUT_H

#include <glib.h>
#include <stdint.h>
#include <string.h>

static inline void xp_put_uleb(GString *out, uint64_t value)
{
	for (; value > 0x7f; value >>= 7)
		g_string_append_c(out, (char)(value | 0x80));
	g_string_append_c(out, (char)value);
}

static inline void xp_put_le32(GString *out, uint32_t value)
{
	uint32_t bytes = GUINT32_TO_LE(value);

	g_string_append_len(out, (const char *)&bytes, sizeof(bytes));
}

static inline void xp_put_string(GString *out, const char *text)
{
	g_string_append_len(out, text, (gssize)strlen(text) + 1);
}

#endif
