/* What a run needs of its counters. There are two kinds: totals, and calls of functions. */
#ifndef XP_COMMANDS_STAT_METER_H
#define XP_COMMANDS_STAT_METER_H

#include "commands/stat/group.h"

struct xp_task {
	uint32_t pid, tid;
	bool inherit; /* its future threads and children count with it */
	bool at_exec; /* counting starts at its exec */
};

struct xp_meter {
	int fd; /* readable when it wants to be served; -1 for never */

	/* What these open counts from start(), or at once if that is past. */
	int (*watch_task)(struct xp_meter *meter, struct xp_task task, struct xp_error *err);
	int (*watch_cpus)(struct xp_meter *meter, struct xp_error *err);

	void (*start)(struct xp_meter *meter);
	void (*serve)(struct xp_meter *meter);

	/* The thread has ended, and /proc still has its name. */
	void (*end_task)(struct xp_meter *meter, uint32_t tid);

	/* It has called exec, which gives any thread the id of its process. */
	void (*exec_task)(struct xp_meter *meter, uint32_t former_tid, uint32_t tid);

	/* Brings the set up to date; if `last`, for good. */
	void (*read)(struct xp_meter *meter, bool last);
	void (*close)(struct xp_meter *meter);
};

/* Borrows all three. */
struct xp_meter *xp_total_meter_new(const struct xp_stat_request *request,
				    const struct xp_choice *choice, struct xp_count_set *set);

/* Borrows the set and what the plan points to. */
struct xp_meter *xp_tracer_new(struct xp_group_plan plan, bool per_thread,
			       struct xp_count_set *set);

#endif
