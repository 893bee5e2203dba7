#include "daemon/stack/unwind/derive/dead_ends.h"

#include <string.h>

#include "libbinary/binary.h"

enum {
	MAX_TABLE_BYTES = 4 << 20,
	MAX_TABLES = 2, /* of relocations: the PLT's, and the rest */
	MAX_DEAD_ENDS = 256,
};

static bool never_returns(const char *name)
{
	static const char *const names[] = { "_Exit",
					     "_Unwind_Resume",
					     "_ZSt9terminatev",
					     "__assert_fail",
					     "__cxa_bad_cast",
					     "__cxa_bad_typeid",
					     "__cxa_call_unexpected",
					     "__cxa_rethrow",
					     "__longjmp_chk",
					     "__stack_chk_fail",
					     "_exit",
					     "_longjmp",
					     "abort",
					     "err",
					     "errx",
					     "exit",
					     "longjmp",
					     "pthread_exit",
					     "quick_exit",
					     "siglongjmp",
					     NULL };

	/* The last are std::__throw_*(), with two digits of length. */
	return g_strv_contains(names, name) || !strncmp(name, "__cxa_throw", 11) ||
	       (!strncmp(name, "_ZSt", 4) && name[4] && name[5] &&
		!strncmp(name + 6, "__throw_", 8));
}

static Elf_Data *read_table(Elf *elf, size_t index, GElf_Shdr *header)
{
	Elf_Scn *section = elf_getscn(elf, index);

	return gelf_getshdr(section, header) && header->sh_size <= MAX_TABLE_BYTES &&
			       !(header->sh_flags & SHF_COMPRESSED) ?
		       elf_getdata(section, NULL) :
		       NULL;
}

static void add_slots(Elf *elf, size_t index, GHashTable *slots)
{
	GElf_Shdr header;
	Elf_Data *relocations = read_table(elf, index, &header);
	Elf_Data *symbols = relocations ? read_table(elf, header.sh_link, &header) : NULL;
	Elf_Data *names = symbols ? read_table(elf, header.sh_link, &header) : NULL;
	GElf_Rela relocation;
	GElf_Sym symbol;

	if (!names || !names->d_buf || !names->d_size ||
	    ((const char *)names->d_buf)[names->d_size - 1])
		return;
	for (int i = 0; gelf_getrela(relocations, i, &relocation); i++)
		if (GELF_R_SYM(relocation.r_info) && g_hash_table_size(slots) < MAX_DEAD_ENDS &&
		    gelf_getsym(symbols, (int)GELF_R_SYM(relocation.r_info), &symbol) &&
		    symbol.st_name < names->d_size &&
		    never_returns((const char *)names->d_buf + symbol.st_name))
			g_hash_table_add(slots, GSIZE_TO_POINTER(relocation.r_offset));
}

GHashTable *xp_dead_ends_read(int fd)
{
	/* A handle of its own, since libelf keeps all that it has read. */
	g_autoptr(xp_binary_t) binary = xp_binary_new(fd, ELF_C_READ);
	GHashTable *slots = g_hash_table_new(NULL, NULL);
	Elf_Scn *section = NULL;
	GElf_Shdr header;

	for (int tables = 0;
	     binary && tables < MAX_TABLES && (section = elf_nextscn(binary->elf, section));) {
		if (gelf_getshdr(section, &header) && header.sh_type == SHT_RELA &&
		    (header.sh_flags & SHF_ALLOC)) {
			add_slots(binary->elf, elf_ndxscn(section), slots);
			tables++;
		}
	}
	return slots;
}
