/* Points the counters at a command, at running processes or at the system. */
#ifndef XP_DAEMON_SOURCE_PERF_TARGET_H
#define XP_DAEMON_SOURCE_PERF_TARGET_H

#include "daemon/source/perf/sampler.h"
#include "libprocess/child.h"

/* A zeroed struct may be closed. */
struct xp_target {
	const struct xp_request *request;
	struct xp_counters *counters;
	struct xp_sampler *sampler;
	struct xp_tasks *tasks;
	struct xp_child child;
	int cgroup_fd;	      /* if positive: -G's */
	GArray *processes;    /* -p's */
	GHashTable *attached; /* tid to pid */
	size_t left_out; /* descendants of -p's processes, which only --children would sample */
	char *description;
};

/* Opens the counters, disabled, and forks the command, held. Comes before any thread starts. */
int xp_target_open(struct xp_target *target, const struct xp_original_state *original_state,
		   struct xp_error *err);

/* Enables the counters, but for those of a command, which wait for its exec. */
void xp_target_enable(struct xp_target *target);

/* Whether the command, or every -p process, has ended. */
bool xp_target_has_ended(struct xp_target *target);

/* Whether the cgroup of -G has been removed. One that takes its name is another. */
bool xp_target_lost_cgroup(const struct xp_target *target);

/* A command that was started is left running. */
void xp_target_close(struct xp_target *target);

#endif
