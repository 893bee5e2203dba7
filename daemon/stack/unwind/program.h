/* Frames that take DWARF expressions to describe: PLTs, signal frames, realigned stacks. */
#ifndef XP_DAEMON_STACK_UNWIND_PROGRAM_H
#define XP_DAEMON_STACK_UNWIND_PROGRAM_H

#include <elfutils/libdw.h>

#include "daemon/stack/unwind/arch.h"
#include "daemon/stack/unwind/stack_copy.h"
#include "libsession/format.h"

/* A copy of what `frame` says, which outlives it. NULL if it is unusable. */
struct xp_program *xp_program_new(const struct xp_arch *arch, Dwarf_Frame *frame);
void xp_program_free(struct xp_program *program);

/* Turns `regs` into the caller's. Returns XP_WALK_NONE, or the reason why it cannot. */
enum xp_walk_end xp_program_run(const struct xp_program *program, const struct xp_arch *arch,
				struct xp_stack_copy *stack, struct xp_regs *regs);

/* The value of an expression: XP_WALK_NONE and *result, or the reason why there is none. */
enum xp_walk_end xp_expression_eval(const Dwarf_Op *ops, size_t count, const struct xp_regs *regs,
				    struct xp_stack_copy *stack, uint64_t cfa, uint64_t *result);

#endif
