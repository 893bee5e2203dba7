#include <elf.h>

#include "daemon/stack/unwind/arch/x86.h"

enum {
	RAX,
	RDX,
	RCX,
	RBX,
	RSI,
	RDI,
	RBP,
	RSP,
	R8,
	R9,
	R10,
	R11,
	R12,
	R13,
	R14,
	R15,
	RIP,
	COUNT
};

static const int8_t sampled[] = {
	RAX, RBX, RCX, RDX, RSI, RDI, RBP, RSP, RIP, R8, R9, R10, R11, R12, R13, R14, R15,
};

/* The general registers of a ucontext start at byte 40. */
static const int16_t sigcontext[COUNT] = {
	[R8] = 40,   [R9] = 48,	  [R10] = 56,  [R11] = 64,  [R12] = 72,	 [R13] = 80,
	[R14] = 88,  [R15] = 96,  [RDI] = 104, [RSI] = 112, [RBP] = 120, [RBX] = 128,
	[RDX] = 136, [RAX] = 144, [RCX] = 152, [RSP] = 160, [RIP] = 168,
};

static bool after_syscall(const uint8_t *pc)
{
	return XP_CODE_IS(pc - 2, "\x0f\x05");
}

/*
 * The bytes above the return address in a stub such as Python's, which keeps no frame pointer:
 * sub $N, %rsp; call *%reg; add $N, %rsp; ret. Negative if the code is none of that.
 */
static int pushed_by_stub(const uint8_t *pc)
{
	bool before_sub = XP_CODE_IS(pc, "\x48\x83\xec");
	const uint8_t *at = before_sub ? pc + 4 : pc;

	if (at[0] == 0xff && (at[1] & 0xf8) == 0xd0)
		at += 2;
	else if (before_sub)
		return -1;
	if (!XP_CODE_IS(at, "\x48\x83\xc4") || at[4] != 0xc3)
		return -1;
	return before_sub ? (int8_t)at[3] - (int8_t)pc[3] : (int8_t)at[3];
}

/* mov $SYS_rt_sigreturn, %rax; syscall. glibc's has CFI, and musl's has none. */
#define SIGRETURN "\x48\xc7\xc0\x0f\x00\x00\x00\x0f\x05"

static bool recognize(const struct xp_arch *arch, const struct xp_code_site *site,
		      struct xp_rule *rule)
{
	bool in_sigreturn = !site->is_return && XP_CODE_IS(site->pc - 9, SIGRETURN);
	int pushed = pushed_by_stub(site->pc);

	if (XP_CODE_IS(site->pc, SIGRETURN) || in_sigreturn ||
	    (!site->is_return && XP_CODE_IS(site->pc - 7, SIGRETURN))) {
		*rule = (struct xp_rule){ .kind = XP_RULE_SIGCONTEXT, .flags = XP_RULE_SIGNAL };
		rule->flags |= in_sigreturn ? XP_RULE_IN_SYSCALL : 0;
		return true;
	}
	if (pushed < 0)
		return xp_x86_recognize(arch, site, rule);
	*rule = (struct xp_rule){ .kind = XP_RULE_OFFSETS,
				  .cfa_reg = RSP,
				  .cfa_offset = pushed + 8 };
	xp_rule_save(rule, RIP, -8);
	return true;
}

const struct xp_arch xp_arch_x86_64 = {
	.elf_machine = EM_X86_64,
	.word_size = 8,
	.address_mask = UINT64_MAX,
	.perf_regs = 0xff01ff, /* ax to ip, and r8 to r15 */
	.sampled = sampled,
	.sampled_count = sizeof(sampled),
	.reg_count = COUNT,
	.sp = RSP,
	.fp = RBP,
	.pc = RIP,
	.link = RIP,
	.result = RAX,
	.arguments = { RDI, RSI, RDX },
	.preserved = XP_BIT(RBX) | XP_BIT(RBP) | XP_BIT(R12) | XP_BIT(R13) | XP_BIT(R14) |
		     XP_BIT(R15),
	.syscall_size = 2,
	.code_alignment = 1,
	.red_zone = 128,
	.sigcontext = sigcontext,
	.switch_marks = { "\x48\x8b\xa2\xa0" /* mov 0xa0(%rdx), %rsp */ },
	.recognize = recognize,
	.after_syscall = after_syscall,
	.call_before = xp_x86_call_before,
	.may_save_fp = xp_x86_may_save_fp,
	.decode = xp_x86_decode,
	.action = xp_x86_action,
};
