/*
 * Finds a function's entry in .eh_frame or .debug_frame. A compiler's table has megabytes, of which
 * a profile needs little, so .eh_frame and its index stay in the file and are read entry by entry.
 */
#ifndef XP_BINARY_CFI_TABLE_H
#define XP_BINARY_CFI_TABLE_H

#include "libbase/cursor.h"
#include "libbinary/binary.h"

struct xp_cfi_table;

/* An FDE, with what its CIE says. */
struct xp_fde {
	uint64_t start, end; /* of the code */
	uint64_t code_factor;
	int64_t data_factor;
	uint64_t link; /* the return address column */
	bool is_signal;
	struct xp_cursor common, own; /* the instructions of each */

	/* How addresses are written. */
	bool big_endian;
	uint8_t address_size, encoding;
	uint64_t bias; /* the address of a byte of `own` in the binary, less that in memory */
};

/* These borrow `binary`, and may wait for it. NULL if it has no such table, or too large a one. */
struct xp_cfi_table *xp_cfi_table_of_eh_frame(const struct xp_binary *binary);
struct xp_cfi_table *xp_cfi_table_of_debug_frame(const struct xp_binary *binary);
void xp_cfi_table_free(struct xp_cfi_table *table);

/* Takes a NULL table, and heeds the binary's `would_wait`. `fde` lasts until the next call. */
bool xp_cfi_table_find(struct xp_cfi_table *table, uint64_t elf_vaddr, struct xp_fde *fde);

/* The same for the last function to start at or before an address, which may also end before it. */
bool xp_cfi_table_preceding(struct xp_cfi_table *table, uint64_t elf_vaddr, struct xp_fde *fde);

/* Takes an address from the FDE's own bytes. */
uint64_t xp_fde_take_address(const struct xp_fde *fde, struct xp_cursor *cur);

#endif
