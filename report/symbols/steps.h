/* A function's instructions, as far as they steer its flow. It takes no disassembler. */
#ifndef XP_REPORT_SYMBOLS_STEPS_H
#define XP_REPORT_SYMBOLS_STEPS_H

#include "libbinary/binary.h"

enum xp_step_kind {
	XP_STEP_PLAIN,
	XP_STEP_CALL,
	XP_STEP_BRANCH, /* a jump with a condition */
	XP_STEP_JUMP,
	XP_STEP_RETURN,
};

struct xp_step {
	uint64_t address, next;
	uint64_t target; /* of a branch or a direct jump; else 0 */
	enum xp_step_kind kind;
};

/* For x86 and AArch64, and not for a debug file. */
bool xp_steps_are_known(const struct xp_binary *binary);

/* Of any other binary, a step is one plain byte. */
struct xp_step xp_step_at(const struct xp_binary *binary, uint64_t elf_vaddr);

#endif
