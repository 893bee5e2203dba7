/* The counters of a recording: opens them, turns them on and off, and adds up their values. */
#ifndef XP_DAEMON_SOURCE_PERF_COUNTERS_H
#define XP_DAEMON_SOURCE_PERF_COUNTERS_H

#include "daemon/sample.h"
#include "daemon/source/perf/plan.h"
#include "daemon/source/perf/rings.h"
#include "libperf/counter.h"

/* The event of the counters that report mappings and tasks, which perf calls the sideband. */
enum {
	XP_SIDEBAND = XP_MAX_EVENTS
};

struct xp_counters;

enum xp_watch_kind {
	XP_WATCH_CHILD,	       /* id: a pid; it starts at its exec, and descendants inherit it */
	XP_WATCH_THREAD,       /* id: a tid; its future threads and children inherit */
	XP_WATCH_LONE_THREAD,  /* id: a tid; nothing inherits, and its mappings are left to the next
				*/
	XP_WATCH_THREAD_TASKS, /* as XP_WATCH_THREAD, but only mappings and tasks */
	XP_WATCH_CGROUP,       /* id: a descriptor */
	XP_WATCH_SYSTEM,
	/* Only mappings and tasks, but on every CPU. Later watches then leave those to it. */
	XP_WATCH_TASKS,
	XP_WATCH_KERNEL, /* only the code that the kernel generates; enabled at once */
	/* Only wakings, on every CPU; enabled at once. id: the event of the waits. */
	XP_WATCH_WAKINGS,
};

/* When a counter runs: see run/standby.h. */
enum xp_counter_set {
	XP_SET_ALWAYS,
	XP_SET_USUAL,
	XP_SET_STANDBY,
};

/* How to take the records of one counter. */
struct xp_counter_role {
	uint64_t id; /* the one in its records */
	const struct perf_event_attr *attr;
	uint32_t event;
	struct xp_observer observer;
	double share; /* of its event's samples; each weighs that much of its period */
	enum xp_counter_set set;
	guint ring;	    /* the index of its CPU among the rings */
	bool bpf_copies;    /* its stacks, in perf's place */
	bool reduced;	    /* it copies less of the stack than the recording asked for */
	bool only_arrivals; /* its CPU is not sampled, so only switches onto it count */
	bool of_wakings;    /* its samples are of those who end its event's waits */
	bool for_pauses;    /* it only tells of switches, for standstill.h */
};

/*
 * Borrows all. `cpus` lists those to sample; "" for all. If `delayed`, a child's exec starts only
 * its sideband.
 */
struct xp_counters *xp_counters_new(const struct xp_plan *plan, struct xp_rings *rings,
				    const char *cpus, bool delayed);
void xp_counters_free(struct xp_counters *counters);

/* Comes before any watch. Each sample then wakes its ring, which gets the switches too. */
void xp_counters_serve_pauses(struct xp_counters *counters);

/*
 * Opens every event on every CPU, disabled. After a failure, none of them is left open. A thread's
 * sideband starts at once, and so tells which tasks have inherited the counters.
 */
int xp_counters_watch(struct xp_counters *counters, enum xp_watch_kind kind, int id,
		      struct xp_error *err);

/*
 * Opens shared standby counters on a cgroup, or with -1 on the system, in the place of any
 * earlier ones. They start with the next xp_counters_set_standby().
 */
int xp_counters_share(struct xp_counters *counters, int cgroup_fd, struct xp_error *err);

/* Whether so many threads were watched that the later ones have no usual counters. */
bool xp_counters_need_shared(const struct xp_counters *counters);

void xp_counters_enable_sideband(struct xp_counters *counters);

/* The totals count from here. Returns the CPU time that the targets had been seen to use before. */
uint64_t xp_counters_enable_events(struct xp_counters *counters);

/*
 * Starts the standby counters and stops the usual ones, or the reverse, after a drain. It sets
 * every inherited copy, even if nothing changes.
 */
void xp_counters_set_standby(struct xp_counters *counters, bool standby);
bool xp_counters_are_on_standby(const struct xp_counters *counters);

/* At a change both sets run for a moment. This tells which one's samples count at a time. */
bool xp_counters_set_is_active(const struct xp_counters *counters, enum xp_counter_set set,
			       uint64_t time_ns);

void xp_counters_disable(struct xp_counters *counters);

/*
 * A CPU that goes offline loses its counters for good. This tells whether one has some that the
 * last read found alive; for the watches of whole CPUs or cgroups only.
 */
bool xp_counters_cover(const struct xp_counters *counters, int cpu);

/* Starts those watches on a CPU, in the place of any counters that it has. The rings may move. */
int xp_counters_join(struct xp_counters *counters, int cpu, struct xp_error *err);

/* NULL for an id that is none of theirs. */
const struct xp_counter_role *xp_counters_find(const struct xp_counters *counters, uint64_t id);

/* The same on another thread, which may read only the role's `attr`. */
const struct xp_counter_role *xp_counters_find_locked(struct xp_counters *counters, uint64_t id);

size_t xp_counters_open_count(const struct xp_counters *counters);

/* Whether the kernel tells each counter's losses, as it does from Linux 6.0. */
bool xp_counters_know_loss(const struct xp_counters *counters);

/* Asks every counter for its values; each costs a system call, and may interrupt a CPU. */
void xp_counters_read(struct xp_counters *counters);

/*
 * An event's values, or XP_SIDEBAND's, as of the last read. The count leaves out the shared
 * counters, since nothing tells the target's part of theirs.
 */
struct xp_counter_value xp_counters_total(const struct xp_counters *counters, uint32_t event);

/* The CPU time of all that is watched since the events were enabled, as of the last read. */
uint64_t xp_counters_cpu_ns(const struct xp_counters *counters);

#endif
