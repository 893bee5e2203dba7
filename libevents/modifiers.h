/* The letters after an event, as in "cycles:upp". */
#ifndef XP_EVENTS_MODIFIERS_H
#define XP_EVENTS_MODIFIERS_H

#include <glib.h>

#include "libevents/events.h"

/* Whether a word is made of them. If not `surely`, it may be a unit mask, such as "I", as well. */
bool xp_is_modifiers(const char *word, bool surely);

/* Sets them in an event that has none yet, and adds them to its name. False for too many p's. */
bool xp_modifiers_apply(const char *letters, struct xp_event *event);

#endif
