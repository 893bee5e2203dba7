#include "report/symbols/elf_names.h"

#include <string.h>

#include "libbinary/cfi_table.h"
#include "libbinary/golang.h"
#include "libbinary/start_routine.h"
#include "report/model/compare.h"
#include "report/model/spelling.h"
#include "report/symbols/minidebug.h"
#include "report/symbols/plt.h"
#include "report/symbols/symtab.h"

enum {
	MAX_ALIASES = 64,
	MAX_START_ROUTINE_BYTES = 192, /* with the function that it is a part of */
};

struct naming {
	const struct xp_binary *binary;
	struct xp_matches symbols, bounds;
	bool all_symbols; /* local ones too, not only those exported */
};

/*
 * A symbol without a size, as hand-written assembly has, reaches only as far as is certain.
 * An address is never credited to a symbol that merely precedes it.
 */
static bool label_reaches(const struct naming *naming, size_t i)
{
	const struct xp_range *label = xp_matches_preceding(&naming->symbols, i);
	const struct xp_range *last_function = xp_matches_preceding(&naming->bounds, i);
	GElf_Shdr section;

	if (!label->found || label->size)
		return false;
	/* The start-up code ends in this: as little as one jump, then perhaps a stripped object. */
	if (!strcmp(label->name, "frame_dummy") && naming->symbols.addresses[i] != label->start)
		return false;
	if (last_function->found && last_function->start >= label->start)
		return last_function->start == label->start &&
		       xp_matches_holding(&naming->bounds, i)->found;
	return naming->all_symbols &&
	       *xp_binary_section_at(naming->binary, naming->symbols.addresses[i], &section) &&
	       label->start >= section.sh_addr;
}

static struct xp_range decide(const struct naming *naming, size_t i)
{
	if (xp_matches_holding(&naming->symbols, i)->found)
		return *xp_matches_holding(&naming->symbols, i);
	return label_reaches(naming, i) ? *xp_matches_preceding(&naming->symbols, i) :
					  *xp_matches_holding(&naming->bounds, i);
}

/* Without the version that a full table has after some names: "memcpy@@GLIBC_2.14". */
static const char *keep_name(GStringChunk *strings, const char *name)
{
	g_autofree char *plain = g_strdup(name);

	if (g_str_has_suffix(plain, "$plt")) /* mold's own symbol for a stub */
		*strrchr(plain, '$') = '@';
	else if (!g_str_has_suffix(plain, "@plt"))
		plain[strcspn(plain + 1, "@") + 1] = '\0';
	return g_string_chunk_insert_const(strings, plain);
}

static int by_start_and_rank(const void *left, const void *right)
{
	const struct xp_range *a = left, *b = right;

	if (a->start != b->start)
		return XP_ORDER(a->start, b->start);
	return a->rank != b->rank ? XP_ORDER(a->rank, b->rank) : strcmp(a->name, b->name);
}

/* The variants of a constructor, and a compiler's own local alias, are one function. */
static bool is_another_function(const char *name, const char *other)
{
	g_autofree char *one = NULL, *two = NULL;

	if (g_str_has_suffix(other, ".localalias") || g_str_has_suffix(other, "$local"))
		return false;
	one = xp_spell(name, XP_NAMES_FULL);
	two = xp_spell(other, XP_NAMES_FULL);
	return strcmp(one, two) != 0;
}

/* `others` are sorted, and `*next` is the first that no earlier function has taken. */
static void keep_names(struct xp_range *function, const GArray *others, guint *next,
		       GStringChunk *strings)
{
	g_autoptr(GPtrArray) names = g_ptr_array_new();
	g_autofree char *joined = NULL;

	function->name = keep_name(strings, function->name);
	if (function->scope)
		function->scope = g_string_chunk_insert_const(strings, function->scope);
	for (; *next < others->len && XP_AT(others, xp_range, *next)->start <= function->start;
	     ++*next) {
		const struct xp_range *other = XP_AT(others, xp_range, *next);
		const char *name = other->start == function->start && other->rank != UINT32_MAX &&
						   names->len < MAX_ALIASES ?
					   keep_name(strings, other->name) :
					   function->name;

		if (name == function->name || g_ptr_array_find(names, name, NULL))
			continue;
		g_ptr_array_add(names, (char *)name);
		function->shared = function->shared || (!function->minor && !other->minor &&
							is_another_function(function->name, name));
	}
	if (!names->len)
		return;
	g_ptr_array_add(names, NULL);
	joined = g_strjoinv("\n", (char **)names->pdata);
	function->aliases = g_string_chunk_insert_const(strings, joined);
}

