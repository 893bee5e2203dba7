#include "report/export/gprof.h"

#include <fcntl.h>
#include <string.h>

#include "libbase/file.h"
#include "report/model/compare.h"

/* As a compiler names its parts and clones. gprof means to take a few forms, but 2.40 does not. */
static bool looks_made_up(const char *symbol)
{
	return strpbrk(symbol, ".$");
}

static bool read_symbols(struct xp_gprof *gprof, const struct xp_binary *binary)
{
	GElf_Shdr header;
	Elf_Scn *section = binary ? xp_binary_section_of_type(binary, SHT_SYMTAB, &header) : NULL;
	Elf_Data *data = section ? elf_getdata(section, NULL) : NULL;
	GElf_Sym symbol;

	for (int i = 1; data && gelf_getsym(data, i, &symbol); i++) {
		const char *name = elf_strptr(binary->elf, header.sh_link, symbol.st_name);
		int type = GELF_ST_TYPE(symbol.st_info);
		/* The lowest bit marks Thumb code. */
		uint64_t start = binary->header.e_machine == EM_ARM ? symbol.st_value & ~1ULL :
								      symbol.st_value;

		if (name && *name && symbol.st_shndx != SHN_UNDEF &&
		    (type == STT_FUNC || type == STT_NOTYPE) &&
		    (GELF_ST_BIND(symbol.st_info) != STB_LOCAL || !looks_made_up(name)))
			g_array_append_vals(gprof->symbols,
					    &(struct xp_key){ start, start + symbol.st_size }, 1);
	}
	g_array_sort(gprof->symbols, xp_by_key);
	return data;
}

static bool is_still_there(const struct xp_image_info *image)
{
	XP_AUTO_FD fd = xp_file_open_regular(AT_FDCWD, image->path);
	g_autoptr(xp_binary_t) binary = fd >= 0 ? xp_binary_new(fd, ELF_C_READ) : NULL;
	g_autofree char *identity = binary ? xp_binary_identity(binary) : NULL;

	return identity && !strcmp(identity, image->identity);
}

/* It may be in a cache, or in an archive that is unpacked only for now. */
static char *path_of(const struct xp_object *object, const struct xp_binary *binary)
{
	const struct xp_profile *profile = object->search.profile;
	g_autofree char *link = g_strdup_printf("/proc/self/fd/%d", binary->fd);
	g_autofree char *path = g_file_read_link(link, NULL);

	if (binary == object->binary && is_still_there(&object->info))
		return g_strdup(object->info.path);
	if (!path || (g_str_has_prefix(path, profile->dir) &&
		      g_file_test(profile->path, G_FILE_TEST_IS_REGULAR)))
		return g_strdup("THAT-VERY-BUILD");
	return g_steal_pointer(&path);
}

/* gprof checks no identity, and looks for no debug file. */
void xp_gprof_init(struct xp_gprof *gprof, struct xp_object *object)
{
	*gprof = (struct xp_gprof){ NULL, g_array_new(FALSE, FALSE, sizeof(struct xp_key)) };
	if (read_symbols(gprof, object->binary))
		gprof->file = path_of(object, object->binary);
	else if (read_symbols(gprof, xp_object_debug_file(object, false)))
		gprof->file = path_of(object, xp_object_debug_file(object, false));
}

/* The last that starts at or before an address, or NULL. */
static const struct xp_key *symbol_before(const struct xp_gprof *gprof, uint64_t elf_vaddr)
{
	guint low = 0, high = gprof->symbols->len;

	while (low < high) {
		guint middle = low + (high - low) / 2;

		if (XP_AT(gprof->symbols, xp_key, middle)->a <= elf_vaddr)
			low = middle + 1;
		else
			high = middle;
	}
	return low ? XP_AT(gprof->symbols, xp_key, low - 1) : NULL;
}

bool xp_gprof_names(const struct xp_gprof *gprof, const struct xp_function *function,
		    uint64_t elf_vaddr)
{
	const struct xp_key *symbol = symbol_before(gprof, elf_vaddr);

	/* The user may have the unstripped binary. */
	if (!gprof->file)
		return function->unresolved || !g_str_has_suffix(function->symbol, "@plt");
	return symbol && (elf_vaddr < symbol->b || symbol->a == function->start);
}

bool xp_gprof_starts_function(const struct xp_gprof *gprof, uint64_t elf_vaddr)
{
	const struct xp_key *symbol = symbol_before(gprof, elf_vaddr);

	return symbol && symbol->a == elf_vaddr;
}
