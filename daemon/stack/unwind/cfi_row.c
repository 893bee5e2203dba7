#include "daemon/stack/unwind/cfi_row.h"

#include <dwarf.h>

enum {
	MAX_REGISTER = 1 << 14,
	MAX_STATES = 256,
	OPERAND_MASK = 0x3f /* of the three instructions that hold one in their first byte */
};

struct run {
	const struct xp_fde *fde;
	struct xp_cursor cur;
	uint64_t at, wanted;
	struct xp_cfi_row *row;
	const struct xp_cfi_row *initial; /* NULL during the CIE's instructions */
};

static uint16_t take_register(struct run *run)
{
	return (uint16_t)xp_cursor_below(&run->cur, MAX_REGISTER);
}

static int64_t take_factored(struct run *run, bool is_signed)
{
	uint64_t count = is_signed ? (uint64_t)xp_cursor_sleb(&run->cur) :
				     xp_cursor_uleb(&run->cur);

	return (int64_t)(count * (uint64_t)run->fde->data_factor);
}

static struct xp_cell take_expression(struct run *run, enum xp_cell_kind kind)
{
	uint64_t size = xp_cursor_uleb(&run->cur);

	return (struct xp_cell){ kind, .size = (uint32_t)size,
				 .expression = xp_cursor_take(&run->cur, size) };
}

/* What an instruction says of the register that it has named. */
static struct xp_cell take_cell(struct run *run, unsigned op, unsigned column)
{
	switch (op) {
	case DW_CFA_offset_extended:
	case DW_CFA_offset_extended_sf:
		return (struct xp_cell){ XP_CELL_AT_OFFSET,
					 .offset = take_factored(run,
								 op == DW_CFA_offset_extended_sf) };
	case DW_CFA_GNU_negative_offset_extended:
		return (struct xp_cell){ XP_CELL_AT_OFFSET,
					 .offset = (int64_t)(0 -
							     (uint64_t)take_factored(run, false)) };
	case DW_CFA_val_offset:
	case DW_CFA_val_offset_sf:
		return (struct xp_cell){ XP_CELL_IS_OFFSET,
					 .offset = take_factored(run, op == DW_CFA_val_offset_sf) };
	case DW_CFA_register:
		return (struct xp_cell){ XP_CELL_IS_REGISTER, .reg = take_register(run) };
	case DW_CFA_expression:
		return take_expression(run, XP_CELL_AT_EXPRESSION);
	case DW_CFA_val_expression:
		return take_expression(run, XP_CELL_IS_EXPRESSION);
	case DW_CFA_undefined:
		return (struct xp_cell){ .kind = XP_CELL_UNDEFINED };
	case DW_CFA_restore_extended:
		return run->initial ? run->initial->regs[column] :
				      (struct xp_cell){ .kind = XP_CELL_SAME };
	default:
		run->cur.failed |= op != DW_CFA_same_value;
		return (struct xp_cell){ .kind = XP_CELL_SAME };
	}
}

static void change_register(struct run *run, unsigned op, unsigned reg)
{
	unsigned column = MIN(reg, XP_MAX_REGS);
	struct xp_cell cell = take_cell(run, op, column);

	if (reg < XP_MAX_REGS || reg == run->fde->link)
		run->row->regs[column] = cell;
}

static void advance(struct run *run, uint64_t units)
{
	run->at += units * run->fde->code_factor;
}

static void set_cfa_offset(struct run *run, bool is_factored)
{
	struct xp_cfi_row *row = run->row;

	row->cfa_offset = is_factored ? take_factored(run, true) :
					(int64_t)xp_cursor_uleb(&run->cur);
	if (row->cfa.kind == XP_CELL_IS_REGISTER)
		row->cfa.offset = row->cfa_offset;
}

static void execute(struct run *run, unsigned op)
{
	struct xp_cell *cfa = &run->row->cfa;
	struct xp_cursor *cur = &run->cur;

	switch (op) {
	case DW_CFA_nop:
	case DW_CFA_AARCH64_negate_ra_state: /* the walk clears every signature */
		break;
	case DW_CFA_GNU_args_size:
		xp_cursor_uleb(cur);
		break;
	case DW_CFA_set_loc:
		run->at = xp_fde_take_address(run->fde, cur);
		break;
	case DW_CFA_advance_loc1:
	case DW_CFA_advance_loc2:
	case DW_CFA_advance_loc4:
		advance(run, xp_cursor_fixed(cur, 1U << (op - DW_CFA_advance_loc1),
					     run->fde->big_endian));
		break;
	case DW_CFA_def_cfa:
	case DW_CFA_def_cfa_sf:
		*cfa = (struct xp_cell){ XP_CELL_IS_REGISTER, .reg = take_register(run) };
		set_cfa_offset(run, op == DW_CFA_def_cfa_sf);
		break;
	case DW_CFA_def_cfa_register:
		*cfa = (struct xp_cell){ XP_CELL_IS_REGISTER, take_register(run),
					 .offset = run->row->cfa_offset };
		break;
	case DW_CFA_def_cfa_offset:
	case DW_CFA_def_cfa_offset_sf:
		set_cfa_offset(run, op == DW_CFA_def_cfa_offset_sf);
		break;
	case DW_CFA_def_cfa_expression:
		*cfa = take_expression(run, XP_CELL_IS_EXPRESSION);
		break;
	default:
		change_register(run, op, take_register(run));
	}
}

/* Returns true if it has stopped at the DW_CFA_restore_state that matches its caller's state. */
static bool follow(struct run *run, unsigned states)
{
	while (xp_cursor_left(&run->cur) && !run->cur.failed && run->at <= run->wanted) {
		unsigned op = xp_cursor_u8(&run->cur);

		if (op >= DW_CFA_restore) {
			change_register(run, DW_CFA_restore_extended, op & OPERAND_MASK);
		} else if (op >= DW_CFA_offset) {
			change_register(run, DW_CFA_offset_extended, op & OPERAND_MASK);
		} else if (op >= DW_CFA_advance_loc) {
			advance(run, op & OPERAND_MASK);
		} else if (op == DW_CFA_remember_state) {
			struct xp_cfi_row remembered = *run->row;

			run->cur.failed = states == MAX_STATES;
			if (follow(run, states + 1))
				*run->row = remembered;
		} else if (op == DW_CFA_restore_state) {
			run->cur.failed = !states;
			return true;
		} else {
			execute(run, op);
		}
	}
	return false;
}

bool xp_cfi_row_at(const struct xp_fde *fde, uint64_t elf_vaddr, struct xp_cfi_row *row)
{
	struct xp_cfi_row initial = { 0 };
	struct run run = { fde, fde->common, .wanted = UINT64_MAX, .row = &initial };

	follow(&run, 0);
	if (run.cur.failed)
		return false;
	*row = initial;
	run = (struct run){ fde, fde->own, fde->start, elf_vaddr, row, &initial };
	follow(&run, 0);
	return !run.cur.failed;
}
