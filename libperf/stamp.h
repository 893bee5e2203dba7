/* The clock that stamps records. Its default, the scheduler's, can be read in no other way. */
#ifndef XP_PERF_STAMP_H
#define XP_PERF_STAMP_H

#include <linux/perf_event.h>
#include <stdint.h>

/* One moment. The wall clock is read second, and so can only be late. */
struct xp_stamp {
	uint64_t time_ns, unix_ns;
};

/* With the time that an event like this one would give a record now; zeros if it cannot be had. */
struct xp_stamp xp_stamp_now(const struct perf_event_attr *like);

#endif
