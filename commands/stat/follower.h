/*
 * Holds each new thread and process, through ptrace, until it has counters of its own. Inherited
 * counters would do without that, but they only give a sum, and before Linux 6.12 a sample cannot
 * carry their values.
 *
 * It belongs to one thread, whose end lets all tasks go without disturbing them. Until then only
 * it may wait for the command. SIGCHLD says when to serve it.
 */
#ifndef XP_COMMANDS_STAT_FOLLOWER_H
#define XP_COMMANDS_STAT_FOLLOWER_H

#include "commands/stat/meter.h"
#include "libprocess/child.h"

/* Zero it, and set the meter. */
struct xp_follower {
	struct xp_meter *meter;
	GHashTable *tasks;
	uint64_t stops;	 /* each cost its task a context switch */
	uint64_t missed; /* tasks that could not be given counters */
	struct xp_error why_missed;
};

/* A stopped follower would freeze its tasks, so Ctrl-Z must wait. Comes before its thread. */
void xp_follower_defer_suspension(bool defer);

/* Follows a thread, which does not stop, and all that it creates. 1 if it is followed already. */
int xp_follower_seize(struct xp_follower *follower, uint32_t tid, struct xp_error *err);

/*
 * Deals with every task that has stopped or ended, and reaps the command if it has. If job control
 * has stopped the command, this process stops too, since the shell is watching that.
 */
void xp_follower_serve(struct xp_follower *follower, struct xp_child *command);

void xp_follower_clear(struct xp_follower *follower);

#endif
