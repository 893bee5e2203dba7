/* Tells from the records of a thread's switches whether it stood still after a sample. */
#ifndef XP_DAEMON_SOURCE_PERF_STANDSTILL_H
#define XP_DAEMON_SOURCE_PERF_STANDSTILL_H

#include "libperf/ring.h"

struct xp_standstill {
	uint32_t tid;
	uint64_t sample_ns;
	uint64_t from_ns, until_ns; /* of a look at the thread */
};

/*
 * Whether the thread left its CPU straight after the sample, and was on none during the look.
 * `rings` are those of all CPUs, and still hold what is newer than the sample. None is changed.
 */
bool xp_standstill_holds(const struct xp_standstill *claim, const struct xp_ring *rings,
			 size_t count);

#endif
