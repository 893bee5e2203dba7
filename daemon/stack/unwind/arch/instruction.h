/* An instruction, by what it does to the stack, the frame pointer and the flow of control. */
#ifndef XP_DAEMON_STACK_UNWIND_INSTRUCTION_H
#define XP_DAEMON_STACK_UNWIND_INSTRUCTION_H

#include <stdint.h>

/* No decoder reads further than this, whatever the bytes. */
enum {
	XP_INSTRUCTION_BYTES = 32
};

enum xp_effect {
	XP_DOES_NOTHING, /* of interest */
	XP_MOVES_SP,	 /* down by `amount`, which is 0 if it is not known */
	XP_PUSHES_FP,
	XP_STORES_FP, /* at sp plus `amount` */
	XP_SETS_FP,   /* to sp plus `amount` */
	XP_RESETS_SP, /* from the frame pointer */
	XP_POPS_FP,
	XP_LEAVES, /* both of those */
	XP_CALLS,
	XP_BRANCHES, /* perhaps, to its own end plus `amount` */

	/* The next instruction does not follow these. */
	XP_JUMPS, /* to its own end plus `amount` */
	XP_JUMPS_INDIRECTLY,
	XP_RETURNS,
	XP_STOPS, /* a trap, or no instruction */
};

struct xp_decoded {
	unsigned length;
	enum xp_effect effect;
	int64_t amount;
};

#endif
