#include "report/symbols/dwarf/inlines.h"

#include <dwarf.h>
#include <stdlib.h>
#include <string.h>

enum {
	MAX_DEPTH = 1024,
	MAX_ORIGINS = 16,
	AT_GNU_DISCRIMINATOR = 0x2136, /* which dwarf.h lacks */
};

struct walk {
	const struct xp_inline_query *query;
	bool *placed; /* for each address: a function holds it */
	size_t unplaced;
	bool thorough; /* look inside types and other functions too */
	uint16_t gcc_release;

	/* For the entry in hand. */
	Dwarf_Die *die;
	uint32_t call; /* 0 for a function */
	bool holds_any;
	struct xp_declaration holder; /* of a function, once it holds any */
};

/* The entry that this one is an instance or a definition of. */
static bool find_origin(Dwarf_Die *die, Dwarf_Die *origin)
{
	Dwarf_Attribute attribute;

	if (!dwarf_attr(die, DW_AT_abstract_origin, &attribute) &&
	    !dwarf_attr(die, DW_AT_specification, &attribute))
		return false;
	/* They mean the same, but libdw 0.188 follows only the older one into the shared file. */
	if (attribute.form == DW_FORM_ref_sup4)
		attribute.form = DW_FORM_GNU_ref_alt;
	return dwarf_formref_die(&attribute, origin);
}

static Dwarf_Attribute *inherited(Dwarf_Die die, unsigned name, Dwarf_Attribute *attribute)
{
	for (int step = 0; step < MAX_ORIGINS; step++) {
		if (dwarf_attr(&die, name, attribute))
			return attribute;
		if (!find_origin(&die, &die))
			break;
	}
	return NULL;
}

/* GCC calls every lambda "operator()", and gives it neither a linkage name nor a line. */
static uint32_t declared_at(Dwarf_Die *die)
{
	Dwarf_Word line, column = 0;
	Dwarf_Attribute attribute;
	Dwarf_Die origin;

	if (dwarf_formudata(inherited(*die, DW_AT_decl_line, &attribute), &line))
		return find_origin(die, &origin) ? (uint32_t)dwarf_dieoffset(&origin) : 0;
	dwarf_formudata(inherited(*die, DW_AT_decl_column, &attribute), &column);
	return (uint32_t)(line << 8 ^ column);
}

static const char *linkage_name_of(Dwarf_Die *die)
{
	Dwarf_Attribute attribute;

	if (inherited(*die, DW_AT_linkage_name, &attribute) ||
	    inherited(*die, DW_AT_MIPS_linkage_name, &attribute))
		return dwarf_formstring(&attribute);
	return NULL;
}

/* A lambda and an implicit member have no line in GCC's DWARF, but their class has it. */
static uint32_t first_line_of(Dwarf_Die *die)
{
	Dwarf_Attribute attribute;
	Dwarf_Word line = 0;
	Dwarf_Die type;

	if (dwarf_formudata(inherited(*die, DW_AT_decl_line, &attribute), &line) &&
	    dwarf_formref_die(inherited(*die, DW_AT_object_pointer, &attribute), &type))
		for (int step = 0;
		     step < MAX_ORIGINS && !line &&
		     dwarf_formref_die(inherited(type, DW_AT_type, &attribute), &type);
		     step++)
			dwarf_formudata(inherited(type, DW_AT_decl_line, &attribute), &line);
	return (uint32_t)line;
}

static struct xp_declaration declaration_of(const struct walk *walk, Dwarf_Die *die)
{
	Dwarf_Attribute attribute;
	const char *linked = linkage_name_of(die);
	const char *symbol = linked ? linked :
				      dwarf_formstring(inherited(*die, DW_AT_name, &attribute));

	return (struct xp_declaration){
		.symbol = symbol ? g_string_chunk_insert_const(walk->query->strings, symbol) : NULL,
		.first_line = first_line_of(die),
		.gcc_release = walk->gcc_release,
		.lacks_linkage_name = !linked,
	};
}

static void claim(void *user, uint64_t start, uint64_t end)
{
	struct walk *walk = user;
	const struct xp_addresses *addresses = walk->query->addresses;

	for (size_t i = xp_addresses_from(addresses, start);
	     i < addresses->count && addresses->sorted[i] < end; i++) {
		/* Folded into an identical function that came first. */
		if (!walk->call && walk->placed[i])
			continue;
		if (!walk->call && walk->query->holders) {
			if (!walk->holds_any)
				walk->holder = declaration_of(walk, walk->die);
			walk->query->holders[i] = walk->holder;
		}
		walk->unplaced -= !walk->placed[i];
		walk->placed[i] = walk->holds_any = true;
		walk->query->innermost[i] = walk->call;
	}
}

