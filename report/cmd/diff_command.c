#include <stdlib.h>
#include <string.h>

#include "libbase/command.h"
#include "libbase/extension.h"
#include "libbase/output.h"
#include "libsession/session.h"
#include "report/cmd/commands.h"
#include "report/cmd/html_options.h"
#include "report/cmd/query.h"
#include "report/diff/header.h"
#include "report/diff/print.h"
#include "report/views/label.h"

#define TEXT_THRESHOLD 0.005

enum {
	EXIT_REGRESSION = 3,
	REGRESSIONS_SHOWN = 5
};

enum format {
	TEXT,
	JSON,
	CSV,
	HTML
};

struct options {
	/* As popt leaves them. */
	struct xp_query query;
	char *format_name, *threshold_text, *fail_above_text;
	char *since[XP_SIDES], *until[XP_SIDES];
	char **by, **operands;
	int normalize, per_second, inclusive, inlines, no_pager;

	struct xp_diff_options diff;
	enum format format;
	double threshold, fail_above;
};

static void parse(int argc, char **argv, struct options *o)
{
	/* clang-format off */
	const struct poptOption table[] = {
		{ "by", 0, POPT_ARG_ARGV, &o->by, 0, "The keys, as for report (default: symbol)", "KEYS" },
		{ "fail-above", 0, POPT_ARG_STRING, &o->fail_above_text, 0,
		  "Exit with 3 if a row grew, beyond noise, by more than this much of the old total", "PCT" },
		{ "normalize", 0, POPT_ARG_NONE, &o->normalize, 0, "Compare shares, not weights", NULL },
		{ "per-second", 0, POPT_ARG_NONE, &o->per_second, 0,
		  "Compare rates, for recordings of different lengths", NULL },
		{ "total", 0, POPT_ARG_NONE, &o->inclusive, 0, "Count each function's callees too", NULL },
		{ "inline", 0, POPT_ARG_NONE, &o->inlines, 0, "Take inlined calls for functions", NULL },
		{ "old-since", 0, POPT_ARG_STRING, &o->since[XP_OLD], 0, "--since, for OLD alone", "TIME" },
		{ "old-until", 0, POPT_ARG_STRING, &o->until[XP_OLD], 0, "--until, for OLD alone", "TIME" },
		{ "new-since", 0, POPT_ARG_STRING, &o->since[XP_NEW], 0, "--since, for NEW alone", "TIME" },
		{ "new-until", 0, POPT_ARG_STRING, &o->until[XP_NEW], 0, "--until, for NEW alone", "TIME" },
		{ "threshold", 0, POPT_ARG_STRING, &o->threshold_text, 0,
		  "Hide unmarked rows that are smaller (default: 0.5 for text, else 0)", "PCT" },
		{ "format", 0, POPT_ARG_STRING, &o->format_name, 0, "text, json, csv or html (default: by -o's extension, else text)", "FORMAT" },
		{ "no-pager", 0, POPT_ARG_NONE, &o->no_pager, 0, "Do not page the output", NULL },
		{ NULL, 0, POPT_ARG_INCLUDE_TABLE, xp_query_options(&o->query), 0,
		  "Input, output and filters:", NULL },
		{ NULL, 0, POPT_ARG_INCLUDE_TABLE, xp_html_options, 0, "With --format html:", NULL },
		POPT_TABLEEND,
	};
	/* clang-format on */
	const struct xp_usage usage = {
		.name = "diff",
		.synopsis = "[OPTION...] [OLD [NEW]]",
		.about =
			"Compares two profiles, and marks the changes that are beyond noise. OLD and NEW are\n"
			"session directories, archives or names of sessions (default: previous current).\n"
			"With a window for one side, both default to the same session. With\n"
			"--clickhouse, they are labels.",
		.examples =
			"  xprof diff\n"
			"  xprof diff --fail-above 5 baseline.tar.zst xprof_data\n"
			"  xprof diff --old-since 02:00 --old-until 02:10 --new-since 03:00 --new-until 03:10\n"
			"  xprof diff --clickhouse http://db:8123 --per-second version=1 version=2\n"
			"  xprof diff --format html -o diff.html\n",
		.options = table,
		.takes_operands = true,
	};

	o->operands = xp_command_parse(&usage, argc, argv);
}

static bool has_windows(const struct options *o)
{
	return o->since[XP_OLD] || o->until[XP_OLD] || o->since[XP_NEW] || o->until[XP_NEW];
}

