/* Reads words from what was copied of a user stack. */
#ifndef XP_DAEMON_STACK_UNWIND_STACK_COPY_H
#define XP_DAEMON_STACK_UNWIND_STACK_COPY_H

#include "daemon/sample.h"

struct xp_stack_copy {
	struct xp_stack_piece current;	     /* where it looks first */
	const struct xp_stack_piece *pieces; /* all, with that one; none if it is the only one */
	size_t count;
	unsigned word_size;
	uint64_t missed; /* the address of the last word that was wanted in vain */
};

/* Makes `current` the piece that has a word, or else notes it as missed. */
bool xp_stack_copy_seek(struct xp_stack_copy *stack, uint64_t address);

/* Why the word that was missed is not in the copy. */
enum xp_walk_end xp_stack_copy_end(const struct xp_stack_copy *stack);

static inline bool xp_stack_piece_has(const struct xp_stack_piece *piece, uint64_t address,
				      unsigned size)
{
	uint64_t offset = address - piece->address;

	return offset < piece->size && piece->size - offset >= size;
}

/* False if the word was not copied. */
static inline bool xp_stack_read(struct xp_stack_copy *stack, uint64_t address, uint64_t *value)
{
	const uint8_t *bytes;
	uint32_t narrow;

	if (!xp_stack_piece_has(&stack->current, address, stack->word_size) &&
	    !xp_stack_copy_seek(stack, address))
		return false;
	bytes = stack->current.bytes + (address - stack->current.address);
	if (stack->word_size == sizeof(*value)) {
		memcpy(value, bytes, sizeof(*value));
	} else {
		memcpy(&narrow, bytes, sizeof(narrow));
		*value = narrow;
	}
	return true;
}

#endif
