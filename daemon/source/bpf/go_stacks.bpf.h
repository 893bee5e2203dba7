/* Finds the stacks of a thread of Go for the BPF program, in the records of Go's runtime. */
#ifndef XP_DAEMON_SOURCE_BPF_GO_STACKS_BPF_H
#define XP_DAEMON_SOURCE_BPF_GO_STACKS_BPF_H

#include "daemon/source/bpf/stack_bounds.bpf.h"

/*
 * Go has a record `g` for each stack and a record `m` for each thread. These fields are where they
 * were in every version from 1.18 to 1.26. The m's current goroutine has moved, so it is sought.
 */
enum {
	G_LOW = 0,
	G_HIGH = 8,
	G_M = 48,
	G_SP = 56,
	G_PC = 64,
	G_SELF = 72,
	G_LINK = 88, /* or the next word, where this one is 0 */
	M_SYSTEM_G = 0,
	M_GOROUTINE_FROM = 176,
	M_GOROUTINE_TO = 232,

	GO_SIGNAL_STACK_BYTES = 32 * KIB,
	GO_PAGE = 8 * KIB,
	GO_OWN_STACK_BYTES = 32 * KIB, /* a system stack that the C library made is larger */
	GO_SEARCHED_BYTES = 256 * KIB,
	GO_SEARCHED_WORDS = 32, /* and that many times over for one sample */
	FRAMES_OFF_GOROUTINE = 12,
};

/* A read that faults costs as much as fifty that do not. */
__noinline uint64_t field_of(uint64_t record, uint64_t offset)
{
	return record % 8 || record < 64ULL * KIB || record >> 48 ? 0 : user_word(record + offset);
}

/* Whether this is a g that runs on a thread, by the way round through the m's system stack. */
__noinline int is_running_g(uint64_t g)
{
	uint64_t m = field_of(g, G_M);

	return m && field_of(field_of(m, M_SYSTEM_G), G_M) == m;
}

/* Thread-local storage lies below the thread pointer on x86-64, and above it on aarch64. */
static __always_inline uint64_t thread_local_at(uint64_t distance)
{
	const struct task_struct *task = bpf_get_current_task_btf();

	return bpf_core_field_exists(task->thread.fsbase) ? thread_pointer(task) - 8 - distance :
							    thread_pointer(task) + distance;
}

/* Returns how many words from there on hold no g. Beyond the end of the storage, none does. */
__noinline int search_for_g(uint64_t distance)
{
	uint64_t word;

	for (int i = 0; i < GO_SEARCHED_WORDS; i++, distance += 8) {
		if (!read_user(&word, sizeof(word), thread_local_at(distance)))
			return GO_SEARCHED_BYTES / 8;
		if (is_running_g(word))
			return i;
	}
	return GO_SEARCHED_WORDS;
}

/* The linker puts the word among C's thread-local variables. Its place is kept for each process. */
__noinline uint64_t thread_local_g(uint32_t cpu)
{
	const struct task_struct *task = bpf_get_current_task_btf();
	uint64_t process = mix(task->mm->start_stack * MULTIPLIER, task->tgid);
	struct xp_copy_ring *ring = ring_of(cpu);
	struct xp_go_search *search;

	if (!ring)
		return 0;
	search = &ring->searches[process % XP_GO_SEARCHES];
	if (search->process != process)
		*search = (struct xp_go_search){ .process = process };
	for (unsigned i = 0;
	     i < GO_SEARCHED_WORDS && !search->found && search->distance < GO_SEARCHED_BYTES; i++) {
		uint32_t passed = search_for_g(search->distance);

		search->distance += 8 * passed;
		search->found = passed < GO_SEARCHED_WORDS;
	}
	return search->found ? field_of(thread_local_at(search->distance), 0) : 0;
}

static __always_inline struct xp_go_stack stack_of(uint64_t g)
{
	return (struct xp_go_stack){ field_of(g, G_LOW), field_of(g, G_HIGH), field_of(g, G_SP) };
}

static __always_inline bool is_on(const struct xp_go_stack *stack, uint64_t address)
{
	return address - stack->low < stack->high - stack->low;
}

