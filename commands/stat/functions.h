/* The functions of --function: found, probed, and the probes' cost measured. */
#ifndef XP_COMMANDS_STAT_FUNCTIONS_H
#define XP_COMMANDS_STAT_FUNCTIONS_H

#include "commands/stat/cost.h"
#include "commands/stat/count_set.h"

/* A zeroed struct has none. It is never freed, but its probes must be closed. */
struct xp_functions {
	GPtrArray *sites; /* struct xp_sites */
	struct xp_probe_pair *pairs;
	struct xp_probes *probes;
	struct xp_probe_cost *costs[XP_PROBE_KINDS]; /* by event; NULL if not measured */
};

/* Adds to `notes` a sentence (char *) if a cost cannot be measured. */
int xp_functions_prepare(struct xp_functions *functions, const struct xp_stat_request *request,
			 const struct xp_choice *choice, GPtrArray *notes, struct xp_error *err);

/* How much of a subject's raw count the probes are likely to have caused; NaN if unknown. */
double xp_functions_cost(const struct xp_functions *functions, const struct xp_subject *subject,
			 guint event);

/* Adds a sentence for whatever makes a run's counts inexact, or explains its exit status. */
void xp_functions_caveats(const struct xp_functions *functions, const struct xp_count_set *set,
			  int status, GPtrArray *notes);

#endif