static int read_options(struct options *o, struct xp_error *err)
{
	static const char *const formats[] = { "text", "json", "csv", "html", NULL };
	const unsigned by_symbol = XP_KEY(XP_BY_SYMBOL) | XP_KEY(XP_BY_IMAGE);
	g_auto(GStrv) keys = xp_option_split(o->by);
	int format = xp_format_choose(o->format_name, o->query.output, formats, err);
	int result = format < 0 ? format : xp_keys_parse(keys, &o->diff.keys, err);

	if (result)
		return result;
	o->format = format;
	o->diff.keys = o->diff.keys ? o->diff.keys : by_symbol;
	o->diff.basis = o->normalize ? XP_PER_TOTAL : o->per_second ? XP_PER_SECOND : XP_PER_RUN;
	o->diff.inclusive = o->inclusive;
	o->threshold = format == TEXT ? TEXT_THRESHOLD : 0;
	if (g_strv_length(o->operands) > XP_SIDES)
		return xp_refuse(err, -EINVAL, "diff compares two profiles; '%s' is a third",
				 o->operands[XP_SIDES]);
	if (o->query.fleet.url && g_strv_length(o->operands) < XP_SIDES && !has_windows(o))
		return xp_refuse(
			err, -EINVAL,
			"with --clickhouse, give each side a label, as in 'version=1 version=2', or a window");
	if (*o->operands && o->query.session)
		return xp_refuse(err, -EINVAL, "choose one of --session and OLD NEW");
	if (o->normalize && o->per_second)
		return xp_refuse(err, -EINVAL, "choose one of --normalize and --per-second");
	if (format == HTML && (o->diff.keys != by_symbol || o->inclusive || o->threshold_text))
		return xp_refuse(
			err, -EINVAL,
			"the page shows every function, with its callees; it takes none of --by, --total and --threshold");
	if (o->threshold_text)
		result = xp_option_percent("--threshold", o->threshold_text, &o->threshold, err);
	if (!result && o->fail_above_text)
		result = xp_option_growth("--fail-above", o->fail_above_text, &o->fail_above, err);
	return result;
}

/* A word may name a session and a file, as when sessions are saved under their programs' names. */
static bool names_session(const char *dir, const char *word)
{
	g_autofree char *path = g_build_filename(xp_session_dir(dir), word, NULL);

	if (strchr(word, '/') || *word == '.')
		return false;
	if (g_file_test(path, G_FILE_TEST_IS_DIR))
		return dir || !g_file_test(word, G_FILE_TEST_IS_DIR);
	return !g_file_test(word, G_FILE_TEST_EXISTS);
}

/* Makes the query of one side. */
static void point_at_side(const struct options *o, int side, struct xp_query *query)
{
	bool windows = has_windows(o);
	int given = (int)g_strv_length(o->operands);
	const char *word = side < given	    ? o->operands[side] :
			   windows && given ? *o->operands :
					      NULL;

	*query = o->query;
	/* A query consumes these lists. */
	query->fleet.hosts = g_strdupv(query->fleet.hosts);
	query->fleet.labels = g_strdupv(query->fleet.labels);
	query->select.patterns.cgroups = g_strdupv(query->select.patterns.cgroups);
	if (query->fleet.url)
		query->fleet.side = word;
	else if (word && names_session(query->dir, word))
		query->session = word;
	else if (word)
		query->dir = word;
	else if (side == XP_OLD && !windows)
		query->session = XP_PREVIOUS;
	if (o->since[side])
		query->since = o->since[side];
	if (o->until[side])
		query->until = o->until[side];
}

/* An empty side would make every row grow, or let a regression pass. */
static int load(const struct options *o, int side, struct xp_query *query)
{
	unsigned keys = o->diff.keys;
	int status;

	point_at_side(o, side, query);
	query->keys = keys;
	status = xp_query_run(query,
			      /* A wait is put down to a caller, so even Self needs them. */
			      (struct xp_needs){ .callers = true,
						 .names = keys & XP_FRAME_KEYS,
						 .lines = o->format == HTML,
						 .inlines = o->inlines,
						 .compared = true });
	if (status == XP_EXIT_FAILURE && !*o->operands && !g_strcmp0(query->session, XP_PREVIOUS))
		xp_say("record twice to compare the last two, or name both: xprof diff OLD NEW");
	if (status)
		return status;
	/* A page tells of missing lines beside the function. */
	query->selection->lines &= o->format != HTML;
	if (!query->profile->elapsed_ns && !query->selection->stacks->len) {
		xp_say("the %s side is empty", xp_side_name(side));
		xp_query_explain_empty(query, NULL);
		return XP_EXIT_FAILURE;
	}
	if (o->inclusive && query->selection->stacks->len && !query->profile->has_callers) {
		xp_say("%s has no stacks, which --total needs", query->profile->path);
		return XP_EXIT_FAILURE;
	}
	if (o->per_second && xp_profile_is_timeless(query->profile)) {
		xp_say("%s has no times, which --per-second needs", query->profile->path);
		return XP_EXIT_FAILURE;
	}
	if (query->selection->weighed.grand_total.is_ratio && o->diff.basis != XP_PER_RUN) {
		xp_say("%s is a ratio, which takes neither --normalize nor --per-second",
		       query->selection->metric->name);
		return XP_EXIT_USAGE;
	}
	return 0;
}

