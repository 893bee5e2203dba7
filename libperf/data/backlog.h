/* Records that wait for their turn: perf writes each CPU's ring in one piece. */
#ifndef XP_PERF_DATA_BACKLOG_H
#define XP_PERF_DATA_BACKLOG_H

#include "libperf/data/manifest.h"
#include "libperf/record.h"

/* Free it with g_free(). */
struct xp_held_record {
	const struct xp_data_event *event;
	struct xp_record record; /* points into `bytes` */
	bool is_wait;		 /* see off_cpu.h */
	size_t size;
	uint8_t bytes[];
};

struct xp_backlog_entry {
	uint64_t time_ns, arrival;
	struct xp_held_record *held;
};

/* A zeroed struct is empty. */
struct xp_backlog {
	struct xp_backlog_entry *heap;
	size_t count, capacity;
	size_t bytes; /* about what it all takes */
	uint64_t arrivals;
};

/* Takes over `held`. */
void xp_backlog_add(struct xp_backlog *backlog, uint64_t time_ns, struct xp_held_record *held);

/* The oldest, and of equals the first to come, unless it is after `until_ns`; else NULL. */
struct xp_held_record *xp_backlog_take(struct xp_backlog *backlog, uint64_t until_ns);

void xp_backlog_clear(struct xp_backlog *backlog);

#endif
