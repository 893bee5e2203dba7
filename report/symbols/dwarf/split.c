#include "report/symbols/dwarf/split.h"

#include <dwarf.h>
#include <inttypes.h>

#include "report/symbols/dwarf/sections.h"

/* By their numbers in a package's index. Before version 5, number 8 is a section that is hidden. */
static const char *const part_names[] = { [DW_SECT_INFO] = ".debug_info.dwo",
					  [DW_SECT_ABBREV] = ".debug_abbrev.dwo",
					  [DW_SECT_STR_OFFSETS] = ".debug_str_offsets.dwo",
					  [DW_SECT_RNGLISTS] = ".debug_rnglists.dwo" };

struct xp_split {
	struct xp_object *object;
	const struct xp_binary *skeletons;
	bool sought_package;
	struct xp_binary *package, *single;
	struct xp_cursor index, parts[G_N_ELEMENTS(part_names)]; /* of the package */
	Dwarf *dwarf;

	/* The unit in hand. */
	uint64_t id;
	Dwarf_Die root;
};

struct xp_split *xp_split_new(struct xp_object *object, const struct xp_binary *skeletons)
{
	struct xp_split *split = g_new0(struct xp_split, 1);

	split->object = object;
	split->skeletons = skeletons;
	return split;
}

void xp_split_free(struct xp_split *split)
{
	if (!split)
		return;
	dwarf_end(split->dwarf);
	xp_search_close(split->single);
	xp_search_close(split->package);
	g_free(split);
}

/* The unit's own id is what shows that a file is the right one. */
static bool open_unit(struct xp_split *split, const struct xp_binary *binary)
{
	Dwarf_CU *unit = NULL;
	uint8_t type;
	uint64_t id;

	split->dwarf = dwarf_begin_elf(binary->elf, DWARF_C_READ, NULL);
	while (split->dwarf &&
	       !dwarf_get_units(split->dwarf, unit, &unit, NULL, &type, &split->root, NULL))
		if (type == DW_UT_split_compile &&
		    !dwarf_cu_info(unit, NULL, NULL, NULL, NULL, &id, NULL, NULL) &&
		    id == split->id)
			return true;
	g_clear_pointer(&split->dwarf, dwarf_end);
	return false;
}

/*
 * GCC gives each type unit a section of the same name, before the real one, and libdw takes the
 * first. With -gsplit-dwarf=single the file is the object, and has the skeleton's sections too.
 */
static void hide_other_units(const struct xp_binary *binary)
{
	Elf_Scn *earlier = NULL;
	GElf_Shdr header;

	for (Elf_Scn *section = NULL; (section = elf_nextscn(binary->elf, section));) {
		const char *name = gelf_getshdr(section, &header) ?
					   xp_binary_section_name(binary, &header) :
					   "";

		if (g_str_has_prefix(name, ".debug_") && !g_str_has_suffix(name, ".dwo")) {
			xp_sections_hide(section);
		} else if (!strcmp(name, part_names[DW_SECT_INFO])) {
			xp_sections_hide(earlier);
			earlier = section;
		}
	}
}

static const char *has_the_unit(const struct xp_binary *candidate, const void *facts)
{
	hide_other_units(candidate);
	xp_sections_prepare(candidate);
	return open_unit((struct xp_split *)facts, candidate) ? NULL : "another build";
}

static const char *attribute_text(Dwarf_Die *die, unsigned name)
{
	Dwarf_Attribute attribute;

	return dwarf_formstring(dwarf_attr(die, name, &attribute));
}

static struct xp_binary *find_single(struct xp_split *split, Dwarf_Die *skeleton)
{
	const char *name = attribute_text(skeleton, DW_AT_dwo_name);
	const char *compile_dir = attribute_text(skeleton, DW_AT_comp_dir);
	g_autofree char *key = g_strdup_printf("dwo-%016" PRIx64, split->id);
	g_autofree char *beside = g_path_get_dirname(split->object->info.path), *base = NULL;
	struct xp_wanted_file wanted = { &split->object->search, key, has_the_unit, split, NULL };

