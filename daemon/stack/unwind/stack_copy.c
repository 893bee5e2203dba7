#include "daemon/stack/unwind/stack_copy.h"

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

	for (size_t i = 0; i < stack->count; i++)
		if (stack->missed - stack->pieces[i].address <= stack->missed - nearest->address)
			nearest = &stack->pieces[i];
	return nearest->end;
}
