#include "daemon/stack/unwind/cfi.h"

#include <dwarf.h>

#include "daemon/stack/unwind/program.h"
#include "libbase/io_job.h"

struct xp_cfi {
	const struct xp_binary *binary;
	const struct xp_binary_origin *origin;
	const struct xp_arch *arch;
	struct xp_cfi_table *eh_frame, *debug_frame;

	bool sought_debug_frame;
	int debug_fd;
	struct xp_binary *debug_binary;
};

struct xp_cfi *xp_cfi_new(const struct xp_binary *binary, const struct xp_binary_origin *origin,
			  const struct xp_arch *arch)
{
	struct xp_cfi cfi = { binary, origin, arch, xp_cfi_table_of_eh_frame(binary),
			      .debug_fd = -1 };

	return g_memdup2(&cfi, sizeof(cfi));
}

void xp_cfi_free(struct xp_cfi *cfi)
{
	if (!cfi)
		return;
	xp_cfi_table_free(cfi->eh_frame);
	xp_cfi_table_free(cfi->debug_frame);
	xp_binary_free(cfi->debug_binary);
	xp_io_close(&cfi->debug_fd);
	g_free(cfi);
}

static struct xp_cfi_table *debug_frame_of(struct xp_cfi *cfi)
{
	if (cfi->sought_debug_frame)
		return cfi->debug_frame;
	if (cfi->binary->would_wait) {
		*cfi->binary->would_wait = true;
		return NULL;
	}
	cfi->sought_debug_frame = true;
	cfi->debug_frame = xp_cfi_table_of_debug_frame(cfi->binary);
	if (!cfi->debug_frame) {
		cfi->debug_fd = xp_debug_file_open(cfi->binary, cfi->origin);
		if (cfi->debug_fd >= 0 &&
		    (cfi->debug_binary = xp_binary_new(cfi->debug_fd, ELF_C_READ)))
			cfi->debug_frame = xp_cfi_table_of_debug_frame(cfi->debug_binary);
	}
	return cfi->debug_frame;
}

bool xp_cfi_find(struct xp_cfi *cfi, uint64_t elf_vaddr, struct xp_fde *fde)
{
	return xp_cfi_table_find(cfi->eh_frame, elf_vaddr, fde) ||
	       xp_cfi_table_find(debug_frame_of(cfi), elf_vaddr, fde);
}

/* "Undefined" counts as unchanged too. */
static bool is_changed(const struct xp_cell *cell)
{
	return cell->kind != XP_CELL_SAME && cell->kind != XP_CELL_UNDEFINED;
}

/* These two are false if the row needs more than XP_RULE_OFFSETS can say. */
static bool save(const struct xp_cfi_row *row, unsigned reg, struct xp_rule *rule)
{
	const struct xp_cell *cell = &row->regs[reg];

	if (cell->kind != XP_CELL_AT_OFFSET || cell->offset != (int16_t)cell->offset)
		return !is_changed(cell);
	xp_rule_save(rule, reg, (int)cell->offset);
	return true;
}

static bool to_offsets(const struct xp_arch *arch, const struct xp_cfi_row *row,
		       struct xp_rule *rule)
{
	const struct xp_cell *cfa = &row->cfa, *sp = &row->regs[arch->sp];

	if (cfa->kind != XP_CELL_IS_REGISTER || cfa->reg >= arch->reg_count ||
	    cfa->offset != (int32_t)cfa->offset)
		return false;
	*rule = (struct xp_rule){ .kind = XP_RULE_OFFSETS,
				  .cfa_reg = (uint8_t)cfa->reg,
				  .cfa_offset = (int32_t)cfa->offset };
	if (!save(row, arch->link, rule) || !save(row, arch->fp, rule))
		return false;
	for (uint64_t left = arch->preserved & ~XP_BIT(arch->link) & ~XP_BIT(arch->fp); left;
	     left &= left - 1)
		if (!save(row, (unsigned)__builtin_ctzll(left), rule))
			return false;
	if (rule->saved_count == 1)
		rule->saved.offset[1] = rule->saved.offset[0];
	if ((cfa->reg == arch->sp || cfa->reg == arch->fp) && rule->saved.reg[0] == arch->link &&
	    rule->saved.offset[0] < 0 && rule->saved.offset[1] < 0)
		rule->flags = XP_RULE_PLAIN;
	/* The stack pointer is the CFA, unless a frame such as longjmp's says otherwise. */
	return !is_changed(sp) || (sp->kind == XP_CELL_IS_OFFSET && !sp->offset);
}

static bool is_linked(const struct xp_arch *arch, const struct xp_cfi_row *row)
{
	const struct xp_cell *fp = &row->regs[arch->fp];

	if (row->cfa.kind == XP_CELL_IS_REGISTER && row->cfa.reg == arch->fp)
		return true;
	/* On aarch64 the CFA is based on sp even so, and only the saved register shows it. */
	if (!xp_calls_push(arch))
		return is_changed(fp);
	/* A frame that realigns the stack says that the register is saved where it points. */
	return fp->kind == XP_CELL_AT_EXPRESSION && fp->size == 2 &&
	       *fp->expression == DW_OP_breg0 + arch->fp;
}

static bool rule_from_fde(const struct xp_arch *arch, const struct xp_fde *fde, uint64_t elf_vaddr,
			  struct xp_rule *rule)
{
	struct xp_cfi_row row;

	if (!xp_cfi_row_at(fde, elf_vaddr, &row))
		return false;
	if (row.regs[MIN(fde->link, XP_MAX_REGS)].kind == XP_CELL_UNDEFINED) {
		*rule = (struct xp_rule){ .kind = XP_RULE_ROOT };
	} else if (!arch) {
		*rule = (struct xp_rule){ .kind = XP_RULE_NONE };
	} else if (fde->is_signal || fde->link != arch->link || !to_offsets(arch, &row, rule)) {
		*rule = (struct xp_rule){ .program = xp_program_new(arch, &row, fde->link) };
		rule->kind = rule->program ? XP_RULE_PROGRAM : XP_RULE_NONE;
		rule->flags = fde->is_signal ? XP_RULE_SIGNAL : 0;
	}
	if (arch && !fde->is_signal && is_linked(arch, &row))
		rule->flags |= XP_RULE_LINKED;
	return true;
}

bool xp_cfi_rule(struct xp_cfi *cfi, uint64_t elf_vaddr, bool is_return, struct xp_fde *fde,
		 struct xp_rule *rule)
{
	/* A call can end its function, so step back into the call itself. */
	bool found = xp_cfi_find(cfi, elf_vaddr - is_return, fde);

	/* A trampoline's CFI should start a byte early for that lookup; not every one does. */
	if (is_return && (!found || fde->is_signal || fde->end == elf_vaddr)) {
		if (xp_cfi_find(cfi, elf_vaddr, fde) && fde->is_signal)
			return rule_from_fde(cfi->arch, fde, elf_vaddr, rule);
		found = found && xp_cfi_find(cfi, elf_vaddr - 1, fde);
	}
	return found && rule_from_fde(cfi->arch, fde, elf_vaddr - is_return, rule);
}
