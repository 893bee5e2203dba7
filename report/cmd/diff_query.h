/* The options that say what is compared with what, and the two selections that they lead to. */
#ifndef XP_REPORT_CMD_DIFF_QUERY_H
#define XP_REPORT_CMD_DIFF_QUERY_H

#include "report/cmd/query.h"
#include "report/diff/comparison.h"

struct xp_diff_query {
	/* As popt and the command leave them. */
	struct xp_query both;
	char **operands;
	char *since[XP_SIDES], *until[XP_SIDES], *at[XP_SIDES], *per;
	int normalize, per_second;
	struct poptOption options[10];

	struct xp_query sides[XP_SIDES];
};

/* The popt table of the options that only a comparison has. `both` has its own. */
struct poptOption *xp_diff_query_options(struct xp_diff_query *query);

static inline bool xp_diff_query_has_windows(const struct xp_diff_query *query)
{
	return query->since[XP_OLD] || query->until[XP_OLD] || query->since[XP_NEW] ||
	       query->until[XP_NEW] || query->at[XP_OLD] || query->at[XP_NEW];
}

/* Refuses bad options, and sets the basis. */
int xp_diff_query_read(const struct xp_diff_query *query, struct xp_diff_options *options,
		       struct xp_error *err);

/* As xp_query_run(), for both sides. It adds to the needs what any comparison has. */
int xp_diff_query_run(struct xp_diff_query *query, const struct xp_diff_options *options,
		      struct xp_needs needs);

#endif
