/* Turns a code into the counters that it needs on this machine's PMUs. */
#ifndef XP_EVENTS_COUNTERS_H
#define XP_EVENTS_COUNTERS_H

#include "libevents/catalog.h"

struct xp_event xp_event_blank(const char *name, uint32_t type, uint64_t config);

/* Gives it the code and the extra register of an event in the tables. */
void xp_event_take_code(const struct xp_named_event *named, struct xp_event *event);

/* Makes it a counter of that PMU. A generic event stays generic. */
void xp_event_bind(struct xp_catalog *catalog, const struct xp_pmu *pmu, struct xp_event *event);

/* A counter of a core as the tables know it: generic or raw, without the number of its PMU. */
struct xp_event xp_event_unbound(struct xp_catalog *catalog, const struct xp_event *event);

/* Appends a generic or raw event to `events`: on a hybrid CPU, once for each core PMU. */
void xp_event_spread(struct xp_catalog *catalog, const struct xp_event *event, GArray *events);

/*
 * A group is for counting at the same times. So if one of its members, which start at `first`, is
 * on one kind of core alone, the others leave the other kinds, and their names say so.
 */
int xp_event_narrow_group(struct xp_catalog *catalog, GArray *events, guint first,
			  struct xp_error *err);

#define XP_EVENT_AT(events, index) (&g_array_index(events, struct xp_event, index))

#endif
