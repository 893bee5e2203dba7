/* Points perf's counters at a command, at running processes or threads, or at the system. */
#ifndef XP_DAEMON_RUN_ATTACHER_H
#define XP_DAEMON_RUN_ATTACHER_H

#include "daemon/source/perf/sampler.h"
#include "daemon/system/tasks.h"
#include "libprocess/target.h"

/* Set the first five, and zero the rest. It lasts until the exit. */
struct xp_attacher {
	const struct xp_request *request;
	struct xp_target *target;
	struct xp_source *source; /* that the counters feed */
	struct xp_counters *counters;
	struct xp_tasks *tasks;
	int cgroup_fd;	   /* if positive: -G's */
	char *cgroup_path; /* likewise, or NULL */
	/* The set of -p's pids and of their descendants', or of the processes of -t. */
	GHashTable *processes;
	GHashTable *attached; /* tid to pid */
	size_t left_out; /* descendants of -p's processes, which only --children would sample */
	char *description;
};

/* Opens the counters, disabled, and forks the command, held. Comes before any thread starts. */
int xp_attacher_open(struct xp_attacher *attacher, struct xp_error *err);

/* Starts to follow tasks and mappings, but for those of a command, which wait for its exec. */
void xp_attacher_follow(struct xp_attacher *attacher);

/* Whether a thread that is known is also a target, as far as /proc tells now. */
bool xp_attacher_samples(const void *attacher, const struct xp_thread *thread);

/* Whether all the processes of -p, or the threads of -t, have ended. */
bool xp_attacher_lost_tasks(const struct xp_attacher *attacher);

/* Whether the cgroup of -G has been removed. One that takes its name is another. */
bool xp_attacher_lost_cgroup(const struct xp_attacher *attacher);

#endif
