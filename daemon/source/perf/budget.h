/* How large the rings should be, and how large a stack copy they can afford. Pure arithmetic. */
#ifndef XP_DAEMON_SOURCE_PERF_BUDGET_H
#define XP_DAEMON_SOURCE_PERF_BUDGET_H

#include <stdbool.h>
#include <stdint.h>

#include "daemon/settings.h"

struct xp_ring_sizes {
	uint64_t samples, sideband; /* bytes for each CPU; powers of two */
	uint64_t stacks;	    /* for BPF's copies, or 0 */
	uint64_t wakers;	    /* or 0 */
	uint64_t late_samples;	    /* for a CPU that comes online, where perf may have to copy */
	bool ample; /* a sample ring holds twice the need, so it may wake the collector later */
};

enum xp_bursts {
	XP_BURSTS_NEVER,
	XP_BURSTS_ANY_TIME, /* an event's rate is up to the program */
	/*
	 * To reach a frequency, a PMU's counter starts at a period of 1, and the kernel lengthens
	 * that sample by sample. Each new task's copy may start there again, on each CPU.
	 */
	XP_BURSTS_AT_STARTS,
};

struct xp_demand {
	const struct xp_settings *settings;
	uint64_t rate_hz;
	uint64_t stack_copy; /* perf's */
	enum xp_bursts bursty;
	bool bpf_copies, only_bpf_copies; /* for some of the events, and for all */
	uint64_t cpus;
	uint64_t memory_bytes; /* of the machine */
	bool branches;
	uint64_t waker_bytes; /* of each waker's stack; 0 without wakers */
};

struct xp_ring_sizes xp_budget_rings(const struct xp_demand *demand);

/* The next sizes to try when locked memory is short. False if these are the smallest. */
bool xp_budget_shrink(struct xp_ring_sizes *sizes);

uint64_t xp_budget_stack_copy(const struct xp_demand *demand, uint64_t ring_bytes);

/* The copy with which a ring lasts through seconds of waiting for a CPU. */
uint64_t xp_budget_light_copy(const struct xp_demand *demand, uint64_t ring_bytes);

/* For how long the collector can wait for something else, before a ring is nearly full. */
uint64_t xp_budget_patience_ns(const struct xp_demand *demand, struct xp_ring_sizes sizes);

#endif
