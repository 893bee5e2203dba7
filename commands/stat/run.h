/* One run: points a meter at the target, starts the command, and counts until the end. */
#ifndef XP_COMMANDS_STAT_RUN_H
#define XP_COMMANDS_STAT_RUN_H

#include "commands/stat/follower.h"
#include "commands/stat/functions.h"
#include "libprocess/target.h"

/* What the runs share. It is never freed, so a command keeps it in static storage. */
struct xp_runner {
	struct xp_stat_request request;

	/* These may block: another thread does the counting. False from the second stops that. */
	void (*on_start)(void *user);
	bool (*on_interval)(void *user, const struct xp_count_set *change, uint64_t time_ns);
	void *user;

	/* Set by xp_runner_open(). */
	struct xp_target target;
	struct xp_choice choice;
	struct xp_functions functions;
	GPtrArray *notes; /* a run may add sentences (char *) */
};

/* Whatever the result, the caller closes the target, and the probes of any functions. */
int xp_runner_open(struct xp_runner *runner, struct xp_error *err);

/*
 * Fills a new set, which the caller clears whatever the result. If the command could not be
 * run, its status says so. The command may outlast the counting.
 */
int xp_run(struct xp_runner *runner, struct xp_count_set *set, struct xp_error *err);

#endif
