#include <stdlib.h>
#include <unistd.h>

#include "libbase/command.h"
#include "libbase/extension.h"
#include "libbase/output.h"
#include "libbase/text.h"
#include "libbase/xml.h"
#include "report/cmd/commands.h"
#include "report/cmd/html_options.h"
#include "report/cmd/query.h"
#include "report/export/formats.h"
#include "report/html/measures.h"
#include "report/html/plan.h"
#include "report/html/report.h"
#include "report/symbols/symbolize.h"
#include "report/views/burst_list.h"
#include "report/views/document.h"
#include "report/views/header.h"
#include "report/views/missing.h"
#include "report/views/text.h"
#include "report/views/timeline.h"
#include "report/views/topdown.h"

#define TABLE_THRESHOLD 0.001
#define TREE_THRESHOLD 0.005

enum format {
	FORMAT_TEXT,
	FORMAT_JSON,
	FORMAT_CSV,
	FORMAT_XML,
	FORMAT_HTML,
};

/* As popt leaves them, but for the last. */
struct options {
	struct xp_query query;
	char *format_name, *threshold, *sort, *callers, *callees, *period;
	char **by;
	int tree, flat, timeline, inlines, missing, no_pager;
	enum format format;
};

static void parse(int argc, char **argv, struct options *o)
{
	/* clang-format off */
	const struct poptOption table[] = {
		{ "by", 0, POPT_ARG_ARGV, &o->by, 0,
		  "symbol (default), image, line, file, address, command, pid, thread, cgroup, cpu, event, host, lock, data, cacheline, memory, branch",
		  "KEYS" },
		{ "tree", 0, POPT_ARG_NONE, &o->tree, 0, "Show the call tree, top-down", NULL },
		{ "callers", 0, POPT_ARG_STRING, &o->callers, 0,
		  "Show who calls a function, bottom-up", "SYMBOL" },
		{ "callees", 0, POPT_ARG_STRING, &o->callees, 0,
		  "Show what a function calls, wherever it was called from", "SYMBOL" },
		{ "timeline", 0, POPT_ARG_NONE, &o->timeline, 0,
		  "Show the load over time, and what topped each period (see --by)", NULL },
		{ "period", 0, POPT_ARG_STRING, &o->period, 0,
		  "The length of a timeline's periods, from 1ms (default: to fit a screen)", "TIME" },
		{ "flat", 0, POPT_ARG_NONE, &o->flat, 0, "Ignore the stacks: self figures only", NULL },
		{ "inline", 0, POPT_ARG_NONE, &o->inlines, 0, "Show inlined calls as frames", NULL },
		{ "missing", 0, POPT_ARG_NONE, &o->missing, 0,
		  "List the binaries without symbols, and where those were sought", NULL },
		{ "sort", 0, POPT_ARG_STRING, &o->sort, 0, "self (default), total, latency or mispredicted", "COLUMN" },
		{ "threshold", 0, POPT_ARG_STRING, &o->threshold, 0,
		  "Hide rows with a smaller total (default: 0.1; trees 0.5; other formats 0)", "PCT" },
		{ "format", 0, POPT_ARG_STRING, &o->format_name, 0,
		  "text, json, csv, xml or html (default: by the name of -o, else text)", "FORMAT" },
		{ "no-pager", 0, POPT_ARG_NONE, &o->no_pager, 0, "Do not page the output", NULL },
		{ NULL, 0, POPT_ARG_INCLUDE_TABLE, xp_query_options(&o->query), 0,
		  "Input, output and filters:", NULL },
		{ NULL, 0, POPT_ARG_INCLUDE_TABLE, xp_html_options, 0, "With --format html:", NULL },
		POPT_TABLEEND,
	};
	/* clang-format on */
	const struct xp_usage usage = {
		.name = "report",
		.synopsis = "[OPTION...]",
		.about =
			"Shows where the time went. Self is a function's own code, Total includes its\n"
			"callees, and +/- is the sampling error (95%), in percentage points.",
		.examples =
			"  xprof report\n"
			"  xprof report --tree --command cc1plus\n"
			"  xprof report --callers malloc\n"
			"  xprof report --thread 'worker*' --focus handle_request --hide 'std::*'\n"
			"  xprof report --by line,symbol --inline --names short\n"
			"  xprof report --timeline --since 03:00 --until 03:30\n"
			"  xprof report --timeline --period 10ms --since +1.5s --until +2s\n"
			"  xprof report --metric 'page-faults - major-faults'\n"
			"  xprof report --at peak --tree\n"
			"  xprof report --by lock --hide-idle\n"
			"  xprof report --wakers\n"
			"  xprof report --by data,symbol\n"
			"  xprof report --by branch --sort mispredicted\n"
			"  xprof report -o profile.html\n"
			"  xprof report --clickhouse http://db:8123 --since -1h --by host\n"
			"  xprof report --by thread,image --format json\n",
		.options = table,
	};

	xp_command_parse(&usage, argc, argv);
}

