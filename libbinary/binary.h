/* An ELF file: what identifies it, and where its parts lie. One thread at a time. */
#ifndef XP_BINARY_BINARY_H
#define XP_BINARY_BINARY_H

#include <gelf.h>
#include <glib.h>
#include <stdbool.h>
#include <stdint.h>

#include "libbinary/blocks.h"

typedef struct xp_binary {
	int fd;
	struct xp_block_file blocks;
	const char *mapped; /* the whole file, with ELF_C_READ_MMAP; else NULL */
	size_t mapped_size;
	Elf *elf;
	GElf_Ehdr header;
	GArray *loads;	    /* the GElf_Phdr of each PT_LOAD */
	char *build_id;	    /* hex, or "" */
	GPtrArray *buffers; /* that `elf` was made to point into; freed with it */
	/* If not NULL, the two reads below take only what is in memory, and else set this. */
	bool *would_wait;
} xp_binary_t;

/*
 * Borrows `fd`. With ELF_C_READ, a file that is truncated later gives errors; ELF_C_READ_MMAP
 * is faster, but gives SIGBUS. NULL if it is not ELF.
 */
struct xp_binary *xp_binary_new(int fd, Elf_Cmd access);
void xp_binary_free(struct xp_binary *binary);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(xp_binary_t, xp_binary_free)

/*
 * The name under which a binary is stored and cached; NULL if it cannot be read.
 * It is more than the build ID, and takes time: see "Identity" in doc/format.md.
 */
char *xp_binary_identity(const struct xp_binary *binary);

/* The identity that it would have after `strip`; NULL if it has no build ID. */
char *xp_binary_stripped_identity(const struct xp_binary *binary);

/* False for a separate debug file, which has only the headers of its code. */
bool xp_binary_has_code(const struct xp_binary *binary);

static inline bool xp_binary_is_big_endian(const struct xp_binary *binary)
{
	return binary->header.e_ident[EI_DATA] == ELFDATA2MSB;
}

bool xp_binary_vaddr(const struct xp_binary *binary, uint64_t file_off, uint64_t *elf_vaddr);

bool xp_binary_file_off(const struct xp_binary *binary, uint64_t elf_vaddr, uint64_t *file_off);

/* False if it has read only a part, or nothing. */
bool xp_binary_read_file(const struct xp_binary *binary, uint64_t file_off, void *bytes,
			 size_t size);

/*
 * Reads loaded bytes, from `before` bytes before `elf_vaddr` up to the end of the first segment
 * that gets beyond that address. Those that it finds in no segment read as zero.
 */
void xp_binary_read(const struct xp_binary *binary, uint64_t elf_vaddr, size_t before,
		    uint8_t *bytes, size_t size);

/* These return NULL if there is none. */
Elf_Scn *xp_binary_section(const struct xp_binary *binary, const char *name, GElf_Shdr *header);
Elf_Scn *xp_binary_section_of_type(const struct xp_binary *binary, uint32_t type,
				   GElf_Shdr *header);

/* "" if it has none. */
const char *xp_binary_section_name(const struct xp_binary *binary, const GElf_Shdr *header);

/* The name of the code section that holds an address, or "". */
const char *xp_binary_section_at(const struct xp_binary *binary, uint64_t elf_vaddr,
				 GElf_Shdr *header);

static inline bool xp_section_is_plt(const char *name)
{
	return g_str_has_prefix(name, ".plt") || g_str_has_prefix(name, ".iplt");
}

/* Lower-case hex; free it with g_free(). */
char *xp_build_id_text(const uint8_t *bytes, size_t size);

/* The same from notes that no file holds, in the host's byte order; NULL if they have none. */
char *xp_build_id_in_notes(const void *notes, size_t size);

#endif
