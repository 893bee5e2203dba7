/* Derives rules from a binary: from its CFI, and from its instructions where it has none. */
#ifndef XP_DAEMON_STACK_UNWIND_CODE_H
#define XP_DAEMON_STACK_UNWIND_CODE_H

#include "daemon/stack/unwind/arch.h"

struct xp_code;
struct xp_maps;

enum xp_question {
	XP_ASK_EXACT,	     /* how to leave a frame that was interrupted at this address */
	XP_ASK_RETURN,	     /* how to leave a frame that will resume at this address */
	XP_ASK_CALL,	     /* which call ends at this address */
	XP_ASK_EXACT_SHAPE,  /* for want of a rule, what the instructions tell of the first */
	XP_ASK_RETURN_SHAPE, /* and of the second */
};

/* Borrows `fd`, and reads nothing until it is asked. One thread at a time. */
struct xp_code *xp_code_new(int fd);

/* For the generated code of a process, whose offsets are addresses. Asking uses its `maps`. */
struct xp_code *xp_code_new_live(uint32_t pid, const struct xp_maps *maps);
void xp_code_free(struct xp_code *code);

/* Slow: go through a rule cache. The caller owns the rule's program, if it has one. */
void xp_code_ask(struct xp_code *code, uint64_t file_off, enum xp_question question,
		 struct xp_rule *rule);

/* The same, but false and no rule if that takes bytes that are not in memory. */
bool xp_code_ask_at_once(struct xp_code *code, uint64_t file_off, enum xp_question question,
			 struct xp_rule *rule);

#endif
