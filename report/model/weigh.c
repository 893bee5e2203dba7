#include "report/model/weigh.h"

#include <string.h>

#include "libbase/text.h"
#include "libevents/catalog.h"
#include "libevents/word.h"

struct names {
	const struct xp_profile *profile;
	struct xp_catalog *catalog;
};

/* A unit mask may follow a colon or a dot. */
static bool is_same_name(const char *a, const char *b)
{
	g_autofree char *one = g_strdelimit(g_strdup(a), ":", '.');
	g_autofree char *other = g_strdelimit(g_strdup(b), ":", '.');

	return xp_word_is(one, other);
}

static uint32_t find_event(const struct xp_profile *profile, const char *name)
{
	uint32_t found = XP_NONE;

	for (guint i = 0; i < profile->events->len; i++) {
		const struct xp_event_info *info = &XP_EVENT(profile, i)->info;

		if (!strcmp(info->name, name))
			return i;
		if (is_same_name(info->name, name) ||
		    (found == XP_NONE && (info->flags & XP_EVENT_REPLACES_CYCLES) &&
		     xp_word_is(name, "cycles")))
			found = i;
	}
	return found;
}

/* "page-faults" will do for "page-faults:u", if the session has no other. */
static uint32_t find_unmodified(const struct xp_profile *profile, const char *name)
{
	g_autofree char *prefix = g_strconcat(name, ":", NULL);
	uint32_t found = XP_NONE;

	for (guint i = 0; i < profile->events->len; i++) {
		const struct xp_event_info *info = &XP_EVENT(profile, i)->info;

		if (!g_str_has_prefix(info->name, prefix) || info->type == PERF_TYPE_TRACEPOINT)
			continue;
		if (found != XP_NONE)
			return XP_NONE;
		found = i;
	}
	return found;
}

/* Whether it stands for several stored metrics: topdown does, and on a hybrid CPU so does a share.
 */
static bool is_several(const struct xp_profile *profile, const char *text)
{
	g_autofree char *part = strcasestr(text, XP_TOPDOWN) ? g_strdup("retiring") :
							       g_strconcat("/", text, "/", NULL);

	for (guint i = 0; i < profile->metrics->len; i++)
		if (strcasestr(XP_AT(profile->metrics, xp_metric_info, i)->name, part))
			return true;
	return false;
}

static int refuse_event(const struct xp_profile *profile, const char *text, struct xp_error *err)
{
	g_autoptr(GString) held = g_string_new(NULL);
	g_autoptr(GString) metrics = g_string_new(NULL);

	for (guint i = 0; i < profile->metrics->len; i++)
		g_string_append_printf(metrics, "%s%s", i ? ", " : "",
				       XP_AT(profile->metrics, xp_metric_info, i)->name);
	if (is_several(profile, text))
		return xp_refuse(err, -ENOENT,
				 "%s stands for several metrics; give --metric one of %s", text,
				 metrics->str);
	for (guint i = 0; i < profile->events->len; i++)
		g_string_append_printf(held, "%s%s", i ? ", " : "",
				       XP_EVENT(profile, i)->info.name);
	if (metrics->len)
		g_string_append_printf(held, "; its metrics are %s", metrics->str);
	return xp_refuse(err, -ENOENT,
			 "the metric needs '%s', which %s did not record; its events are %s", text,
			 profile->path, held->str);
}

static int spell(void *user, const char *text, char **name, struct xp_error *err)
{
	const struct names *names = user;
	g_autofree struct xp_event *usual = NULL;
	uint32_t index = find_event(names->profile, text);
	size_t count;

	if (index == XP_NONE && !strchr(text, ',') &&
	    !xp_events_parse(names->catalog, text, &usual, &count, NULL))
		index = find_event(names->profile, usual->name);
	if (index == XP_NONE)
		index = find_unmodified(names->profile, usual ? usual->name : text);
	if (index == XP_NONE)
		return refuse_event(names->profile, text, err);
	*name = g_strdup(XP_EVENT(names->profile, index)->info.name);
	return 0;
}

