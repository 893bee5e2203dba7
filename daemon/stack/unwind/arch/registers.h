/* The registers of one frame. */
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

static inline void xp_regs_set(struct xp_regs *regs, unsigned reg, uint64_t value)
{
	regs->value[reg] = value;
	regs->known |= XP_BIT(reg);
}

static inline bool xp_regs_has(const struct xp_regs *regs, uint64_t reg)
{
	return reg < XP_MAX_REGS && (regs->known & XP_BIT(reg));
}

#endif
