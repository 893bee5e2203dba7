#include "report/symbols/elf_names.h"

#include <string.h>

#include "report/symbols/bounds.h"
#include "report/symbols/locate.h"
#include "report/symbols/symtab.h"

struct naming {
	const struct xp_binary *binary;
	struct xp_matches symbols, bounds;
	bool all_symbols; /* local ones too, not only those exported */
};

static bool has_nameless_stub(const struct naming *naming)
{
	const struct xp_matches *symbols = &naming->symbols;
	GElf_Shdr section = { 0 };

	for (size_t i = 0; i < symbols->count; i++) {
		uint64_t address = symbols->addresses[i];

		if (symbols->holding[i].found || ((section.sh_flags & SHF_EXECINSTR) &&
						  address - section.sh_addr < section.sh_size))
			continue;
		if (xp_section_is_plt(xp_binary_section_at(naming->binary, address, &section)))
			return true;
	}
	return false;
}

/*
 * A symbol without a size, as hand-written assembly has, reaches only as far as is certain.
 * An address is never credited to a symbol that merely precedes it.
 */
static bool label_reaches(const struct naming *naming, size_t i)
{
	const struct xp_range *label = &naming->symbols.preceding[i];
	const struct xp_range *last_function = &naming->bounds.preceding[i];
	GElf_Shdr section;

	if (!label->found || label->size)
		return false;
	if (last_function->found && last_function->start >= label->start)
		return last_function->start == label->start && naming->bounds.holding[i].found;
	return naming->all_symbols &&
	       *xp_binary_section_at(naming->binary, naming->symbols.addresses[i], &section) &&
	       label->start >= section.sh_addr;
}

static struct xp_range decide(const struct naming *naming, size_t i)
{
	if (naming->symbols.holding[i].found)
		return naming->symbols.holding[i];
	return label_reaches(naming, i) ? naming->symbols.preceding[i] : naming->bounds.holding[i];
}

/* Without the version that a full table has after some names: "memcpy@@GLIBC_2.14". */
static const char *keep_name(GStringChunk *strings, const char *name)
{
	size_t length = g_str_has_suffix(name, "@plt") ? strlen(name) : strcspn(name + 1, "@") + 1;
	char *kept = g_string_chunk_insert_len(strings, name, (gssize)length);

	if (g_str_has_suffix(kept, "$plt")) /* mold's own symbol for a stub */
		*strrchr(kept, '$') = '@';
	return kept;
}

void xp_elf_names(const struct xp_binary *binary, const uint64_t *elf_vaddrs, size_t count,
		  GStringChunk *strings, struct xp_range *functions)
{
	struct naming naming = { .binary = binary };
	struct xp_symtab *own = xp_symtab_open(binary), *separate = NULL;
	struct xp_binary *debug_file = NULL;
	const char *last_name = NULL;

	xp_matches_init(&naming.symbols, elf_vaddrs, count);
	xp_matches_init(&naming.bounds, elf_vaddrs, count);
	naming.all_symbols = own && xp_symtab_offer(own, SHT_SYMTAB, &naming.symbols);
	if (!xp_matches_all_held(&naming.symbols) && (debug_file = xp_locate_debug_file(binary)) &&
	    (separate = xp_symtab_open(debug_file)))
		naming.all_symbols |= xp_symtab_offer(separate, SHT_SYMTAB, &naming.symbols);
	if (own && !xp_matches_all_held(&naming.symbols))
		xp_symtab_offer(own, SHT_DYNSYM, &naming.symbols);
	if (own && has_nameless_stub(&naming))
		xp_symtab_offer_stubs(own, &naming.symbols);
	if (!xp_matches_all_held(&naming.symbols))
		xp_bounds_offer(binary, &naming.bounds);
	xp_matches_settle(&naming.symbols);
	xp_matches_settle(&naming.bounds);

	for (size_t i = 0; i < count; i++) {
		const char *name;

		functions[i] = decide(&naming, i);
		name = functions[i].name;
		if (name)
			functions[i].name = name == last_name ? functions[i - 1].name :
								keep_name(strings, name);
		last_name = name;
	}
	xp_matches_clear(&naming.symbols);
	xp_matches_clear(&naming.bounds);
	xp_symtab_close(separate);
	xp_located_close(debug_file);
	xp_symtab_close(own);
}
