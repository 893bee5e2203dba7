/* The options that every reader takes, and the filtered profile that they lead to. */
#ifndef XP_QUERY_H
#define XP_QUERY_H

#include <popt.h>

#include "report/filter.h"
#include "report/load.h"

/* A zeroed struct may be cleared. */
struct xp_query {
	char *dir, *session, *output;
	char **pids;
	int idle;
	struct xp_patterns patterns;
	struct poptOption options[12];

	struct xp_profile *profile;
	struct xp_filter filter;
};

/* The popt table that fills in `query`. */
struct poptOption *xp_query_options(struct xp_query *query);

/* Loads and filters, and says on stderr what is wrong. Returns 0 or the exit status. */
int xp_query_run(struct xp_query *query, bool callers, bool cpus);

/* Points stdout at the -o file, if there is one. Returns 0 or the exit status. */
int xp_query_redirect(const struct xp_query *query);

/* Says on stderr why there is nothing to show, and what the session does hold. */
void xp_query_explain_empty(struct xp_query *query, const char *callee);

void xp_query_clear(struct xp_query *query);

#endif
