/*
 * Bounds the time that a thread loses to its breakpoints, which would also distort its profile.
 *
 * While any is set, a processor may run `rep movs` and `rep stos` dozens of times slower, and those
 * are how libc and the kernel copy and clear memory. The samples show the time in libc's. An
 * ordinary user has no samples of the kernel, so all system time beyond a usual share counts too.
 */
#ifndef XP_DAEMON_STACK_SLOWDOWN_H
#define XP_DAEMON_STACK_SLOWDOWN_H

#include "daemon/stack/unwind/chain.h"
#include "daemon/system/stack_watcher.h"

/* Of one thread. It starts zeroed. */
struct xp_slowdown {
	uint64_t paid_ns; /* when passing time has made up for it */
	uint64_t reviewed_ns, user_ns, system_ns;
	uint64_t spare_ns;	   /* of the usual share of system time */
	uint32_t samples, strings; /* since the review; the second are in such instructions */
};

/* For each sample while the thread has a breakpoint. */
void xp_slowdown_note(struct xp_slowdown *slowdown, const struct xp_user_stack *stack);

/* Whether the thread should have none for now. Ask at each drain while it has one. */
bool xp_slowdown_is_too_great(struct xp_slowdown *slowdown, const struct xp_stack_watcher *watcher,
			      uint32_t tid, uint64_t now_ns);

#endif
