#include <stdlib.h>

#include "libbase/command.h"
#include "libbase/extension.h"
#include "libbase/output.h"
#include "report/cmd/commands.h"
#include "report/cmd/diff_query.h"
#include "report/cmd/html_options.h"
#include "report/diff/header.h"
#include "report/diff/print.h"
#include "report/export/svg_diff.h"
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
	HTML,
	SVG
};

struct options {
	/* As popt leaves them. */
	struct xp_diff_query query;
	char *format_name, *threshold_text, *fail_above_text;
	char **by;
	int inclusive, inlines, no_pager;

	struct xp_diff_options diff;
	enum format format;
	double threshold, fail_above;
};

static void parse(int argc, char **argv, struct options *o)
{
	/* clang-format off */
	const struct poptOption table[] = {
		{ "by", 0, POPT_ARG_ARGV, &o->by, 0,
		  "symbol (default), image, line, file, address, command, pid, thread, cgroup, cpu, event, host",
		  "KEYS" },
		{ "fail-above", 0, POPT_ARG_STRING, &o->fail_above_text, 0,
		  "Exit with 3 if a row grew, beyond noise, by more than this much of the old total", "PCT" },
		{ "total", 0, POPT_ARG_NONE, &o->inclusive, 0, "Count each function's callees too", NULL },
		{ "inline", 0, POPT_ARG_NONE, &o->inlines, 0, "Take inlined calls for functions", NULL },
		{ "threshold", 0, POPT_ARG_STRING, &o->threshold_text, 0,
		  "Hide unmarked rows that are smaller (default: 0.5 for text, else 0)", "PCT" },
		{ "format", 0, POPT_ARG_STRING, &o->format_name, 0, "text, json, csv, html or svg (default: by -o's extension, else text)", "FORMAT" },
		{ "no-pager", 0, POPT_ARG_NONE, &o->no_pager, 0, "Do not page the output", NULL },
		{ NULL, 0, POPT_ARG_INCLUDE_TABLE, xp_diff_query_options(&o->query), 0, "The two sides:", NULL },
		{ NULL, 0, POPT_ARG_INCLUDE_TABLE, xp_query_options(&o->query.both), 0,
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
			"  xprof diff --per 20000,120000\n"
			"  xprof diff --old-since 02:00 --old-until 02:10 --new-since 03:00 --new-until 03:10\n"
			"  xprof diff --clickhouse http://db:8123 --per-second version=1 version=2\n"
			"  xprof diff --format html -o diff.html\n"
			"  xprof diff -o diff.svg\n",
		.options = table,
		.takes_operands = true,
	};

	o->query.operands = xp_command_parse(&usage, argc, argv);
}

static int read_options(struct options *o, struct xp_error *err)
{
	static const char *const formats[] = { "text", "json", "csv", "html", "svg", NULL };
	const unsigned by_symbol = XP_KEY(XP_BY_SYMBOL) | XP_KEY(XP_BY_IMAGE);
	g_auto(GStrv) keys = xp_option_split(o->by);
	int format = xp_format_choose(o->format_name, o->query.both.output, formats, err);
	int result = format < 0 ? format : xp_keys_parse(keys, &o->diff.keys, err);

	if (!result)
		result = xp_diff_query_read(&o->query, &o->diff, err);
	if (result)
		return result;
	o->format = format;
	o->diff.keys = o->diff.keys ? o->diff.keys : by_symbol;
	o->diff.inclusive = o->inclusive;
	o->threshold = format == TEXT ? TEXT_THRESHOLD : 0;
	if ((format == HTML || format == SVG) &&
	    (o->diff.keys != by_symbol || o->inclusive || o->threshold_text))
		return xp_refuse(
			err, -EINVAL,
			"the %s shows every function, with its callees; it takes none of --by, --total and --threshold",
			format == HTML ? "page" : "flame graph");
	if (o->threshold_text)
		result = xp_option_percent("--threshold", o->threshold_text, &o->threshold, err);
	if (!result && o->fail_above_text)
		result = xp_option_growth("--fail-above", o->fail_above_text, &o->fail_above, err);
	return result;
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
	} else if (o->format == SVG) {
		g_autoptr(GPtrArray) filters = xp_query_filters(&o->query.both);

		xp_svg_write_diff(comparison, filters, stdout);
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
	static struct xp_comparison comparison;
	struct xp_error err;
	int status;

	parse(argc, argv, &o);
	if (read_options(&o, &err) || xp_html_options_check(o.format == HTML, &err))
		return xp_say_error(&err, XP_EXIT_USAGE);
	comparison.options = o.diff;
	status = xp_diff_query_run(&o.query, &o.diff,
				   (struct xp_needs){ .lines = o.format == HTML,
						      .call_lines = o.format == HTML,
						      .inlines = o.inlines });
	if (status)
		return status;
	for (int side = 0; side < XP_SIDES; side++) {
		comparison.sides[side].selection = o.query.sides[side].selection;
		/* A page tells of missing lines beside the function. */
		comparison.sides[side].selection->lines &= o.format != HTML;
	}
	if (xp_comparison_make(&comparison, &err))
		return xp_say_error(&err, XP_EXIT_FAILURE);
	/* A misspelt filter must not pass a check. */
	if (!comparison.rows->len) {
		xp_query_explain_empty(&o.query.sides[XP_NEW], NULL);
		return XP_EXIT_FAILURE;
	}
	status = xp_output_open(o.query.both.output);
	if (status)
		return status;
	print(&comparison, &o);
	status = xp_output_close(EXIT_SUCCESS);
	return !status && o.fail_above_text ? check(&comparison, o.fail_above) : status;
}
