/* What the Go runtime had noted of a thread's two stacks at the moment of a sample. */
#ifndef XP_DAEMON_GO_THREAD_H
#define XP_DAEMON_GO_THREAD_H

#include <stdint.h>

struct xp_go_stack {
	uint64_t low, high;
	uint64_t sp; /* where the thread last left it; stale or 0 while it runs there */
};

struct xp_go_thread {
	struct xp_go_stack system, goroutine; /* the latter is all 0 if there is none */
	uint64_t pc, link;		      /* with which it left the goroutine's */
};

#endif
