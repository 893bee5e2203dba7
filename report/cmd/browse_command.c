#include <stdlib.h>

#include "libbase/command.h"
#include "libbase/heap.h"
#include "report/browse/loop.h"
#include "report/cmd/commands.h"
#include "report/cmd/diff_query.h"
#include "report/load/survey.h"
#include "report/model/trace.h"

/* About what a selection and its panes take, for each node and stack of a profile. */
enum {
	NODE_BYTES = 10,
	STACK_BYTES = 600
};

struct options {
	/* As popt leaves them. */
	struct xp_diff_query query;
	char *sort, *callers, *callees, *syntax;
	char **by;
	int diff, tree, flame, timeline, inlines;

	unsigned keys;
	enum xp_table_order order;
	struct xp_browser browser;
};

static void parse(int argc, char **argv, struct options *o)
{
	/* clang-format off */
	const struct poptOption table[] = {
		{ "by", 0, POPT_ARG_ARGV, &o->by, 0, "The table's keys, as for diff (default: symbol)", "KEYS" },
		{ "sort", 0, POPT_ARG_STRING, &o->sort, 0, "self (default), total or name", "COLUMN" },
		{ "tree", 0, POPT_ARG_NONE, &o->tree, 0, "Start with the call tree", NULL },
		{ "flame", 0, POPT_ARG_NONE, &o->flame, 0, "Start with the flame graph", NULL },
		{ "timeline", 0, POPT_ARG_NONE, &o->timeline, 0, "Start with the threads over time", NULL },
		{ "callers", 0, POPT_ARG_STRING, &o->callers, 0, "Start with who calls a function", "SYMBOL" },
		{ "callees", 0, POPT_ARG_STRING, &o->callees, 0, "Start with what a function calls", "SYMBOL" },
		{ "inline", 0, POPT_ARG_NONE, &o->inlines, 0, "Show inlined calls as frames", NULL },
		{ "syntax", 0, POPT_ARG_STRING, &o->syntax, 0, "For x86: att (default) or intel", "NAME" },
		{ "source-map", 0, POPT_ARG_ARGV, &o->browser.listing.files.maps, 0,
		  "Read the sources that were below OLD from NEW", "OLD=NEW" },
		{ "encoding", 0, POPT_ARG_STRING, &o->browser.listing.files.encoding, 0,
		  "That of the sources (default: UTF-8)", "NAME" },
		{ "diff", 0, POPT_ARG_NONE, &o->diff, 0,
		  "Compare, with fewer than two operands: by default previous with current", NULL },
		{ NULL, 0, POPT_ARG_INCLUDE_TABLE, xp_diff_query_options(&o->query), 0, "In a comparison:", NULL },
		{ NULL, 0, POPT_ARG_INCLUDE_TABLE, xp_query_options(&o->query.both), 0,
		  "Input and filters:", NULL },
		POPT_TABLEEND,
	};
	/* clang-format on */
	const struct xp_usage usage = {
		.name = "browse",
		.synopsis = "[OPTION...] [PROFILE | OLD NEW]",
		.about =
			"Explores a profile in the terminal, or compares two. Each is a session directory,\n"
			"an archive or the name of a session. Keys: 1 to 4 show the table, the tree, the flame\n"
			"graph and the threads over time; a shows a function's code, ? lists all, and q quits.",
		.examples = "  xprof browse\n"
			    "  xprof browse --flame --thread 'worker*' app.tar.zst\n"
			    "  xprof browse --timeline --since 03:00 --until 03:05\n"
			    "  xprof browse baseline.tar.zst xprof_data\n",
		.options = table,
		.takes_operands = true,
	};

	o->query.operands = xp_command_parse(&usage, argc, argv);
}

static int read_sides(struct options *o, struct xp_error *err)
{
	struct xp_diff_query *query = &o->query;

	o->diff |= g_strv_length(query->operands) > 1 || xp_diff_query_has_windows(query);
	o->browser.subject.side_count = o->diff ? XP_SIDES : 1;
	if (o->diff)
		return xp_diff_query_read(query, &o->browser.subject.comparison.options, err);
	if (query->normalize || query->per_second || query->per)
		return xp_refuse(
			err, -EINVAL,
			"--normalize, --per-second and --per need two profiles, or --diff");
	if (*query->operands && query->both.session)
		return xp_refuse(err, -EINVAL, "choose one of --session and PROFILE");
	return 0;
}

static int read_options(struct options *o, struct xp_error *err)
{
	static const char *const orders[] = { "self", "total", "name", NULL };
	static const char *const syntaxes[] = { "att", "intel", "at&t", NULL };
	g_auto(GStrv) keys = xp_option_split(o->by);
	int order = xp_option_choice("--sort", o->sort, orders, err);
	int syntax = order < 0 ? order : xp_option_choice("--syntax", o->syntax, syntaxes, err);
	int result = syntax < 0 ? syntax : xp_keys_parse(keys, &o->keys, err);

	if (!result)
		result = xp_source_options_check(&o->browser.listing.files, err);
	if (!result)
		result = read_sides(o, err);
	if (result)
		return result;
	o->order = order;
	o->browser.listing.intel = syntax == 1;
	o->keys = o->keys ? o->keys : XP_SYMBOL_KEYS;
	if (o->keys & XP_KEY(XP_BY_EVENT))
		return xp_refuse(err, -EINVAL, "browse shows one event at a time; e chooses it");
	if (o->query.both.output)
		return xp_refuse(err, -EINVAL, "browse writes no file; 'xprof report -o' does");
	if (o->tree + o->timeline + (o->callers != NULL) + (o->callees != NULL) > 1 ||
	    (o->flame && (o->tree || o->timeline)))
		return xp_refuse(
			err, -EINVAL,
			"choose one of --tree, --flame, --timeline, --callers and --callees");
	return xp_screen_check("browse", o->diff ? "xprof diff" : "xprof report", err);
}