/* Gives the addresses that an entry holds to `call`. Returns whether there are any. */
static bool claim_all(struct walk *walk, Dwarf_Die *die, uint32_t call)
{
	Dwarf_Addr base, start, end;

	walk->die = die;
	walk->call = call;
	walk->holds_any = false;
	if (walk->query->split)
		xp_split_ranges_each(walk->query->split, die, claim, walk);
	else
		for (ptrdiff_t at = 0; (at = dwarf_ranges(die, at, &base, &start, &end)) > 0;)
			claim(walk, start, end);
	return walk->holds_any;
}

static void add_call(const struct walk *walk, Dwarf_Die *die, uint32_t outer)
{
	const struct xp_inline_query *query = walk->query;
	struct xp_declaration callee = declaration_of(walk, die);
	struct xp_inlined_call call = {
		.symbol = callee.symbol,
		.declared = callee.symbol && callee.lacks_linkage_name ? declared_at(die) : 0,
		.outer = outer,
		.first_line = callee.first_line,
	};
	Dwarf_Attribute attribute;
	Dwarf_Word number;

	if (query->table && !dwarf_formudata(dwarf_attr(die, DW_AT_call_file, &attribute), &number))
		call.site.file = xp_line_table_file(query->table, number);
	if (!dwarf_formudata(dwarf_attr(die, DW_AT_call_line, &attribute), &number))
		call.site.line = (uint32_t)number;
	if (!dwarf_formudata(dwarf_attr(die, AT_GNU_DISCRIMINATOR, &attribute), &number))
		call.discriminator = (uint32_t)number;
	g_array_append_val(query->calls, call);
}

/* `inside` says that `parent` is, or is in, a function that holds some address. */
static void visit_children(struct walk *walk, Dwarf_Die *parent, bool inside, uint32_t call,
			   int depth)
{
	GArray *calls = walk->query->calls;
	Dwarf_Die die;

	if (depth == MAX_DEPTH || dwarf_child(parent, &die))
		return;
	do {
		int tag = dwarf_tag(&die);

		if (tag == DW_TAG_subprogram && claim_all(walk, &die, 0)) {
			visit_children(walk, &die, true, 0, depth + 1);
		} else if (inside && tag == DW_TAG_inlined_subroutine &&
			   claim_all(walk, &die, calls->len + 1)) {
			add_call(walk, &die, call);
			visit_children(walk, &die, true, calls->len, depth + 1);
		} else if (inside && (tag == DW_TAG_lexical_block || tag == DW_TAG_try_block ||
				      tag == DW_TAG_catch_block)) {
			visit_children(walk, &die, true, call, depth + 1);
		} else if (walk->thorough || tag == DW_TAG_namespace || tag == DW_TAG_module) {
			visit_children(walk, &die, false, 0, depth + 1);
		}
	} while ((inside || walk->unplaced) && !dwarf_siblingof(&die, &die));
}

/* As in "GNU C17 12.2.0 -O2". The assembler, whose release is 2, calls itself GNU too. */
static uint16_t gcc_release_of(Dwarf_Die *root)
{
	Dwarf_Attribute attribute;
	const char *producer = dwarf_formstring(dwarf_attr(root, DW_AT_producer, &attribute));
	const char *release = producer && g_str_has_prefix(producer, "GNU ") &&
					      !g_str_has_prefix(producer, "GNU AS ") ?
				      strchr(producer + strlen("GNU "), ' ') :
				      NULL;

	return release ? (uint16_t)strtoul(release, NULL, 10) : 0;
}

void xp_inlines_find(const struct xp_inline_query *query, Dwarf_Die *root)
{
	g_autofree bool *placed = g_new0(bool, query->addresses->count);
	struct walk walk = { .query = query,
			     .placed = placed,
			     .unplaced = query->addresses->count,
			     .gcc_release = gcc_release_of(root) };

	visit_children(&walk, root, false, 0, 0);
	/* The code of a lambda or a nested function may be described within its surroundings. */
	walk.thorough = true;
	if (walk.unplaced)
		visit_children(&walk, root, false, 0, 0);
}
