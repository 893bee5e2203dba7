/* Measures what a pair of probes adds to each event, on a function that does next to nothing. */
#ifndef XP_COMMANDS_STAT_COST_H
#define XP_COMMANDS_STAT_COST_H

#include "commands/stat/group.h"

/* For one call. */
struct xp_probe_cost {
	double inside; /* between the two readings: the call's own count has it */
	double whole;  /* the count of a call round it has this */
};

/* Fills one for each event. */
int xp_cost_measure(struct xp_probes *probes, const struct xp_choice *choice,
		    enum xp_probe_kind kind, struct xp_probe_cost *costs, struct xp_error *err);

#endif
