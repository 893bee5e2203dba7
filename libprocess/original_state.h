/* What the collector changes in its own process, and hands back to the command unchanged. */
#ifndef XP_PROCESS_ORIGINAL_STATE_H
#define XP_PROCESS_ORIGINAL_STATE_H

#include <signal.h>
#include <sys/resource.h>

#include "libbase/error.h"

struct xp_original_state {
	sigset_t mask;
	struct sigaction on_child;
	struct rlimit files, locked;
	int signal_fd; /* delivers SIGCHLD, and the signals that would have ended the collector */
};

/*
 * Raises the limits on descriptors and locked memory, and turns signals into a descriptor.
 * Comes before any thread is started.
 */
int xp_original_state_take(struct xp_original_state *original, struct xp_error *err);

/* For the child, before its exec. Async-signal-safe. */
void xp_original_state_restore(const struct xp_original_state *original);

/*
 * Lets go of the inherited descriptors other than stderr, once the child has them: the other end
 * of a pipe must see it close when the command closes it.
 */
void xp_original_state_close_streams(void);

#endif
