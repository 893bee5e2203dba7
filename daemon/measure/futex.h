/* The futex that a thread waits for, and with it the lock. */
#ifndef XP_DAEMON_MEASURE_FUTEX_H
#define XP_DAEMON_MEASURE_FUTEX_H

#include "daemon/system/tasks.h"

/* Zeroed, it is none. */
struct xp_futex {
	enum xp_futex_kind kind;
	uint64_t address;
	struct xp_image *binary; /* that holds it, with a reference; or NULL */
	uint64_t elf_vaddr;
};

/* From the first three arguments of a system call that may be futex(2). */
struct xp_futex xp_futex_of_call(const struct xp_process *process, const uint64_t arguments[3]);

/* The same from a sample in the kernel. */
struct xp_futex xp_futex_of_sample(const struct xp_process *process,
				   const struct xp_sample *sample);

void xp_futex_clear(struct xp_futex *futex);

#endif
