#include "report/export/string_table.h"

void xp_string_table_init(struct xp_string_table *strings)
{
	strings->texts = g_ptr_array_new_with_free_func(g_free);
	strings->numbers = g_hash_table_new(g_str_hash, g_str_equal);
}

void xp_string_table_clear(struct xp_string_table *strings)
{
	g_hash_table_unref(strings->numbers);
	g_ptr_array_unref(strings->texts);
}

uint32_t xp_string_table_take(struct xp_string_table *strings, char *text)
{
	uint32_t number = GPOINTER_TO_UINT(g_hash_table_lookup(strings->numbers, text));

	if (number) {
		g_free(text);
		return number - 1;
	}
	g_ptr_array_add(strings->texts, text);
	g_hash_table_insert(strings->numbers, text, GUINT_TO_POINTER(strings->texts->len));
	return strings->texts->len - 1;
}
