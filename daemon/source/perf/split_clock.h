/*
 * A counter with a steady period can lock step with periodic work, and then always samples the same
 * part of it. The period of an inherited counter cannot be varied. So a clock's frequency is shared
 * between two counters, in a ratio that each recording draws afresh: neither period is one that a
 * program would choose, and together they keep the rate.
 */
#ifndef XP_DAEMON_SOURCE_PERF_SPLIT_CLOCK_H
#define XP_DAEMON_SOURCE_PERF_SPLIT_CLOCK_H

#include <linux/perf_event.h>
#include <stdint.h>

/* The slower twin's share of the frequency. */
double xp_split_clock_draw(void);

/* A `split` of 0 stands for one counter, as it was asked for. */
static inline unsigned xp_split_clock_count(double split)
{
	return split ? 2 : 1;
}

/* Gives `attr` the rate of twin 0, the slower, or of twin 1. Returns its share of the samples. */
double xp_split_clock_tune(struct perf_event_attr *attr, double split, unsigned twin);

/* A PMU has no counter to spare, so there one runs a few percent faster or slower instead. */
uint64_t xp_split_clock_detune(uint64_t hz, uint64_t most_hz);

/* Each twin counts all that happens, so only its share of a count or a period is its own. */
static inline uint64_t xp_split_clock_part(uint64_t amount, double share)
{
	return share == 1 ? amount : (uint64_t)((double)amount * share + 0.5);
}

#endif
