/* Runs an FDE's instructions, to learn where the caller's registers are at one address. */
#ifndef XP_DAEMON_STACK_UNWIND_CFI_ROW_H
#define XP_DAEMON_STACK_UNWIND_CFI_ROW_H

#include "daemon/stack/unwind/arch/registers.h"
#include "libbinary/cfi_table.h"

enum xp_cell_kind {
	XP_CELL_SAME, /* also if nothing is said */
	XP_CELL_UNDEFINED,
	XP_CELL_AT_OFFSET, /* from the CFA */
	XP_CELL_IS_OFFSET,
	XP_CELL_IS_REGISTER, /* plus the offset */
	XP_CELL_AT_EXPRESSION,
	XP_CELL_IS_EXPRESSION,
};

struct xp_cell {
	uint8_t kind;
	uint16_t reg;
	uint32_t size; /* of the expression */
	union {
		int64_t offset;
		const uint8_t *expression; /* borrowed from the FDE */
	};
};

struct xp_cfi_row {
	struct xp_cell cfa;
	int64_t cfa_offset; /* as last given: hand-written code goes back to it from an expression
			     */
	/* The last is for a return address column with a higher number. Other such are dropped. */
	struct xp_cell regs[XP_MAX_REGS + 1];
};

/* False if the instructions are damaged, or pass a limit. */
bool xp_cfi_row_at(const struct xp_fde *fde, uint64_t elf_vaddr, struct xp_cfi_row *row);

#endif
