/*
 * The events and the probes as one perf group, on a thread or on a CPU. Each hit of a probe writes
 * the values of all members to the group's ring.
 */
#ifndef XP_COMMANDS_STAT_GROUP_H
#define XP_COMMANDS_STAT_GROUP_H

#include "commands/stat/choice.h"
#include "commands/stat/probes.h"
#include "libperf/ring.h"

/* The members are a leader, the events, each function's entry and return, and on a CPU one more. */
struct xp_group_plan {
	const struct xp_choice *choice;
	const struct xp_probe_pair *pairs;
	guint functions;
};

struct xp_group {
	GArray *fds;
	uint64_t *ids;
	uint64_t *values;  /* as of the last reading */
	uint64_t *changes; /* at the last reading, of the events and then the probes */
	guint members, events;
};

/* What one record says. */
struct xp_group_hit {
	uint32_t pid, tid;
	guint probe; /* twice the function, plus 1 for its return; beyond those, a switch */
	bool has_sp;
	uint64_t sp; /* for a return, as it was at the entry */
};

/* `wanted` is for the leader: whether it is disabled, and until an exec. */
int xp_group_open(struct xp_group *group, const struct xp_group_plan *plan,
		  struct xp_counter_scope scope, struct perf_event_attr wanted,
		  struct xp_ring *ring, size_t ring_bytes, struct xp_error *err);

/* Takes a zeroed or half-open group too. The ring is the caller's. */
void xp_group_close(struct xp_group *group);

static inline int xp_group_fd(const struct xp_group *group)
{
	return g_array_index(group->fds, int, 0);
}

/* Takes the reading in a record of member `id`. False if it has none. */
bool xp_group_take(struct xp_group *group, uint64_t id, const void *record, size_t size,
		   struct xp_group_hit *hit);

/* Takes a reading now. False if the group could not keep its counters. */
bool xp_group_read(struct xp_group *group);

#endif
