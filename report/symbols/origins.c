#include "report/symbols/origins.h"

#include "libbinary/golang.h"

enum {
	MAX_DEPTH = 1024
};

/* Answers from Go's own table. */
struct go_lookup {
	struct xp_go_table table;
	struct xp_go_function function; /* in hand */
	struct xp_origins *origins;
	struct xp_interner seen; /* the start of a function, and the number of a call in it */
	GArray *calls;		 /* uint32_t, for each of those: its index in the origins, plus 1 */
	bool lacks_calls;
};

static const char *keep(const struct go_lookup *go, char *text)
{
	const char *kept = text ? g_string_chunk_insert_const(go->origins->strings, text) : NULL;

	g_free(text);
	return kept;
}

static struct xp_source_position source_at(const struct go_lookup *go, uint64_t elf_vaddr)
{
	struct xp_source_position source = { 0 };

	source.file = keep(go, xp_go_source(&go->table, &go->function, elf_vaddr, &source.line));
	return source;
}

/* Returns the innermost inlined call, plus 1; or 0. */
static uint32_t call_at(struct go_lookup *go, uint64_t elf_vaddr, int depth)
{
	struct xp_go_inlined_call found;
	int result = go->table.function_data && depth < MAX_DEPTH ?
			     xp_go_inlined_call(&go->table, &go->function, elf_vaddr, &found) :
			     -1;
	struct xp_inlined_call call;
	uint32_t index;

	go->lacks_calls |= result < 0;
	if (result <= 0)
		return 0;
	index = xp_intern(&go->seen, go->function.start, found.number);
	if (index < go->calls->len)
		return g_array_index(go->calls, uint32_t, index);
	g_array_set_size(go->calls, index + 1);
	call = (struct xp_inlined_call){ .symbol = keep(go, xp_go_callee_name(&go->table, &found)),
					 .site = source_at(go, found.site),
					 .outer = call_at(go, found.site, depth + 1),
					 .first_line = found.first_line };
	return g_array_index(go->calls, uint32_t,
			     index) = g_array_append_val(go->origins->calls, call)->len;
}

/* Where Go has no DWARF; but a function's name is taken from here in any case. */
static void find_in_go_table(struct go_lookup *go, uint64_t elf_vaddr, size_t i)
{
	struct xp_origins *origins = go->origins;

	if ((origins->sources[i].file && !origins->holders) ||
	    !xp_go_find(&go->table, elf_vaddr, &go->function))
		return;
	if (origins->holders && go->function.first_line)
		origins->holders[i] = (struct xp_declaration){
			.symbol = keep(go, xp_go_name(&go->table, &go->function)),
			.first_line = go->function.first_line,
			.is_go = true,
		};
	if (origins->sources[i].file)
		return;
	origins->sources[i] = source_at(go, elf_vaddr);
	if (origins->innermost)
		origins->innermost[i] = call_at(go, elf_vaddr, 0);
}

void xp_origins_find(const struct xp_object *object, struct xp_units *units, const uint64_t *sorted,
		     size_t count, struct xp_origins *origins)
{
	struct go_lookup go = { .origins = origins };
	bool is_go = xp_go_table_open(&go.table, object->binary);

	if (units)
		xp_units_find(units, sorted, count, origins);
	else if (!is_go)
		origins->problem = XP_NO_DWARF;
	if (!is_go)
		return;
	if (origins->innermost)
		xp_go_open_inlines(&go.table);
	go.calls = g_array_new(FALSE, TRUE, sizeof(uint32_t));
	for (size_t i = 0; i < count; i++)
		find_in_go_table(&go, sorted[i], i);
	if (go.lacks_calls && !units)
		origins->problem = "it has no DWARF, so Go's inlined calls are not shown";
	xp_interner_clear(&go.seen);
	g_array_unref(go.calls);
}
