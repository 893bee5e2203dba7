/* Every name that a catalog has. */
#ifndef XP_EVENTS_LISTING_H
#define XP_EVENTS_LISTING_H

#include "libevents/catalog.h"

enum xp_event_kind {
	XP_KIND_HARDWARE,
	XP_KIND_SOFTWARE,
	XP_KIND_CACHE,
	XP_KIND_METRIC,
	XP_KIND_CPU,
	XP_KIND_PMU,
	XP_KIND_TRACEPOINT,
	XP_KIND_GIVEN, /* by the user, and in no list */
	XP_KIND_COUNT,
};

/* Borrowed for the call. Only parsing its name gives the codes for certain. */
struct xp_listed {
	enum xp_event_kind kind;
	struct xp_named_event event;
	const char *expression; /* of a metric; else NULL */
};

typedef void xp_listing_visitor(void *user, const struct xp_listed *listed);

/* In the order of the kinds. */
int xp_listing_each(struct xp_catalog *catalog, bool tracepoints, xp_listing_visitor *visit,
		    void *user, struct xp_error *err);

#endif
