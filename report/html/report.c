#include "report/html/report.h"

#include <stdlib.h>

#include "libbase/command.h"
#include "libbase/output.h"
#include "report/html/data.h"
#include "report/html/document.h"
#include "report/html/measures.h"
#include "report/html/plan.h"
#include "report/html/values.h"
#include "report/symbols/symbolize.h"
#include "report/views/header.h"
#include "report/views/keys.h"

static json_object *callees_of(struct xp_digest *digest, struct xp_profile *profile,
			       const char *name)
{
	g_autofree bool *chosen = xp_filter_functions(profile, (char *[]){ (char *)name, NULL });
	json_object *callees = json_object_new_array();

	for (guint i = 0; i < profile->functions->len; i++)
		if (chosen[i] && xp_digest_function(digest, i) != XP_NONE)
			json_object_array_add(callees,
					      xp_json_count(xp_digest_function(digest, i)));
	return callees;
}

static json_object *first_view(struct xp_query *query, struct xp_digest *digest,
			       const struct xp_html_view *view)
{
	json_object *first = json_object_new_object();
	json_object *callees = view->callee ? callees_of(digest, query->profile, view->callee) :
					      json_object_new_array();

	if (digest->nodes->len == 1 || (view->callee && !json_object_array_length(callees)))
		xp_query_explain_empty(query, view->callee);
	xp_json_put(first, "inlines", xp_json_bool(view->inlines));
	xp_json_put(first, "byTotal", xp_json_bool(view->by_total));
	xp_json_put(first, "callees", callees);
	return first;
}

/* As the command line gave them. */
static json_object *filters_of(const struct xp_query *query)
{
	const struct {
		const char *option;
		char **values;
	} filters[] = {
		{ "image", query->patterns.images },	 { "symbol", query->patterns.symbols },
		{ "command", query->patterns.commands }, { "pid", query->pids },
		{ "cgroup", query->patterns.cgroups },	 { "event", query->patterns.events },
	};
	g_autoptr(GPtrArray) texts = g_ptr_array_new_with_free_func(g_free);

	for (size_t i = 0; i < G_N_ELEMENTS(filters); i++)
		for (char **value = filters[i].values; value && *value; value++)
			g_ptr_array_add(texts,
					g_strdup_printf("--%s %s", filters[i].option, *value));
	return xp_page_texts(texts);
}

static void write_page(struct xp_query *query, const struct xp_html_view *view, bool has_threads,
		       const struct xp_source_options *sources, json_object *measures)
{
	const struct xp_page_side side = { .profile = query->profile, .filter = &query->filter };
	g_autoptr(GPtrArray) facts = xp_header_facts(query->profile);
	g_autoptr(GPtrArray) caveats = xp_header_caveats(query->profile, &query->filter);
	struct xp_digest digest;
	json_object *data;

	xp_coverage_advice(&query->profile->coverage, caveats);
	if (!has_threads && !query->fleet.url)
		g_ptr_array_add(facts, g_strdup("So long a session is told apart only by command; "
						"--since and --until bring its threads."));
	xp_digest_init(&digest, &side, 1);
	data = xp_page_data(&digest, &side, 1, sources);
	xp_json_put(data, "measures", measures);
	xp_json_put(data, "facts", xp_page_texts(facts));
	xp_json_put(data, "caveats", xp_page_texts(caveats));
	xp_json_put(data, "filters", filters_of(query));
	xp_json_put(data, "first", first_view(query, &digest, view));
	xp_page_write_document(data, stdout);
	xp_digest_clear(&digest);
}

int xp_html_report(struct xp_query *query, const struct xp_html_options *options,
		   const struct xp_html_view *view)
{
	/* The page can hide inlined calls, but not undo their having matched a name. */
	struct xp_query_needs needs = { .callers = !view->flat,
					.timeline = true,
					.lines = true,
					.keys = view->hosts ? XP_KEY(XP_BY_HOST) : 0,
					.inlines = view->inlines ||
						   !(query->patterns.symbols || view->callee ||
						     query->fleet.url),
					.period_ns = view->period_ns,
					.raw = true };
	json_object *measures;
	struct xp_error err;
	int result;

	if (!query->fleet.url)
		xp_page_plan(query, &needs);
	result = xp_query_run(query, needs);
	if (result)
		return result;
	result = xp_page_measures(query, &measures, &err);
	if (result) {
		xp_say("%s", err.message);
		return result == -ENOENT ? XP_EXIT_FAILURE : XP_EXIT_USAGE;
	}
	xp_query_title_hosts(query);
	xp_symbolize(query->profile);
	/* Missing lines are told of beside the function, and not among the caveats. */
	query->profile->lookup.lines = false;
	query->profile->lookup.inlines = view->inlines;
	result = xp_output_open(query->output);
	if (result) {
		json_object_put(measures);
		return result;
	}
	write_page(query, view, needs.tasks || query->pids, xp_html_sources(options), measures);
	return xp_output_close(EXIT_SUCCESS);
}
