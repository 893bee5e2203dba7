/* An instruction, by all that it does to the general registers and the flow of control. */
#ifndef XP_DAEMON_STACK_UNWIND_ACTION_H
#define XP_DAEMON_STACK_UNWIND_ACTION_H

#include "daemon/stack/unwind/arch/registers.h"

/* Operands beside the registers, which go by their DWARF numbers. */
enum {
	XP_OPERAND_ZERO = XP_MAX_REGS,
	XP_OPERAND_OTHER, /* of which nothing is known */
	XP_OPERAND_COUNT
};

/* Each moves a whole word. */
enum xp_move_kind {
	XP_MOVE_COPY,	  /* reg = base + amount */
	XP_MOVE_LOAD,	  /* reg = the word at base + amount */
	XP_MOVE_STORE,	  /* the reverse */
	XP_MOVE_ADD,	  /* reg = base + the register with the number `amount` */
	XP_MOVE_SUBTRACT, /* likewise */
};

struct xp_move {
	uint8_t kind, reg, base;
	int32_t amount;
};

enum xp_flow {
	XP_FLOW_ON,
	XP_FLOW_BRANCH,
	XP_FLOW_CALL,
	XP_FLOW_JUMP,
	XP_FLOW_RETURN,
	XP_FLOW_STOP, /* a trap, or an instruction that is not understood */
};

enum xp_destination {
	XP_TO_DIRECT,	/* the instruction's end plus `distance` */
	XP_TO_IMPORTED, /* the function whose GOT entry is there; see `from_page` */
	XP_TO_COMPUTED, /* the operand `via`, after the moves */
};

struct xp_action {
	uint8_t length, flow, destination, via;
	bool pads;	/* it may be filling between two functions */
	bool from_page; /* `distance` counts from the start of the instruction's 4 KiB page */
	uint8_t move_count;
	struct xp_move moves[3]; /* in order */
	uint64_t clobbers;	 /* the registers that it then changes in any other way */
	int64_t distance;
};

static inline bool xp_action_jumps(const struct xp_action *action)
{
	return action->flow == XP_FLOW_BRANCH || action->flow == XP_FLOW_JUMP;
}

static inline void xp_action_move(struct xp_action *action, enum xp_move_kind kind, unsigned reg,
				  unsigned base, int64_t amount)
{
	action->moves[action->move_count++] = (struct xp_move){ (uint8_t)kind, (uint8_t)reg,
								(uint8_t)base, (int32_t)amount };
}

#endif