static void offer_go_functions(const struct xp_binary *binary, GStringChunk *strings,
			       struct xp_matches *matches)
{
	struct xp_go_function function;
	struct xp_go_table table;

	if (!xp_go_table_open(&table, binary))
		return;
	for (size_t i = 0; i < matches->count; i++) {
		g_autofree char *name = NULL;

		if (xp_matches_holding(matches, i)->found ||
		    !xp_go_find(&table, matches->addresses[i], &function))
			continue;
		name = xp_go_name(&table, &function);
		if (*name)
			xp_matches_offer(matches, (struct xp_range){ function.start, function.size,
								     g_string_chunk_insert_const(
									     strings, name),
								     .rank = 0 });
	}
}

/* Where functions begin and end according to .eh_frame, which stripping leaves in place. */
static void offer_bounds(const struct xp_binary *binary, struct xp_matches *bounds)
{
	struct xp_cfi_table *table = xp_cfi_table_of_eh_frame(binary);
	struct xp_fde fde;

	for (size_t i = 0; i < bounds->count; i++)
		if (!xp_matches_holding(bounds, i)->found &&
		    xp_cfi_table_preceding(table, bounds->addresses[i], &fde))
			xp_matches_offer(bounds, (struct xp_range){ fde.start,
								    .size = fde.end - fde.start });
	xp_cfi_table_free(table);
}

/* Looking takes a read of the code, so it is left out in all but small functions. */
static void offer_start_routines(struct naming *naming)
{
	struct xp_matches *matches = &naming->symbols;
	struct xp_start_routine routine;

	for (size_t i = 0; i < matches->count; i++)
		if (!xp_matches_holding(matches, i)->found &&
		    xp_matches_holding(&naming->bounds, i)->size <= MAX_START_ROUTINE_BYTES &&
		    xp_start_routine_at(naming->binary, matches->addresses[i], &routine))
			xp_matches_offer(matches,
					 (struct xp_range){ routine.elf_vaddr, routine.size,
							    routine.name, .rank = 0 });
}

void xp_elf_names(struct xp_object *object, const uint64_t *elf_vaddrs, size_t count,
		  GStringChunk *strings, struct xp_range *functions)
{
	const struct xp_binary *binary = object->binary, *debug_file = NULL;
	struct naming naming = { .binary = binary };
	struct bfd *own = xp_symtab_open(binary), *separate = NULL;
	struct xp_binary *mini = NULL;
	const char *last_name = NULL;
	guint next_alias = 0;

	xp_matches_init(&naming.symbols, elf_vaddrs, count);
	xp_matches_init(&naming.bounds, elf_vaddrs, count);
	naming.symbols.outranked = g_array_new(FALSE, FALSE, sizeof(struct xp_range));
	naming.all_symbols = own && xp_symtab_offer(binary, own, SHT_SYMTAB, &naming.symbols);
	if (!xp_matches_all_held(&naming.symbols)) {
		debug_file = xp_object_debug_file(object, !naming.all_symbols);
		if (!debug_file)
			debug_file = mini = xp_minidebug_open(binary);
	}
	/* MiniDebugInfo leaves out what is exported, and all but functions. */
	if (debug_file && (separate = xp_symtab_open(debug_file)))
		naming.all_symbols |=
			xp_symtab_offer(debug_file, separate, SHT_SYMTAB, &naming.symbols) && !mini;
	if (own && (mini || !xp_matches_all_held(&naming.symbols)))
		xp_symtab_offer(binary, own, SHT_DYNSYM, &naming.symbols);
	xp_plt_offer(binary, debug_file, strings, &naming.symbols);
	if (!xp_matches_all_held(&naming.symbols))
		offer_go_functions(binary, strings, &naming.symbols);
	if (!xp_matches_all_held(&naming.symbols))
		offer_bounds(binary, &naming.bounds);
	if (!naming.all_symbols)
		offer_start_routines(&naming);
	xp_matches_settle(&naming.symbols);
	xp_matches_settle(&naming.bounds);
	g_array_sort(naming.symbols.outranked, by_start_and_rank);

	for (size_t i = 0; i < count; i++) {
		const char *name;

		functions[i] = decide(&naming, i);
		name = functions[i].name;
		if (name && name == last_name && functions[i].start == functions[i - 1].start) {
			uint64_t size = functions[i].size;

			functions[i] = functions[i - 1];
			functions[i].size = size;
		} else if (name) {
			keep_names(&functions[i], naming.symbols.outranked, &next_alias, strings);
		}
		last_name = name;
	}
	xp_matches_clear(&naming.symbols);
	xp_matches_clear(&naming.bounds);
	xp_symtab_close(separate);
	xp_search_close(mini);
	xp_symtab_close(own);
}
