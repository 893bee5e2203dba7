/* The terms between the slashes of "pmu/event=0x3c,umask=1/" and "cycles/period=1000/". */
#ifndef XP_EVENTS_TERMS_H
#define XP_EVENTS_TERMS_H

#include "libevents/counters.h"

/* Appends a counter for each PMU that `pmu_name` stands for. Returns 1 if it stands for none. */
int xp_terms_encode(struct xp_catalog *catalog, const char *pmu_name, const char *terms,
		    GArray *events, struct xp_error *err);

/* Applies terms to a counter that a name gave. */
int xp_terms_apply(struct xp_catalog *catalog, const char *terms, struct xp_event *event,
		   struct xp_error *err);

/* Appends a counter for each PMU that has an event of that name in sysfs; there may be none. */
int xp_terms_encode_alias(struct xp_catalog *catalog, const char *name, GArray *events,
			  struct xp_error *err);

#endif
