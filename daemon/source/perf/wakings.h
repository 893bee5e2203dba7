/*
 * Who ends each wait. The tracepoint sched:sched_waking runs in the waker, so the target's counters
 * see what the target's own threads do. BPF cannot copy a tracepoint's stacks, so perf does. For
 * timers, devices and other processes, each CPU has a further counter, which takes only the
 * kernel's frames.
 */
#ifndef XP_DAEMON_SOURCE_PERF_WAKINGS_H
#define XP_DAEMON_SOURCE_PERF_WAKINGS_H

#include "daemon/sample.h"
#include "libperf/trial.h"

struct xp_wakings {
	struct perf_event_attr attr, of_cpus;
	bool watches_cpus; /* with the second; for the plan to set */
	size_t tid_at;	   /* in a sample's raw data; 0 if they are not sampled */
};

/* Makes a counter like that of the waits, and tries it. */
int xp_wakings_plan(struct xp_wakings *wakings, const struct xp_event *waits,
		    struct xp_trial *trial, struct xp_error *err);

/* False if the record says too little. */
bool xp_wakings_decode(const struct xp_wakings *wakings, const struct xp_sample_record *record,
		       struct xp_sample *sample);

#endif
