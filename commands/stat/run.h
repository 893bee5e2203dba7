/* One run: points a meter at the target, starts the command, and counts until the end. */
#ifndef XP_COMMANDS_STAT_RUN_H
#define XP_COMMANDS_STAT_RUN_H

#include "commands/stat/follower.h"
#include "commands/stat/functions.h"
#include "libprocess/signals.h"

/* What the runs share. Set all but the last two. */
struct xp_runner {
	const struct xp_stat_request *request;
	const struct xp_choice *choice;
	const struct xp_functions *functions;
	const struct xp_original_state *original_state;
	const struct xp_witness *witness;
	GPtrArray *notes; /* a run may add sentences (char *) */

	/* These may block: another thread does the counting. False from the second stops that. */
	void (*on_start)(void *user);
	bool (*on_interval)(void *user, const struct xp_count_set *change, uint64_t time_ns);
	void *user;

	struct xp_child child;
	bool interrupted; /* a signal came */
};

/*
 * Fills a new set, which the caller clears whatever the result. If the command could not be
 * run, child.status says so. The command may outlast the counting.
 */
int xp_run(struct xp_runner *runner, struct xp_count_set *count_set, struct xp_error *err);

/* Waits for the command, if there is one, and returns its status as a shell would. */
int xp_run_wait(struct xp_runner *runner);

#endif
