#include "report/symbols/dwarf/units.h"

#include <dwarf.h>

#include "report/model/compare.h"
#include "report/symbols/binary/match.h"
#include "report/symbols/dwarf/sections.h"
#include "report/symbols/dwarf/split.h"

struct xp_units {
	Dwarf *main, *shared; /* the second holds what dwz found common to several */
	struct xp_binary *shared_file;
	bool lacks_shared;
	struct xp_split *split;
	struct xp_line_sections lines;
	uint64_t code_start;
	GArray *roots;	/* Dwarf_Die */
	GArray *ranges; /* struct xp_range, whose rank is the index of a root */
};

static Dwarf *open_dwarf(const struct xp_binary *binary)
{
	xp_sections_prepare(binary);
	return dwarf_begin_elf(binary->elf, DWARF_C_READ, NULL);
}

/* A .debug_sup section, less its version, as a path and a checksum. */
static char *read_sup(struct xp_cursor section, const char **path)
{
	uint64_t size;

	xp_cursor_take(&section, 3);
	*path = xp_cursor_string(&section);
	size = xp_cursor_uleb(&section);
	return xp_build_id_text(section.at, MIN(size, xp_cursor_left(&section)));
}

static const char *has_checksum(const struct xp_binary *candidate, const void *checksum)
{
	const char *path;
	g_autofree char *own = read_sup(xp_sections_bytes(candidate, ".debug_sup"), &path);

	return *path || strcmp(own, checksum) != 0 ? "another build" : NULL;
}

/* `link` holds a path and a build ID; or else it is DWARF 5's form of that. */
static struct xp_binary *find_shared(struct xp_search *search, struct xp_cursor link, bool is_sup,
				     const char *dir)
{
	const char *path = is_sup ? "" : xp_cursor_string(&link);
	g_autofree char *build_id = is_sup ? read_sup(link, &path) :
					     xp_build_id_text(link.at, xp_cursor_left(&link));
	g_autofree char *key = g_strconcat("dwz-", build_id, NULL),
			*base = g_path_get_basename(path);
	struct xp_wanted_file wanted = { search, key, is_sup ? has_checksum : xp_search_same_build,
					 build_id, NULL };
	const char *tail = strstr(path, "/.dwz/");

	xp_search_cache(&wanted);
	xp_search_rooted(&wanted, "%s/%s", *path == '/' ? "" : dir, path + (*path == '/'));
	xp_search_build_id(&wanted, build_id);
	xp_search_debug_dirs(&wanted, !tail, "%s", tail ? tail : base);
	xp_search_servers(&wanted, build_id, false);
	return wanted.file;
}

static uint64_t code_start_of(const struct xp_binary *binary)
{
	uint64_t start = UINT64_MAX;
	GElf_Shdr header;

	for (Elf_Scn *section = NULL; (section = elf_nextscn(binary->elf, section));)
		if (gelf_getshdr(section, &header) && (header.sh_flags & SHF_EXECINSTR))
			start = MIN(start, header.sh_addr);
	return start;
}

/* From the units themselves: clang writes no .debug_aranges, so a mixed program has only some. */
static void list_units(struct xp_units *units)
{
	Dwarf_CU *unit = NULL;
	Dwarf_Addr base, start, end;
	Dwarf_Die root;
	uint8_t type;

	while (!dwarf_get_units(units->main, unit, &unit, NULL, &type, &root, NULL)) {
		if (type != DW_UT_compile && type != DW_UT_skeleton)
			continue;
		for (ptrdiff_t at = 0; (at = dwarf_ranges(&root, at, &base, &start, &end)) > 0;)
			if (start >= units->code_start && start < end)
				g_array_append_vals(units->ranges,
						    &(struct xp_range){ start, end - start,
									.rank = units->roots->len },
						    1);
		g_array_append_val(units->roots, root);
	}
}

struct xp_units *xp_units_open(struct xp_object *object)
{
	g_autofree char *dir = NULL;
	const struct xp_binary *binary = xp_object_dwarf_file(object, &dir);
	struct xp_units *units;
	struct xp_cursor link;
	bool is_sup;

	if (!binary)
		return NULL;
	units = g_new0(struct xp_units, 1);
	units->roots = g_array_new(FALSE, FALSE, sizeof(Dwarf_Die));
	units->ranges = g_array_new(FALSE, FALSE, sizeof(struct xp_range));
	units->split = xp_split_new(object, binary);
	units->code_start = code_start_of(binary);
	link = xp_sections_bytes(binary, ".debug_sup");
	is_sup = xp_cursor_left(&link);
	if (!is_sup)
		link = xp_sections_bytes(binary, ".gnu_debugaltlink");
	units->main = open_dwarf(binary);
	if (xp_cursor_left(&link))
		units->shared_file = find_shared(&object->search, link, is_sup, dir);
	units->shared = units->shared_file ? open_dwarf(units->shared_file) : NULL;
	units->lacks_shared = xp_cursor_left(&link) && !units->shared;
	if (!units->main)
		return units;
	if (units->shared)
		dwarf_setalt(units->main, units->shared);
	units->lines = (struct xp_line_sections){ xp_sections_bytes(binary, ".debug_line"),
						  xp_sections_bytes(binary, ".debug_line_str"),
						  xp_sections_bytes(binary, ".debug_str"),
						  xp_binary_is_big_endian(binary) };
	list_units(units);
	return units;
}

