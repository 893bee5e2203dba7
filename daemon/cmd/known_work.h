/*
 * Work whose events are known, for the self-test and for tests/workloads/known.c. Each kind has a
 * function that causes the event, and a control that takes about as long or less, and causes a
 * known part of that. It needs only the C library.
 */
#ifndef XP_DAEMON_CMD_KNOWN_WORK_H
#define XP_DAEMON_CMD_KNOWN_WORK_H

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

struct xp_known_work {
	const char *event;
	const char *step; /* what the cause does so many times */
	void (*cause)(uint64_t steps), (*control)(uint64_t steps);
	const char *start, *end; /* of the cause's code */
	uint64_t steps;		 /* in each round */
	double least, most;	 /* events for each step of the cause; 0 for the clock */
	double share;		 /* the cause's part of the events of both */
};

enum {
	XP_KNOWN_ROUNDS = 10, /* of cause and control, so that both meet the same conditions */
	XP_KNOWN_WORKS = 5
};

extern const struct xp_known_work xp_known_works[XP_KNOWN_WORKS];

/* Comes before any work. False if memory is short; what it maps is left to the exit. */
bool xp_known_work_prepare(void);

#endif