/* The threads of a large session are told apart only on demand, as that rules out its rollups. */
static void plan(struct xp_load_options *options)
{
	struct xp_session session;

	if (xp_session_find(options->dir, options->session, &session, NULL))
		return;
	options->needs.tasks |= !xp_survey(&session, options->window).is_large;
	xp_session_clear(&session);
}

static int load_first(struct options *o)
{
	struct xp_diff_options diff = o->browser.subject.comparison.options;
	struct xp_query *first = o->query.sides;
	const struct xp_needs needs = { .callers = true,
					.names = true,
					.inlines = o->inlines,
					.trace = !o->diff && !o->query.both.fleet.url };

	o->browser.subject.needs = needs;
	/* The loader does the same for a trace. */
	o->query.both.plan = needs.trace ? NULL : plan;
	o->query.both.waker_use = o->diff ? XP_WAKERS_IN_STACKS : XP_WAKERS_IN_PICKER;
	diff.keys = o->keys;
	if (o->diff)
		return xp_diff_query_run(&o->query, &diff, needs);
	*first = o->query.both;
	first->keys = o->keys;
	if (*o->query.operands)
		xp_query_point_at(first, *o->query.operands);
	return xp_query_run(first, needs);
}

static int load_side(void *user, int side, struct xp_window window, struct xp_needs needs,
		     struct xp_profile *profile, struct xp_error *err)
{
	const struct xp_query *query = &((struct options *)user)->query.sides[side];
	struct xp_load_options options = query->loaded;

	options.window = window;
	options.needs = needs;
	profile->lookup = ((struct options *)user)->browser.subject.sides[side].profile->lookup;
	return xp_query_load_again(query, options, profile, err);
}

/* The browser takes the profiles, and makes selections of its own. */
static void hand_over(struct options *o)
{
	struct xp_subject *subject = &o->browser.subject;
	struct xp_query *last = &o->query.sides[subject->side_count - 1];
	const struct xp_profile *profile = last->profile;
	bool own_windows = xp_diff_query_has_windows(&o->query);
	struct xp_window windows[XP_SIDES] = { 0 };

	for (int side = 0; side < subject->side_count; side++) {
		struct xp_query *query = &o->query.sides[side];

		windows[side] = query->loaded.window;
		query->profile->lookup.say = xp_screen_say;
		/* A session's files give its cgroups unasked. */
		query->profile->needs.cgroups |= !query->fleet.url;
		xp_trace_sort(query->profile->trace);
		xp_functions_prepare_matching(query->profile->functions);
		g_clear_pointer(&query->selection, xp_selection_free);
		subject->sides[side] = (struct xp_subject_side){
			g_steal_pointer(&query->profile), windows[side],
			.metric = (struct xp_metric *)query->select.metric
		};
	}
	subject->load = load_side;
	subject->user = o;
	subject->inlines = o->inlines;
	subject->frames = last->select.frames;
	subject->hide_idle = last->select.hide_idle;
	subject->wakers = last->select.wakers;
	subject->events = last->select.patterns.events;
	subject->is_metric = last->select.metric != NULL;
	if (subject->is_metric)
		subject->measure = g_strdup(last->metrics ? *last->metrics :
							    last->select.metric->name);
	subject->filters = xp_filters_new(&last->select.patterns, last->pids);
	if (own_windows || last->since || last->until || last->at)
		xp_filters_add_range(subject->filters, own_windows ? NULL : last->since,
				     own_windows ? NULL : last->until, windows,
				     profile->widened ? &profile->asked : NULL);
}

static void choose_first_pane(struct options *o)
{
	struct xp_browser *browser = &o->browser;
	struct xp_function_ref function = { .name = o->callers ? o->callers : o->callees };

	xp_browser_make_tabs(browser, o->keys, o->order);
	if (!function.name) {
		xp_browser_show_view(browser, o->tree	  ? XP_SHOW_TREE :
					      o->flame	  ? XP_SHOW_FLAME :
					      o->timeline ? XP_SHOW_TIME :
							    XP_SHOW_TABLE);
		return;
	}
	xp_browser_open(browser,
			xp_calls_pane_new(browser, o->callers ? XP_VIEW_CALLERS : XP_VIEW_CALLEES,
					  &function));
	if (o->flame)
		xp_browser_pane(browser)->type = &xp_flame_pane_type;
}

static void prepare_heap(const struct xp_subject *subject)
{
	size_t bytes = 0;

	for (int side = 0; side < subject->side_count; side++)
		bytes += (size_t)subject->sides[side].profile->nodes->len * NODE_BYTES +
			 (size_t)subject->sides[side].profile->stacks->len * STACK_BYTES;
	xp_heap_prepare_for_reuse(bytes);
}

int xp_browse_main(int argc, char **argv)
{
	static struct options o = {
		.browser = { .command = "browse", .listing = { .source = true, .assembly = true } }
	};
	const struct xp_subject_side *sides = o.browser.subject.sides;
	struct xp_error err;
	int status;

	parse(argc, argv, &o);
	if (read_options(&o, &err))
		return xp_say_error(&err, XP_EXIT_USAGE);
	status = load_first(&o);
	if (status)
		return status;
	hand_over(&o);
	o.browser.source = g_strjoin(" to ", sides->profile->path,
				     o.diff ? sides[XP_NEW].profile->path : NULL, NULL);
	choose_first_pane(&o);
	prepare_heap(&o.browser.subject);
	xp_screen_catch_signals(false);
	return xp_browser_run(&o.browser, &err) ? xp_say_error(&err, XP_EXIT_FAILURE) :
						  EXIT_SUCCESS;
}
