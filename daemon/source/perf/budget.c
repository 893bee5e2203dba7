#include "daemon/source/perf/budget.h"

#include <glib.h>

#include "libbase/clock.h"

enum {
	KIB = 1024,
	MIB = 1024 * KIB,
	SAMPLE_OVERHEAD = 512, /* registers and the kernel's frames */
	BRANCH_STACK = 1024,
	/* The collector is woken at a quarter full, and may then be late by the rest. */
	WANTED_MS = 120,
	/* Memory beyond this is dear, to lock and to zero, so a steady rate gets half that time. */
	CHEAP_RING = 16 * MIB,
	LEAST_MS = 24,
	BURST_HZ = 8000,
	BPF_BURST_HZ = 100000,
	/* More than its time is worth, as a counter starts; Arm's driver under QEMU gives 18. */
	START_SAMPLES = 20,
	STARTS_HZ = 150, /* on each CPU of a build */
	USUAL_STACK = 8 * KIB,
	SPARE = 4, /* samples without a stack are so small that their ring may last longer */
	SMALLEST_RING = 64 * KIB,
	SMALLEST_WANTED = 256 * KIB,
	LARGEST_RING = 64 * MIB,
	SIDEBAND_RING = 256 * KIB,
	TOTAL = 1024 * MIB,
	MEMORY_SHARE = 32,
	SMALLEST_COPY = 8 * KIB,
	LIGHT_MS = 1500,
	LEAST_PATIENCE_MS = 10,
	MOST_PATIENCE_MS = 100,
};

static uint64_t overhead(const struct xp_demand *demand)
{
	return SAMPLE_OVERHEAD + (demand->branches ? BRANCH_STACK : 0);
}

static uint64_t allowed_bytes(const struct xp_demand *demand)
{
	return MIN(MIN(TOTAL, demand->memory_bytes / MEMORY_SHARE) / demand->cpus, LARGEST_RING);
}

static bool is_erratic(const struct xp_demand *demand)
{
	return demand->bursty == XP_BURSTS_ANY_TIME;
}

static uint64_t planned_hz(const struct xp_demand *demand, uint64_t burst_hz)
{
	/* The daemon's counters are on the CPUs, and so start only once. */
	if (demand->bursty == XP_BURSTS_AT_STARTS && !demand->settings->is_daemon)
		return demand->rate_hz + (uint64_t)START_SAMPLES * STARTS_HZ;
	return MAX(demand->rate_hz, is_erratic(demand) ? burst_hz : demand->settings->ring_hz);
}

/* The least power of two from `least` that holds `wanted`, or the greatest within `most`. */
static uint64_t ring_for(uint64_t wanted, uint64_t least, uint64_t most)
{
	while (least < wanted && least * 2 <= most)
		least *= 2;
	return least;
}

static uint64_t wanted_for_perf_copies(const struct xp_demand *demand)
{
	uint64_t wanted = planned_hz(demand, BURST_HZ) * (demand->stack_copy + overhead(demand)) *
			  WANTED_MS / 1000;

	if (wanted > CHEAP_RING && !is_erratic(demand))
		wanted = MAX(wanted / 2, CHEAP_RING);
	/* However low the rate, the ring must hold a few samples. */
	return MAX(wanted, 8 * demand->stack_copy);
}

/* BPF sends only changes when its ring fills, so that need not hold the deepest stacks. */
static uint64_t ring_for_bpf_copies(const struct xp_demand *demand, uint64_t samples)
{
	uint64_t wanted = is_erratic(demand) ? CHEAP_RING : MIN(samples * USUAL_STACK, CHEAP_RING);

	wanted = MAX(wanted, demand->settings->least_stacks_bytes);
	return MAX(MIN(wanted, allowed_bytes(demand) / 2), SMALLEST_WANTED);
}

struct xp_ring_sizes xp_budget_rings(const struct xp_demand *demand)
{
	uint64_t wanted = wanted_for_perf_copies(demand), allowed = allowed_bytes(demand);
	uint64_t samples = planned_hz(demand, BPF_BURST_HZ) * WANTED_MS / 1000;
	uint64_t with_copies = ring_for(wanted, SMALLEST_WANTED, allowed);
	uint64_t of_wakers = BURST_HZ * WANTED_MS / 1000 * demand->waker_bytes;
	uint64_t without = ring_for(samples * overhead(demand) * (is_erratic(demand) ? 1 : SPARE),
				    SMALLEST_RING, allowed / 2);

	return (struct xp_ring_sizes){
		.samples = demand->only_bpf_copies ? without : with_copies,
		.sideband = SIDEBAND_RING,
		.stacks = demand->bpf_copies ? ring_for_bpf_copies(demand, samples) : 0,
		.wakers = of_wakers ? ring_for(of_wakers, SMALLEST_WANTED, allowed / 2) : 0,
		.late_samples = with_copies,
		.ample = with_copies >= wanted && !is_erratic(demand) &&
			 demand->settings->ring_hz >= 2 * demand->rate_hz,
	};
}

bool xp_budget_shrink(struct xp_ring_sizes *sizes)
{
	sizes->ample = false;
	if (sizes->sideband > SMALLEST_RING && sizes->sideband * 8 > sizes->samples)
		sizes->sideband /= 2;
	else if (sizes->wakers > SMALLEST_RING && sizes->wakers >= sizes->samples)
		sizes->wakers /= 2;
	else if (sizes->samples > SMALLEST_RING)
		sizes->samples /= 2;
	else
		return false;
	return true;
}

uint64_t xp_budget_stack_copy(const struct xp_demand *demand, uint64_t ring_bytes)
{
	/* About half of a start's samples come at once. */
	uint64_t samples = MAX(demand->rate_hz * LEAST_MS / 1000, 4) +
			   (demand->bursty == XP_BURSTS_AT_STARTS ? START_SAMPLES / 2 : 0);
	uint64_t each = ring_bytes / samples;

	if (each >= demand->stack_copy + overhead(demand))
		return demand->stack_copy;
	each = (MAX(each, SMALLEST_COPY + overhead(demand)) - overhead(demand)) / KIB * KIB;
	return MIN(each, demand->stack_copy);
}

uint64_t xp_budget_light_copy(const struct xp_demand *demand, uint64_t ring_bytes)
{
	uint64_t each = ring_bytes / MAX(demand->rate_hz * LIGHT_MS / 1000, 1);

	return (MAX(each, KIB + overhead(demand)) - overhead(demand)) / KIB * KIB;
}

uint64_t xp_budget_patience_ns(const struct xp_demand *demand, struct xp_ring_sizes sizes)
{
	uint64_t samples = sizes.samples /
			   ((demand->only_bpf_copies ? 0 : demand->stack_copy) + overhead(demand));
	uint64_t lasts_ms = MIN(samples, sizes.stacks ? sizes.stacks / USUAL_STACK : UINT64_MAX) *
			    1000 / MAX(demand->rate_hz, 1);

	return CLAMP(lasts_ms / 2, LEAST_PATIENCE_MS, MOST_PATIENCE_MS) * XP_MS;
}
