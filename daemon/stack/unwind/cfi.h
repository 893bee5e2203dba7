/* Derives rules from a binary's call frame information: .eh_frame, and then .debug_frame. */
#ifndef XP_DAEMON_STACK_UNWIND_CFI_H
#define XP_DAEMON_STACK_UNWIND_CFI_H

#include "daemon/stack/unwind/arch/arch.h"
#include "libbinary/cfi_table.h"
#include "libbinary/debug_file.h"

struct xp_cfi;

/* Borrows the first two, and heeds `would_wait`. Without `arch`, it can only tell roots. */
struct xp_cfi *xp_cfi_new(const struct xp_binary *binary, const struct xp_binary_origin *origin,
			  const struct xp_arch *arch);
void xp_cfi_free(struct xp_cfi *cfi);

/* As xp_cfi_table_find(), in whichever table covers the address. */
bool xp_cfi_find(struct xp_cfi *cfi, uint64_t elf_vaddr, struct xp_fde *fde);

/*
 * How to leave a frame that was interrupted at an address, or that will return to it, and the entry
 * that says so. False, with `rule` unchanged, if no CFI covers it. The caller owns the rule's
 * program, if it has one.
 */
bool xp_cfi_rule(struct xp_cfi *cfi, uint64_t elf_vaddr, bool is_return, struct xp_fde *fde,
		 struct xp_rule *rule);

#endif
