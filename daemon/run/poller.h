/* Sleeps until the sources should be drained. */
#ifndef XP_DAEMON_RUN_POLLER_H
#define XP_DAEMON_RUN_POLLER_H

#include "daemon/settings.h"
#include "daemon/source/source.h"
#include "daemon/system/live/images.h"

/* Set the first four, and zero the rest. It lasts until the exit. */
struct xp_poller {
	const struct xp_settings *settings;
	const GPtrArray *sources;
	const struct xp_live_images *images;
	int signal_fd;
	GArray *fds;
	uint64_t pause_ns, paused_until, missed_files;
};

/* For `most_ns`, after any pause, but not beyond `latest_ns`. Returns whether a signal waits. */
bool xp_poller_sleep(struct xp_poller *poller, uint64_t most_ns, uint64_t latest_ns);

#endif
