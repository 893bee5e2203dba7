/* The registers and the stack after some instructions, in terms of the registers before them. */
#ifndef XP_DAEMON_STACK_UNWIND_SYMBOLIC_H
#define XP_DAEMON_STACK_UNWIND_SYMBOLIC_H

#include "daemon/stack/unwind/arch/arch.h"

enum {
	XP_MAX_LOADS = 2,
	XP_MAX_STORES = 32
};

/*
 * What the operand `base` first held plus offset[0]; then, for each load, the word that first lay
 * there plus the next offset. A base from XP_OPERAND_COUNT on is a stack pointer that was aligned
 * or moved by an unknown amount.
 */
struct xp_term {
	uint16_t base, loads;
	int32_t offset[XP_MAX_LOADS + 1];
};

struct xp_store {
	struct xp_term address, value;
	bool restored; /* a saved register has been read back from it */
};

struct xp_symbolic {
	struct xp_term reg[XP_OPERAND_COUNT];
	uint64_t stored; /* the registers whose first values were put on the stack */
	uint16_t lost_sps;
	bool overflowed; /* a store that matters had no room, so nothing is certain */
	uint8_t store_count;
	struct xp_store stores[XP_MAX_STORES]; /* the oldest first */
};

static inline struct xp_term xp_term_of(unsigned base, int32_t offset)
{
	return (struct xp_term){ .base = (uint16_t)base, .offset = { offset } };
}

/* Whether its value follows from the first registers and the first stack. */
static inline bool xp_term_is_known(struct xp_term term)
{
	return term.base < XP_MAX_REGS;
}

struct xp_term xp_term_plus(struct xp_term term, int64_t amount);

/* False unless they are a fixed distance apart, which is then `term` less `origin`. */
bool xp_term_distance(struct xp_term term, struct xp_term origin, int64_t *distance);
bool xp_term_equal(struct xp_term one, struct xp_term other);

/* False unless it is a word as it first lay in memory. */
bool xp_term_address(struct xp_term term, struct xp_term *address);

void xp_symbolic_init(struct xp_symbolic *state);
void xp_symbolic_run(struct xp_symbolic *state, const struct xp_arch *arch,
		     const struct xp_action *action);
void xp_symbolic_clobber(struct xp_symbolic *state, const struct xp_arch *arch, uint64_t regs);
struct xp_term xp_symbolic_load(const struct xp_symbolic *state, struct xp_term address);

#endif
