#include "report/cmd/query.h"

#include <stdio.h>
#include <string.h>

#include "config.h"
#include "libbase/clock.h"
#include "libbase/command.h"
#include "libbase/text.h"
#include "libsession/session.h"
#include "report/cmd/heap_moment.h"
#include "report/cmd/lookup_options.h"
#include "report/fleet/download.h"
#include "report/load/unpacked.h"
#include "report/model/waits.h"
#include "report/model/weigh.h"
#include "report/symbols/symbolize.h"
#include "report/symbols/variables.h"
#include "report/views/empty.h"
#include "report/views/keys.h"

enum {
	WARNINGS_SHOWN = 10
};

struct poptOption *xp_query_options(struct xp_query *query)
{
	struct xp_patterns *patterns = &query->select.patterns;
	/* clang-format off */
	const struct poptOption fleet = { NULL, 0, POPT_ARG_INCLUDE_TABLE,
		xp_fleet_source_table(&query->fleet), 0, "Many machines, in place of -d:", NULL };
	const struct poptOption refused = { "clickhouse", 0,
		POPT_ARG_STRING | POPT_ARGFLAG_DOC_HIDDEN, &query->fleet.url, 0, NULL, NULL };
	const struct poptOption table[] = {
		{ "session-dir", 'd', POPT_ARG_STRING, &query->dir, 0,
		  "A session directory or an archive (default: ./" XP_DEFAULT_DIR ", else " XP_SYSTEM_DIR ")", "DIR" },
		{ "session", 0, POPT_ARG_STRING, &query->session, 0,
		  "current (default), previous, or one that was saved", "NAME" },
		{ "output", 'o', POPT_ARG_STRING, &query->output, 0, "Write to a file", "FILE" },
		{ "since", 0, POPT_ARG_STRING, &query->since, 0,
		  "From this time: 03:10, '2026-01-05 03:10', ISO 8601, -15m, or +1.5s from the start", "TIME" },
		{ "until", 0, POPT_ARG_STRING, &query->until, 0, "Up to this time", "TIME" },
		{ "at", 0, POPT_ARG_STRING, &query->at, 0, XP_AT_HELP, "WHEN" },
		{ "image", 0, POPT_ARG_ARGV, &patterns->images, 0,
		  "Only these binaries, by path, base name or glob", "NAMES" },
		{ "symbol", 0, POPT_ARG_ARGV, &patterns->symbols, 0,
		  "Only these functions, by name or glob", "NAMES" },
		{ "command", 0, POPT_ARG_ARGV, &patterns->commands, 0,
		  "Only processes with these names", "NAMES" },
		{ "pid", 'p', POPT_ARG_ARGV, &query->pids, 0, "Only these processes", "PIDS" },
		{ "thread", 't', POPT_ARG_ARGV, &patterns->threads, 0,
		  "Only these threads, by name, glob or id", "NAMES" },
		{ "cgroup", 'G', POPT_ARG_ARGV, &patterns->cgroups, 0,
		  "Only these cgroups, by path, unit, container id or glob", "NAMES" },
		{ "focus", 0, POPT_ARG_ARGV, &patterns->focus, 0,
		  "Only the stacks through these functions, which become their roots", "NAMES" },
		{ "ignore", 0, POPT_ARG_ARGV, &patterns->ignore, 0,
		  "Leave out the stacks through these functions", "NAMES" },
		{ "hide", 0, POPT_ARG_ARGV, &patterns->hide, 0,
		  "Remove these functions' frames, and give their time to their callers", "NAMES" },
		{ "frames", 0, POPT_ARG_STRING, &query->frames, 0, XP_FRAMES_HELP, "WHICH" },
		{ "event", 'e', POPT_ARG_ARGV, &patterns->events, 0, "Only these events", "EVENTS" },
		{ "metric", 'M', POPT_ARG_ARGV, &query->metrics, 0,
		  "Weigh by a metric: a name, or such as 'a - 2*b' or 'a / b'", "EXPR" },
		{ "idle", 0, POPT_ARG_NONE, &query->idle, 0, "Include the time of idle CPUs", NULL },
		{ "hide-idle", 0, POPT_ARG_NONE, &query->hide_idle, 0,
		  "Leave out waiting for work, such as a pool's sleep", NULL },
		{ "wakers", 0, POPT_ARG_NONE, &query->wakers, 0,
		  "Charge each wait to the code that ended it; in a tree, show that below the waiter", NULL },
		{ NULL, 0, POPT_ARG_INCLUDE_TABLE, xp_lookup_options, 0, "Symbols:", NULL },
		query->is_local ? refused : fleet,
		POPT_TABLEEND,
	};
	/* clang-format on */

