/* The registers of one frame, and the copy of the stack that they point into. */
#ifndef XP_DAEMON_STACK_UNWIND_REGISTERS_H
#define XP_DAEMON_STACK_UNWIND_REGISTERS_H

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>
#include <string.h>

enum {
	XP_MAX_REGS = 33
};

#define XP_BIT(reg) (1ULL << (reg))

struct xp_regs {
	uint64_t known; /* a bit for each valid value */
	uint64_t value[XP_MAX_REGS];
};

struct xp_stack_copy {
	const uint8_t *bytes;
	uint64_t address; /* of bytes[0] in the sampled process */
	size_t size;
	unsigned word_size;
};

static inline void xp_regs_set(struct xp_regs *regs, unsigned reg, uint64_t value)
{
	regs->value[reg] = value;
	regs->known |= XP_BIT(reg);
}

static inline bool xp_regs_has(const struct xp_regs *regs, uint64_t reg)
{
	return reg < XP_MAX_REGS && (regs->known & XP_BIT(reg));
}

/* False if the word was not copied. */
static inline bool xp_stack_read(const struct xp_stack_copy *stack, uint64_t address,
				 uint64_t *value)
{
	uint64_t offset = address - stack->address;
	uint32_t narrow;

	if (offset >= stack->size || stack->size - offset < stack->word_size)
		return false;
	if (stack->word_size == sizeof(*value)) {
		memcpy(value, stack->bytes + offset, sizeof(*value));
	} else {
		memcpy(&narrow, stack->bytes + offset, sizeof(narrow));
		*value = narrow;
	}
	return true;
}

#endif
