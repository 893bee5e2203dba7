#include <elf.h>
#include <endian.h>

#include "daemon/stack/unwind/arch/aarch64_action.h"

enum {
	X0 = 0,
	X19 = 19,
	FP = 29,
	LR,
	SP,
	PC,
	COUNT
};

#define EIGHT(at, n)                                                                         \
	at(n), at((n) + 1), at((n) + 2), at((n) + 3), at((n) + 4), at((n) + 5), at((n) + 6), \
		at((n) + 7)
#define ALL(at) EIGHT(at, 0), EIGHT(at, 8), EIGHT(at, 16), EIGHT(at, 24), at(PC)
#define SAME(reg) (reg)
/* A siginfo of 128 bytes, 176 of ucontext and the fault address come first. */
#define SAVED_AT(reg) (312 + 8 * (reg))

static const int8_t sampled[COUNT] = { ALL(SAME) };
static const int16_t sigcontext[COUNT] = { ALL(SAVED_AT) };

#define SVC 0xd4000001U
#define MOV_X8_RT_SIGRETURN 0xd2801168U
#define RET 0xd65f03c0U
#define BTI_C 0xd503245fU
#define PACIASP 0xd503233fU
#define PLT_PUSH 0xa9bf7bf0U /* stp x16, x30, [sp, #-16]! */

static uint32_t instruction(const uint8_t *pc, ptrdiff_t index)
{
	uint32_t word;

	memcpy(&word, pc + 4 * index, sizeof(word));
	return le32toh(word);
}

static bool after_syscall(const uint8_t *pc)
{
	return instruction(pc, -1) == SVC;
}

static bool is_sigreturn(const uint8_t *pc)
{
	for (ptrdiff_t start = -2; start <= 0; start++)
		if (instruction(pc, start) == MOV_X8_RT_SIGRETURN &&
		    instruction(pc, start + 1) == SVC)
			return true;
	return false;
}

static bool recognize(const struct xp_arch *arch, const struct xp_code_site *site,
		      struct xp_rule *rule)
{
	uint32_t next = instruction(site->pc, 0);
	bool pushes_frame = (next & 0xffc07fff) == 0xa9807bfd; /* stp x29, x30, [sp, #-n]! */

	/* The vDSO's trampoline has no CFI. */
	if (is_sigreturn(site->pc)) {
		*rule = (struct xp_rule){ .kind = XP_RULE_SIGCONTEXT, .flags = XP_RULE_SIGNAL };
		return true;
	}
	if (site->is_return || !(site->in_plt || site->at_entry || pushes_frame || next == RET ||
				 next == BTI_C || next == PACIASP))
		return false;
	/* The return address is still in the link register. Only the PLT's header moves sp. */
	*rule = (struct xp_rule){ .kind = XP_RULE_OFFSETS, .cfa_reg = (uint8_t)arch->sp };
	for (ptrdiff_t back = 1; site->in_plt && back <= XP_CODE_BEFORE / 4; back++)
		if (instruction(site->pc, -back) == PLT_PUSH)
			rule->cfa_offset = 16;
	return true;
}

static enum xp_call_kind call_before(const uint8_t *pc, int64_t *distance)
{
	uint32_t last = instruction(pc, -1);

	if ((last & 0xfc000000) == 0x94000000) { /* bl */
		*distance = (int64_t)((int32_t)(last << 6) / 16) - 4;
		return XP_CALL_BARE;
	}
	return (last & 0xfefff000) == 0xd63f0000 ? XP_CALL_UNKNOWN : XP_CALL_NONE; /* blr, blra */
}

