/*
 * What an event's weights are. The collector and the readers ask this table, so a new kind of event
 * is a flag in format.h and a row in event_kind.c.
 */
#ifndef XP_SESSION_EVENT_KIND_H
#define XP_SESSION_EVENT_KIND_H

#include "libbase/text.h"
#include "libsession/format.h"

/* Units are told apart by their addresses. */
struct xp_unit {
	const char *name; /* in JSON */
	const char *pprof_name;
	struct xp_figure (*format)(double weight);
};

extern const struct xp_unit xp_unit_events, xp_unit_ns, xp_unit_bytes;

struct xp_event_kind {
	uint64_t flags; /* enum xp_event_flag: those that mark it in a session */
	const struct xp_unit *unit;
	const char *caption; /* follows a total */
	uint64_t grain;	     /* the weight that varies as one from a run to the next */
	bool exact;	     /* a weight is measured; else a sample stands for all since the last */
};

enum xp_kind_id {
	XP_KIND_OCCURRENCES,
	XP_KIND_CPU_TIME,
	XP_KIND_OFF_CPU,
	XP_KIND_ALLOCATED,
	XP_KIND_FREED,
	XP_KIND_COUNT,
};

extern const struct xp_event_kind xp_event_kinds[XP_KIND_COUNT];

const struct xp_event_kind *xp_event_kind(const struct xp_event_info *event);

static inline bool xp_event_is(const struct xp_event_info *event, enum xp_kind_id kind)
{
	return xp_event_kind(event) == &xp_event_kinds[kind];
}

static inline bool xp_event_is_time(const struct xp_event_info *event)
{
	return xp_event_kind(event)->unit == &xp_unit_ns;
}

static inline bool xp_event_is_heap(const struct xp_event_info *event)
{
	return xp_event_kind(event)->unit == &xp_unit_bytes;
}

#define XP_HEAP_ALLOCATED "heap-allocated"
#define XP_HEAP_FREED "heap-freed"
#define XP_HEAP_LIVE "heap-live"

#endif