	G_STATIC_ASSERT(sizeof(table) <= sizeof(query->options));
	return memcpy(query->options, table, sizeof(table));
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

void xp_query_point_at(struct xp_query *query, const char *word)
{
	if (query->fleet.url)
		query->fleet.side = word;
	else if (names_session(query->dir, word))
		query->session = word;
	else
		query->dir = word;
}

static void print_warnings(const GPtrArray *warnings)
{
	for (guint i = 0; i < MIN(warnings->len, WARNINGS_SHOWN); i++)
		xp_say("warning: %s", (const char *)warnings->pdata[i]);
	if (warnings->len > WARNINGS_SHOWN)
		xp_say("warning: and %u more of the kind", warnings->len - WARNINGS_SHOWN);
}

/* On a hybrid CPU, the first ones may be of a kind of core on which nothing ran. */
static const char *first_stored_metric(const struct xp_profile *profile)
{
	for (guint i = 0; i < profile->metrics->len; i++) {
		const char *name = XP_AT(profile->metrics, xp_metric_info, i)->name;
		g_autoptr(xp_metric_t) metric = NULL;
		struct xp_error ignored;

		if (!xp_weigh_parse(profile, name, &metric, &ignored) &&
		    xp_weigh_has_samples(profile, metric))
			return name;
		if (!strchr(name, '/'))
			break;
	}
	return XP_AT(profile->metrics, xp_metric_info, 0)->name;
}

/* An event that says more in its own unit than in shares, if it is all that is shown; or NULL. */
static const char *event_for_metric(const struct xp_query *query)
{
	const struct xp_profile *profile = query->profile;
	char *const *events = query->select.patterns.events;
	uint32_t waits = xp_profile_event_of_kind(profile, XP_KIND_OFF_CPU);

	if (!events && waits != XP_NONE && (query->wakers || (query->keys & XP_KEY(XP_BY_LOCK))))
		return XP_EVENT(profile, waits)->info.name;
	for (guint i = 0; events && !events[1] && i < profile->events->len; i++)
		if (xp_event_is_heap(&XP_EVENT(profile, i)->info) &&
		    !g_ascii_strcasecmp(*events, XP_EVENT(profile, i)->info.name))
			return XP_EVENT(profile, i)->info.name;
	return NULL;
}

/* The metric that was asked for, with --metric or as an event; else the session's first. */
static int choose_metric(struct xp_query *query, struct xp_error *err)
{
	const struct xp_profile *profile = query->profile;
	g_autoptr(xp_metric_t) metric = NULL;
	char **events = query->select.patterns.events;
	g_auto(GStrv) listed = xp_option_split(events);
	const char *text = query->metrics ? NULL : event_for_metric(query);
	int result;

	if (!query->metrics && events && !events[1] && xp_weigh_stored(profile, *events))
		query->metrics = g_steal_pointer(&query->select.patterns.events);
	for (guint i = 0; listed[i] && !query->metrics; i++)
		if (xp_weigh_stored(profile, listed[i]))
			return xp_refuse(err, -EINVAL, "%s is a metric, and is shown alone",
					 listed[i]);
	if (query->metrics && (query->metrics[1] || query->select.patterns.events))
		return xp_refuse(err, -EINVAL, "choose one --metric, or else --event");
	if (!query->metrics && !text &&
	    (events || (query->keys & (XP_KEY(XP_BY_EVENT) | XP_KEY(XP_BY_BRANCH))) ||
	     (query->whole_heap && xp_profile_has_heap(profile)) || !profile->metrics->len ||
	     profile->metrics_differ))
		return 0;
	if (!text)
		text = query->metrics ? *query->metrics : first_stored_metric(profile);
	result = xp_weigh_parse(profile, text, &metric, err);
	if (!result && metric->is_ratio && query->metric_use == XP_METRIC_SUMS)
		result = xp_refuse(err, -EINVAL, "%s is a ratio, and this format can only add up",
				   metric->name);
	if (!result)
		query->select.metric = g_steal_pointer(&metric);
	if (result && !query->metrics)
		xp_say("%s; taking the events instead", err->message);
	return query->metrics ? result : 0;
}

/* A page has every event and metric, so a metric in --event only says which comes first. */
static int take_metric_from_events(struct xp_query *query, struct xp_error *err)
{
	g_auto(GStrv) events = xp_option_split(query->select.patterns.events);

	if (query->metrics && query->select.patterns.events)
		return xp_refuse(err, -EINVAL, "choose --metric or else --event");
	for (char **event = events; *event; event++) {
		if (!xp_weigh_stored(query->profile, *event))
			continue;
		if (events[1])
			return xp_refuse(
				err, -EINVAL,
				"%s is a metric; without --event, the page has all of them",
				*event);
		query->metrics = g_steal_pointer(&query->select.patterns.events);
	}
	return 0;
}

static bool has_cgroups(const struct xp_profile *profile)
{
	for (guint i = 0; i < profile->contexts->len; i++)
		if (*XP_CONTEXT(profile, i)->cgroup)
			return true;
	return false;
}

static int check_waits(const struct xp_query *query, uint64_t flags, struct xp_error *err)
{
	const struct xp_profile *profile = query->profile;
	bool locks = query->keys & XP_KEY(XP_BY_LOCK);
	uint32_t waits = xp_profile_event_of_kind(profile, XP_KIND_OFF_CPU);

	if (!locks && !query->wakers && !query->hide_idle)
		return 0;
	if (waits == XP_NONE)
		return xp_refuse(err, -ENOENT, "%s has no waits; record with --wall",
				 profile->path);
	if (query->wakers && !(flags & XP_EVENT_WAKERS))
		return xp_refuse(
			err, -ENOENT, "%s has no wakers; %s", profile->path,
			XP_EVENT(profile, waits)->info.flags & XP_EVENT_KERNEL_DENIED ?
				"only root can record those" :
				"'xprof record --wall' keeps them, unless it has --flat or --no-wakers");
	if (locks && !(flags & XP_EVENT_LOCKS))
		return xp_refuse(
			err, -ENOENT,
			"%s has no locks; 'xprof record --wall' keeps them, unless it has --flat or --unwind fp",
			profile->path);
	if (profile->stacks->len && !profile->has_callers)
		return xp_refuse(err, -ENOENT, "%s lacks the stacks that tell what a wait was for",
				 profile->path);
	return 0;
}

/* Refuses keys that the recording has nothing for. */
static int check_details(const struct xp_query *query, struct xp_error *err)
{
	const struct xp_profile *profile = query->profile;
	bool imported = xp_coverage_is_imported(&profile->coverage);
	uint64_t flags = profile->branches->len ? XP_EVENT_BRANCHES : 0;

	for (guint i = 0; i < profile->events->len; i++)
		flags |= XP_EVENT(profile, i)->info.flags;
	if (profile->events->len && (query->keys & XP_DATA_KEYS) && !(flags & XP_EVENT_DATA))
		return xp_refuse(err, -ENOENT, "%s has no data addresses; %s", profile->path,
				 imported ? "'perf mem record' and 'perf record -d' keep them" :
					    "record with --data");
	if (profile->events->len && (query->keys & XP_KEY(XP_BY_BRANCH)) &&
	    !(flags & XP_EVENT_BRANCHES))
		return xp_refuse(err, -ENOENT, "%s has no branch stacks; record with -b",
				 profile->path);
	if (profile->events->len && query->at && !(flags & XP_EVENT_BYTES))
		return xp_refuse(err, -ENOENT,
				 "--at is for a heap, and %s has none; record with --heap",
				 profile->path);
	return profile->events->len ? check_waits(query, flags, err) : 0;
}

static int load(struct xp_query *query, struct xp_load_options *options, struct xp_error *err)
{
	bool is_archive = options->dir != query->dir;
	int result;

	if (is_archive && options->session && strcmp(options->session, XP_CURRENT) != 0)
		return xp_refuse(err, -ENOENT,
				 "an archive holds one session, current; leave out --session");
	if (query->plan)
		query->plan(options);
	options->needs.tasks |= query->pids || query->select.patterns.threads;
	result = xp_profile_load(query->profile, options, err);
	if (!result && is_archive) {
		g_free(query->profile->path);
		query->profile->path = g_strdup(query->dir);
	}
	return result;
}

static int download(struct xp_query *query, const struct xp_load_options *options,
		    struct xp_error *err)
{
#ifdef HAVE_FLEET
	return xp_download(query->profile, &query->fleet, options, err);
#else
	(void)query, (void)options;
	return xp_refuse(err, -ENOSYS, "this xprof was built without --clickhouse");
#endif
}

static int check_source(struct xp_query *query, struct xp_needs needs, struct xp_error *err)
{
	int result = xp_fleet_source_check(&query->fleet, &query->select.patterns.cgroups, err);

	if (result || !query->fleet.url)
		return result;
	if (query->is_local)
		return xp_refuse(
			err, -EINVAL,
			"this command needs the binaries of a session, and cannot read --clickhouse");
	if (query->dir || query->session)
		return xp_refuse(err, -EINVAL, "--clickhouse takes the place of -d and --session");
	if (query->pids || query->select.patterns.threads ||
	    (query->keys & (XP_KEY(XP_BY_PID) | XP_KEY(XP_BY_CPU) | XP_KEY(XP_BY_ADDRESS))))
		return xp_refuse(
			err, -EINVAL,
			"ClickHouse holds no pids, threads, CPUs or addresses; those are in each host's own session");
	if ((query->keys & XP_DETAIL_KEYS) || query->wakers || query->at)
		return xp_refuse(
			err, -EINVAL,
			"ClickHouse holds no data addresses, branches, locks, wakers or moments of a heap; those are in each host's own session");
	if (needs.inlines)
		return xp_refuse(
			err, -EINVAL,
			"ClickHouse holds no inlined calls; those are in each host's own session");
	return 0;
}

/* Reads the options' values, and adds what they and the keys need. */
static int read_options(struct xp_query *query, struct xp_load_options *options,
			struct xp_error *err)
{
	struct xp_patterns *patterns = &query->select.patterns;
	struct xp_needs *needs = &options->needs;
	int result = check_source(query, *needs, err);

