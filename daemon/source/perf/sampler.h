/* The source that reads perf's rings, and knows what became of each event's samples. */
#ifndef XP_DAEMON_SOURCE_PERF_SAMPLER_H
#define XP_DAEMON_SOURCE_PERF_SAMPLER_H

#include "daemon/source/perf/pausers.h"
#include "daemon/source/source.h"

struct xp_sampler {
	struct xp_source source; /* frees all of it */
	struct xp_rings rings;
	struct xp_counters *counters; /* none is open until a target is watched */
	uint64_t stack_copy;	      /* the most that is copied of every event's stacks */
	uint64_t patience_ns;	      /* for how long a drain may wait for a file system */
	uint64_t overruns;	      /* samples that LOST records have told of */
};

/* Borrows all three. Lowers the plan's stack copy if the rings cannot hold it, and says so. */
int xp_sampler_open(const struct xp_request *request, struct xp_plan *plan,
		    struct xp_sample_sink *sink, struct xp_sampler **result, struct xp_error *err);

/* Has each sample's thread paused (pausers.h). Comes before any watch. */
int xp_sampler_pause(struct xp_sampler *base, const struct xp_pause_hooks *hooks,
		     struct xp_error *err);

#endif
