/* Looks a name up, in the generic events, the CPU's tables, libpfm4, sysfs and tracefs. */
#ifndef XP_EVENTS_NAMES_H
#define XP_EVENTS_NAMES_H

#include "libevents/counters.h"

/*
 * Appends the counters of "NAME[:MASK...]" or of the tracepoints that "SYSTEM:EVENT" matches.
 * A mask may be a number.
 */
int xp_name_encode(struct xp_catalog *catalog, const char *text, GArray *events,
		   struct xp_error *err);

/* A generic event in any spelling, or NULL. */
const struct xp_named_event *xp_name_generic(const struct xp_catalog *catalog, const char *name);

/* OProfile's POWER names end in the number of a group, which perf events do not need. */
void xp_name_drop_group(char *name);

#endif