static bool is(const char *value, const char *word)
{
	return value && !g_ascii_strcasecmp(value, word);
}

static int read_format(struct options *o, struct xp_error *err)
{
	static const char *const formats[] = { "text", "json", "csv", "xml", "html", NULL };
	g_autofree const char **exports = xp_export_format_names();
	int format = xp_format_choose(o->format_name, o->query.output, formats, err);

	for (const char *const *name = exports; *name; name++)
		if (is(o->format_name, *name))
			return xp_refuse(err, -EINVAL,
					 "%s is no format of a report; use 'xprof export' for that",
					 *name);
	if (format < 0)
		return format;
	o->format = (enum format)format;
	return 0;
}

static int read_order(const struct options *o, struct xp_view_options *view, struct xp_error *err)
{
	bool latency = is(o->sort, "latency");

	view->by_total = is(o->sort, "total");
	view->by_cost = latency || is(o->sort, "mispredicted");
	if (o->sort && !is(o->sort, "self") && !view->by_total && !view->by_cost)
		return xp_refuse(
			err, -EINVAL,
			"--sort takes self, total, latency or mispredicted, not '%s'; --by sets the keys",
			o->sort);
	if (view->by_cost && (!(view->keys & (latency ? XP_DATA_KEYS : XP_KEY(XP_BY_BRANCH))) ||
			      o->tree || o->callers || o->callees))
		return xp_refuse(err, -EINVAL, "--sort %s is for a table --by %s", o->sort,
				 latency ? "data, cacheline or memory" : "branch");
	return 0;
}

static int read_view(const struct options *o, struct xp_view_options *view, struct xp_error *err)
{
	g_auto(GStrv) keys = xp_option_split(o->by);
	int result = xp_keys_parse_all(keys, &view->keys, err);
	int trees = o->tree + (o->callers != NULL) + (o->callees != NULL);

	if (result)
		return result;
	if (o->format == FORMAT_HTML &&
	    ((view->keys & ~XP_KEY(XP_BY_HOST)) || o->threshold || o->missing))
		return xp_refuse(
			err, -EINVAL,
			"--format html takes none of --by (but for host), --threshold and --missing: "
			"the page has every function, and a picker of threads");
	result = read_order(o, view, err);
	if (result)
		return result;
	if ((view->keys & XP_KEY(XP_BY_BRANCH)) &&
	    (trees || o->timeline || o->inlines || o->missing ||
	     (view->keys & (XP_DATA_KEYS | XP_KEY(XP_BY_LOCK))) || o->query.wakers ||
	     o->query.metrics || xp_patterns_reshape(&o->query.select.patterns)))
		return xp_refuse(
			err, -EINVAL,
			"a branch has no callers, data or weight, so --by branch makes a plain table: it takes no tree, timeline, "
			"key of data, --inline, --missing, --metric, --focus, --ignore or --hide");
	if (o->flat && (o->query.wakers || o->query.hide_idle || (view->keys & XP_KEY(XP_BY_LOCK))))
		return xp_refuse(
			err, -EINVAL,
			"--wakers, --hide-idle and --by lock go by the stacks, so they take no --flat");
	if (trees + o->flat > 1)
		return xp_refuse(err, -EINVAL,
				 "choose one of --tree, --callers, --callees and --flat");
	if (o->timeline && (trees || o->threshold || o->sort))
		return xp_refuse(
			err, -EINVAL,
			"--timeline takes none of --tree, --callers, --callees, --threshold and --sort");
	if (o->missing && (trees || o->timeline))
		return xp_refuse(
			err, -EINVAL,
			"--missing takes none of --tree, --callers, --callees and --timeline");
	if (o->timeline) {
		view->keys = view->keys ? view->keys : XP_KEY(XP_BY_COMMAND);
		return 0;
	}

	view->kind = o->tree	? XP_VIEW_TREE :
		     o->callers ? XP_VIEW_CALLERS :
		     o->callees ? XP_VIEW_CALLEES :
				  XP_VIEW_TABLE;
	view->function = o->callers ? o->callers : o->callees;
	if (!view->keys || (view->kind != XP_VIEW_TABLE && !(view->keys & XP_FRAME_KEYS)))
		view->keys |= XP_KEY(XP_BY_SYMBOL) | XP_KEY(XP_BY_IMAGE);
	if (o->threshold)
		return xp_option_percent("--threshold", o->threshold, &view->threshold, err);
	view->relative = true;
	if (o->format == FORMAT_TEXT)
		view->threshold = view->kind == XP_VIEW_TABLE ? TABLE_THRESHOLD : TREE_THRESHOLD;
	return 0;
}

