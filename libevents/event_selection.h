/* What -e asks for: events, and metrics with the events that they need. */
#ifndef XP_EVENTS_EVENT_SELECTION_H
#define XP_EVENTS_EVENT_SELECTION_H

#include "libevents/counters.h"
#include "libevents/metric.h"

/* In a metric of a selection that is for counting: the nanoseconds that passed. */
#define XP_ELAPSED "elapsed"

/* A zeroed struct may be cleared. */
struct xp_event_selection {
	struct xp_catalog *catalog;
	bool counting;
	GArray *events;	    /* struct xp_event; for sampling, a name comes twice only in groups */
	GPtrArray *metrics; /* struct xp_metric */
	uint32_t groups;
};

/* Borrows the catalog. */
void xp_event_selection_init(struct xp_event_selection *selection, struct xp_catalog *catalog,
			     bool counting);
void xp_event_selection_clear(struct xp_event_selection *selection);

/* Adds a comma list of events, groups and metrics. After a failure, some may be in. */
int xp_event_selection_add(struct xp_event_selection *selection, const char *list,
			   struct xp_error *err);

/* Parses a metric, and adds nothing. */
int xp_event_selection_parse_metric(struct xp_event_selection *selection, const char *text,
				    struct xp_metric **metric, struct xp_error *err);

/* The index of the first counter of an event; -1 if it is not there. */
int xp_event_selection_find(const struct xp_event_selection *selection, const char *name);

bool xp_event_selection_has_term(const struct xp_event_selection *selection, const char *name);

#endif
