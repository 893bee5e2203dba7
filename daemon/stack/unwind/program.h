/* Frames that take DWARF expressions to describe: PLTs, signal frames, realigned stacks. */
#ifndef XP_DAEMON_STACK_UNWIND_PROGRAM_H
#define XP_DAEMON_STACK_UNWIND_PROGRAM_H

#include "daemon/stack/unwind/arch/arch.h"
#include "daemon/stack/unwind/cfi_row.h"
#include "daemon/stack/unwind/stack_copy.h"
#include "libsession/format.h"

/* Of a DWARF expression. */
struct xp_operation {
	uint8_t atom;
	uint32_t offset; /* in the expression's bytes */
	uint64_t number, number2;
};

/* A copy of what `row` says, with `link` as the return address column. NULL if it is unusable. */
struct xp_program *xp_program_new(const struct xp_arch *arch, const struct xp_cfi_row *row,
				  uint64_t link);
void xp_program_free(struct xp_program *program);

/* Turns `regs` into the caller's. Returns XP_WALK_NONE, or the reason why it cannot. */
enum xp_walk_end xp_program_run(const struct xp_program *program, const struct xp_arch *arch,
				struct xp_stack_copy *stack, struct xp_regs *regs);

/* The value of an expression: XP_WALK_NONE and *result, or the reason why there is none. */
enum xp_walk_end xp_expression_eval(const struct xp_operation *ops, size_t count,
				    const struct xp_regs *regs, struct xp_stack_copy *stack,
				    uint64_t cfa, uint64_t *result);

#endif
