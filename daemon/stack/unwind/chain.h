/* Takes the user's frames from a chain of return addresses, as the kernel or the CPU made it. */
#ifndef XP_DAEMON_STACK_UNWIND_CHAIN_H
#define XP_DAEMON_STACK_UNWIND_CHAIN_H

#include "daemon/sample.h"
#include "daemon/stack/unwind/walk.h"

/* The user's part of a stack, while it is being put together. */
struct xp_user_stack {
	const struct xp_sample *sample;
	struct xp_rule_cache *rules;
	const struct xp_maps *maps;
	struct xp_frames *frames;
	size_t leaf;		   /* the index of its first frame, after the kernel's */
	struct xp_stack_copy copy; /* empty unless it was unwound */
	struct xp_regs *regs;	   /* as that walk left them */
	const char *thread_name;
};

/* Walks the sample's copy of the stack, in the place of any frames that the user's part has. */
enum xp_walk_end xp_user_stack_unwind(struct xp_user_stack *stack);

/* Whether a walk that ended so has stopped at generated code which its runtime walks itself. */
static inline bool xp_user_stack_is_handed_over(const struct xp_user_stack *stack,
						enum xp_walk_end end)
{
	return end == XP_WALK_OTHER_STACK &&
	       stack->frames->frame[stack->frames->count - 1].kind == XP_FRAME_GENERATED;
}

/* It is in rules->unmapped if no mapping holds the address. */
struct xp_frame xp_user_frame_at(const struct xp_user_stack *stack, uint64_t address);

/* The frame for one entry of the sample's user_chain. */
struct xp_frame xp_chain_frame(const struct xp_user_stack *stack, size_t index);

/* Appends those from `from` on, and says why they end. */
enum xp_walk_end xp_chain_follow(const struct xp_user_stack *stack, size_t from);

#endif
