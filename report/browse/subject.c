#include "report/browse/subject.h"

#include <string.h>

#include "libbase/clock.h"
#include "libbase/text.h"
#include "report/diff/header.h"
#include "report/diff/print.h"
#include "report/load/survey.h"
#include "report/model/trace.h"
#include "report/model/weigh.h"
#include "report/symbols/symbolize.h"
#include "report/views/figures.h"
#include "report/views/header.h"

static const struct xp_window all_time;

/* What a profile has, it keeps, so that going back to a view loads nothing. */
static struct xp_needs needs_of(const struct xp_subject *subject, const struct xp_profile *profile,
				struct xp_demand demand)
{
	struct xp_needs needs = xp_keys_need(demand.keys,
					     profile ? profile->needs : subject->needs);

	needs.inlines |= subject->inlines;
	needs.tasks |= demand.tasks;
	for (guint i = 0; i < subject->filters->len; i++) {
		enum xp_filter_kind kind = XP_CHOSEN(subject->filters, i)->kind;

		needs.tasks |= kind == XP_FILTER_THREAD || kind == XP_FILTER_PID;
		needs.cgroups |= kind == XP_FILTER_CGROUP;
	}
	return needs;
}

static bool lacks(const struct xp_needs *held, struct xp_needs needs)
{
	return needs.tasks > held->tasks || needs.cpus > held->cpus || needs.hosts > held->hosts ||
	       needs.cgroups > held->cgroups || needs.lines > held->lines ||
	       needs.inlines > held->inlines;
}

static bool serves(const struct xp_subject *subject, int side, const struct xp_profile *profile,
		   struct xp_window loaded, struct xp_demand demand)
{
	struct xp_window window = xp_filters_window(subject->filters, side);

	return profile && !subject->outdated &&
	       !lacks(&profile->needs, needs_of(subject, profile, demand)) &&
	       (xp_window_equal(window, loaded) ||
		(xp_window_is_set(&window) && xp_trace_can_narrow(profile, window)));
}

static bool must_load(const struct xp_subject *subject, int side, struct xp_demand demand)
{
	const struct xp_subject_side *one = &subject->sides[side];

	return !serves(subject, side, one->profile, one->window, demand);
}

bool xp_subject_must_load(const struct xp_subject *subject, struct xp_demand demand)
{
	return must_load(subject, 0, demand) || must_load(subject, subject->side_count - 1, demand);
}

bool xp_subject_meets(const struct xp_subject *subject, struct xp_demand demand)
{
	bool same_rows = !demand.keys || (demand.keys == subject->met.keys &&
					  demand.inclusive == subject->met.inclusive);

	if (subject->changed || subject->outdated)
		return false;
	/* What has failed is not tried again for each key. */
	if (subject->problem)
		return same_rows && demand.tasks == subject->met.tasks;
	return (same_rows || !xp_subject_is_diff(subject)) &&
	       !xp_subject_must_load(subject, demand);
}

static int load(struct xp_subject *subject, int side, struct xp_demand demand, struct xp_error *err)
{
	struct xp_subject_side *one = &subject->sides[side];
	struct xp_window window = xp_filters_window(subject->filters, side);
	struct xp_needs needs = needs_of(subject, one->profile, demand);
	bool is_narrower = !subject->outdated && !xp_window_is_set(&one->window) &&
			   xp_window_is_set(&window);
	bool is_whole = serves(subject, side, one->whole, all_time, demand);
	struct xp_profile *profile = is_whole ? g_steal_pointer(&one->whole) : xp_profile_new();
	int result;

	needs.trace = subject->needs.trace;
	result = is_whole ? 0 : subject->load(subject->user, side, window, needs, profile, err);
	if (result) {
		xp_profile_free(profile);
		return result;
	}
	xp_symbolize(profile);
	if (subject->outdated || !xp_window_is_set(&window))
		g_clear_pointer(&one->whole, xp_profile_free);
	if (is_narrower)
		one->whole = one->profile;
	else
		xp_profile_free(one->profile);
	g_clear_pointer(&one->metric, xp_metric_free);
	one->profile = profile;
	one->window = is_whole ? all_time : window;
	return 0;
}

