#include "daemon/system/function_table.h"

#include <glib.h>
#include <string.h>

#include "libbase/interner.h"

enum {
	BYTES_BESIDE_TEXT = 96
};

struct xp_function_table {
	GMutex lock;
	GStringChunk *strings;
	struct xp_interner sources;   /* name, file */
	struct xp_interner functions; /* source, first line */
	_Atomic size_t bytes;
};

struct xp_function_table *xp_function_table_new(void)
{
	struct xp_function_table *table = g_new0(struct xp_function_table, 1);

	g_mutex_init(&table->lock);
	table->strings = g_string_chunk_new(16 << 10);
	return table;
}

void xp_function_table_free(struct xp_function_table *table)
{
	if (!table)
		return;
	g_mutex_clear(&table->lock);
	g_string_chunk_free(table->strings);
	xp_interner_clear(&table->sources);
	xp_interner_clear(&table->functions);
	g_free(table);
}

/* Equal texts get one address, which can then serve as a key. */
static char *keep(struct xp_function_table *table, const char *text)
{
	g_autofree char *cut = g_strndup(text, strnlen(text, XP_MAX_NAME_BYTES));

	return g_string_chunk_insert_const(table->strings, cut);
}

uint32_t xp_function_table_add(struct xp_function_table *table, const char *name, const char *file,
			       uint32_t first_line)
{
	G_GNUC_UNUSED g_autoptr(GMutexLocker) locker = g_mutex_locker_new(&table->lock);
	uint32_t count = table->functions.count, index;

	name = keep(table, name);
	file = keep(table, file);
	index = xp_intern(&table->functions,
			  xp_intern(&table->sources, (uintptr_t)name, (uintptr_t)file), first_line);
	if (index == count)
		table->bytes += BYTES_BESIDE_TEXT + strlen(name) + strlen(file);
	return index + 1;
}

struct xp_symbol_info xp_function_table_symbol(struct xp_function_table *table, uint64_t offset)
{
	G_GNUC_UNUSED g_autoptr(GMutexLocker) locker = g_mutex_locker_new(&table->lock);
	struct xp_key function = table->functions.keys[offset / XP_FUNCTION_LINES - 1];
	struct xp_key source = table->sources.keys[function.a];

	return (struct xp_symbol_info){ .start = offset - offset % XP_FUNCTION_LINES,
					.size = XP_FUNCTION_LINES,
					.name = GSIZE_TO_POINTER(source.a),
					.file = GSIZE_TO_POINTER(source.b),
					.line = function.b };
}

size_t xp_function_table_bytes(const struct xp_function_table *table)
{
	return table->bytes;
}
