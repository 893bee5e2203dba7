/* Makes perf's samples into what the collector's own events would have given. No system calls. */
#ifndef XP_DAEMON_SOURCE_IMPORT_ADAPTER_H
#define XP_DAEMON_SOURCE_IMPORT_ADAPTER_H

#include "daemon/run/pipeline.h"
#include "libperf/data/manifest.h"
#include "libperf/ring.h"

struct xp_adapted {
	struct perf_event_attr attr;
	struct xp_record record;
	uint64_t chain[XP_RECORD_MAX_BYTES / sizeof(uint64_t) +
		       2]; /* if the record's own will not do */
};

/* The result borrows from `record`. */
void xp_adapt_sample(const struct perf_event_attr *attr, bool off_cpu,
		     const struct xp_record *record, struct xp_adapted *adapted);

/* Gives the pipeline the recorded machine's unwinders, and the run its way of taking stacks. */
void xp_adapt_stacks(const struct xp_manifest *manifest, struct xp_pipeline *pipeline,
		     struct xp_run_info *run);

#endif
