/* Walks a copy of a user stack. Only a miss in the rule cache allocates or makes a system call. */
#ifndef XP_DAEMON_STACK_UNWIND_WALK_H
#define XP_DAEMON_STACK_UNWIND_WALK_H

#include "daemon/stack/unwind/frame_rules.h"
#include "daemon/stack/unwind/stack_copy.h"

/* From a sample's registers, which `mask` lists. False if sp or the pc is not among them. */
bool xp_regs_pick(struct xp_regs *regs, const struct xp_arch *arch, const void *sampled,
		  uint64_t mask);

/*
 * Appends the frame that `regs` describes, then its callers, and says why it stopped.
 * Where a caller may be missing, a frame in rules->skipped stands for it.
 * Uses up `regs`, but after XP_WALK_OTHER_STACK they are the last frame's.
 * That is also the end at generated code which its runtime walks itself.
 * After XP_WALK_SHORT_COPY, xp_stack_copy_end() has the closer reason.
 * Unless the first frame was `interrupted`, its pc is a return address.
 */
enum xp_walk_end xp_walk_from(struct xp_rule_cache *rules, const struct xp_arch *arch,
			      const struct xp_maps *maps, struct xp_regs *regs,
			      struct xp_stack_copy *stack, struct xp_frames *frames,
			      bool interrupted);

static inline enum xp_walk_end xp_walk(struct xp_rule_cache *rules, const struct xp_arch *arch,
				       const struct xp_maps *maps, struct xp_regs *regs,
				       struct xp_stack_copy *stack, struct xp_frames *frames)
{
	return xp_walk_from(rules, arch, maps, regs, stack, frames, true);
}

#endif
