#include "report/cmd/diff_query.h"

#include <string.h>

#include "libbase/command.h"
#include "libsession/session.h"

#define MOST_WORK 1e18

struct poptOption *xp_diff_query_options(struct xp_diff_query *query)
{
	/* clang-format off */
	const struct poptOption table[] = {
		{ "normalize", 0, POPT_ARG_NONE, &query->normalize, 0, "Compare shares, not weights", NULL },
		{ "per-second", 0, POPT_ARG_NONE, &query->per_second, 0,
		  "Compare rates, for recordings of different lengths", NULL },
		{ "per", 0, POPT_ARG_STRING, &query->per, 0,
		  "Divide by the work that each side did, such as its requests", "N_OLD,N_NEW" },
		{ "old-since", 0, POPT_ARG_STRING, &query->since[XP_OLD], 0, "--since, for OLD alone", "TIME" },
		{ "old-until", 0, POPT_ARG_STRING, &query->until[XP_OLD], 0, "--until, for OLD alone", "TIME" },
		{ "new-since", 0, POPT_ARG_STRING, &query->since[XP_NEW], 0, "--since, for NEW alone", "TIME" },
		{ "new-until", 0, POPT_ARG_STRING, &query->until[XP_NEW], 0, "--until, for NEW alone", "TIME" },
		{ "old-at", 0, POPT_ARG_STRING, &query->at[XP_OLD], 0, "--at, for OLD alone", "WHEN" },
		{ "new-at", 0, POPT_ARG_STRING, &query->at[XP_NEW], 0, "--at, for NEW alone", "WHEN" },
		POPT_TABLEEND,
	};
	/* clang-format on */

	G_STATIC_ASSERT(sizeof(table) <= sizeof(query->options));
	return memcpy(query->options, table, sizeof(table));
}

static int read_work(const char *text, double *work, struct xp_error *err)
{
	g_auto(GStrv) parts = g_strsplit(text, ",", 0);
	bool good = g_strv_length(parts) == XP_SIDES;

	for (int side = 0; side < XP_SIDES && good; side++) {
		char *end;

		work[side] = g_ascii_strtod(g_strstrip(parts[side]), &end);
		good = !*end && work[side] >= 1 / MOST_WORK && work[side] <= MOST_WORK;
	}
	return good ? 0 :
		      xp_refuse(
			      err, -EINVAL,
			      "--per takes two positive numbers with one comma between them, as in 20000,120000, not '%s'",
			      text);
}

int xp_diff_query_read(const struct xp_diff_query *query, struct xp_diff_options *options,
		       struct xp_error *err)
{
	guint given = g_strv_length(query->operands);

	if (given > XP_SIDES)
		return xp_refuse(err, -EINVAL, "diff compares two profiles; '%s' is a third",
				 query->operands[XP_SIDES]);
	if (query->both.fleet.url && given < XP_SIDES && !xp_diff_query_has_windows(query))
		return xp_refuse(
			err, -EINVAL,
			"with --clickhouse, give each side a label, as in 'version=1 version=2', or a window");
	if (given && query->both.session)
		return xp_refuse(err, -EINVAL, "choose one of --session and OLD NEW");
	if (query->normalize + query->per_second + (query->per != NULL) > 1)
		return xp_refuse(err, -EINVAL, "choose one of --normalize, --per-second and --per");
	options->basis = query->normalize  ? XP_PER_TOTAL :
			 query->per_second ? XP_PER_SECOND :
			 query->per	   ? XP_PER_WORK :
					     XP_PER_RUN;
	return query->per ? read_work(query->per, options->work, err) : 0;
}

/* Makes the query of one side. */
static void point_at_side(const struct xp_diff_query *o, int side, struct xp_query *query)
{
	bool windows = xp_diff_query_has_windows(o);
	int given = (int)g_strv_length(o->operands);
	const char *word = side < given	    ? o->operands[side] :
			   windows && given ? *o->operands :
					      NULL;

	*query = o->both;
	/* A query consumes these lists. */
	query->fleet.hosts = g_strdupv(query->fleet.hosts);
	query->fleet.labels = g_strdupv(query->fleet.labels);
	query->select.patterns.cgroups = g_strdupv(query->select.patterns.cgroups);
	if (word)
		xp_query_point_at(query, word);
	else if (side == XP_OLD && !windows && !query->fleet.url)
		query->session = XP_PREVIOUS;
	if (o->since[side])
		query->since = o->since[side];
	if (o->until[side])
		query->until = o->until[side];
	if (o->at[side])
		query->at = o->at[side];
}

/* An empty side would make every row grow, or let a regression pass. */
static int check_side(const struct xp_query *query, int side, const struct xp_diff_options *options)
{
	if (!query->profile->elapsed_ns && !query->selection->stacks->len) {
		xp_say("the %s side is empty", xp_side_name(side));
		xp_query_explain_empty(query, NULL);
		return XP_EXIT_FAILURE;
	}
	if (options->inclusive && query->selection->stacks->len && !query->profile->has_callers) {
		xp_say("%s has no stacks, which --total needs", query->profile->path);
		return XP_EXIT_FAILURE;
	}
	if (options->basis == XP_PER_SECOND && xp_profile_is_timeless(query->profile)) {
		xp_say("%s has no times, which --per-second needs", query->profile->path);
		return XP_EXIT_FAILURE;
	}
	if (query->selection->weighed.grand_total.is_ratio && options->basis != XP_PER_RUN) {
		xp_say("%s is a ratio, which takes none of --normalize, --per-second and --per",
		       query->selection->metric->name);
		return XP_EXIT_USAGE;
	}
	return 0;
}

int xp_diff_query_run(struct xp_diff_query *query, const struct xp_diff_options *options,
		      struct xp_needs needs)
{
	int status = 0;

	/* A wait is put down to a caller, so even Self needs them. */
	needs.callers = needs.compared = true;
	needs.names |= (options->keys & XP_FRAME_KEYS) != 0;
	for (int side = 0; side < XP_SIDES && !status; side++) {
		struct xp_query *one = &query->sides[side];

		point_at_side(query, side, one);
		one->keys = options->keys;
		status = xp_query_run(one, needs);
		if (status == XP_EXIT_FAILURE && !*query->operands &&
		    !g_strcmp0(one->session, XP_PREVIOUS))
			xp_say("record twice to compare the last two, or name both: xprof diff OLD NEW");
		if (!status)
			status = check_side(one, side, options);
	}
	return status;
}
