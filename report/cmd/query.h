/* The options that every reader takes, and the selection that they lead to. */
#ifndef XP_REPORT_CMD_QUERY_H
#define XP_REPORT_CMD_QUERY_H

#include <popt.h>

#include "report/fleet/source.h"
#include "report/load/load.h"
#include "report/model/selection.h"

/* What a command can do with --metric. */
enum xp_metric_use {
	XP_METRIC_ANY,
	XP_METRIC_SUMS,	  /* it cannot show a ratio */
	XP_METRIC_OWN,	  /* it weighs by itself */
	XP_METRIC_PICKER, /* the same, and --event may name a metric */
};

/* What a command does with wakers. */
enum xp_waker_use {
	XP_WAKERS_IN_PLACE,  /* --wakers puts them in the place of the waiters */
	XP_WAKERS_IN_STACKS, /* it puts them below those */
	XP_WAKERS_IN_PICKER, /* the same; and without it they are an event of their own */
};

struct xp_query {
	/* For the command to set; the first before the options are made. */
	bool is_local; /* it cannot read a fleet */
	unsigned keys; /* of --by; they bring their own needs */
	enum xp_metric_use metric_use;
	enum xp_waker_use waker_use;
	bool whole_heap; /* it shows all of a heap's events at once, unless one is asked for */
	/* It may change the needs, once a session's directory is known. */
	void (*plan)(struct xp_load_options *options);

	/* As popt leaves them. */
	const char *dir, *session, *output, *since, *until, *at, *frames;
	char **pids, **metrics;
	int idle, wakers, hide_idle;
	struct xp_selection_options select;
	struct xp_fleet_source fleet;
	struct poptOption options[24];

	struct xp_load_options loaded; /* an archive's `dir` is where it was unpacked */
	struct xp_profile *profile;
	struct xp_selection *selection;
};

/* The popt table that fills in `query`. */
struct poptOption *xp_query_options(struct xp_query *query);

/* Takes an operand: a session directory, an archive or a session's name; of a fleet, a label. */
void xp_query_point_at(struct xp_query *query, const char *word);

/*
 * Loads and selects, and says on stderr what is wrong. Returns 0 or the exit status. The results
 * are left for the exit to free.
 */
int xp_query_run(struct xp_query *query, struct xp_needs needs);

/* Fills another profile from the same source, and prints nothing. `options` start as `loaded`. */
int xp_query_load_again(const struct xp_query *query, struct xp_load_options options,
			struct xp_profile *profile, struct xp_error *err);

/* The filters, as the command line gave them: a new array of texts such as "--thread a". */
GPtrArray *xp_query_filters(const struct xp_query *query);

/* Says on stderr why there is nothing to show, and what the session does hold. */
void xp_query_explain_empty(const struct xp_query *query, const char *function);

#endif
