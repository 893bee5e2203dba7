/*
 * A command and the processes of -p are sampled by counters that each new task inherits. Those
 * have two weak spots, so for a while standby counters take their place:
 *
 * - Each task starts a fresh period, and so a brief one is never sampled. With privilege, counters
 *   on the CPUs stand by. They run on from task to task, but also interrupt the other tasks of the
 *   target's cgroup, whose samples are thrown away.
 * - Without privilege, the collector takes turns with the target's threads, and beside hundreds of
 *   them its rings overflow. Inherited counters with a lower rate and a short copy stand by.
 */
#ifndef XP_DAEMON_RUN_STANDBY_H
#define XP_DAEMON_RUN_STANDBY_H

#include "daemon/run/pipeline.h"
#include "daemon/source/perf/sampler.h"

/* Set the first four, and zero the rest. It lasts until the exit. */
struct xp_standby {
	const struct xp_request *request;
	const struct xp_plan *plan;
	struct xp_sampler *sampler;
	const struct xp_pipeline *pipeline;

	bool failed;
	uint64_t until_ns;
	uint64_t changed_ns, recheck_ns;

	char *cgroup; /* that of the shared counters; NULL until they are open */
	struct xp_thread_counts thread_counts; /* as last seen, like the next */
	uint64_t cpu_ns, looked_ns;

	uint64_t overruns, hold_ns, drained_ns, counted_ns;
	uint32_t overflows; /* a bit for each of the last drains */
	size_t fewest_threads;
};

/* Comes once the counters of tasks that run already are enabled. */
void xp_standby_start(struct xp_standby *standby, uint64_t now_ns);

/* Follows each drain. Returns when it wants the next, or UINT64_MAX. */
uint64_t xp_standby_update(struct xp_standby *standby);

#endif
