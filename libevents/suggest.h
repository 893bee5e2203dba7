/* What to say of a name that a CPU does not have. */
#ifndef XP_EVENTS_SUGGEST_H
#define XP_EVENTS_SUGGEST_H

#include "libevents/catalog.h"

/* Names the CPUs that have it, or else the nearest name. Returns the fault. */
int xp_suggest(struct xp_catalog *catalog, const char *text, struct xp_error *err);

#endif
