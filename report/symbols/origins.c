#include "report/symbols/origins.h"

#include "libbinary/golang.h"

static void find_in_go_table(const struct xp_go_table *table, uint64_t elf_vaddr,
			     GStringChunk *strings, struct xp_source_position *source)
{
	struct xp_go_function function;
	g_autofree char *file = xp_go_find(table, elf_vaddr, &function) ?
					xp_go_source(table, &function, elf_vaddr, &source->line) :
					NULL;

	source->file = file ? g_string_chunk_insert_const(strings, file) : NULL;
}

void xp_origins_find(const struct xp_object *object, struct xp_units *units, const uint64_t *sorted,
		     size_t count, struct xp_origins *origins)
{
	struct xp_go_table table;
	bool is_go = xp_go_table_open(&table, object->binary);

	if (units)
		xp_units_find(units, sorted, count, origins);
	else if (!is_go)
		origins->problem =
			"it has no DWARF; build it with -g, or install its debug symbols";
	else if (origins->innermost)
		origins->problem = "it has no DWARF, so Go's inlined calls are not shown";
	for (size_t i = 0; is_go && i < count; i++)
		if (!origins->sources[i].file)
			find_in_go_table(&table, sorted[i], origins->strings, &origins->sources[i]);
}
