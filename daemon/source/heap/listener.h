/* The socket over which the target's processes pass their shared memory. Anyone can reach it. */
#ifndef XP_DAEMON_SOURCE_HEAP_LISTENER_H
#define XP_DAEMON_SOURCE_HEAP_LISTENER_H

#include <glib.h>
#include <stdint.h>

#include "libbase/error.h"

struct xp_heap_listener {
	int fd;
	char name[40];	 /* an abstract one, so nothing is left behind */
	GArray *callers; /* that have yet to pass anything */
};

int xp_heap_listener_open(struct xp_heap_listener *listener, struct xp_error *err);

/* Takes one that failed to open too. */
void xp_heap_listener_close(struct xp_heap_listener *listener);

/* Calls `take` with each descriptor that has come, which that then owns, in their order. */
void xp_heap_listener_poll(struct xp_heap_listener *listener,
			   void (*take)(void *user, uint32_t pid, int fd), void *user);

#endif
