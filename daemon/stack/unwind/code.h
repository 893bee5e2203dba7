/* Derives rules from a binary: from its CFI, and from its instructions where it has none. */
#ifndef XP_DAEMON_STACK_UNWIND_CODE_H
#define XP_DAEMON_STACK_UNWIND_CODE_H

#include "daemon/stack/unwind/arch/arch.h"
#include "libbinary/debug_file.h"

enum xp_question {
	XP_ASK_EXACT,	       /* how to leave a frame that was interrupted at this address */
	XP_ASK_RETURN,	       /* how to leave a frame that will resume at this address */
	XP_ASK_CALL,	       /* which call ends at this address */
	XP_ASK_EXACT_SHAPE,    /* for want of a rule, what the instructions tell of the first */
	XP_ASK_RETURN_SHAPE,   /* and of the second */
	XP_ASK_EXACT_DERIVED,  /* for want of a rule, one that a binary's instructions give */
	XP_ASK_RETURN_DERIVED, /* likewise */
	XP_ASK_REACH,	       /* where the function that starts here may go, other than by calls */
	XP_ASK_DEPTH,	       /* how far sp is below the frame pointer as the code resumes here */
};

/* These follow a function's instructions, which takes some fifty times as long as the others. */
static inline bool xp_question_is_slow(enum xp_question question)
{
	return question >= XP_ASK_EXACT_SHAPE;
}

/* The first member of whatever can be asked for rules. One thread at a time. */
struct xp_code {
	/*
	 * Slow: go through a rule cache. The caller owns the rule's program, if it has one. Unless
	 * it `may_wait`, it gives false and no rule if that takes bytes that are not in memory.
	 */
	bool (*ask)(struct xp_code *code, uint64_t file_off, enum xp_question question,
		    bool may_wait, struct xp_rule *rule);
	uint64_t steps; /* the work that its answers have taken, in instructions decoded */
	uint64_t failures_paid_ns; /* the rule cache's, by which it paces derivations that fail */
};

/* The first member of a runtime's own table of a binary's frames. Free it with g_free(). */
struct xp_rule_table {
	/* False if it does not cover the address, which is then left to the CFI. */
	bool (*find)(const struct xp_rule_table *table, const struct xp_arch *arch,
		     uint64_t elf_vaddr, struct xp_rule *rule);
};

/* Borrows `binary`. NULL if that has no such table. */
typedef struct xp_rule_table *xp_rule_table_opener(const struct xp_binary *binary);

/* That of a binary. Borrows `fd` and the path, and reads nothing until it is asked. */
struct xp_code *xp_file_code_new(int fd, struct xp_binary_origin origin,
				 xp_rule_table_opener *open_table);
void xp_file_code_free(void *data);

#endif
