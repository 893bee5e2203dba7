/*
 * A reader is a runtime's own BPF program. The one that copies the stack goes on to it, and it adds
 * a reading to the samples of the processes that it has an order for. It is loaded only once such
 * a process is seen, so other recordings do not wait for the verifier. See copy.bpf.c for its
 * style.
 */
#ifndef XP_DAEMON_SOURCE_BPF_READER_BPF_H
#define XP_DAEMON_SOURCE_BPF_READER_BPF_H

#include "daemon/source/bpf/ring.bpf.h"

struct {
	__uint(type, BPF_MAP_TYPE_ARRAY);
	__uint(map_flags, BPF_F_MMAPABLE);
	__uint(max_entries, XP_ORDER_SETS);
	__uint(key_size, sizeof(uint32_t));
	__uint(value_size, sizeof(struct xp_order_set));
} xprof_orders SEC(".maps");

/* The runtime defines this. Its order is in ring->order, and ring->scratch is free for its use. */
static __always_inline void read_runtime(void *context, uint32_t cpu, struct xp_copy_ring *ring);

/* It may define this first, to make ring->order for a process that has none, and say if it has. */
#ifndef guess_order
#define guess_order(cpu) false
#endif

static __always_inline struct xp_copy_head *head_of(struct xp_copy_ring *ring)
{
	return (void *)ring->bytes + at_most(ring->head_offset, settings.ring_bytes);
}

/* XP_COPY_PAGE bytes to write the reading's next part to; NULL if the ring or the reading is full.
 */
static __always_inline void *reading_room(struct xp_copy_ring *ring)
{
	if (unread(ring) + XP_COPY_SLACK > settings.ring_bytes ||
	    head_of(ring)->reading_bytes > XP_MAX_READING_BYTES - XP_COPY_PAGE)
		return 0;
	return (struct xp_reading_part *)next_in(ring) + 1;
}

/* Appends the first bytes of that room, one at least, padded to a multiple of 8. */
static __always_inline void reading_add(struct xp_copy_ring *ring, uint64_t size)
{
	struct xp_reading_part *part = next_in(ring);

	part->size = size = (size + 7) & ~7ULL;
	head_of(ring)->reading_bytes += size;
	advance(ring, sizeof(*part) + size);
}

/* For what the collector must look at soon. It is woken at most 50 times a second for each CPU. */
static __always_inline void wake_collector(struct xp_copy_ring *ring)
{
	wake_if_due(ring, true, bpf_ktime_get_ns());
}

/* Copies the order of the sampled process to the ring. Returns whether it has one. */
__noinline int take_order(uint32_t cpu)
{
	const struct task_struct *task = bpf_get_current_task_btf();
	uint64_t key = xp_process_key(task->mm->start_stack, task->mm->end_code);
	uint32_t index = xp_order_set_of(key);
	struct xp_order_set *set = bpf_map_lookup_elem(&xprof_orders, &index);
	struct xp_copy_ring *ring = ring_of(cpu);

	for (unsigned i = 0; set && ring && key && i < XP_ORDER_WAYS; i++) {
		struct xp_order *order = &set->ways[i];

		if (order->key != key)
			continue;
		order->used_ns = bpf_ktime_get_ns();
		bpf_probe_read_kernel(ring->order, sizeof(ring->order), order->words);
		return true;
	}
	return false;
}

SEC("perf_event")
int xprof_read(void *context)
{
	uint32_t cpu = bpf_get_smp_processor_id();
	struct xp_copy_ring *ring = ring_of(cpu);

	if (!ring || !(take_order(cpu) || guess_order(cpu))) {
		bpf_tail_call(context, &xprof_readers, settings.next_reader);
		return true;
	}
	head_of(ring)->reading_tag = settings.tag;
	read_runtime(context, cpu, ring);
	((struct xp_copy_head *)next_in(ring))->position = 0;
	return true;
}

#endif
