#include "daemon/run/totals.h"

#include "libsession/coverage.h"

void xp_totals_update(struct xp_totals *totals, const struct xp_sampler *sampler, size_t events,
		      uint64_t least_cpu_ns)
{
	struct xp_progress *progress = &totals->progress;
	uint64_t cpu_ns = MAX(xp_sampler_cpu_ns(sampler), least_cpu_ns);

	for (uint32_t i = 0; i < events; i++)
		totals->tallies[i] = xp_sampler_tally(sampler, i);
	progress->cpu_ns = MAX(progress->cpu_ns, cpu_ns);
	progress->lost_records = xp_sampler_tally(sampler, XP_SIDEBAND).lost;
}

void xp_totals_since(const struct xp_totals *now, const struct xp_totals *base, size_t events,
		     struct xp_batch *batch)
{
	for (size_t i = 0; i < events; i++) {
		batch->tallies[i] = now->tallies[i];
		batch->tallies[i].counted = MAX(now->tallies[i].counted, base->tallies[i].counted);
		xp_tally_add(&batch->tallies[i], &base->tallies[i], -1);
	}
	batch->progress = now->progress;
	xp_progress_add(&batch->progress, &base->progress, -1);
}
