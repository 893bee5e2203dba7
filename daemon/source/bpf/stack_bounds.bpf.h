/* Finds how much of a stack the BPF program is to copy: from the task, its signal frame and hints.
 */
#ifndef XP_DAEMON_SOURCE_BPF_STACK_BOUNDS_BPF_H
#define XP_DAEMON_SOURCE_BPF_STACK_BOUNDS_BPF_H

#include "daemon/source/bpf/ring_writer.bpf.h"

enum {
	MAIN_STACK_BYTES = 128 * MIB, /* seldom is anything else mapped so near its end */
	ABOVE_MAIN_STACK = 256,	      /* a loader that is run by its name drops some arguments */
	THREAD_STACK_BYTES = 8 * MIB,
	USUAL_REACH = 64 * KIB,
	TAIL_BYTES = 64 * KIB,
	SIGNAL_FRAME_BYTES = 16 * KIB,
	COSTLY_BYTES = 64 * KIB,
};

/* The collector sets its sizes. */
struct {
	__uint(type, BPF_MAP_TYPE_ARRAY);
	__uint(map_flags, BPF_F_MMAPABLE);
	__uint(key_size, sizeof(uint32_t));
} xprof_hints SEC(".maps");

/* Leaves out a frame of the hint, if the return addresses on both sides of it are as they were. */
__noinline int take_frame(uint32_t cpu, uint32_t hint_index, uint64_t index)
{
	const struct xp_copy_hint *hint = bpf_map_lookup_elem(&xprof_hints, &hint_index);
	struct xp_copy_ring *ring = ring_of(cpu);
	const struct xp_large_frame *frame;
	uint64_t sp, start, end;

	if (!ring || !hint)
		return 0;
	index %= XP_HINT_FRAMES;
	frame = &hint->frames[index];
	sp = ring->progress.sp;
	start = (frame->start + XP_FRAME_MARGIN) & ~7ULL;
	end = (frame->end - XP_FRAME_MARGIN) & ~7ULL;
	if (!frame->end || start >= end || sp < frame->lowest_sp ||
	    (sp != frame->start &&
	     (sp > frame->inner_slot || user_word(frame->inner_slot) - frame->least_inner >
						frame->most_inner - frame->least_inner)) ||
	    (frame->outer_slot && user_word(frame->outer_slot) != frame->outer))
		return 0;
	ring->progress.skip_from[index] = start;
	/* Above the root nothing is needed at all. */
	ring->progress.skip_bytes[index] = end - start + (frame->outer_slot ? 0 : XP_FRAME_MARGIN);
	return 0;
}

/* The distance from `at` to a uc_stack in the next chunk that has these values; -1 if none does. */
__noinline int find_uc_stack(uint32_t cpu, uint64_t at, uint64_t start, uint64_t size)
{
	struct xp_copy_ring *ring = ring_of(cpu);

	if (!ring || !read_user(ring->scratch, XP_COPY_CHUNK + 16, at))
		return -1;
	for (int i = XP_COPY_CHUNK / 8 - 2; i >= 0; i -= 2)
		if (!((ring->scratch[i] ^ start) | (ring->scratch[i + 2] ^ size)))
			return 8 * i;
	return -1;
}

/*
 * The signal that changed to an alternate stack has its frame at the top of that, below the vector
 * registers, whose size varies. The frame shows itself by its description of that same stack.
 * Returns the address of the stack pointer that it has saved, or 0.
 */
__noinline uint64_t find_saved_sp(uint32_t cpu, uint64_t start, uint64_t size)
{
	uint64_t at = (start + size - 16) & ~15ULL;

	for (unsigned i = 0; i < SIGNAL_FRAME_BYTES / XP_COPY_CHUNK; i++) {
		int found = find_uc_stack(cpu, at -= XP_COPY_CHUNK, start, size);

		if (found >= 0)
			return at + found + settings.saved_sp;
	}
	return 0;
}

/* A forked child has the same stack as its parent, and so the same hint. */
static __always_inline uint64_t key_of(const struct task_struct *task)
{
	return mix(task->mm->start_stack * MULTIPLIER, thread_pointer(task));
}

/*
 * The kernel knows where the main stack ends. The C library keeps any other thread's pointer just
 * above its stack, which on arm64 may lie near the main one. Returns whether `sp` is on either.
 */
static __always_inline bool find_own_end(const struct task_struct *task, uint64_t sp,
					 struct xp_copy_head *head)
{
	uint64_t main_end = task->mm->start_stack + ABOVE_MAIN_STACK;
	uint64_t thread_end = thread_pointer(task);
	bool on_main = main_end - sp < MAIN_STACK_BYTES;
	bool on_thread = thread_end - sp < THREAD_STACK_BYTES;

	head->own_end = !on_thread && (on_main || task->pid == task->tgid) ? main_end : thread_end;
	head->own_end &= ~7ULL;
	return on_main || on_thread;
}

/* Copies from `progress.sp` outwards. */
__noinline int copy_stack(uint32_t cpu, uint64_t head_offset)
{
	const struct task_struct *task = bpf_get_current_task_btf();
	struct xp_copy_ring *ring = ring_of(cpu);
	const struct xp_copy_hint *hint;
	struct xp_copy_progress *progress;
	struct xp_copy_head *head;
	uint64_t sp, reach = 0, end;
	uint32_t hint_index;
	bool own, hinted;

	if (!ring)
		return 0;
	progress = &ring->progress;
	head = (void *)ring->bytes + at_most(head_offset, settings.ring_bytes);
	head->key = key_of(task);
	head->hint = hint_index = (uint32_t)head->key % settings.hint_count;
	hint = bpf_map_lookup_elem(&xprof_hints, &hint_index);
	hinted = hint && hint->key == head->key;
	if (hinted && progress->sp - hint->signal_from < hint->signal_bytes) {
		uint64_t saved_at = hint->signal_from + hint->signal_bytes;

		copy_range(cpu, progress->sp - settings.red_zone, saved_at + XP_FRAME_MARGIN);
		progress->sp = user_word(saved_at) & hint->word_mask;
	}
	sp = progress->sp;
	own = find_own_end(task, sp, head);
	if (hinted) {
		own &= sp >= hint->own_from;
		reach = hint->reach;
		for (unsigned i = 0; i < XP_HINT_FRAMES; i++)
			take_frame(cpu, hint_index, i);
	}
	end = own ? head->own_end : sp + at_most(head->own_end - sp, reach ? reach : USUAL_REACH);
	progress->stops_at_gap = !own && !reach;
	copy_range(cpu, sp - settings.red_zone, end);
	head->wants_hint = !hinted && progress->pages && (!own || end - sp > COSTLY_BYTES);

	/* What lies between may be one huge frame, or another stack that leads to this one. */
	if (progress->allowed_bytes == XP_LARGEST_BPF_COPY && !progress->stops_at_gap &&
	    progress->gap != XP_GAP_NO_ROOM) {
		progress->left_bytes = TAIL_BYTES;
		copy_range(cpu, head->own_end - at_most(head->own_end - progress->at, TAIL_BYTES),
			   head->own_end);
	}
	return 0;
}

#endif
