#include "daemon/stack/unwind/chain.h"

enum xp_walk_end xp_user_stack_unwind(struct xp_user_stack *stack)
{
	const struct xp_sample *sample = stack->sample;
	const struct xp_arch *arch = xp_arch_of_machine(sample->machine);

	stack->frames->count = stack->leaf;
	if (!sample->regs)
		return XP_WALK_NO_REGISTERS;
	if (!arch || !xp_regs_pick(stack->regs, arch, sample->regs, sample->regs_mask))
		return XP_WALK_NO_RULE;
	stack->copy = (struct xp_stack_copy){ { sample->stack, stack->regs->value[arch->sp],
						sample->stack_size, sample->stack_end },
					      sample->pieces,
					      sample->piece_count,
					      .word_size = arch->word_size };
	if (sample->piece_count)
		stack->copy.current = *sample->pieces;
	return xp_walk(stack->rules, arch, stack->maps, stack->regs, &stack->copy, stack->frames);
}

struct xp_frame xp_user_frame_at(const struct xp_user_stack *stack, uint64_t address)
{
	const struct xp_mapping *mapping = xp_maps_find(stack->maps, address);

	return mapping ? xp_frame_in(mapping, address, 0) :
			 (struct xp_frame){ .image = stack->rules->unmapped, .offset = address };
}

struct xp_frame xp_chain_frame(const struct xp_user_stack *stack, size_t index)
{
	return xp_user_frame_at(stack, xp_word_at(stack->sample->user_chain.addresses, index) -
					       (index > 0));
}

enum xp_walk_end xp_chain_follow(const struct xp_user_stack *stack, size_t from)
{
	const struct xp_sample *sample = stack->sample;
	struct xp_frames *frames = stack->frames;
	bool starts = false;
	size_t gaps = 0;

	if (!sample->user_chain.count)
		return sample->mode == XP_MODE_USER || sample->user_chain_lost ?
			       XP_WALK_CHAIN_END :
			       XP_WALK_NO_REGISTERS;
	for (size_t i = from; i < sample->user_chain.count && !starts; i++) {
		struct xp_frame frame = xp_chain_frame(stack, i);

		/* What follows a wrong frame pointer is noise. */
		if (i && frame.image == stack->rules->unmapped)
			break;
		if (i && sample->callers != XP_CALLERS_CALL_RECORD &&
		    xp_frame_hides_caller(stack->rules, &frames->frame[frames->count - 1],
					  i == 1 && !from))
			xp_frames_add(frames, xp_frame_stand_in(stack->rules->skipped));
		/* A coroutine inherits a frame pointer, which leads to calls that are not its own.
		 */
		starts = i && xp_frame_is_start_routine(stack->rules, &frame);
		frame.offset += starts;
		xp_frames_add(frames, frame);
	}
	for (size_t i = stack->leaf; i < frames->count; i++)
		gaps += frames->frame[i].kind == XP_FRAME_STAND_IN;
	if (starts || xp_frame_is_root(stack->rules, &frames->frame[frames->count - 1]))
		return gaps ? XP_WALK_SKIPPED : XP_WALK_ROOT;
	return frames->count - gaps >= sample->chain_limit ? XP_WALK_TOO_DEEP : XP_WALK_CHAIN_END;
}
