/* Follows the CPUs that come online while whole CPUs are being sampled. */
#ifndef XP_DAEMON_SOURCE_PERF_HOTPLUG_H
#define XP_DAEMON_SOURCE_PERF_HOTPLUG_H

#include "daemon/source/perf/counters.h"
#include "daemon/source/source.h"

/* A zeroed struct does nothing, and may be cleared. */
struct xp_hotplug {
	struct xp_counters *counters;
	struct xp_sample_sink *sink;
	const struct xp_request *request;
	int fd;
	char *online;
	uint64_t looked_ns, checked_ns;
	uint64_t added;
	bool failing;
};

/* Comes after the first three fields are set. */
void xp_hotplug_start(struct xp_hotplug *hotplug);

/* Cheap, and comes before each drain: a new CPU's mappings must not be missed unawares. */
void xp_hotplug_look(struct xp_hotplug *hotplug);

/* Comes after xp_counters_read(), which shows a CPU that went and came back between two looks. */
void xp_hotplug_check(struct xp_hotplug *hotplug);

void xp_hotplug_clear(struct xp_hotplug *hotplug);

#endif
