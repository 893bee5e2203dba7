#include "daemon/source/perf/rings.h"

#include "daemon/source/perf/plan.h"
#include "libbase/file.h"
#include "libperf/host.h"
#include "libperf/refusal.h"

enum {
	LARGEST_WATERMARK = 4 << 20
};

static void unmap_all(struct xp_rings *rings)
{
	for (size_t i = 0; i < xp_rings_count(rings); i++) {
		xp_ring_unmap(&rings->ring[i]);
		xp_close(&rings->fd[i]);
	}
}

static uint64_t watermark(const struct xp_rings *rings, bool sideband, uint64_t size)
{
	if (!sideband)
		return MIN(size / (rings->sizes.ample ? 2 : 4), LARGEST_WATERMARK);
	/*
	 * A new mapping wakes us at once: its file may not be there for long. Where a bell does
	 * that, the rest of the ring outlasts the longest patience on a CPU that only starts
	 * programs.
	 */
	return rings->has_bells ? size * 3 / 8 : 1;
}

/*
 * A ring belongs to a silent event on the collector itself. It then exists before the counters,
 * whose stack copies must fit it, and never hangs up as it would with a target's thread.
 * Returns 1 if memory is short.
 */
static int map_one(struct xp_rings *rings, size_t i, struct xp_error *err)
{
	bool sideband = i >= xp_rings_first_sideband(rings);
	uint64_t size = sideband	     ? rings->sizes.sideband :
			i < rings->cpus->len ? rings->sizes.samples :
					       rings->sizes.wakers;
	struct xp_counter_scope scope = { .cpu = g_array_index(rings->cpus, int,
							       i % rings->cpus->len) };
	struct perf_event_attr attr = xp_plan_silent_event();
	int result;

	attr.watermark = 1;
	attr.wakeup_watermark = (uint32_t)watermark(rings, sideband, size);
	rings->fd[i] = xp_counter_open(&attr, scope);
	if (rings->fd[i] < 0)
		return xp_refusal(rings->fd[i], "events", &attr, scope, err);
	result = xp_ring_map(&rings->ring[i], rings->fd[i], size);
	if (!result)
		return 0;
	xp_fail(err, result, "cannot map the ring of CPU %d", scope.cpu);
	return result == -EPERM || result == -ENOMEM ? 1 : result;
}

static int map_all(struct xp_rings *rings, struct xp_error *err)
{
	int result = 0;

	for (size_t i = 0; i < xp_rings_count(rings) && !result; i++)
		result = map_one(rings, i, err);
	return result;
}

int xp_rings_add(struct xp_rings *rings, int cpu, struct xp_error *err)
{
	size_t count = rings->cpus->len, kinds = xp_rings_count(rings) / count;
	struct xp_rings added = { g_array_new(FALSE, FALSE, sizeof(int)), g_new0(struct xp_ring, 3),
				  g_memdup2((int[]){ -1, -1, -1 }, 3 * sizeof(int)),
				  .sizes = rings->sizes, .has_bells = rings->has_bells };
	int result;

	if (rings->stacks && !xp_bpf_stacks_cover(rings->stacks, cpu))
		added.sizes.samples = added.sizes.late_samples;
	g_array_append_val(added.cpus, cpu);
	result = map_all(&added, err);
	if (!result) {
		rings->ring = g_renew(struct xp_ring, rings->ring, kinds * (count + 1));
		rings->fd = g_renew(int, rings->fd, kinds *(count + 1));
		for (size_t i = kinds * (count + 1); i-- > 0;) {
			size_t kind = i / (count + 1);
			bool is_new = i % (count + 1) == count;

			rings->ring[i] = is_new ? added.ring[kind] : rings->ring[i - kind];
			rings->fd[i] = is_new ? added.fd[kind] : rings->fd[i - kind];
		}
		g_array_append_val(rings->cpus, cpu);
		g_array_set_size(added.cpus, 0);
	}
	xp_rings_close(&added);
	return result > 0 ? -ENOMEM : result;
}

static void open_stacks(struct xp_rings *rings, struct xp_demand *demand, struct xp_bpf_setup bpf)
{
	struct xp_ring_sizes sizes = xp_budget_rings(demand);

	bpf.cpus = (uint32_t)g_array_index(rings->cpus, int, rings->cpus->len - 1) + 1;
	bpf.ring_bytes = sizes.stacks;
	bpf.ample = sizes.ample;
	if (xp_bpf_stacks_open(&bpf, &rings->stacks, &rings->no_bpf))
		demand->bpf_copies = demand->only_bpf_copies = false;
}

int xp_rings_open(struct xp_rings *rings, struct xp_demand *demand, struct xp_bpf_setup bpf,
		  struct xp_error *err)
{
	int result;

	*rings = (struct xp_rings){ .cpus = xp_host_cpus(),
				    .has_bells = demand->settings->has_mapping_bells };
	if (!rings->cpus)
		return xp_refuse(err, -EINVAL, "cannot read the list of online CPUs");
	demand->cpus = rings->cpus->len;
	demand->memory_bytes = (uint64_t)sysconf(_SC_PHYS_PAGES) * (uint64_t)sysconf(_SC_PAGESIZE);
	if (demand->bpf_copies)
		open_stacks(rings, demand, bpf);
	rings->sizes = xp_budget_rings(demand);
	rings->ring = g_new0(struct xp_ring, xp_rings_count(rings));
	rings->fd = g_new0(int, xp_rings_count(rings));
	for (size_t i = 0; i < xp_rings_count(rings); i++)
		rings->fd[i] = -1;

	while ((result = map_all(rings, err)) > 0) {
		unmap_all(rings);
		if (!xp_budget_shrink(&rings->sizes))
			return xp_refuse(
				err, -ENOMEM,
				"there is too little locked memory for even the smallest rings; "
				"stop your other profilers, or raise 'ulimit -l' or "
				"kernel.perf_event_mlock_kb");
	}
	return result;
}

uint64_t xp_rings_bytes(const struct xp_rings *rings)
{
	uint64_t page = (uint64_t)getpagesize(), bytes = 2 * page * rings->bells.count;

	for (size_t i = 0; i < xp_rings_count(rings); i++)
		bytes += page + rings->ring[i].size;
	return bytes + (rings->stacks ? xp_bpf_stacks_bytes(rings->stacks) : 0);
}

void xp_rings_close(struct xp_rings *rings)
{
	xp_mapping_bells_close(&rings->bells);
	unmap_all(rings);
	g_clear_pointer(&rings->stacks, xp_bpf_stacks_close);
	g_clear_pointer(&rings->cpus, g_array_unref);
	g_clear_pointer(&rings->ring, g_free);
	g_clear_pointer(&rings->fd, g_free);
}

bool xp_rings_are_crowded(struct xp_rings *rings)
{
	for (size_t i = 0; i < rings->cpus->len; i++) {
		struct xp_ring *ring = &rings->ring[i];

		xp_ring_refresh(ring);
		if (2 * (ring->head - ring->tail) + MIN(XP_RECORD_MAX_BYTES, ring->size / 4) >
		    ring->size)
			return true;
	}
	return false;
}
