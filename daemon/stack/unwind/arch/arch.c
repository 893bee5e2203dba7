#include "daemon/stack/unwind/arch/arch.h"

#include <elf.h>

const struct xp_arch *xp_arch_native(void)
{
#if defined(__x86_64__)
	return &xp_arch_x86_64;
#elif defined(__i386__)
	return &xp_arch_i386;
#elif defined(__aarch64__) && defined(__AARCH64EL__)
	return &xp_arch_aarch64;
#else
	return NULL;
#endif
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
