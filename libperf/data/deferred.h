/*
 * With `--call-graph fp,defer` a sample's chain ends in a cookie. The user's callers follow in a
 * record of their own, with that cookie, when the thread leaves the kernel. This holds such samples
 * back until then. Other records overtake them, as a thread may stay in the kernel for hours.
 */
#ifndef XP_PERF_DATA_DEFERRED_H
#define XP_PERF_DATA_DEFERRED_H

#include "libperf/data/reader.h"

struct xp_deferred;

/* Beyond `max_bytes`, the thread that has been silent for longest is given up. */
struct xp_deferred *xp_deferred_new(size_t max_bytes, xp_data_sink *sink, void *user);
void xp_deferred_free(struct xp_deferred *deferred);

/*
 * Takes each record, in time order, and passes on all but the deferred chains. A sample whose
 * callers never come keeps its cookie. `event` and `attr` must last. Returns what the sink does.
 */
int xp_deferred_take(struct xp_deferred *deferred, const struct xp_data_event *event,
		     const struct perf_event_attr *attr, const struct xp_record *record);

/* Passes on what still waits. */
int xp_deferred_finish(struct xp_deferred *deferred);

#endif
