/* A walk in progress, which each step moves from a frame to its caller. */
#ifndef XP_DAEMON_STACK_UNWIND_WALKER_H
#define XP_DAEMON_STACK_UNWIND_WALKER_H

#include "daemon/stack/unwind/frame_rules.h"
#include "daemon/stack/unwind/stack_copy.h"

/* What a step returns unless it ends the walk. */
#define XP_STEPPED XP_WALK_NONE

struct xp_walker {
	struct xp_rule_cache *rules;
	const struct xp_arch *arch;
	const struct xp_maps *maps;
	struct xp_stack_copy *stack;
	struct xp_regs *regs;
	struct xp_frames *frames;
	uint32_t pc_depth;     /* as in struct xp_frame */
	bool interrupted;      /* the pc is exact, not a return address */
	bool by_frame_pointer; /* this frame was reached that way */
	bool has_gap;
};

/* On aarch64, musl enters its first function with the link register and fp both zero. */
static inline bool xp_is_before_first_call(const struct xp_arch *arch, const struct xp_regs *regs)
{
	return !xp_calls_push(arch) && !(regs->value[arch->pc] & arch->address_mask) &&
	       xp_regs_has(regs, arch->fp) && !regs->value[arch->fp];
}

#endif
