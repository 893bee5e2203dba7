/* All that the unwinder knows of an architecture. Every one is built on every host. */
#ifndef XP_DAEMON_STACK_UNWIND_ARCH_H
#define XP_DAEMON_STACK_UNWIND_ARCH_H

#include "daemon/stack/unwind/arch/action.h"
#include "daemon/stack/unwind/arch/instruction.h"
#include "daemon/stack/unwind/arch/rule.h"

enum {
	XP_CODE_BEFORE = 16,
	XP_CODE_AFTER = 16
};

/* The instructions round a pc for which there is no CFI. */
struct xp_code_site {
	const uint8_t *pc; /* readable from pc[-XP_CODE_BEFORE] to pc[XP_CODE_AFTER - 1] */
	bool is_return;	   /* the pc is a return address */
	bool in_plt;
	bool at_entry; /* known to be a function's first instruction */
};

struct xp_arch {
	uint16_t elf_machine;
	unsigned word_size;
	uint64_t address_mask; /* clears pointer signatures */

	uint64_t perf_regs;    /* for sample_regs_user */
	const int8_t *sampled; /* the DWARF number of each of those, in order */
	unsigned sampled_count;

	unsigned reg_count;
	unsigned sp, fp, pc;
	unsigned link;	      /* the return address column: `pc` itself, or a register */
	unsigned result;      /* of a system call */
	uint8_t arguments[3]; /* its first */
	uint64_t preserved;   /* the registers that a call keeps */
	unsigned syscall_size, code_alignment;
	unsigned red_zone; /* the bytes below sp that a function may use, and signals leave alone */
	bool callee_pops;  /* some functions take their arguments off the stack */

	/* Where the kernel saves each register for a signal handler, in bytes from its sp. */
	const int16_t *sigcontext;

	/* Bytes of the instructions with which glibc begins to switch contexts; then NULL. */
	const char *switch_marks[3];

	/* Recognizes stubs, prologues and trampolines, whose frames are certain without CFI. */
	bool (*recognize)(const struct xp_arch *arch, const struct xp_code_site *site,
			  struct xp_rule *rule);

	/* Whether the instruction that ends at `pc` is a system call. */
	bool (*after_syscall)(const uint8_t *pc);

	/* Classifies the instruction that ends at `pc`. Every direct call is XP_CALL_BARE. */
	enum xp_call_kind (*call_before)(const uint8_t *pc, int64_t *distance);

	/* A quick test, for the search of a prologue. It may read at[-1]. */
	bool (*may_save_fp)(const uint8_t *at);

	struct xp_decoded (*decode)(const struct xp_arch *arch, const uint8_t *at);

	/* The same in full. `action` comes zeroed. */
	void (*action)(const struct xp_arch *arch, const uint8_t *at, struct xp_action *action);
};

/* Whether a call puts the return address on the stack, and not in a register. */
static inline bool xp_calls_push(const struct xp_arch *arch)
{
	return arch->link == arch->pc;
}

extern const struct xp_arch xp_arch_x86_64, xp_arch_i386, xp_arch_aarch64;

/* The one whose perf_regs the collector asks for; NULL if this host has none. */
const struct xp_arch *xp_arch_native(void);

const struct xp_arch *xp_arch_of_machine(uint16_t elf_machine);

#endif