static void print(const struct xp_comparison *comparison, const struct options *o)
{
	struct xp_terminal terminal;

	if (o->format == JSON) {
		xp_diff_print_document(comparison, o->threshold, xp_json_print);
	} else if (o->format == CSV) {
		g_autoptr(GPtrArray) caveats = xp_diff_header_caveats(comparison);

		xp_say_each(caveats);
		xp_diff_print_document(comparison, o->threshold, xp_csv_print);
	} else if (o->format == HTML) {
		xp_diff_print_html(comparison, xp_html_sources());
	} else {
		xp_terminal_open(&terminal, !o->no_pager);
		xp_diff_print_text(comparison, o->threshold, &terminal);
		xp_terminal_close(&terminal);
	}
}

/* Rows that cannot be judged must not let a regression pass that the total shows. */
static bool check_totals(const struct xp_comparison *comparison, double limit)
{
	for (guint i = 0; i < comparison->measures->len; i++) {
		const struct xp_measure *measure = XP_MEASURE(comparison, i);
		const struct xp_diff_row *total = &measure->total;

		if (!xp_measure_hides_excess(comparison, i, limit))
			continue;
		xp_say("regression: the total grew by %s of %s, more than %g%%; no row can be blamed, as a side did not see, name or unwind enough",
		       xp_diff_figure(comparison, total, total->change.change, false).text,
		       measure->of[XP_NEW]->info.name, limit * 100);
		return true;
	}
	return false;
}

static int check(const struct xp_comparison *comparison, double limit)
{
	unsigned found = 0;

	fflush(stdout);
	for (guint i = 0; i < comparison->rows->len; i++) {
		const struct xp_diff_row *row = XP_DIFF_ROW(comparison, i);
		int side = xp_diff_row_side(row);
		g_autofree char *label = NULL;

		if (!xp_diff_row_exceeds(comparison, row, limit) || ++found > REGRESSIONS_SHOWN)
			continue;
		label = xp_label_brief(&comparison->views[side], row->lines[side]);
		xp_say("regression: %s grew by %s of %s, more than %g%% of the old total", label,
		       xp_diff_figure(comparison, row, row->change.change, false).text,
		       XP_MEASURE(comparison, row->measure)->of[XP_NEW]->info.name, limit * 100);
	}
	if (found > REGRESSIONS_SHOWN)
		xp_say("and %u more", found - REGRESSIONS_SHOWN);
	if (found || check_totals(comparison, limit))
		return EXIT_REGRESSION;
	if (xp_comparison_ended_differently(comparison))
		xp_say("--fail-above cannot vouch for a command that ended with another status");
	else if (!comparison->views[XP_NEW].lines->len)
		xp_say("--fail-above has nothing to check, as no sample of the new side passes the filters");
	else
		return EXIT_SUCCESS;
	return XP_EXIT_FAILURE;
}

int xp_diff_main(int argc, char **argv)
{
	static struct options o;
	static struct xp_query queries[XP_SIDES];
	static struct xp_comparison comparison;
	struct xp_error err;
	int status;

	parse(argc, argv, &o);
	if (read_options(&o, &err) || xp_html_options_check(o.format == HTML, &err))
		return xp_say_error(&err, XP_EXIT_USAGE);
	comparison.options = o.diff;
	for (int side = 0; side < XP_SIDES; side++) {
		status = load(&o, side, &queries[side]);
		if (status)
			return status;
		comparison.sides[side].selection = queries[side].selection;
	}
	if (xp_comparison_make(&comparison, &err))
		return xp_say_error(&err, XP_EXIT_FAILURE);
	/* A misspelt filter must not pass a check. */
	if (!comparison.rows->len) {
		xp_query_explain_empty(&queries[XP_NEW], NULL);
		return XP_EXIT_FAILURE;
	}
	status = xp_output_open(o.query.output);
	if (status)
		return status;
	print(&comparison, &o);
	status = xp_output_close(EXIT_SUCCESS);
	return !status && o.fail_above_text ? check(&comparison, o.fail_above) : status;
}
