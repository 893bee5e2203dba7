/* The options that every reader takes, and the filtered profile that they lead to. */
#ifndef XP_REPORT_CMD_QUERY_H
#define XP_REPORT_CMD_QUERY_H

#include <popt.h>

#include "report/cmd/lookup_options.h"
#include "report/fleet/source.h"
#include "report/load/load.h"
#include "report/load/unpacked.h"
#include "report/model/filter.h"

/* A zeroed struct may be cleared. */
struct xp_query {
	bool is_local; /* set before the options are made: the command cannot read a fleet */
	char *dir, *session, *output, *since, *until;
	char **pids, **metrics;
	int idle;
	struct xp_patterns patterns;
	struct xp_lookup_options lookup;
	struct xp_fleet_source fleet;
	struct poptOption options[16];

	struct xp_unpacked archive;
	struct xp_profile *profile;
	struct xp_filter filter;
};

/* The popt table that fills in `query`. */
struct poptOption *xp_query_options(struct xp_query *query);

/* What a command does with the profile. */
struct xp_query_needs {
	bool callers, cpus, tasks, cgroups, timeline, lines, inlines;
	unsigned keys;	/* of --by; they also bring what they need of the above */
	bool frameless; /* it shows no code */
	uint64_t period_ns;
	bool events;   /* it shows each event, and so takes no metric unasked */
	bool raw;      /* it weighs by itself, if at all */
	bool sums;     /* it cannot show a ratio */
	bool compared; /* see struct xp_load_options */
};

/* Loads, weighs and filters, and says on stderr what is wrong. Returns 0 or the exit status. */
int xp_query_run(struct xp_query *query, struct xp_query_needs asked);

/* For a format whose stacks start at their command: puts the host's name before that. */
void xp_query_title_hosts(struct xp_query *query);

/* Says on stderr why there is nothing to show, and what the session does hold. */
void xp_query_explain_empty(struct xp_query *query, const char *callee);

void xp_query_clear(struct xp_query *query);

#endif
