/*
 * libpfm4's names. It is loaded on first use, since linking it would add a millisecond and
 * 2 MB to every start; without it these find nothing. `pmu` is NULL for this machine's.
 */
#ifndef XP_EVENTS_PFM_H
#define XP_EVENTS_PFM_H

#include "libevents/table.h"

struct xp_pfm_core {
	const char *name, *title;
	unsigned counters; /* general and fixed; 0 if that is unknown */
};

/* A core PMU, in any letter case; zeros if there is none. */
struct xp_pfm_core xp_pfm_core(const char *pmu);

/*
 * Encodes "[PMU::]NAME[:MASK...]". XP_UNKNOWN_NAME, with no message, if there is no such event;
 * XP_BAD_SYNTAX for a wrong mask.
 */
int xp_pfm_encode(const char *pmu, const char *text, struct xp_event *event, struct xp_error *err);

/* `event` is borrowed for the call. Its codes are 0: xp_pfm_encode() gives them. */
typedef void xp_pfm_visitor(void *user, const struct xp_named_event *event);
void xp_pfm_each(const char *pmu, xp_pfm_visitor *visit, void *user);

/* Adds the name of each core PMU that has the event. */
void xp_pfm_owners(const char *event, GPtrArray *owners);

#endif
