/*
 * The daemon hears of a process up to 250 ms late, which is longer than most scripts run. So a
 * process without an order gets that of the last one with its executable, moved to where CPython
 * now is.
 */
#ifndef XP_DAEMON_STACK_RUNTIME_PYTHON_PRECEDENTS_BPF_H
#define XP_DAEMON_STACK_RUNTIME_PYTHON_PRECEDENTS_BPF_H

#include "daemon/source/bpf/ring.bpf.h"
#include "daemon/stack/runtime/python/protocol.h"

enum {
	PRECEDENTS = 64,
	HUGE_PAGE = 2 * MIB,
};

struct precedent {
	uint64_t executable;
	uint64_t start_code, mmap_base;
	uint64_t signature;
	struct xp_python_order order;
};

struct precedent precedents[PRECEDENTS];

/* Another file may get the inode's address, once that has left the cache. */
static __always_inline uint64_t executable_of(const struct task_struct *task)
{
	const struct file *file = task->mm->exe_file;

	return mix(task->mm->end_code - task->mm->start_code,
		   (uint64_t)BPF_CORE_READ(file, f_inode));
}

/* The distance from the type to its name is the same wherever one binary is loaded. */
static __always_inline uint64_t signature_of(const struct xp_python_order *order)
{
	uint64_t name =
		user_word(order->code_type + order->layout.extra_head + XP_PYTHON_TYPE_NAME);

	return name ? name - order->code_type : 0;
}

static __always_inline void set_precedent(const struct task_struct *task,
					  const struct xp_python_order *order)
{
	uint64_t executable = executable_of(task), signature;
	struct precedent *precedent = &precedents[executable % PRECEDENTS];

	if (precedent->executable == executable && precedent->order.generation == order->generation)
		return;
	signature = signature_of(order);
	if (signature)
		*precedent = (struct precedent){ executable, task->mm->start_code,
						 task->mm->mmap_base, signature, *order };
}

static __always_inline bool try_shift(const struct precedent *precedent, uint64_t shift,
				      struct xp_python_order *order)
{
	*order = precedent->order;
	order->interpreters += shift;
	order->code_type += shift;
	return signature_of(order) == precedent->signature;
}

/* CPython moves with the executable, or with the libraries, perhaps aligned to a huge page. */
__noinline int follow_precedent(uint32_t cpu)
{
	const struct task_struct *task = bpf_get_current_task_btf();
	uint64_t executable = executable_of(task), shift;
	const struct precedent *precedent = &precedents[executable % PRECEDENTS];
	struct xp_copy_ring *ring = ring_of(cpu);
	struct xp_python_order *order;

	if (!ring || !executable || precedent->executable != executable)
		return false;
	order = (struct xp_python_order *)ring->order;
	shift = task->mm->mmap_base - precedent->mmap_base;
	return try_shift(precedent, task->mm->start_code - precedent->start_code, order) ||
	       try_shift(precedent, shift, order) ||
	       try_shift(precedent, shift & -HUGE_PAGE, order) ||
	       try_shift(precedent, (shift & -HUGE_PAGE) + HUGE_PAGE, order);
}

#endif
