/* Whether the events of a group fit the counters and the extra registers of a core together. */
#ifndef XP_EVENTS_SCHEDULE_H
#define XP_EVENTS_SCHEDULE_H

#include "libevents/table.h"

/*
 * `members` (struct xp_event) are those that this kind of core counts, as generic or raw events.
 * `subject` names the CPU for the message.
 */
int xp_schedule_check(const struct xp_table *model, const GArray *members, const char *subject,
		      struct xp_error *err);

/* Whether the event is one of these generic events or raw codes. */
bool xp_schedule_is_among(const struct xp_table *model, char *const *names,
			  const struct xp_event *event);

#endif
