/* Sleeps until the rings should be drained. */
#ifndef XP_DAEMON_SOURCE_PERF_POLLER_H
#define XP_DAEMON_SOURCE_PERF_POLLER_H

#include "daemon/source/perf/rings.h"
#include "daemon/system/tasks.h"

/* Set the first four, and zero the rest. */
struct xp_poller {
	const struct xp_rings *rings; /* may gain CPUs */
	struct xp_tasks *tasks;
	int signal_fd;
	bool frugal; /* fewer wake-ups matter more than opening a brief file in time */
	GArray *fds;
	uint64_t pause_ns, paused_until, missed_files;
};

/* Returns whether a signal is waiting. */
bool xp_poller_sleep(struct xp_poller *poller, uint64_t latest_ns);

void xp_poller_clear(struct xp_poller *poller);

#endif
