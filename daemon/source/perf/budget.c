#include "daemon/source/perf/budget.h"

#include <glib.h>

#include "libbase/clock.h"

enum {
	KIB = 1024,
	MIB = 1024 * KIB,
	SAMPLE_OVERHEAD = 512, /* registers and the kernel's frames */
	/* The collector is woken at a quarter full, and may then be late by the rest. */
	WANTED_MS = 120,
	/* Memory beyond this is dear, to lock and to zero, so a steady rate gets half that time. */
	CHEAP_RING = 16 * MIB,
	LEAST_MS = 24,
	BURST_HZ = 8000,
	BPF_BURST_HZ = 100000,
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

static uint64_t allowed_bytes(const struct xp_demand *demand)
{
	return MIN(MIN(TOTAL, demand->memory_bytes / MEMORY_SHARE) / demand->cpus, LARGEST_RING);
}

static struct xp_ring_sizes rings_for_perf(const struct xp_demand *demand)
{
	uint64_t rate_hz = MAX(demand->rate_hz,
			       demand->bursty ? BURST_HZ : demand->settings->ring_hz);
	uint64_t wanted = rate_hz * (demand->stack_copy + SAMPLE_OVERHEAD) * WANTED_MS / 1000;
	uint64_t size = SMALLEST_WANTED;

	if (wanted > CHEAP_RING && !demand->bursty)
		wanted = MAX(wanted / 2, CHEAP_RING);
	/* However low the rate, the ring must hold a few samples. */
	wanted = MAX(wanted, 8 * demand->stack_copy);
	while (size < wanted && size * 2 <= allowed_bytes(demand))
		size *= 2;
	return (struct xp_ring_sizes){ size, SIDEBAND_RING, 0, size,
				       size >= wanted && rate_hz >= 2 * demand->rate_hz &&
					       !demand->bursty };
}

/* BPF sends only changes when its ring fills, so that need not hold the deepest stacks. */
struct xp_ring_sizes xp_budget_rings(const struct xp_demand *demand)
{
	struct xp_ring_sizes sizes = rings_for_perf(demand);
	uint64_t rate_hz = MAX(demand->rate_hz,
			       demand->bursty ? BPF_BURST_HZ : demand->settings->ring_hz);
	uint64_t samples = rate_hz * WANTED_MS / 1000;
	uint64_t stacks = demand->bursty ? CHEAP_RING : MIN(samples * USUAL_STACK, CHEAP_RING);

	if (demand->bpf_copies)
		sizes.stacks = MAX(MIN(MAX(stacks, demand->settings->least_stacks_bytes),
				       allowed_bytes(demand) / 2),
				   SMALLEST_WANTED);
	if (!demand->only_bpf_copies)
		return sizes;
	sizes.samples = SMALLEST_RING;
	while (sizes.samples < samples * SAMPLE_OVERHEAD * (demand->bursty ? 1 : SPARE) &&
	       sizes.samples * 4 <= allowed_bytes(demand))
		sizes.samples *= 2;
	return sizes;
}

bool xp_budget_shrink(struct xp_ring_sizes *sizes)
{
	sizes->ample = false;
	if (sizes->sideband > SMALLEST_RING && sizes->sideband * 8 > sizes->samples)
		sizes->sideband /= 2;
	else if (sizes->samples > SMALLEST_RING)
		sizes->samples /= 2;
	else
		return false;
	return true;
}

uint64_t xp_budget_stack_copy(const struct xp_demand *demand, uint64_t ring_bytes)
{
	uint64_t samples = MAX(demand->rate_hz * LEAST_MS / 1000, 4);
	uint64_t each = ring_bytes / samples;

	if (each >= demand->stack_copy + SAMPLE_OVERHEAD)
		return demand->stack_copy;
	each = (MAX(each, SMALLEST_COPY + SAMPLE_OVERHEAD) - SAMPLE_OVERHEAD) / KIB * KIB;
	return MIN(each, demand->stack_copy);
}

uint64_t xp_budget_light_copy(const struct xp_demand *demand, uint64_t ring_bytes)
{
	uint64_t each = ring_bytes / MAX(demand->rate_hz * LIGHT_MS / 1000, 1);

	return (MAX(each, KIB + SAMPLE_OVERHEAD) - SAMPLE_OVERHEAD) / KIB * KIB;
}

uint64_t xp_budget_patience_ns(const struct xp_demand *demand, struct xp_ring_sizes sizes)
{
	uint64_t samples = sizes.samples /
			   ((demand->only_bpf_copies ? 0 : demand->stack_copy) + SAMPLE_OVERHEAD);
	uint64_t lasts_ms = MIN(samples, sizes.stacks ? sizes.stacks / USUAL_STACK : UINT64_MAX) *
			    1000 / MAX(demand->rate_hz, 1);

	return CLAMP(lasts_ms / 2, LEAST_PATIENCE_MS, MOST_PATIENCE_MS) * XP_MS;
}
