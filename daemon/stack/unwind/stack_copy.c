#include "daemon/stack/unwind/stack_copy.h"

enum {
	RED_ZONE_BYTES = 128
};

bool xp_stack_copy_seek(struct xp_stack_copy *stack, uint64_t address)
{
	for (size_t i = 0; i < stack->count; i++) {
		if (xp_stack_piece_has(&stack->pieces[i], address, stack->word_size)) {
			stack->current = stack->pieces[i];
			return true;
		}
	}
	stack->missed = address;
	return false;
}

/* The nearest piece below the word knows. */
enum xp_walk_end xp_stack_copy_end(const struct xp_stack_copy *stack)
{
	const struct xp_stack_piece *nearest = &stack->current;

	/* perf's copy is one piece, which starts at sp. */
	if (!stack->count && nearest->address - stack->missed - 1 < RED_ZONE_BYTES)
		return XP_WALK_RED_ZONE;
	for (size_t i = 0; i < stack->count; i++)
		if (stack->missed - stack->pieces[i].address <= stack->missed - nearest->address)
			nearest = &stack->pieces[i];
	return nearest->end;
}