static enum xp_effect effect_of(uint32_t word, int64_t *amount)
{
	static const struct {
		uint32_t mask, value;
		enum xp_effect effect;
		uint8_t low, width, scale; /* of the field that gives the amount */
	} forms[] = {
		{ 0xffc07fff, 0xa9807bfd, XP_PUSHES_FP, 0, 0, 0 },  /* stp x29, x30, [sp, #n]! */
		{ 0xffc07fff, 0xa9007bfd, XP_STORES_FP, 15, 7, 8 }, /* stp x29, x30, [sp, #n] */
		{ 0xfe407fff, 0xa8407bfd, XP_POPS_FP, 0, 0, 0 },    /* ldp x29, x30 */
		{ 0xffc003ff, 0x910003fd, XP_SETS_FP, 10, 12, 1 },  /* add x29, sp, #n */
		{ 0xbf8003ff, 0x910003bf, XP_RESETS_SP, 0, 0, 0 },  /* add or sub sp, x29, #n */
		{ 0xbf80001f, 0x9100001f, XP_MOVES_SP, 0, 0, 0 },   /* the same from another */
		{ 0xbfe0001f, 0x8b20001f, XP_MOVES_SP, 0, 0, 0 },   /* the same with a register */
		{ 0x0a0003e0, 0x080003e0, XP_MOVES_SP, 0, 0, 0 },   /* a load or store at sp may */
		{ 0xfc000000, 0x94000000, XP_CALLS, 0, 0, 0 },	    /* bl */
		{ 0xfefff000, 0xd63f0000, XP_CALLS, 0, 0, 0 },	    /* blr */
		{ 0xff000000, 0x54000000, XP_BRANCHES, 5, 19, 4 },  /* b.cond */
		{ 0x7e000000, 0x34000000, XP_BRANCHES, 5, 19, 4 },  /* cbz, cbnz */
		{ 0x7e000000, 0x36000000, XP_BRANCHES, 5, 14, 4 },  /* tbz, tbnz */
		{ 0xfc000000, 0x14000000, XP_JUMPS, 0, 26, 4 },	    /* b */
		{ 0xfefff000, 0xd61f0000, XP_JUMPS_INDIRECTLY, 0, 0, 0 }, /* br */
		{ 0xfffff000, 0xd65f0000, XP_RETURNS, 0, 0, 0 },
		{ 0xffe0001f, 0xd4200000, XP_STOPS, 0, 0, 0 }, /* brk */
		{ 0xffff0000, 0x00000000, XP_STOPS, 0, 0, 0 }, /* udf */
	};

	for (size_t i = 0; i < sizeof(forms) / sizeof(*forms); i++) {
		if ((word & forms[i].mask) == forms[i].value) {
			int64_t range = INT64_C(1) << forms[i].width;
			int64_t field = word >> forms[i].low & (range - 1);

			*amount = (2 * field < range ? field : field - range) * forms[i].scale;
			return forms[i].effect;
		}
	}
	return XP_DOES_NOTHING;
}

static bool may_save_fp(const uint8_t *at)
{
	return (instruction(at, 0) & 0x7fff) == 0x7bfd; /* x29, x30, [sp] */
}

static struct xp_decoded decode(const struct xp_arch *arch, const uint8_t *at)
{
	struct xp_decoded found = { .length = arch->code_alignment };

	found.effect = effect_of(instruction(at, 0), &found.amount);
	/* A branch counts from its own start. */
	if (found.effect == XP_BRANCHES || found.effect == XP_JUMPS)
		found.amount -= found.length;
	return found;
}

const struct xp_arch xp_arch_aarch64 = {
	.elf_machine = EM_AARCH64,
	.word_size = 8,
	.address_mask = XP_BIT(48) - 1,
	.perf_regs = XP_BIT(COUNT) - 1,
	.sampled = sampled,
	.sampled_count = COUNT,
	.reg_count = COUNT,
	.sp = SP,
	.fp = FP,
	.pc = PC,
	.link = LR,
	.result = X0,
	.arguments = { X0, X0 + 1, X0 + 2 },
	.preserved = XP_BIT(FP + 1) - XP_BIT(X19),
	.syscall_size = 4,
	.code_alignment = 4,
	.sigcontext = sigcontext,
	.switch_marks = { "\x1f\xf8\x0b\xa9", /* stp xzr, x30, [x0, #184] */
			  "\x12\xcc\x54\xa9" /* ldp x18, x19, [x0, #328] */ },
	.recognize = recognize,
	.after_syscall = after_syscall,
	.call_before = call_before,
	.may_save_fp = may_save_fp,
	.decode = decode,
	.action = xp_aarch64_action,
};