struct xp_selection_options xp_subject_options(const struct xp_subject *subject, int side)
{
	const struct xp_subject_side *one = &subject->sides[side];
	struct xp_window window = xp_filters_window(subject->filters, side);

	return (struct xp_selection_options){
		.frames = subject->frames,
		.patterns = subject->patterns,
		.metric = one->metric,
		.window = xp_window_equal(window, one->window) ? all_time : window,
		.trim_waits = true,
		.hide_idle = subject->hide_idle,
		.wakers = subject->wakers,
		.inlines = subject->inlines,
	};
}

static int select_side(struct xp_subject *subject, int side, struct xp_error *err)
{
	struct xp_subject_side *one = &subject->sides[side];
	struct xp_selection_options options;
	int result = 0;

	if (!one->profile->events->len)
		return xp_refuse(err, -ENODATA, "Nothing was recorded in this time.");
	if (subject->is_metric && !one->metric)
		result = xp_weigh_parse(one->profile, subject->measure, &one->metric, err);
	if (result)
		return result;
	options = xp_subject_options(subject, side);
	options.patterns.events = subject->events;
	one->selection = xp_select(one->profile, &options);
	one->selection->lines &= (subject->met.keys & XP_SOURCE_KEYS) != 0;
	subject->comparison.sides[side].selection = one->selection;
	return 0;
}

static int describe_selection(struct xp_subject *subject, struct xp_error *err)
{
	struct xp_selection *selection = subject->sides[0].selection;
	const struct xp_profile_event *measure;
	uint64_t passing = 0;
	GString *text;

	subject->shown = XP_NONE;
	for (guint i = 0; i < selection->events->len; i++)
		if (selection->filter.event[i] &&
		    (subject->shown == XP_NONE ||
		     !g_strcmp0(XP_EVENT(selection, i)->info.name, subject->measure)))
			subject->shown = i;
	if (subject->shown == XP_NONE)
		return xp_refuse(err, -ENOENT, "No event matches --event %s; e lists the events.",
				 *subject->events);
	for (guint i = 0; i < selection->events->len; i++)
		selection->filter.event[i] = selection->metric || i == subject->shown;
	for (guint i = 0; i < selection->stacks->len; i++)
		if (xp_selection_keeps(selection, XP_STACK(selection, i)))
			passing += XP_STACK(selection, i)->sum.count;

	measure = xp_selection_measure(selection, subject->shown);
	text = g_string_new(measure->info.name);
	g_string_append_printf(
		text, ": %s in %s sample%s",
		xp_figure_of(measure,
			     xp_estimate(&measure->grand_total, &measure->grand_total.all).value)
			.text,
		xp_text_count(measure->grand_total.all.count).text,
		xp_plural(measure->grand_total.all.count));
	if (passing != measure->grand_total.all.count)
		g_string_append_printf(text, "; %s pass, and shares are of all",
				       xp_text_count(passing).text);
	subject->summary = g_string_free(text, FALSE);

	subject->facts = xp_header_facts(selection);
	if (xp_window_is_set(&selection->window))
		xp_texts_add(
			subject->facts,
			"The events' totals are of the range; the other figures here are of all that was loaded.");
	subject->caveats = xp_header_caveats(selection);
	xp_coverage_advice(&selection->profile->coverage, subject->caveats);
	return 0;
}

static int compare(struct xp_subject *subject, struct xp_error *err)
{
	struct xp_comparison *diff = &subject->comparison;
	g_autofree char *outcome = NULL;
	int result;

	if (subject->sides[XP_NEW].selection->weighed.grand_total.is_ratio &&
	    diff->options.basis != XP_PER_RUN)
		return xp_refuse(
			err, -EINVAL,
			"%s is a ratio, which takes none of --normalize, --per-second and --per",
			subject->measure);
	diff->options.keys = subject->met.keys;
	diff->options.inclusive = subject->met.inclusive;
	result = xp_comparison_make(diff, err);
	if (result)
		return result;
	subject->shown = 0;
	for (guint i = 0; i < diff->measures->len; i++)
		if (!g_strcmp0(XP_MEASURE(diff, i)->of[XP_NEW]->info.name, subject->measure))
			subject->shown = i;
	outcome = xp_diff_outcome(diff);
	subject->summary = g_strdup_printf(
		"%s: %s", XP_MEASURE(diff, subject->shown)->of[XP_NEW]->info.name, outcome);
	subject->facts = xp_diff_header_facts(diff);
	subject->caveats = xp_diff_header_caveats(diff);
	for (int side = 0; side < XP_SIDES; side++)
		for (guint i = 0; i < diff->sides[side].selection->events->len; i++)
			diff->sides[side].selection->filter.event[i] = diff->measure_of[side][i] ==
								       subject->shown;
	return 0;
}