void xp_units_close(struct xp_units *units)
{
	if (!units)
		return;
	xp_split_free(units->split);
	dwarf_end(units->main);
	dwarf_end(units->shared);
	xp_search_close(units->shared_file);
	g_array_unref(units->roots);
	g_array_unref(units->ranges);
	g_free(units);
}

static struct xp_line_table *open_lines(const struct xp_units *units, Dwarf_Die *root,
					GStringChunk *strings)
{
	Dwarf_Attribute attribute;
	Dwarf_Word offset;

	if (dwarf_formudata(dwarf_attr(root, DW_AT_stmt_list, &attribute), &offset))
		return NULL;
	return xp_line_table_open(&units->lines, offset,
				  dwarf_formstring(dwarf_attr(root, DW_AT_comp_dir, &attribute)),
				  strings);
}

static void find_in_unit(struct xp_units *units, Dwarf_Die *root,
			 const struct xp_addresses *addresses, struct xp_origins *origins)
{
	struct xp_inline_query query = { .addresses = addresses,
					 .table = open_lines(units, root, origins->strings),
					 .strings = origins->strings,
					 .calls = origins->calls,
					 .innermost = origins->innermost,
					 .holders = origins->holders };
	struct xp_split_ranges ranges = { 0 };
	Dwarf_Die split_root;
	uint8_t type = 0;

	if (query.table)
		xp_line_table_find(query.table, addresses, origins->sources,
				   origins->discriminators);
	dwarf_cu_info(root->cu, NULL, &type, NULL, NULL, NULL, NULL, NULL);
	query.split = type == DW_UT_skeleton ? &ranges : NULL;
	if (origins->innermost && query.split &&
	    !xp_split_find(units->split, root, &split_root, &ranges))
		origins->problem = "its inlined calls are in .dwo files, which were not all found";
	else if (origins->innermost)
		xp_inlines_find(&query, query.split ? &split_root : root);
	xp_line_table_close(query.table);
}

/* Each address's unit and its own index, sorted. Those in no unit are left out. */
static GArray *assign_units(const struct xp_units *units, const uint64_t *sorted, size_t count)
{
	GArray *pairs = g_array_new(FALSE, FALSE, sizeof(struct xp_key));
	struct xp_matches matches;

	xp_matches_init(&matches, sorted, count);
	for (guint i = 0; i < units->ranges->len; i++)
		xp_matches_offer(&matches, *XP_AT(units->ranges, xp_range, i));
	for (size_t i = 0; i < count; i++)
		if (xp_matches_holding(&matches, i)->found)
			g_array_append_vals(
				pairs, &(struct xp_key){ xp_matches_holding(&matches, i)->rank, i },
				1);
	xp_matches_clear(&matches);
	g_array_sort(pairs, xp_by_key);
	return pairs;
}

void xp_units_find(struct xp_units *units, const uint64_t *sorted, size_t count,
		   struct xp_origins *origins)
{
	g_autoptr(GArray) assigned = assign_units(units, sorted, count);
	const struct xp_key *pairs = (const void *)assigned->data;
	g_autofree uint64_t *addresses = g_new(uint64_t, count);
	g_autofree struct xp_source_position *sources = g_new0(struct xp_source_position, count);
	g_autofree uint32_t *innermost = g_new0(uint32_t, count);
	g_autofree struct xp_declaration *holders = g_new0(struct xp_declaration,
							   origins->holders ? count : 0);
	g_autofree uint32_t *discriminators = g_new0(uint32_t, origins->discriminators ? count : 0);
	struct xp_origins part = *origins;

	for (guint first = 0, end = 0; first < assigned->len; first = end) {
		for (; end < assigned->len && pairs[end].a == pairs[first].a; end++)
			addresses[end] = sorted[pairs[end].b];
		part.sources = sources + first;
		part.innermost = origins->innermost ? innermost + first : NULL;
		part.discriminators = discriminators ? discriminators + first : NULL;
		part.holders = holders ? holders + first : NULL;
		find_in_unit(units, &g_array_index(units->roots, Dwarf_Die, pairs[first].a),
			     &(struct xp_addresses){ addresses + first, end - first,
						     units->code_start, origins->are_entries },
			     &part);
	}
	for (guint i = 0; i < assigned->len; i++) {
		origins->sources[pairs[i].b] = sources[i];
		if (origins->innermost)
			origins->innermost[pairs[i].b] = innermost[i];
		if (holders)
			origins->holders[pairs[i].b] = holders[i];
		if (discriminators)
			origins->discriminators[pairs[i].b] = discriminators[i];
	}
	origins->problem = part.problem;
	if (!units->main)
		origins->problem = "its DWARF is damaged";
	else if (units->lacks_shared)
		origins->problem = "part of its DWARF is in a dwz file, which was not found";
}