const struct xp_metric_info *xp_weigh_stored(const struct xp_profile *profile, const char *name)
{
	for (guint i = 0; i < profile->metrics->len; i++)
		if (xp_word_is(XP_AT(profile->metrics, xp_metric_info, i)->name, name))
			return XP_AT(profile->metrics, xp_metric_info, i);
	return NULL;
}

/* One that this CPU defines in its own way may be wrong for the CPU that recorded. */
static const struct xp_named_metric *find_known(struct xp_catalog *catalog, const char *name)
{
	const struct xp_named_metric *known = xp_table_metric(catalog->generic, name);
	const struct xp_cpu_model *cpu = known ? NULL : xp_catalog_cpu(catalog);

	return cpu && !cpu->folder ? xp_catalog_metric(catalog, name) : known;
}

static const char *define(void *user, const char *text, const char **name)
{
	const struct names *names = user;
	const struct xp_metric_info *stored = xp_weigh_stored(names->profile, text);
	const struct xp_named_metric *known = stored ? NULL : find_known(names->catalog, text);

	if (!stored && !known)
		return NULL;
	*name = stored ? stored->name : known->name;
	return stored ? stored->expression : known->expression;
}

int xp_weigh_parse(const struct xp_profile *profile, const char *text, struct xp_metric **metric,
		   struct xp_error *err)
{
	g_autoptr(xp_catalog_t) catalog = NULL;
	int result = xp_catalog_open(NULL, XP_ALLOW_UNDOCUMENTED, &catalog, err);
	g_autoptr(xp_metric_t) parsed = NULL;
	g_autofree double *totals = NULL;
	struct names names = { profile, catalog };

	if (!result)
		result = xp_metric_parse(text, &(struct xp_metric_names){ spell, define, &names },
					 &parsed, err);
	if (result)
		return result;
	totals = g_new(double, parsed->terms->len);
	for (guint i = 0; i < parsed->terms->len; i++)
		totals[i] = (double)XP_EVENT(profile,
					     find_event(profile, XP_TERM(parsed, i)->event))
				    ->grand_total.all.weight;
	result = xp_metric_settle(parsed, totals, err);
	if (!result)
		*metric = g_steal_pointer(&parsed);
	return result;
}

static void add_caveats(GPtrArray *caveats, const struct xp_profile *profile,
			const struct xp_metric *metric, const struct xp_profile_event *event,
			const struct xp_profile_event *first)
{
	if (event->elapsed_ns < profile->elapsed_ns)
		xp_texts_add(
			caveats,
			"Only some of the appended recordings have %s; in the others the metric takes it for zero.",
			event->info.name);
	if (!strcmp(event->info.name, first->info.name) && strstr(metric->expression, "-misses") &&
	    !g_str_has_prefix(metric->name, "branch-hits") && strstr(metric->name, "-hits") &&
	    !xp_weigh_stored(profile, metric->name))
		xp_texts_add(
			caveats,
			"On some CPUs the generic misses are no part of %s; 'xprof record -e %s' takes the right events.",
			first->info.name, metric->name);
	if (!metric->is_ratio &&
	    xp_event_kind(&event->info)->unit != xp_event_kind(&first->info)->unit)
		xp_texts_add(caveats, "The metric adds %s to %s: %s and %s.",
			     xp_event_is_time(&event->info) || xp_event_is_time(&first->info) ?
				     "nanoseconds" :
				     "bytes",
			     xp_event_is(&event->info, XP_KIND_OCCURRENCES) ||
					     xp_event_is(&first->info, XP_KIND_OCCURRENCES) ?
				     "occurrences" :
				     "bytes",
			     first->info.name, event->info.name);
}

const struct xp_metric_term *xp_weigh_term(const struct xp_profile *profile,
					   const struct xp_metric *metric, uint32_t event)
{
	for (guint i = 0; i < metric->terms->len; i++)
		if (find_event(profile, XP_TERM(metric, i)->event) == event)
			return XP_TERM(metric, i);
	return NULL;
}

bool xp_weigh_has_samples(const struct xp_profile *profile, const struct xp_metric *metric)
{
	for (guint i = 0; i < metric->terms->len; i++)
		if (XP_EVENT(profile, find_event(profile, XP_TERM(metric, i)->event))
			    ->grand_total.all.count)
			return true;
	return false;
}