static void clear(struct xp_subject *subject)
{
	xp_comparison_clear(&subject->comparison);
	subject->comparison = (struct xp_comparison){ .options = subject->comparison.options };
	for (int side = 0; side < XP_SIDES; side++)
		g_clear_pointer(&subject->sides[side].selection, xp_selection_free);
	xp_filters_patterns_clear(&subject->patterns);
	g_clear_pointer(&subject->summary, g_free);
	g_clear_pointer(&subject->facts, g_ptr_array_unref);
	g_clear_pointer(&subject->caveats, g_ptr_array_unref);
	g_clear_pointer(&subject->problem, g_free);
}

void xp_subject_update(struct xp_subject *subject, struct xp_demand demand)
{
	struct xp_error err;
	int result = 0;

	clear(subject);
	if (demand.keys)
		subject->met = demand;
	subject->met.tasks = demand.tasks;
	subject->patterns = xp_filters_patterns(subject->filters);
	for (int side = 0; side < subject->side_count && !result; side++) {
		if (must_load(subject, side, demand))
			result = load(subject, side, demand, &err);
		if (!result)
			result = select_side(subject, side, &err);
	}
	if (!result)
		result = (xp_subject_is_diff(subject) ? compare : describe_selection)(subject,
										      &err);
	if (result) {
		clear(subject);
		subject->problem = g_strdup(err.message);
	}
	subject->changed = subject->outdated = false;
}

int xp_subject_choose_measure(struct xp_subject *subject, const char *text, bool is_metric,
			      struct xp_error *err)
{
	struct xp_metric *metrics[XP_SIDES] = { 0 };

	for (int side = 0; side < subject->side_count && is_metric; side++) {
		const struct xp_profile *profile = subject->sides[side].profile;
		int result = profile ? xp_weigh_parse(profile, text, &metrics[side], err) : 0;

		if (result) {
			xp_metric_free(metrics[0]);
			return result;
		}
	}
	for (int side = 0; side < subject->side_count; side++) {
		xp_metric_free(subject->sides[side].metric);
		subject->sides[side].metric = metrics[side];
	}
	g_free(subject->measure);
	subject->measure = g_strdup(text);
	subject->is_metric = is_metric;
	subject->events = NULL;
	subject->changed = true;
	return 0;
}

/* As the loader would, to what a coarse session can tell. An archive's path is no session's. */
static struct xp_window widen(const struct xp_profile *profile, struct xp_window window)
{
	struct xp_session session;

	if (!profile || !profile->dir ||
	    (xp_session_find(profile->path, NULL, &session, NULL) &&
	     xp_session_find(profile->dir, NULL, &session, NULL)))
		return window;
	window = xp_survey(&session, window).window;
	xp_session_clear(&session);
	return window;
}

int xp_subject_choose_range(struct xp_subject *subject, const char *since, const char *until,
			    struct xp_error *err)
{
	struct xp_window windows[XP_SIDES] = { 0 }, typed;
	bool widened = false;

	for (int side = 0; side < subject->side_count; side++) {
		const struct xp_profile *profile = subject->sides[side].profile;
		int result = xp_window_parse(since, until, profile ? profile->start_unix_ns : 0,
					     xp_clock_ns(CLOCK_REALTIME), &typed, err);

		if (result)
			return result;
		windows[side] = widen(profile, typed);
		widened |= !xp_window_equal(windows[side], typed);
	}
	xp_filters_add_range(subject->filters, since, until, windows,
			     widened ? &windows[subject->side_count - 1] : NULL);
	subject->changed = true;
	return 0;
}