static int read_needs(const struct options *o, unsigned keys, struct xp_needs *needs,
		      struct xp_error *err)
{
	bool frames_matter = (keys & XP_FRAME_KEYS) || o->missing ||
			     o->query.select.patterns.images || o->query.select.patterns.symbols;
	/* A timeline may turn to the functions of its only command. */
	bool may_show_frames = frames_matter || (o->timeline && !o->by && o->format == FORMAT_TEXT);

	*needs = (struct xp_needs){ .callers = frames_matter && !o->flat && !o->timeline &&
					       !(keys & XP_KEY(XP_BY_BRANCH)),
				    .wait_callers = o->timeline && !o->flat && may_show_frames,
				    .folding = may_show_frames,
				    .names = o->missing || o->callers || o->callees,
				    .no_code = !frames_matter,
				    .bursts = o->timeline && !o->flat && o->format == FORMAT_TEXT &&
					      !o->query.fleet.url,
				    .timeline = o->timeline,
				    .heap_curve = o->timeline,
				    .wakers = o->tree || o->callees,
				    .inlines = o->inlines };
	if (!o->period)
		return 0;
	if (!o->timeline && o->format != FORMAT_HTML)
		return xp_refuse(err, -EINVAL, "--period needs --timeline");
	return xp_option_duration("--period", o->period, &needs->period_ns, err);
}

/* Prints the document, and clears it. */
static void print_document(const struct options *o, struct xp_document *document)
{
	if (o->format == FORMAT_CSV)
		xp_csv_print(document, stdout);
	else if (o->format == FORMAT_XML)
		xp_xml_print(document, stdout);
	else
		xp_json_print(document, stdout);
	xp_document_clear(document);
}

static void show(struct options *o, const struct xp_view *view)
{
	struct xp_document document;
	struct xp_terminal terminal;

	if (!view->lines->len && view->hidden)
		xp_say("every row is below %.3g%%; --threshold 0 shows them",
		       view->options.threshold * 100);
	else if (!view->lines->len)
		xp_query_explain_empty(&o->query, view->options.function);

	/* CSV has no place for them. */
	if (o->format == FORMAT_CSV) {
		g_autoptr(GPtrArray) caveats = xp_header_caveats(o->query.selection);

		xp_coverage_advice(&o->query.profile->coverage, caveats);
		xp_say_each(caveats);
	}
	if (o->format != FORMAT_TEXT) {
		xp_document_of_view(&document, view);
		print_document(o, &document);
	} else if (view->lines->len || o->query.profile->periods->len) {
		xp_terminal_open(&terminal, !o->no_pager);
		(o->timeline ? xp_timeline_print : xp_text_print)(view, &terminal);
		if (o->query.profile->needs.bursts) {
			xp_symbolize(o->query.profile);
			xp_burst_list_print(o->query.profile, o->query.select, &terminal);
		}
		xp_terminal_close(&terminal);
	}
}

static void show_missing(const struct options *o)
{
	struct xp_document document;
	struct xp_terminal terminal;

	if (o->format != FORMAT_TEXT) {
		xp_missing_document(&document, o->query.selection);
		print_document(o, &document);
		return;
	}
	xp_terminal_open(&terminal, !o->no_pager);
	xp_missing_print(o->query.selection, &terminal);
	xp_terminal_close(&terminal);
}

static int write_page(struct options *o, bool by_total, uint64_t period_ns)
{
	struct xp_query *query = &o->query;
	const char *root = o->callers ? o->callers : o->callees;
	/* The page can hide inlined calls, but not undo their having matched a name. */
	const struct xp_needs needs = { .callers = !o->flat,
					.timeline = true,
					.lines = true,
					.call_lines = true,
					.inlines = o->inlines || !(query->select.patterns.symbols ||
								   root || query->fleet.url),
					.period_ns = period_ns };
	static struct xp_page_report page;
	struct xp_error err;
	int result;

	query->select.inlines_last = !o->inlines;
	query->plan = xp_page_plan;
	query->metric_use = XP_METRIC_PICKER;
	query->waker_use = XP_WAKERS_IN_PICKER;
	query->select.host_titles = true;
	result = xp_query_run(query, needs);
	if (result)
		return result;
	result = xp_page_measures(query->selection, query->metrics, query->select.patterns.events,
				  &page.measures, &err);
	if (result)
		return xp_say_error(&err, result == -ENOENT ? XP_EXIT_FAILURE : XP_EXIT_USAGE);
	result = xp_output_open(query->output);
	if (result)
		return result;
	/* Missing lines are told of beside the function, and not among the caveats. */
	query->selection->lines = false;
	query->selection->inlines = o->inlines;
	page.selection = query->selection;
	page.sources = xp_html_sources();
	page.by_total = by_total;
	page.root = root;
	page.callers = o->callers;
	page.filters = xp_query_filters(query);
	page.period_ns = period_ns;
	if (!xp_page_write_report(&page, stdout))
		xp_query_explain_empty(query, root);
	return xp_output_close(EXIT_SUCCESS);
}

