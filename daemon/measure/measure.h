/*
 * What a sample weighs. Most weigh what their source says. An event whose kind has a `pairing` has
 * a measure, which keeps each sample until what ends it has come.
 */
#ifndef XP_DAEMON_MEASURE_MEASURE_H
#define XP_DAEMON_MEASURE_MEASURE_H

#include "daemon/stack/stacks.h"
#include "daemon/system/tasks.h"

/* A sample with its thread, its stack and its weight: what a row adds up. */
struct xp_observation {
	struct xp_thread *thread;
	const struct xp_frame *frames; /* innermost first */
	size_t frame_count;	       /* one at least */
	enum xp_walk_end end;
	uint32_t event;
	uint32_t cpu;
	uint64_t time_ns;
	uint64_t length_ns; /* of something that ended at that time */
	int64_t weight;
	bool idle;
	uint8_t branch; /* as in struct xp_row */
	struct xp_row_data data;
	struct xp_image *data_image; /* or NULL */
};

/* All is borrowed for as long as the measure lives. */
struct xp_event_measure_setup {
	const struct xp_event_info *event;
	bool stacks; /* else only leaves are wanted */
	struct xp_tasks *tasks;
	struct xp_stacks *unwinder;
	void (*observe)(void *user, const struct xp_observation *observation);
	void *user;
};

/* Tells the threads that are sampled from those that are only known. Zeroed, it takes all. */
struct xp_thread_scope {
	bool (*includes)(const void *user, const struct xp_thread *thread);
	const void *user;
	const char *cpus; /* a wait counts only if it begins on one of these */
};

/* The first member of each measure. */
struct xp_event_measure {
	/* Whether a sample of this thread is worth unwinding. */
	bool (*wants)(const struct xp_thread *thread);
	void (*sample)(struct xp_event_measure *measure, const struct xp_observation *sample);

	/* A thread's switch, or the FORK that has made it. */
	void (*record)(struct xp_event_measure *measure, struct xp_thread *thread,
		       const struct xp_record *record);

	/* The first finds what is going on already; the second passes on what has been so far. */
	void (*start)(struct xp_event_measure *measure, uint64_t now_ns,
		      struct xp_thread_scope scope);
	void (*flush)(struct xp_event_measure *measure, uint64_t now_ns);
	void (*free)(struct xp_event_measure *measure);
};

/* NULL if the event needs none. */
struct xp_event_measure *xp_event_measure_new(const struct xp_event_measure_setup *setup);

/* That of each pairing. */
struct xp_event_measure *xp_waits_new(const struct xp_event_measure_setup *setup);

#endif
