/* Numbers texts 0, 1, 2... in order of arrival, for the formats that name each only once. */
#ifndef XP_REPORT_EXPORT_STRING_TABLE_H
#define XP_REPORT_EXPORT_STRING_TABLE_H

#include <glib.h>
#include <stdint.h>

struct xp_string_table {
	GPtrArray *texts;    /* char *, by number */
	GHashTable *numbers; /* text to number + 1 */
};

void xp_string_table_init(struct xp_string_table *strings);
void xp_string_table_clear(struct xp_string_table *strings);

/* Takes over `text`. It is new if its number equals the count before the call. */
uint32_t xp_string_table_take(struct xp_string_table *strings, char *text);

static inline const char *xp_string_table_text(const struct xp_string_table *strings,
					       uint64_t number)
{
	return strings->texts->pdata[number];
}

#endif
