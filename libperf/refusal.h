/* Turns a refusal by perf_event_open(2) into its cause and its cure, the event apart. */
#ifndef XP_PERF_REFUSAL_H
#define XP_PERF_REFUSAL_H

#include <stdbool.h>

#include "libbase/error.h"
#include "libperf/counter.h"

/* What the answer depends on, gathered apart so that tests can supply it. */
struct xp_refusal_facts {
	int64_t paranoid;
	int64_t max_sample_rate;
	uint64_t max_descriptors;
	bool privileged;	/* has CAP_PERFMON or CAP_SYS_ADMIN */
	bool only_perfmon;	/* of those two */
	bool in_user_namespace; /* where neither counts */
	bool is_root;
	bool seccomp;
	bool perf_missing; /* the kernel was built without perf events */
};

/* Describes in `err` why the event called `name` was refused with `code`. Returns `code`. */
int xp_refusal_explain(const struct xp_refusal_facts *facts, int code, const char *name,
		       const struct perf_event_attr *attr, struct xp_counter_scope scope,
		       struct xp_error *err);

/* The same, with this machine's facts. */
int xp_refusal(int code, const char *name, const struct perf_event_attr *attr,
	       struct xp_counter_scope scope, struct xp_error *err);

/* A sentence on why a group that the kernel accepted may never run, with the cure. */
const char *xp_refusal_of_counters(void);

#endif
