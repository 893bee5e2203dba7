#include "daemon/stack/unwind/arch.h"

#include <elf.h>
#include <linux/perf_event.h>

const struct xp_arch *xp_arch_of_abi(uint64_t abi)
{
#if defined(__x86_64__)
	return abi == PERF_SAMPLE_REGS_ABI_32 ? &xp_arch_i386 : &xp_arch_x86_64;
#elif defined(__i386__)
	return abi == PERF_SAMPLE_REGS_ABI_32 ? &xp_arch_i386 : NULL;
#elif defined(__aarch64__) && defined(__AARCH64EL__)
	return abi == PERF_SAMPLE_REGS_ABI_64 ? &xp_arch_aarch64 : NULL;
#else
	(void)abi;
	return NULL;
#endif
}

const struct xp_arch *xp_arch_native(void)
{
	return xp_arch_of_abi(sizeof(void *) == 8 ? PERF_SAMPLE_REGS_ABI_64 :
						    PERF_SAMPLE_REGS_ABI_32);
}

const struct xp_arch *xp_arch_of_machine(uint16_t elf_machine)
{
	switch (elf_machine) {
	case EM_X86_64:
		return &xp_arch_x86_64;
	case EM_386:
		return &xp_arch_i386;
	case EM_AARCH64:
		return &xp_arch_aarch64;
	default:
		return NULL;
	}
}