static __always_inline uint64_t goroutine_of(uint64_t m)
{
#pragma nounroll
	for (uint64_t at = M_GOROUTINE_FROM; at < M_GOROUTINE_TO; at += 8) {
		uint64_t g = field_of(m, at);

		if (g && field_of(g, G_SELF) == g && field_of(g, G_M) == m)
			return g;
	}
	return 0;
}

/*
 * Sends a struct xp_go_thread, if the thread is Go's. On aarch64 a program without C has its `g`
 * only in a register. Returns whether it is.
 */
__noinline int send_go_thread(uint32_t cpu, uint64_t g, uint64_t fp)
{
	struct xp_copy_ring *ring = ring_of(cpu);
	uint64_t m, system, goroutine, link;

	if (!ring || (!is_running_g(g) && !is_running_g(g = thread_local_g(cpu))))
		return false;
	m = field_of(g, G_M);
	system = field_of(m, M_SYSTEM_G);
	goroutine = goroutine_of(m);
	link = field_of(goroutine, G_LINK);
	ring->go = (struct xp_go_thread){ stack_of(system), stack_of(goroutine),
					  field_of(goroutine, G_PC),
					  link ? link : field_of(goroutine, G_LINK + 8) };
	*(struct xp_go_thread *)next_in(ring) = ring->go;
	advance(ring, sizeof(ring->go));
	ring->go_fp = g == system ? 0 : fp;
	return true;
}

/*
 * Copies what a goroutine uses of its stack, and the system stack if Go made that. Otherwise leaves
 * `progress.sp` on the system stack, where C's frames are if it has called back into Go.
 * To read the clock Go changes stacks and notes nothing in the g, but the frame pointer leads back.
 */
__noinline int copy_go_stacks(uint32_t cpu)
{
	struct xp_copy_ring *ring = ring_of(cpu);
	const struct xp_go_stack *system, *goroutine;
	uint64_t sp, fp, from;

	if (!ring)
		return 0;
	system = &ring->go.system;
	goroutine = &ring->go.goroutine;
	from = sp = ring->progress.sp;
	fp = ring->go_fp;
	if (is_on(goroutine, sp)) {
		ring->progress.sp = system->sp;
	} else {
#pragma nounroll
		for (unsigned i = 0; i < FRAMES_OFF_GOROUTINE && fp && !is_on(goroutine, fp); i++)
			fp = field_of(fp, 0);
		from = at_most(goroutine->sp - goroutine->low, fp - goroutine->low) +
		       goroutine->low;
	}
	if (system->high - system->low <= GO_OWN_STACK_BYTES && is_on(system, ring->progress.sp)) {
		if (is_on(system, sp))
			copy_range(cpu, sp - settings.red_zone, system->high);
		ring->progress.sp = 0;
	}
	if (is_on(goroutine, from))
		copy_range(cpu, from, goroutine->high);
	ring->progress.left_bytes = ring->progress.allowed_bytes + settings.red_zone;
	return 0;
}

/* Go gives each thread a signal stack of its own size, which tells most other programs apart. */
static __always_inline bool may_be_go(uint64_t signal_start, uint64_t signal_size)
{
	return signal_size == GO_SIGNAL_STACK_BYTES && signal_start % GO_PAGE == 0;
}

static __always_inline bool start_go(uint32_t cpu, const struct sample_context *context,
				     struct task_struct *task)
{
	/* NOLINTNEXTLINE(performance-no-int-to-ptr) */
	const struct pt_regs *regs = (const void *)bpf_task_pt_regs(task), *sampled = 0;

	bpf_probe_read_kernel(&sampled, sizeof(void *), &context->regs);
	if ((int64_t)BPF_CORE_READ(sampled, sp) >= 0)
		regs = sampled;
	if (bpf_core_field_exists(regs->bp))
		return send_go_thread(cpu, 0, BPF_CORE_READ(regs, bp));
	return send_go_thread(cpu, BPF_CORE_READ(regs, regs[28]), BPF_CORE_READ(regs, regs[29]));
}

#endif
