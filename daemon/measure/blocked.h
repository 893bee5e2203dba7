/* Reads a thread that is blocked from /proc. That needs no privilege, and does not disturb it. */
#ifndef XP_DAEMON_MEASURE_BLOCKED_H
#define XP_DAEMON_MEASURE_BLOCKED_H

#include "daemon/measure/futex.h"
#include "daemon/stack/stacks.h"

/*
 * Leaves its stack in stacks->frames, which has none if the thread cannot be read, and then sets
 * *futex. The caller must make sure that the thread has not run meanwhile.
 */
enum xp_walk_end xp_blocked_read(struct xp_stacks *stacks, struct xp_thread *thread,
				 struct xp_futex *futex);

#endif
