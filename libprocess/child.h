/* The command: forked, held until its counters are ready, then left entirely to itself. */
#ifndef XP_PROCESS_CHILD_H
#define XP_PROCESS_CHILD_H

#include <stdbool.h>
#include <stdint.h>
#include <sys/types.h>

#include "libprocess/original_state.h"

struct xp_child {
	pid_t pid;	    /* 0 before it is forked and after it is reaped */
	char **environment; /* to be set before the fork; NULL for this process's own */
	int channel;
	bool released;
	int status;		 /* once it has ended, as a shell would give it */
	int signal;		 /* that ended it, or 0 */
	uint64_t cpu_ns;	 /* its own, and that of the descendants that it waited for */
	uint64_t resident_bytes; /* the most that any one of them had */
};

/* Comes before any thread is started. */
int xp_child_fork(struct xp_child *child, char *const *argv,
		  const struct xp_original_state *original, struct xp_error *err);

/* Lets it go. `channel` becomes readable once its exec has succeeded or failed. */
void xp_child_release(struct xp_child *child);

/* Lets it go and waits for that. If its exec fails, it is reaped, and `status` is 126 or 127. */
int xp_child_exec(struct xp_child *child, const char *name, struct xp_error *err);

/* Ends a child that was never let go. */
void xp_child_cancel(struct xp_child *child);

/* Reaps it if it has ended, without waiting. */
bool xp_child_has_ended(struct xp_child *child);

#endif
