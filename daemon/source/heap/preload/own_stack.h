/* Copies the calling thread's registers and stack. */
#ifndef XP_DAEMON_SOURCE_HEAP_PRELOAD_OWN_STACK_H
#define XP_DAEMON_SOURCE_HEAP_PRELOAD_OWN_STACK_H

#include <stddef.h>
#include <stdint.h>

/* The library is there from the start, so its variables can be reached without a call. */
#define XP_THREAD_LOCAL _Thread_local __attribute__((tls_model("initial-exec")))

/* Stores XP_HEAP_REGS, and returns the stack pointer. They are of the function that it is in. */
static inline __attribute__((always_inline)) uintptr_t xp_own_stack_registers(uint64_t *regs)
{
#if defined(__x86_64__)
	__asm__ volatile(
		"mov %%rbx, (%0); mov %%rbp, 8(%0); mov %%rsp, 16(%0);"
		"lea 0(%%rip), %%rax; mov %%rax, 24(%0);"
		"mov %%r12, 32(%0); mov %%r13, 40(%0); mov %%r14, 48(%0); mov %%r15, 56(%0)"
		:
		: "r"(regs)
		: "rax", "memory");
	return regs[2];
#elif defined(__aarch64__)
	__asm__ volatile("stp x19, x20, [%0]; stp x21, x22, [%0, 16]; stp x23, x24, [%0, 32];"
			 "stp x25, x26, [%0, 48]; stp x27, x28, [%0, 64]; stp x29, x30, [%0, 80];"
			 "mov x9, sp; adr x10, .; stp x9, x10, [%0, 96]"
			 :
			 : "r"(regs)
			 : "x9", "x10", "memory");
	return regs[12];
#else
	return (uintptr_t)regs;
#endif
}

/* How much is worth copying from `sp` up, to `most` bytes. */
size_t xp_own_stack_size(uintptr_t sp, size_t most);

/* Returns how much of that it has copied. Both sizes are multiples of 8. */
size_t xp_own_stack_copy(void *to, uintptr_t sp, size_t size);

#endif