bool xp_weigh_cancels(const struct xp_profile *profile, const struct xp_metric *metric)
{
	const struct xp_metric_term *allocated = xp_weigh_term(
		profile, metric, xp_profile_event_of_kind(profile, XP_KIND_ALLOCATED));
	const struct xp_metric_term *freed =
		xp_weigh_term(profile, metric, xp_profile_event_of_kind(profile, XP_KIND_FREED));

	return allocated && freed && allocated->above == -freed->above &&
	       allocated->below == -freed->below;
}

/* Most of what was allocated unseen has been freed too, so it gets no row among what is live. */
static bool is_cancelled(const struct xp_selection *selection, const struct xp_stack *stack)
{
	return stack->cancels ||
	       (stack->unseen && xp_event_is_heap(&XP_EVENT(selection, stack->event)->info));
}

static struct xp_sum uncancelled(const struct xp_selection *selection, uint32_t event)
{
	struct xp_sum sum = { 0 };

	for (guint i = 0; i < selection->stacks->len; i++)
		if (XP_STACK(selection, i)->event == event &&
		    !is_cancelled(selection, XP_STACK(selection, i)))
			xp_sum_add(&sum, &XP_STACK(selection, i)->sum);
	return sum;
}

void xp_weigh_measure(const struct xp_selection *selection, const struct xp_metric *metric,
		      struct xp_profile_event *weighed, const struct xp_metric_term **term_of,
		      GPtrArray *caveats)
{
	const struct xp_profile *profile = selection->profile;
	bool cancels = xp_weigh_cancels(profile, metric);

	weighed->info = (struct xp_event_info){
		.name = metric->name,
		.flags = metric->is_ratio ? 0 : XP_EVENT_NANOSECONDS | XP_EVENT_BYTES
	};
	weighed->grand_total = (struct xp_grand_total){ .is_metric = true,
							.is_ratio = metric->is_ratio };
	for (guint i = 0; i < metric->terms->len; i++) {
		const struct xp_metric_term *term = XP_TERM(metric, i);
		uint32_t index = find_event(profile, term->event);
		const struct xp_profile_event *event = XP_EVENT(selection, index);
		bool is_netted = cancels && xp_event_is_heap(&event->info);
		const struct xp_sum all = is_netted ? uncancelled(selection, index) :
						      event->grand_total.all;

		term_of[index] = term;
		weighed->info.flags &= event->info.flags;
		/* Where every free has cancelled, nothing is left that subtracts. */
		if (!is_netted || all.count || xp_event_is(&event->info, XP_KIND_ALLOCATED))
			xp_grand_total_add_term(&weighed->grand_total, &all,
						is_netted ? 0 : event->info.period, term->above,
						term->below);
		weighed->grand_total.has_losses |= is_netted && event->unseen > 0;
		xp_grand_total_add_loss(&weighed->grand_total, event->unseen, term->above,
					term->below);
		add_caveats(caveats, profile, metric, event,
			    XP_EVENT(profile, find_event(profile, XP_TERM(metric, 0)->event)));
	}
}

void xp_weigh(struct xp_selection *selection, const struct xp_metric *metric)
{
	g_autofree const struct xp_metric_term **term_of = g_new0(const struct xp_metric_term *,
								  selection->events->len);
	GArray *stacks = xp_selection_unshare(selection, &selection->stacks);
	bool cancels = xp_weigh_cancels(selection->profile, metric);
	guint kept = 0;

	selection->metric = metric;
	xp_weigh_measure(selection, metric, &selection->weighed, term_of, selection->caveats);
	for (guint i = 0; i < stacks->len; i++) {
		struct xp_stack stack = *XP_STACK(selection, i);
		const struct xp_metric_term *term = term_of[stack.event];

		if (!term || (cancels && is_cancelled(selection, &stack)))
			continue;
		stack.sum = xp_sum_as_term(&stack.sum, term->above, term->below);
		*XP_AT(stacks, xp_stack, kept++) = stack;
	}
	g_array_set_size(stacks, kept);
}
