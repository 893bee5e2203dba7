/*
 * Keeps from libdw the CFI that would make it take gigabytes: it allocates for every register up
 * to the highest that is named, and copies them all for each DW_CFA_remember_state.
 */
#ifndef XP_DAEMON_STACK_UNWIND_CFI_GUARD_H
#define XP_DAEMON_STACK_UNWIND_CFI_GUARD_H

#include <libelf.h>

#include "libbase/cursor.h"

/* A zeroed struct allows nothing. It borrows all its bytes. */
struct xp_cfi_guard {
	const unsigned char *ident;
	Elf_Data frames;
	bool is_eh;

	/* What the checks have found. */
	bool sound;
	const uint8_t *table; /* .eh_frame_hdr's; NULL if all entries were checked at once */
	uint64_t count, header_vaddr, frames_vaddr;
};

/* Where an .eh_frame_hdr says that the frames are. */
uint64_t xp_cfi_frames_vaddr(const unsigned char *ident, struct xp_cursor header,
			     uint64_t header_vaddr);

/* Set the first three fields, then call one of these: the second where libdw has that header. */
void xp_cfi_guard_scan(struct xp_cfi_guard *guard);
void xp_cfi_guard_index(struct xp_cfi_guard *guard, struct xp_cursor header, uint64_t header_vaddr,
			uint64_t frames_vaddr);

bool xp_cfi_guard_allows(const struct xp_cfi_guard *guard, uint64_t elf_vaddr);

#endif
