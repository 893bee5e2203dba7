/* The one place where the text of an event becomes a perf_event_attr. */
#ifndef XP_EVENTS_H
#define XP_EVENTS_H

#include <linux/perf_event.h>
#include <stdbool.h>

#include "libbase/error.h"

struct xp_event {
	char name[64];		     /* in its usual spelling, with its modifiers */
	struct perf_event_attr attr; /* type, config and the excluded modes */
	bool modes_chosen;	     /* by :u or :k */
};

/*
 * Encodes NAME[:MODIFIERS], where NAME is a generic event or rNNN, in any letter case.
 * -ENOENT for an unknown name, -EINVAL for bad syntax.
 */
int xp_event_parse(const char *text, struct xp_event *result, struct xp_error *err);

/* Whether the event counts nanoseconds. */
bool xp_event_is_clock(const struct perf_event_attr *attr);

bool xp_event_is_cycles(const struct perf_event_attr *attr);

#endif
