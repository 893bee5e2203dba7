#include "report/symbols/variables.h"

#include "libbase/text.h"
#include "report/model/compare.h"
#include "report/symbols/binary/match.h"
#include "report/symbols/binary/object.h"

/* False if it has no such table. */
static bool offer_variables(const struct xp_binary *binary, uint32_t type,
			    struct xp_matches *matches)
{
	GElf_Shdr header;
	Elf_Scn *section = binary ? xp_binary_section_of_type(binary, type, &header) : NULL;
	Elf_Data *table = section ? elf_getdata(section, NULL) : NULL;
	GElf_Sym symbol;

	for (int i = 0; table && gelf_getsym(table, i, &symbol); i++) {
		const char *name = elf_strptr(binary->elf, header.sh_link, symbol.st_name);

		if (GELF_ST_TYPE(symbol.st_info) == STT_OBJECT && symbol.st_shndx != SHN_UNDEF &&
		    symbol.st_size && name && *name)
			xp_matches_offer(
				matches,
				(struct xp_range){
					symbol.st_value, symbol.st_size, name,
					.rank = xp_alias_rank(name, GELF_ST_BIND(symbol.st_info),
							      false) });
	}
	return table;
}

/* The image of the threads' variables takes no room, and so overlaps what follows it. */
static const char *section_at(const struct xp_binary *binary, uint64_t elf_vaddr,
			      GStringChunk *strings)
{
	GElf_Shdr header;

	for (Elf_Scn *section = NULL; (section = elf_nextscn(binary->elf, section));)
		if (gelf_getshdr(section, &header) && (header.sh_flags & SHF_ALLOC) &&
		    !((header.sh_flags & SHF_TLS) && header.sh_type == SHT_NOBITS) &&
		    elf_vaddr - header.sh_addr < header.sh_size)
			return g_string_chunk_insert_const(strings,
							   xp_binary_section_name(binary, &header));
	return NULL;
}

/* `accesses` are all in the object, by their offsets. */
static void name_from_object(struct xp_object *object, struct xp_data_access **accesses,
			     guint count, GStringChunk *strings)
{
	g_autofree uint64_t *addresses = g_new(uint64_t, count);
	struct xp_matches matches;

	for (guint i = 0; i < count; i++)
		addresses[i] = accesses[i]->offset;
	xp_matches_init(&matches, addresses, count);
	if (!offer_variables(object->binary, SHT_SYMTAB, &matches) &&
	    !offer_variables(xp_object_debug_file(object, true), SHT_SYMTAB, &matches))
		offer_variables(object->binary, SHT_DYNSYM, &matches);
	for (guint i = 0; i < count; i++) {
		const struct xp_range *variable = xp_matches_holding(&matches, i);
		/* Without its version, as in "stdout@GLIBC_2.2.5". */
		g_autofree char *name = variable->found ? g_strndup(variable->name,
								    strcspn(variable->name, "@")) :
							  NULL;

		accesses[i]->variable_start = name ? variable->start : 0;
		if (name)
			accesses[i]->variable = g_string_chunk_insert_const(strings, name);
		else
			accesses[i]->section = section_at(object->binary, addresses[i], strings);
	}
	xp_matches_clear(&matches);
}

static int by_image_and_offset(const void *left, const void *right)
{
	const struct xp_data_access *a = *(struct xp_data_access *const *)left;
	const struct xp_data_access *b = *(struct xp_data_access *const *)right;

	return a->image != b->image ? XP_ORDER(a->image, b->image) : XP_ORDER(a->offset, b->offset);
}

void xp_variables_name(struct xp_profile *profile)
{
	g_autoptr(GPtrArray) sorted = g_ptr_array_new();
	struct xp_data_access **all;

	for (guint i = 0; i < profile->accesses->len; i++) {
		struct xp_data_access *access = XP_AT(profile->accesses, xp_data_access, i);

		if (access->image != XP_NONE &&
		    XP_IMAGE(profile, access->image)->info.kind == XP_IMAGE_FILE)
			g_ptr_array_add(sorted, access);
	}
	g_ptr_array_sort(sorted, by_image_and_offset);
	all = (struct xp_data_access **)sorted->pdata;
	for (guint first = 0, end = 0; first < sorted->len; first = end) {
		const char *why;
		struct xp_object *object = xp_object_open(profile, all[first]->image, NULL, &why);

		while (end < sorted->len && all[end]->image == all[first]->image)
			end++;
		if (object)
			name_from_object(object, all + first, end - first, profile->strings);
		else
			xp_texts_add(profile->remarks, "The variables of %s have no names: %s.",
				     XP_IMAGE(profile, all[first]->image)->info.path, why);
		xp_object_close(object);
	}
}
