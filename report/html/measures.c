#include "report/html/measures.h"

#include "libbase/command.h"
#include "libevents/catalog.h"
#include "report/html/data.h"
#include "report/html/rows.h"
#include "report/html/values.h"
#include "report/model/weigh.h"

static const char *text_of(json_object *measure, const char *key)
{
	return json_object_get_string(json_object_object_get(measure, key));
}

static json_object *find_measure(json_object *measures, const char *name)
{
	for (size_t i = 0; i < json_object_array_length(measures); i++) {
		json_object *measure = json_object_array_get_idx(measures, i);

		if (g_str_equal(text_of(measure, "name"), name))
			return measure;
	}
	return NULL;
}

/* The measure's "waits" lists those of its events that are time off the CPU. */
static void add_term(json_object *measure, const struct xp_selection *selection, guint event,
		     double above, double below, bool cancels)
{
	uint32_t apart = xp_page_series(selection->profile, event, !cancels);
	uint64_t period = XP_EVENT(selection, event)->info.period;

	xp_page_add_term(measure, event, above, below,
			 xp_event_is_heap(&XP_EVENT(selection, event)->info) ? 0 : period);
	if (apart != event)
		xp_page_add_term(measure, apart, above, below, 0);
	if (xp_event_is(&XP_EVENT(selection, event)->info, XP_KIND_OFF_CPU))
		json_object_array_add(json_object_object_get(measure, "waits"),
				      xp_json_count(event));
}

/* Leaves out one that is there already, or that needs an event which the filter leaves out. */
static int add_metric(json_object *measures, const struct xp_selection *selection, const char *text,
		      bool given, struct xp_error *err)
{
	const struct xp_profile *profile = selection->profile;
	g_autofree const struct xp_metric_term **term_of = g_new0(const struct xp_metric_term *,
								  selection->events->len);
	g_autoptr(xp_metric_t) metric = NULL;
	g_autoptr(GPtrArray) caveats = g_ptr_array_new_with_free_func(g_free);
	struct xp_profile_event weighed = { 0 };
	int result = xp_weigh_parse(profile, text, &metric, err);
	bool possible = true;
	json_object *earlier = result ? NULL : find_measure(measures, metric->name), *measure;

	/* The picker goes by names, so one name cannot have two meanings. */
	if (given && earlier && g_strcmp0(text_of(earlier, "expression"), metric->expression) != 0)
		return xp_refuse(err, -EINVAL,
				 "two metrics are called %s: '%s' and '%s'; rename one",
				 metric->name, text_of(earlier, "expression"), metric->expression);
	if (result || earlier)
		return result;
	xp_weigh_measure(selection, metric, &weighed, term_of, caveats);
	measure = xp_page_measure(&weighed, metric->expression);
	xp_json_put(measure, "caveats", xp_page_texts(caveats));
	xp_json_put(measure, "waits", json_object_new_array());
	for (guint i = 0; i < selection->events->len; i++) {
		if (term_of[i])
			add_term(measure, selection, i, term_of[i]->above, term_of[i]->below,
				 xp_weigh_cancels(profile, metric));
		possible &= !term_of[i] || selection->filter.event[i];
	}
	if (possible)
		json_object_array_add(measures, measure);
	else
		json_object_put(measure);
	return 0;
}

static void add_events(json_object *measures, const struct xp_selection *selection)
{
	for (guint i = 0; i < selection->events->len; i++) {
		json_object *measure;

		if (!selection->filter.event[i])
			continue;
		measure = xp_page_measure(XP_EVENT(selection, i), NULL);
		xp_json_put(measure, "waits", json_object_new_array());
		add_term(measure, selection, i, 1, 0, false);
		json_object_array_add(measures, measure);
	}
}

/* Those whose events the session lacks do not parse. */
static void add_known_metrics(json_object *measures, const struct xp_selection *selection)
{
	g_autoptr(xp_catalog_t) catalog = NULL;
	struct xp_error err;

	if (selection->events->len < 2 ||
	    xp_catalog_open(NULL, XP_ALLOW_UNDOCUMENTED, &catalog, &err))
		return;
	for (guint i = 0; i < catalog->generic->metrics->len; i++)
		add_metric(measures, selection,
			   XP_AT(catalog->generic->metrics, xp_named_metric, i)->name, false, &err);
}

static void add_stored_metrics(json_object *measures, const struct xp_selection *selection)
{
	const GArray *stored = selection->profile->metrics;
	struct xp_error err;

	for (guint i = 0; i < stored->len; i++)
		if (add_metric(measures, selection, XP_AT(stored, xp_metric_info, i)->name, false,
			       &err))
			xp_say("%s; the page leaves it out", err.message);
}

int xp_page_measures(const struct xp_selection *selection, char *const *given, bool events_first,
		     json_object **result, struct xp_error *err)
{
	json_object *measures = json_object_new_array();

	for (char *const *text = given; text && *text; text++) {
		int failure = add_metric(measures, selection, *text, true, err);

		if (failure) {
			json_object_put(measures);
			return failure;
		}
	}
	if (events_first)
		add_events(measures, selection);
	add_stored_metrics(measures, selection);
	if (!events_first)
		add_events(measures, selection);
	add_known_metrics(measures, selection);
	*result = measures;
	return 0;
}
