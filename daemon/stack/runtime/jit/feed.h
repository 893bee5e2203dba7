/* Follows one perf map or jitdump. The next process with that pid may rewrite it at any moment. */
#ifndef XP_DAEMON_STACK_RUNTIME_JIT_FEED_H
#define XP_DAEMON_STACK_RUNTIME_JIT_FEED_H

#include "daemon/stack/runtime/jit/growth.h"

struct xp_jit_feed {
	int fd; /* owned, or -1 */
	bool is_dump;
	bool shared; /* another living process has the same file */
	struct stat status;

	/* Private. */
	bool seen;
	bool stale; /* all that it holds is an earlier process's */
	guint mark;
};

/*
 * True, and in *growth all but its image, if the file has changed since the last look, at
 * `looked_ns`. `status` is its present one. What is new is copied, if *budget has that many bytes.
 */
bool xp_jit_feed_look(struct xp_jit_feed *feed, const struct stat *status, uint64_t began_ns,
		      uint64_t looked_ns, uint64_t *budget, struct xp_jit_growth *growth);

#endif
