#include "report/symbols/dwarf/sections.h"

#include <zstd.h>

#ifndef ELFCOMPRESS_ZSTD
#define ELFCOMPRESS_ZSTD 2
#endif

static const char *const needed[] = { "info",	  "abbrev",   "str",	  "str_offsets",
				      "addr",	  "line",     "line_str", "ranges",
				      "rnglists", "cu_index", NULL };

static void set_bytes(Elf_Scn *section, const void *bytes, size_t size)
{
	/* Which of the two libdw reads depends on its version. */
	Elf_Data *both[] = { elf_rawdata(section, NULL), elf_getdata(section, NULL) };

	for (size_t i = 0; i < G_N_ELEMENTS(both); i++) {
		if (both[i]) {
			both[i]->d_buf = (void *)bytes;
			both[i]->d_size = size;
			both[i]->d_type = ELF_T_BYTE;
		}
	}
}

/* libelf can do this itself only from 0.189. */
static bool decompress_zstd(const struct xp_binary *binary, Elf_Scn *section, uint64_t size)
{
	size_t skip = gelf_fsize(binary->elf, ELF_T_CHDR, 1, EV_CURRENT);
	const Elf_Data *packed = elf_rawdata(section, NULL);
	g_autofree void *bytes = g_try_malloc(size);

	if (!bytes || !packed ||
	    ZSTD_decompress(bytes, size, (const char *)packed->d_buf + skip,
			    packed->d_size - skip) != size)
		return false;
	set_bytes(section, bytes, size);
	g_ptr_array_add(binary->buffers, g_steal_pointer(&bytes));
	return true;
}

static bool decompress(const struct xp_binary *binary, Elf_Scn *section, GElf_Shdr *header)
{
	GElf_Chdr packed;

	if (!gelf_getchdr(section, &packed))
		return false;
	if (packed.ch_type != ELFCOMPRESS_ZSTD)
		return elf_compress(section, 0, 0) > 0;
	if (!decompress_zstd(binary, section, packed.ch_size))
		return false;
	header->sh_flags &= ~(GElf_Xword)SHF_COMPRESSED;
	return gelf_update_shdr(section, header);
}

void xp_sections_hide(Elf_Scn *section)
{
	GElf_Shdr header;

	if (!gelf_getshdr(section, &header))
		return;
	header.sh_type = SHT_NOBITS;
	header.sh_name = 0; /* the names alone tell it what kind of file this is */
	gelf_update_shdr(section, &header);
}

static bool is_needed(const char *name)
{
	const char *kind = strchr(name, '_') + 1;
	g_autofree char *plain = g_strndup(kind, strcspn(kind, "."));

	return g_strv_contains(needed, plain);
}

void xp_sections_prepare(const struct xp_binary *binary)
{
	GElf_Shdr header;

	for (Elf_Scn *section = NULL; (section = elf_nextscn(binary->elf, section));) {
		const char *name = gelf_getshdr(section, &header) ?
					   xp_binary_section_name(binary, &header) :
					   "";
		bool old_style = g_str_has_prefix(name, ".zdebug_"), usable;

		/* Given this link, libdw would open a file by itself, and not check it. */
		if (!strcmp(name, ".gnu_debugaltlink"))
			usable = false;
		else if (old_style || g_str_has_prefix(name, ".debug_"))
			usable = is_needed(name);
		else
			continue;
		if (usable && old_style)
			elf_compress_gnu(section, 0, 0);
		else if (usable && (header.sh_flags & SHF_COMPRESSED))
			usable = decompress(binary, section, &header);
		if (!usable)
			xp_sections_hide(section);
	}
}

static Elf_Scn *find(const struct xp_binary *binary, const char *name)
{
	g_autofree char *old_style = g_strconcat(".z", name + 1, NULL);
	GElf_Shdr header;
	Elf_Scn *section = xp_binary_section(binary, name, &header);

	return section ? section : xp_binary_section(binary, old_style, &header);
}

struct xp_cursor xp_sections_bytes(const struct xp_binary *binary, const char *name)
{
	Elf_Scn *section = find(binary, name);
	const Elf_Data *data = section ? elf_getdata(section, NULL) : NULL;

	return xp_cursor_over(data ? data->d_buf : NULL, data && data->d_buf ? data->d_size : 0);
}

void xp_sections_narrow(const struct xp_binary *binary, const char *name, struct xp_cursor bytes)
{
	Elf_Scn *section = find(binary, name);

	if (section)
		set_bytes(section, bytes.at, xp_cursor_left(&bytes));
}