	if (!result)
		result = xp_frame_view_parse(query->frames, &query->select.frames, err);
	if (!result && query->pids) {
		patterns->pids = g_array_new(FALSE, FALSE, sizeof(uint32_t));
		result = xp_option_pids("--pid", query->pids, patterns->pids, err);
	}
	if (!result && (query->keys & XP_DATA_KEYS) &&
	    (query->wakers || (query->keys & XP_KEY(XP_BY_LOCK))))
		result = xp_refuse(err, -EINVAL, "a wait has no data address; choose either");
	query->select.flat = !needs->callers;
	*needs = xp_keys_need(query->keys, *needs);
	needs->idle = query->idle;
	needs->cgroups |= patterns->cgroups != NULL;
	needs->wakers_apart = query->waker_use == XP_WAKERS_IN_PICKER && !query->wakers &&
			      needs->callers && !query->fleet.url;
	needs->wakers |= query->wakers || needs->wakers_apart;
	needs->tasks |= (query->hide_idle || query->wakers) && !query->fleet.url;
	needs->locks |= query->hide_idle && !query->fleet.url;
	if (query->wakers || query->hide_idle) {
		needs->callers = needs->names = true;
		needs->no_code = false;
	}
	needs->callers |= xp_patterns_reshape(patterns);
	needs->no_code &= !xp_patterns_reshape(patterns);
	needs->folding |= !needs->no_code;
	/* This one also changes the stacks of a session without runtimes. */
	if (needs->folding && query->select.frames == XP_FRAMES_RUNTIME)
		needs->callers = needs->names = true;
	needs->names |= patterns->symbols || xp_patterns_reshape(patterns) || xp_needs_dwarf(needs);
	return result ? result : xp_lookup_options_read(&query->profile->lookup, err);
}

static int read_window(const struct xp_query *query, struct xp_load_options *options,
		       struct xp_error *err)
{
	if (query->fleet.url)
		return xp_window_parse(query->since, query->until, 0, xp_clock_ns(CLOCK_REALTIME),
				       &options->window, err);
	return xp_session_window(options->dir, options->session, query->since, query->until,
				 &options->window, err);
}

int xp_query_run(struct xp_query *query, struct xp_needs needs)
{
	struct xp_load_options options = { .dir = query->dir,
					   .session = query->session,
					   .needs = needs };
	struct xp_profile *profile = query->profile = xp_profile_new();
	struct xp_error err;
	int result;

	if (read_options(query, &options, &err))
		return xp_say_error(&err, XP_EXIT_USAGE);
	if (xp_unpacked_open(&options.dir, &err))
		return xp_say_error(&err, XP_EXIT_FAILURE);
	if (read_window(query, &options, &err))
		return xp_say_error(&err, XP_EXIT_USAGE);
	result = xp_heap_moment_apply(query->at, &query->select.patterns, &options, &err);
	if (result)
		return xp_say_error(&err, result == -EINVAL ? XP_EXIT_USAGE : XP_EXIT_FAILURE);
	result = query->fleet.url ? download(query, &options, &err) : load(query, &options, &err);
	query->loaded = options;
	print_warnings(profile->warnings);
	if (result || check_details(query, &err))
		return xp_say_error(&err, XP_EXIT_FAILURE);
	if (profile->needs.cgroups && profile->contexts->len && !has_cgroups(profile))
		xp_say("%s has no cgroups; they are recorded by %s, from Linux 5.7", profile->path,
		       xp_coverage_is_imported(&profile->coverage) ? "perf's --all-cgroups" :
								     "'start', -a and -G");
	if (query->metric_use != XP_METRIC_OWN)
		result = (query->metric_use == XP_METRIC_PICKER ? take_metric_from_events :
								  choose_metric)(query, &err);
	if (result)
		return xp_say_error(&err, result == -ENOENT ? XP_EXIT_FAILURE : XP_EXIT_USAGE);
	if (profile->needs.names || xp_waits_have_callers(profile, query->select.metric))
		xp_symbolize(profile);
	if (query->keys & (XP_KEY(XP_BY_DATA) | XP_KEY(XP_BY_LOCK)))
		xp_variables_name(profile);
	query->select.branches = query->keys & XP_KEY(XP_BY_BRANCH);
	query->select.trim_waits = true;
	query->select.hide_idle = query->hide_idle;
	query->select.only_locks = query->keys & XP_KEY(XP_BY_LOCK);
	if (query->wakers)
		query->select.wakers = query->waker_use == XP_WAKERS_IN_PLACE ? XP_WAKERS_INSTEAD :
										XP_WAKERS_BELOW;
	query->select.inlines = needs.inlines;
	query->selection = xp_select(profile, &query->select);
	return 0;
}

int xp_query_load_again(const struct xp_query *query, struct xp_load_options options,
			struct xp_profile *profile, struct xp_error *err)
{
	struct xp_query again = *query;

