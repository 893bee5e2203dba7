/*
 * pthread_getattr_np() would give a stack's bounds, but it allocates while it holds its own lock,
 * and knows nothing of coroutines. So the end of a stack is taken from what lies just above it.
 * Only of the main stack is it certain that all up to there can be read. The kernel copies the
 * others.
 */
#include "daemon/source/heap/preload/own_stack.h"

#include <stdbool.h>
#include <sys/auxv.h>
#include <sys/mman.h>
#include <sys/syscall.h>
#include <sys/uio.h>
#include <unistd.h>

enum {
	MAIN_STACK_ROOM = 64 << 20, /* the kernel maps nothing this close below the main stack */
	LARGEST_THREAD_STACK = 1 << 30,
	OTHER_STACK_BYTES = 64 << 10, /* of a coroutine's or a signal's */
};

/* It lies above the thread's stack. */
static XP_THREAD_LOCAL char thread_end;
static volatile bool main_may_have_holes;

static uintptr_t below_main_end(uintptr_t sp)
{
	return (getauxval(AT_RANDOM) & -8UL) - sp;
}

static uintptr_t below_thread_end(uintptr_t sp)
{
	return ((uintptr_t)&thread_end & -8UL) - sp;
}

size_t xp_own_stack_size(uintptr_t sp, size_t most)
{
	size_t size = below_main_end(sp) < MAIN_STACK_ROOM	  ? below_main_end(sp) :
		      below_thread_end(sp) < LARGEST_THREAD_STACK ? below_thread_end(sp) :
								    OTHER_STACK_BYTES;

	return (size < most ? size : most) & -8UL;
}

/* NOLINTBEGIN(performance-no-int-to-ptr) */
size_t xp_own_stack_copy(void *to, uintptr_t sp, size_t size)
{
	long copied;

	if (!size || (below_main_end(sp) < MAIN_STACK_ROOM && !main_may_have_holes)) {
		/* A sanitizer's memcpy() would take this for an overflow. */
		for (size_t i = 0; i < size / sizeof(uint64_t); i++)
			((uint64_t *)to)[i] = ((const volatile uint64_t *)sp)[i];
		return size;
	}
	copied = syscall(SYS_process_vm_readv, gettid(), &(struct iovec){ to, size }, 1,
			 &(struct iovec){ (void *)sp, size }, 1, 0);
	return copied > 0 ? (size_t)copied & -8UL : 0;
}
/* NOLINTEND(performance-no-int-to-ptr) */

/* Coroutines may get their stacks from a local array, with guard pages between them. */
__attribute__((visibility("default"))) int mprotect(void *addr, size_t len, int prot)
{
	if (below_main_end((uintptr_t)addr) < MAIN_STACK_ROOM)
		main_may_have_holes = true;
	return (int)syscall(SYS_mprotect, addr, len, prot);
}
