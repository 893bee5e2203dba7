/* A recording's figures since its start, and a segment's part of them. */
#ifndef XP_DAEMON_RUN_TOTALS_H
#define XP_DAEMON_RUN_TOTALS_H

#include "daemon/source/perf/sampler.h"
#include "daemon/store/batch.h"

struct xp_totals {
	struct xp_tally tallies[XP_MAX_EVENTS];
	struct xp_progress progress;
};

/* From the sampler's last read and drain. The time and the idle time are the caller's to set. */
void xp_totals_update(struct xp_totals *totals, const struct xp_sampler *sampler, size_t events,
		      uint64_t least_cpu_ns);

/* Sets the batch's tallies and progress to what has been added since `base`. */
void xp_totals_since(const struct xp_totals *now, const struct xp_totals *base, size_t events,
		     struct xp_batch *batch);

#endif
