#include <elf.h>

#include "daemon/stack/unwind/arch/x86.h"

enum {
	EAX,
	ECX,
	EDX,
	EBX,
	ESP,
	EBP,
	ESI,
	EDI,
	EIP,
	COUNT
};

/* Also the start of x86-64's list, so it serves for the 32-bit tasks of a 64-bit kernel. */
static const int8_t sampled[] = { EAX, EBX, ECX, EDX, ESI, EDI, EBP, ESP, EIP };

static bool after_syscall(const uint8_t *pc)
{
	return XP_CODE_IS(pc - 2, "\xcd\x80");
}

/* The signal trampolines are in the vDSO, and have CFI. */
const struct xp_arch xp_arch_i386 = {
	.elf_machine = EM_386,
	.word_size = 4,
	.address_mask = UINT32_MAX,
	.perf_regs = 0x1ff, /* ax to ip */
	.sampled = sampled,
	.sampled_count = sizeof(sampled),
	.reg_count = COUNT,
	.sp = ESP,
	.fp = EBP,
	.pc = EIP,
	.link = EIP,
	.result = EAX,
	.arguments = { EBX, ECX, EDX },
	.preserved = XP_BIT(EBX) | XP_BIT(EBP) | XP_BIT(ESI) | XP_BIT(EDI),
	.syscall_size = 2,
	.code_alignment = 1,
	.callee_pops = true,
	.switch_marks = { "\x8b\x60\x30" /* mov 0x30(%eax), %esp */ },
	.recognize = xp_x86_recognize,
	.after_syscall = after_syscall,
	.call_before = xp_x86_call_before,
	.may_save_fp = xp_x86_may_save_fp,
	.decode = xp_x86_decode,
	.action = xp_x86_action,
};
