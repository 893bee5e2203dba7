/*
 * What a sample weighs. Most weigh what their source says. A wait (waits.h) and a block of the heap
 * (heap.h) are kept until what ends them has come.
 */
#ifndef XP_DAEMON_MEASURE_OBSERVATION_H
#define XP_DAEMON_MEASURE_OBSERVATION_H

#include "daemon/stack/unwind/frames.h"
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

	/* As in struct xp_row. */
	uint8_t branch, futex;
	bool unfreed;
	uint32_t wait_number;
	uint64_t size;
	struct xp_row_data data;
	struct xp_image *data_image; /* or NULL */

	const struct xp_observation *waker; /* or NULL; its thread may be NULL too */
};

/* Where a measure passes what it has weighed. */
struct xp_observation_sink {
	void (*take)(void *user, const struct xp_observation *observation);
	void *user;
};

#endif