/* Where one command tops every period, its functions say more. */
static void build_view(const struct options *o, struct xp_view *view, struct xp_view_options wanted)
{
	if (!o->timeline && !o->callers)
		wanted.parties = xp_parties_new(o->query.selection, o->query.select);
	xp_view_build(view, o->query.selection, &wanted);
	if (!o->timeline || o->by || o->format != FORMAT_TEXT || o->query.fleet.url ||
	    !xp_timeline_is_uniform(view))
		return;
	xp_view_clear(view);
	xp_symbolize(o->query.profile);
	wanted.keys = XP_KEY(XP_BY_COMMAND) | XP_KEY(XP_BY_SYMBOL);
	xp_view_build(view, o->query.selection, &wanted);
}

/* A plain table in text has room for the whole set, in the place of its first metric. */
static bool suits_topdown(const struct options *o, const struct xp_view_options *view)
{
	return o->format == FORMAT_TEXT && view->kind == XP_VIEW_TABLE && !o->timeline &&
	       !o->sort && !o->missing && !o->query.select.patterns.events &&
	       !(view->keys & (XP_KEY(XP_BY_EVENT) | XP_DETAIL_KEYS));
}

static void show_topdown(const struct options *o, struct xp_view_options wanted)
{
	struct xp_terminal terminal;

	xp_terminal_open(&terminal, !o->no_pager);
	xp_topdown_print(o->query.profile, o->query.select, wanted, &terminal);
	xp_terminal_close(&terminal);
}

int xp_report_main(int argc, char **argv)
{
	static struct options o;
	static struct xp_view view;
	struct xp_view_options wanted = { 0 };
	int status;
	struct xp_error err;
	struct xp_needs needs;
	bool topdown;

	parse(argc, argv, &o);
	if (read_format(&o, &err) || read_view(&o, &wanted, &err) ||
	    read_needs(&o, wanted.keys, &needs, &err) ||
	    xp_html_options_check(o.format == FORMAT_HTML, &err))
		return xp_say_error(&err, XP_EXIT_USAGE);
	if (o.format == FORMAT_XML && xp_xml_load(&err))
		return xp_say_error(&err, XP_EXIT_FAILURE);
	o.query.keys = wanted.keys;
	o.query.waker_use = wanted.kind == XP_VIEW_TABLE ? XP_WAKERS_IN_PLACE : XP_WAKERS_IN_STACKS;
	if (o.format == FORMAT_HTML)
		return write_page(&o, wanted.by_total, needs.period_ns);
	topdown = suits_topdown(&o, &wanted) && o.query.metrics && !o.query.metrics[1] &&
		  is(*o.query.metrics, "topdown");
	if (topdown)
		o.query.metric_use = XP_METRIC_OWN;
	status = xp_query_run(&o.query, needs);
	if (status)
		return status;
	if (topdown && !xp_topdown_is_recorded(o.query.profile)) {
		xp_say("%s has no samples for the top-down shares; record with -e topdown",
		       o.query.profile->path);
		return XP_EXIT_FAILURE;
	}
	topdown |= suits_topdown(&o, &wanted) && !o.query.metrics && o.query.select.metric &&
		   strstr(o.query.select.metric->name, "retiring") &&
		   xp_topdown_is_recorded(o.query.profile);
	if (wanted.kind != XP_VIEW_TABLE && o.query.selection->stacks->len &&
	    !o.query.profile->has_callers) {
		xp_say("%s has no stacks%s", o.query.profile->path,
		       xp_coverage_is_imported(&o.query.profile->coverage) ?
			       "; perf records them with -g or --call-graph dwarf" :
			       ", as it was recorded with --flat; record again without it");
		return XP_EXIT_FAILURE;
	}
	if (needs.timeline && xp_profile_is_timeless(o.query.profile)) {
		xp_say("%s has no times, which --timeline needs", o.query.profile->path);
		return XP_EXIT_FAILURE;
	}
	status = xp_output_open(o.query.output);
	if (status)
		return status;
	if (o.missing) {
		show_missing(&o);
	} else if (topdown) {
		show_topdown(&o, wanted);
	} else {
		build_view(&o, &view, wanted);
		show(&o, &view);
	}
	return xp_output_close(EXIT_SUCCESS);
}
