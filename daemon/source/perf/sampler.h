/* The way of the records from the rings to the pipeline, and what became of each event's samples.
 */
#ifndef XP_DAEMON_SOURCE_PERF_SAMPLER_H
#define XP_DAEMON_SOURCE_PERF_SAMPLER_H

#include "daemon/source/perf/counters.h"

struct xp_sampler;

/* Borrows all. The rings may gain CPUs. */
struct xp_sampler *xp_sampler_new(const struct xp_plan *plan, struct xp_rings *rings,
				  struct xp_counters *counters, struct xp_pipeline *pipeline);
void xp_sampler_free(struct xp_sampler *sampler);

void xp_sampler_drain(struct xp_sampler *sampler);

/* Takes the samples of the standby counters from now on, or of the usual ones. Follows a drain. */
void xp_sampler_set_standby(struct xp_sampler *sampler, bool standby);

/* An event's figures since the start, or XP_SIDEBAND's, as of the last read and drain. */
struct xp_tally xp_sampler_tally(const struct xp_sampler *sampler, uint32_t event);

/* The CPU time of the targets, as of the last read. */
uint64_t xp_sampler_cpu_ns(const struct xp_sampler *sampler);

#endif
