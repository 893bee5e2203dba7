/* The command or the running processes that are measured, and the wait for their end. */
#ifndef XP_PROCESS_TARGET_H
#define XP_PROCESS_TARGET_H

#include <glib.h>

#include "libprocess/child.h"
#include "libprocess/signals.h"

/* A zeroed struct may be closed. */
struct xp_target {
	struct xp_original_state original;
	struct xp_witness witness;
	struct xp_child child;
	GArray *pidfds;	  /* of the watched processes that may still run */
	int interruption; /* a signal that asked for the end, which a command may have survived */
	bool ends_on_signal; /* even then */
};

/* Takes over this process's signals and limits. Comes before any thread is started. */
int xp_target_open(struct xp_target *target, bool has_command, struct xp_error *err);

/* A command that was started is left running. */
void xp_target_close(struct xp_target *target);

/*
 * Returns the process that a user means by the id of any of its threads, or -errno. Unless `pids`
 * (uint32_t) has it, it is added to that and to the description.
 */
int xp_target_find_process(uint32_t id, GArray *pids, GString *description, struct xp_error *err);

/*
 * Checks that a user's `tids` all live, takes out repeats, and describes them. Adds their processes
 * to `pids`, each once. Both hold uint32_t.
 */
int xp_target_find_threads(GArray *tids, GArray *pids, GString *description, struct xp_error *err);

/* Adds one to `pidfds`. Returns 1 if it has exited, but is not reaped yet. */
int xp_target_watch(struct xp_target *target, uint32_t pid, struct xp_error *err);

/* A descriptor that becomes readable when a watched process ends; -1 once all have. */
int xp_target_living_fd(struct xp_target *target);

/* Whether any of these lives. Before Linux 6.9 no descriptor tells of a thread's end. */
bool xp_target_has_living_thread(const GArray *tids);

/* For when original.signal_fd is readable: passes the signals on. Returns whether to stop. */
bool xp_target_take_signals(struct xp_target *target);

/* Waits for the command, if there is one, and returns its status as a shell would. */
int xp_target_wait(struct xp_target *target);

#endif
