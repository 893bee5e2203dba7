#ifndef XP_BASE_CLOCK_H
#define XP_BASE_CLOCK_H

#include <stdint.h>
#include <time.h>

#define XP_MS 1000000ULL
#define XP_SECOND 1000000000ULL

static inline uint64_t xp_timespec_ns(struct timespec time)
{
	return (uint64_t)time.tv_sec * XP_SECOND + (uint64_t)time.tv_nsec;
}

static inline uint64_t xp_clock_ns(clockid_t clock)
{
	struct timespec now;

	clock_gettime(clock, &now);
	return xp_timespec_ns(now);
}

/* By how much a time namespace puts this process's clock ahead. It is read before main(). */
extern uint64_t xp_clock_offset_ns;
void xp_clock_read_offset(void);

/* The clock of the kernel's records. */
static inline uint64_t xp_now_ns(void)
{
	return xp_clock_ns(CLOCK_MONOTONIC) - xp_clock_offset_ns;
}

#endif
