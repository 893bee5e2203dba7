/* How to get from a frame to its caller, as a small value. */
#ifndef XP_DAEMON_STACK_UNWIND_RULE_H
#define XP_DAEMON_STACK_UNWIND_RULE_H

#include <stdbool.h>
#include <stdint.h>

enum {
	XP_RULE_MAX_SAVED = 12,
	XP_CALL_ALIGNMENT = 16,
	XP_MAX_FUNCTION_BYTES = 1 << 16, /* none without CFI is taken to be longer */
};

enum xp_rule_kind {
	XP_RULE_NONE,	     /* nothing describes the address */
	XP_RULE_ROOT,	     /* there is no caller */
	XP_RULE_OFFSETS,     /* CFA = register + offset; registers are saved at offsets from it */
	XP_RULE_PROGRAM,     /* anything else that CFI can say */
	XP_RULE_DERIVED,     /* from the instructions, so its return address must be checked */
	XP_RULE_SIGCONTEXT,  /* the stack pointer leads to the kernel's saved registers */
	XP_RULE_OTHER_STACK, /* only its runtime knows on which stack the caller is */
	XP_RULE_UNSURE,	     /* there is no telling the caller, by the frame pointer either */
	XP_RULE_REACH,	     /* not a frame: the code that may run in a function's place */
	XP_RULE_CALL,	     /* not a frame: describes the call before a return address */
	XP_RULE_SHAPE,	     /* not a frame: what the instructions tell of one */
	XP_RULE_DEPTH,	     /* not a frame: its frame pointer is sp plus `cfa_offset` */
};

enum xp_rule_flag {
	XP_RULE_SIGNAL = 1,	 /* the caller was interrupted, and made no call */
	XP_RULE_NEAR_ENTRY = 2,	 /* NONE: in the dynamic loader's entry code */
	XP_RULE_AFTER_CLONE = 4, /* the root, if the system call returned zero */
	XP_RULE_LINKED = 8,	 /* the frame pointer is this frame's, and so leads to its caller */
	XP_RULE_UNCALLED = 16,	 /* ROOT: no call need come before this return address */
	XP_RULE_IN_SYSCALL = 32, /* SIGNAL: only in the system call; else a function starts here */
	XP_RULE_IF_ALIGNED = 64, /* DERIVED: only if the CFA is aligned as for a call */

	/*
	 * OFFSETS, from sp or fp. The first two slots are below the CFA: the return address's, and
	 * then fp's if that is saved. The second has an offset even if it is not in use.
	 */
	XP_RULE_PLAIN = 128,
};

enum xp_call_kind {
	XP_CALL_NONE,	   /* no call ends here */
	XP_CALL_UNKNOWN,   /* through a register or a PLT */
	XP_CALL_DESCRIBED, /* to a function that has CFI */
	XP_CALL_BARE,	   /* to a function that has none */
};

enum xp_answer {
	XP_MAYBE,
	XP_NO,
	XP_YES
};

struct xp_shape {
	enum xp_answer linked; /* as XP_RULE_LINKED */
	enum xp_answer empty;  /* the return address is where the call left it */
	bool dispatches;       /* it goes on by an indirect jump, with the stack as it is */
};

enum {
	XP_SAVED_UNKNOWN,
	XP_SAVED_UNCHANGED
};

/* Slots are given by their distance from the CFA, which is negative. */
struct xp_derived {
	int32_t cfa_slot;  /* if `indirect`, the CFA counts from the word this far from cfa_reg */
	int32_t link_slot; /* of the return address, or 0 if that is in `link_reg` */
	int32_t entry;	   /* unless 0, it holds only for a direct call to pc + 1 + this */
	int16_t saved[XP_RULE_MAX_SAVED - 1]; /* each preserved register's slot, or XP_SAVED_* */
	uint8_t link_reg;
	bool indirect;
};

struct xp_program;

struct xp_rule {
	uint8_t kind;
	uint8_t flags;
	uint8_t cfa_reg; /* registers go by their DWARF numbers */
	uint8_t saved_count;
	int32_t cfa_offset;
	union {
		struct {
			uint8_t reg[XP_RULE_MAX_SAVED];
			int16_t offset[XP_RULE_MAX_SAVED];
		} saved;
		struct xp_program *program; /* owned */
		struct {
			enum xp_call_kind kind;
			bool at_string;	  /* what starts there is x86's `rep movs` or `rep stos` */
			int64_t distance; /* from the return address to the callee */
		} call;
		struct {
			int64_t first, last; /* from the function's entry */
		} reach;
		struct xp_shape shape;
		struct xp_derived derived;
		struct {
			uint32_t role, distance;
			bool stale_fp; /* the frame pointer may lead to a stack that has moved */
		} runtime;	       /* of OTHER_STACK, for the one that made the rule */
	};
};

static inline void xp_rule_save(struct xp_rule *rule, unsigned reg, int offset)
{
	rule->saved.reg[rule->saved_count] = (uint8_t)reg;
	rule->saved.offset[rule->saved_count++] = (int16_t)offset;
}

#endif