	again.profile = profile;
	if (!query->fleet.url)
		return load(&again, &options, err);
	if (options.needs.tasks || options.needs.cpus || options.needs.inlines)
		return xp_refuse(
			err, -EINVAL,
			"ClickHouse holds no pids, threads, CPUs or inlined calls; those are in each host's own session");
	return download(&again, &options, err);
}

GPtrArray *xp_query_filters(const struct xp_query *query)
{
	const struct xp_patterns *patterns = &query->select.patterns;
	const struct {
		const char *option;
		char **values;
	} filters[] = {
		{ "image", patterns->images },	   { "symbol", patterns->symbols },
		{ "command", patterns->commands }, { "pid", query->pids },
		{ "cgroup", patterns->cgroups },   { "event", patterns->events },
		{ "thread", patterns->threads },   { "focus", patterns->focus },
		{ "ignore", patterns->ignore },	   { "hide", patterns->hide },
	};
	GPtrArray *texts = g_ptr_array_new_with_free_func(g_free);

	for (size_t i = 0; i < G_N_ELEMENTS(filters); i++)
		for (char **value = filters[i].values; value && *value; value++)
			xp_texts_add(texts, "--%s %s", filters[i].option, *value);
	if (query->select.frames)
		xp_texts_add(texts, "--frames %s", query->frames);
	if (query->at)
		xp_texts_add(texts, "--at %s", query->at);
	if (query->hide_idle)
		xp_texts_add(texts, "--hide-idle");
	if (query->wakers)
		xp_texts_add(texts, "--wakers");
	return texts;
}

void xp_query_explain_empty(const struct xp_query *query, const char *function)
{
	g_autofree char *text = xp_empty_explain(query->profile, &query->select, function);

	xp_say("%s", text);
}
