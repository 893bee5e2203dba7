/* What all the BPF programs share: the rings, and reading the sampled task's memory. */
#ifndef XP_DAEMON_SOURCE_BPF_RING_BPF_H
#define XP_DAEMON_SOURCE_BPF_RING_BPF_H

#include <stdbool.h>

#include "daemon/source/bpf/kernel.h"
#include "daemon/source/bpf/layout.h"

enum {
	KIB = 1024,
	MIB = 1024 * KIB,
	HINT_PAUSE_NS = 20000000,
};

#define MULTIPLIER 0x9e3779b97f4a7c15ULL

/* The kernel lends its helpers only under its own terms. These files are GPL-2.0-or-later. */
char xprof_license[] SEC("license") = "GPL";

const volatile struct xp_copy_settings settings;

/* The collector sets the sizes that are missing here. */
struct {
	__uint(type, BPF_MAP_TYPE_ARRAY);
	__uint(map_flags, BPF_F_MMAPABLE);
	__uint(key_size, sizeof(uint32_t));
} xprof_rings SEC(".maps");

struct {
	__uint(type, BPF_MAP_TYPE_RINGBUF);
} xprof_bell SEC(".maps");

/* The programs that read runtimes. Each passes a sample that is not for it on to the next. */
struct {
	__uint(type, BPF_MAP_TYPE_PROG_ARRAY);
	__uint(max_entries, XP_MAX_READERS + 1);
	__uint(key_size, sizeof(uint32_t));
	__uint(value_size, sizeof(uint32_t));
} xprof_readers SEC(".maps");

static struct xp_copy_ring *ring_of(uint32_t cpu)
{
	return bpf_map_lookup_elem(&xprof_rings, &cpu);
}

/* Each bound below is for the verifier, which must see the check on the very value that is used. */
static __always_inline uint64_t at_most(uint64_t value, uint64_t most)
{
	barrier_var(value);
	if (value > most)
		value = most;
	barrier_var(value);
	return value;
}

static __always_inline void *next_in(struct xp_copy_ring *ring)
{
	return ring->bytes + at_most(ring->offset, settings.ring_bytes);
}

static __always_inline uint64_t unread(const struct xp_copy_ring *ring)
{
	return ring->written - *(const volatile uint64_t *)&ring->read;
}

static __always_inline void advance(struct xp_copy_ring *ring, uint64_t size)
{
	ring->written += size;
	ring->offset = ring->offset + size < settings.ring_bytes ? ring->offset + size : 0;
}

static __always_inline bool read_user(void *to, uint64_t size, uint64_t address)
{
	/* NOLINTNEXTLINE(performance-no-int-to-ptr) */
	return !bpf_probe_read_user(to, size, (const void *)address);
}

static __always_inline uint64_t user_word(uint64_t address)
{
	uint64_t word = 0;

	read_user(&word, sizeof(word), address);
	return word;
}

static __always_inline uint64_t thread_pointer(const struct task_struct *task)
{
	return bpf_core_field_exists(task->thread.fsbase) ? task->thread.fsbase :
							    task->thread.uw.tp_value;
}

static __always_inline uint64_t mix(uint64_t hash, uint64_t word)
{
	hash = (hash ^ word) * MULTIPLIER;
	return hash ^ hash >> 32;
}

static __always_inline void wake_if_due(struct xp_copy_ring *ring, bool wants_hint, uint64_t now_ns)
{
	if (wants_hint && now_ns > ring->next_hint_ns)
		ring->next_hint_ns = now_ns + HINT_PAUSE_NS;
	else if (unread(ring) < settings.wake_bytes || ring->written < ring->next_wake)
		return;
	ring->next_wake = ring->written + settings.wake_bytes / 2;
	bpf_ringbuf_output(&xprof_bell, &now_ns, sizeof(now_ns), BPF_RB_FORCE_WAKEUP);
}

#endif