	xp_search_cache(&wanted);
	name = name ? name : attribute_text(skeleton, DW_AT_GNU_dwo_name);
	if (!name)
		return wanted.file;
	base = g_path_get_basename(name);
	xp_search_rooted(&wanted, "%s/%s", *name != '/' && compile_dir ? compile_dir : "", name);
	xp_search_rooted(&wanted, "%s/%s", beside, base);
	xp_search_debug_dirs(&wanted, true, "%s", name);
	xp_search_debug_dirs(&wanted, true, "%s", base);
	return wanted.file;
}

/* Narrows the package's sections to the unit's own parts, which libdw then takes for a .dwo. */
static bool choose_from_package(struct xp_split *split, const struct xp_binary *package)
{
	bool big = xp_binary_is_big_endian(package);
	struct xp_cursor header = xp_sections_from(split->index, 4), ids, rows, kinds, offsets,
			 sizes;
	uint64_t columns = xp_cursor_fixed(&header, 4, big),
		 units = xp_cursor_fixed(&header, 4, big);
	uint64_t slots = xp_cursor_fixed(&header, 4, big), row = 0;

	ids = header;
	rows = xp_sections_from(ids, 8 * slots);
	kinds = xp_sections_from(rows, 4 * slots);
	for (uint64_t i = 0; i < slots && !row && !kinds.failed; i++) {
		row = xp_cursor_fixed(&rows, 4, big);
		row = xp_cursor_fixed(&ids, 8, big) == split->id ? row : 0;
	}
	offsets = xp_sections_from(kinds, 4 * columns * row);
	sizes = xp_sections_from(offsets, 4 * columns * units);
	for (uint64_t i = 0; row && i < columns && !sizes.failed; i++) {
		uint64_t kind = xp_cursor_fixed(&kinds, 4, big),
			 offset = xp_cursor_fixed(&offsets, 4, big);
		uint64_t size = xp_cursor_fixed(&sizes, 4, big);
		struct xp_cursor part;

		if (kind >= G_N_ELEMENTS(part_names) || !part_names[kind])
			continue;
		part = xp_sections_from(split->parts[kind], offset);
		xp_sections_narrow(package, part_names[kind],
				   xp_cursor_over(part.at, MIN(size, xp_cursor_left(&part))));
	}
	return row && open_unit(split, package);
}

static const char *is_its_package(const struct xp_binary *candidate, const void *facts)
{
	struct xp_split *split = (struct xp_split *)facts;
	GElf_Shdr header;

	xp_sections_prepare(candidate);
	split->index = xp_sections_bytes(candidate, ".debug_cu_index");
	xp_sections_hide(xp_binary_section(candidate, ".debug_cu_index", &header));
	for (size_t i = 0; i < G_N_ELEMENTS(part_names); i++)
		if (part_names[i])
			split->parts[i] = xp_sections_bytes(candidate, part_names[i]);
	return choose_from_package(split, candidate) ? NULL : "another build";
}

static bool find_in_package(struct xp_split *split)
{
	g_autofree char *key = xp_object_key(split->object, "dwp");
	struct xp_wanted_file wanted = { &split->object->search, key, is_its_package, split, NULL };

	if (split->package)
		return choose_from_package(split, split->package);
	if (split->sought_package)
		return false;
	xp_search_cache(&wanted);
	xp_search_rooted(&wanted, "%s.dwp", split->object->info.path);
	xp_search_debug_dirs(&wanted, true, "%s.dwp", split->object->search.name);
	xp_search_debug_dirs(&wanted, false, "%s.dwp", split->object->info.path);
	split->package = wanted.file;
	return wanted.file;
}

bool xp_split_find(struct xp_split *split, Dwarf_Die *skeleton, Dwarf_Die *root,
		   struct xp_split_ranges *ranges)
{
	g_clear_pointer(&split->dwarf, dwarf_end);
	g_clear_pointer(&split->single, xp_search_close);
	if (dwarf_cu_info(skeleton->cu, NULL, NULL, NULL, NULL, &split->id, NULL, NULL))
		return false;
	if (!find_in_package(split)) {
		split->single = find_single(split, skeleton);
		/* Until some unit is found, a package may only have lacked this one. */
		split->sought_package |= split->single != NULL;
	}
	if (!split->dwarf)
		return false;
	*root = split->root;
	xp_split_ranges_init(ranges, split->skeletons, skeleton,
			     split->single ? split->single : split->package);
	return true;
}
