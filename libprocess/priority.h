/* Puts the draining thread ahead of others, if privilege allows, while it samples. */
#ifndef XP_PROCESS_PRIORITY_H
#define XP_PROCESS_PRIORITY_H

#include <sched.h>
#include <stdbool.h>

/* What the thread had before. Starts as zeros. */
struct xp_priority {
	bool raised;
	int policy, nice;
	struct sched_param param;
};

/* Both act on the calling thread alone. A thread that it starts restores itself, from a copy. */
void xp_priority_raise(struct xp_priority *priority, bool real_time);
void xp_priority_restore(struct xp_priority *priority);

#endif
