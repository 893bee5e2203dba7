/* What a binary exports, which `strip` leaves alone. Only for 64 bits and the host's byte order. */
#ifndef XP_BINARY_EXPORTS_H
#define XP_BINARY_EXPORTS_H

#include "libbinary/binary.h"

/* The places of its tables in the file. A lookup takes a few small reads, however large they are.
 */
struct xp_exports {
	const struct xp_binary *binary;
	uint64_t buckets_off, symbols_off, names_off;
	uint32_t bucket_count, first_symbol;
};

struct xp_export {
	uint64_t elf_vaddr, size;
};

/* Borrows `binary`. False if it has no GNU hash table. */
bool xp_exports_open(struct xp_exports *exports, const struct xp_binary *binary);

/* False unless the binary itself defines `name`. `found` may be NULL. */
bool xp_exports_find(const struct xp_exports *exports, const char *name, struct xp_export *found);

/* The first bytes of a variable, as the program starts with them. False if it is not there. */
bool xp_exports_read(const struct xp_exports *exports, const char *name, void *bytes, size_t size);

#endif
