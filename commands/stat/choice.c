#include "commands/stat/choice.h"

#include <string.h>

#include "libbase/text.h"
#include "libperf/pulse.h"

#define DEFAULT_EVENTS \
	"task-clock,context-switches,cpu-migrations,page-faults,cycles,instructions,branches,branch-misses"

static void leave_out(GArray *counters, guint index, GString *names)
{
	while (XP_EVENT_AT(counters, index)->part)
		index--;
	g_string_append_printf(names, "%s%s", names->len ? ", " : "",
			       XP_EVENT_AT(counters, index)->name);
	do
		g_array_remove_index(counters, index);
	while (index < counters->len && XP_EVENT_AT(counters, index)->part);
}

/* A default that cannot be had is left out; an event that was asked for is an error. */
static int admit(struct xp_choice *choice, bool defaults, GPtrArray *notes, struct xp_error *err)
{
	g_autoptr(GString) absent = g_string_new(NULL);
	g_autoptr(GString) denied = g_string_new(NULL);
	GArray *counters = choice->selection.events;
	const char *why_absent = "this CPU cannot";
	bool user_only = false;

	for (guint i = 0; i < counters->len;) {
		struct xp_event *event = XP_EVENT_AT(counters, i);
		int result = event->off_cpu ?
				     xp_refuse(err, XP_BAD_SYNTAX,
					       "%s is measured from samples; use 'xprof record'",
					       event->name) :
				     xp_trial_count(&choice->trial, event, err);

		if (result && (!defaults || !i))
			return result;
		if (result) {
			if (result == XP_NO_PMU)
				why_absent = "this machine has no PMU";
			else if (result == XP_COUNTERS_BUSY)
				why_absent = xp_pulse_fault_text(result);
			i -= event->part;
			leave_out(counters, i, result == XP_NO_PERMISSION ? denied : absent);
			continue;
		}
		/* A clock counts both modes, whatever it is told. */
		user_only |= choice->trial.kernel_denied && !xp_event_is_clock(&event->attr);
		event->attr.precise_ip = event->attr.freq = 0;
		event->attr.sample_period = 0;
		i++;
	}
	if (absent->len)
		xp_texts_add(notes, "Not counted, as %s: %s.", why_absent, absent->str);
	if (denied->len)
		xp_texts_add(notes, "Not counted, for want of privilege: %s.", denied->str);
	if (user_only)
		xp_texts_add(notes, "Events in kernel mode are not counted; that needs root "
				    "or kernel.perf_event_paranoid=1.");
	return xp_trial_groups(&choice->trial, XP_EVENT_AT(counters, 0), counters->len, err);
}

/* An event in two groups is counted twice, and a metric takes the first. */
static void number_events(struct xp_choice *choice)
{
	const GArray *counters = choice->selection.events;

	for (guint i = 0; i < counters->len; i++) {
		guint event;

		if (!XP_EVENT_AT(counters, i)->part)
			g_array_append_val(choice->firsts, i);
		event = choice->firsts->len - 1;
		g_array_append_val(choice->event_of, event);
	}
}

static bool can_derive(const struct xp_event_selection *selection, const struct xp_metric *metric,
		       bool has_elapsed)
{
	for (guint i = 0; i < selection->metrics->len; i++) {
		const struct xp_metric *other = selection->metrics->pdata[i];

		if (!strcmp(other->name, metric->name) ||
		    !strcmp(other->expression, metric->expression))
			return false;
	}
	for (guint i = 0; i < metric->terms->len; i++)
		if (strcmp(XP_TERM(metric, i)->event, XP_ELAPSED) != 0 ?
			    xp_event_selection_find(selection, XP_TERM(metric, i)->event) < 0 :
			    !has_elapsed)
			return false;
	return metric->is_ratio;
}

/* Parsing them all would load libpfm4 for nothing, so each must first mention a chosen event. */
static void add_derived(struct xp_event_selection *selection, bool has_elapsed)
{
	const GArray *known = selection->catalog->generic->metrics;

	for (guint i = 0; i < selection->events->len; i++) {
		g_auto(GStrv) parts = g_strsplit(XP_EVENT_AT(selection->events, i)->name, ":", 2);
		g_autofree char *start = g_strconcat(parts[0], " / ", NULL);

		for (guint k = 0; k < known->len; k++) {
			const struct xp_named_metric *named =
				&g_array_index(known, struct xp_named_metric, k);
			g_autofree char *text = g_strjoin(":", named->name, parts[1], NULL);
			g_autoptr(xp_metric_t) metric = NULL;

			if (g_str_has_prefix(named->expression, start) &&
			    !xp_event_selection_parse_metric(selection, text, &metric, NULL) &&
			    can_derive(selection, metric, has_elapsed))
				g_ptr_array_add(selection->metrics, g_steal_pointer(&metric));
		}
	}
}

int xp_choice_make(const struct xp_stat_request *request, struct xp_choice *choice,
		   GPtrArray *notes, struct xp_error *err)
{
	struct xp_event_selection *selection = &choice->selection;
	bool defaults = !request->events && !request->metrics && !request->topdown;
	int result = xp_catalog_open(NULL, request->allow_undocumented ? XP_ALLOW_UNDOCUMENTED : 0,
				     &choice->trial.catalog, err);

	if (result)
		return result;
	choice->trial.whole_cpus = request->whole_cpus;
	choice->firsts = g_array_new(FALSE, FALSE, sizeof(guint));
	choice->event_of = g_array_new(FALSE, FALSE, sizeof(guint));
	xp_event_selection_init(selection, choice->trial.catalog, true);
	if (defaults)
		result = xp_event_selection_add(selection, DEFAULT_EVENTS, err);
	if (request->topdown)
		result = xp_event_selection_add(selection, XP_TOPDOWN, err);
	for (char *const *list = request->events; list && *list && !result; list++)
		result = xp_event_selection_add(selection, *list, err);
	for (char *const *list = request->metrics; list && *list && !result; list++)
		result = xp_event_selection_add(selection, *list, err);
	if (!result && !selection->events->len)
		result = xp_event_selection_add(selection, "task-clock", err);
	if (!result)
		result = admit(choice, defaults, notes, err);
	if (result)
		return result;
	number_events(choice);
	add_derived(selection, !request->functions);
	return 0;
}
