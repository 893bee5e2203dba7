/* Settles with the kernel which events will be counted, and which metrics follow from them. */
#ifndef XP_COMMANDS_STAT_CHOICE_H
#define XP_COMMANDS_STAT_CHOICE_H

#include "commands/stat/request.h"
#include "libevents/event_selection.h"
#include "libperf/trial.h"

struct xp_choice {
	struct xp_event_selection selection; /* its `events` are the counters */
	GArray *firsts;			     /* guint: for each event, its first counter */
	GArray *event_of;		     /* guint: for each counter, its event */
	struct xp_trial trial;
};

/* Adds to `notes` a sentence (char *) for what was left out. */
int xp_choice_make(const struct xp_stat_request *request, struct xp_choice *choice,
		   GPtrArray *notes, struct xp_error *err);

static inline const struct xp_event *xp_choice_event(const struct xp_choice *choice, guint event)
{
	return XP_EVENT_AT(choice->selection.events, g_array_index(choice->firsts, guint, event));
}

#endif
