/* One descriptor from perf_event_open(2). */
#ifndef XP_PERF_COUNTER_H
#define XP_PERF_COUNTER_H

#include <linux/perf_event.h>
#include <stdbool.h>
#include <stdint.h>

/* PERF_FORMAT_LOST, which headers before Linux 6.0 lack. */
#define XP_FORMAT_LOST (1ULL << 4)

struct xp_counter_value {
	uint64_t count;
	uint64_t enabled_ns, running_ns;
	uint64_t lost; /* 0 if the kernel cannot tell */
};

/* What a counter watches: the arguments of the system call. */
struct xp_counter_scope {
	int pid; /* or a cgroup's descriptor */
	int cpu;
	unsigned long flags;
};

/* Whether a PMU counts it, and not the kernel itself. */
static inline bool xp_counter_is_hardware(const struct perf_event_attr *attr)
{
	return attr->type != PERF_TYPE_SOFTWARE && attr->type != PERF_TYPE_TRACEPOINT &&
	       attr->type != PERF_TYPE_BREAKPOINT;
}

/*
 * Returns a descriptor or -errno. Sets the read format. Optional fields that an older kernel
 * refuses are cleared from *attr, on success only.
 */
int xp_counter_open(struct perf_event_attr *attr, struct xp_counter_scope scope);

/* The same, as a member of the group that `leader_fd` leads; -1 for none. */
int xp_counter_open_in(struct perf_event_attr *attr, struct xp_counter_scope scope, int leader_fd);

/* The totals so far, those of inheriting tasks included. */
int xp_counter_read(int fd, struct xp_counter_value *value);

#endif
