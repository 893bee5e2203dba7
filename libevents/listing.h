/* Every name that a catalog has. */
#ifndef XP_EVENTS_LISTING_H
#define XP_EVENTS_LISTING_H

#include "libevents/catalog.h"

enum xp_event_category {
	XP_CATEGORY_HARDWARE,
	XP_CATEGORY_SOFTWARE,
	XP_CATEGORY_CACHE,
	XP_CATEGORY_METRIC,
	XP_CATEGORY_CPU,
	XP_CATEGORY_PMU,
	XP_CATEGORY_TRACEPOINT,
	XP_CATEGORY_GIVEN, /* by the user, and in no list */
	XP_CATEGORY_COUNT,
};

/* `event` is borrowed for the call. Only parsing its name gives the codes for certain. */
typedef void xp_listing_visitor(void *user, enum xp_event_category category,
				const struct xp_named_event *event);

/* In the order of the categories. */
int xp_listing_each(struct xp_catalog *catalog, bool tracepoints, xp_listing_visitor *visit,
		    void *user, struct xp_error *err);

#endif
