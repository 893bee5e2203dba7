#include "report/html/report.h"

#include "report/html/data.h"
#include "report/html/document.h"
#include "report/html/timing.h"
#include "report/html/values.h"
#include "report/views/header.h"

static json_object *roots_of(const struct xp_page_tables *tables, const char *name)
{
	const struct xp_selection *selection = tables->sides->selection;
	g_autofree bool *chosen = xp_functions_matching(selection->functions,
							(char *[]){ (char *)name, NULL });
	json_object *roots = json_object_new_array();

	for (guint i = 0; i < selection->functions->len; i++)
		if (chosen[i] && xp_page_tables_function(tables, i) != XP_NONE)
			json_object_array_add(roots,
					      xp_json_count(xp_page_tables_function(tables, i)));
	return roots;
}

bool xp_page_write_report(const struct xp_page_report *report, FILE *out)
{
	const struct xp_selection *selection = report->selection;
	const struct xp_page_side side = { .selection = selection };
	g_autoptr(GPtrArray) facts = xp_header_facts(selection);
	g_autoptr(GPtrArray) caveats = xp_header_caveats(selection);
	json_object *first = json_object_new_object(), *data, *roots;
	const struct xp_page_tables *tables = xp_page_tables_make(&side, 1, report->period_ns);
	bool has_samples;

	xp_coverage_advice(&selection->profile->coverage, caveats);
	data = xp_page_data(tables, report->sources, report->measures, facts, caveats);
	roots = report->root ? roots_of(tables, report->root) : json_object_new_array();
	has_samples = tables->nodes->len > 1 && (!report->root || json_object_array_length(roots));
	xp_json_put(first, "inlines", xp_json_bool(selection->inlines));
	xp_json_put(first, "byTotal", xp_json_bool(report->by_total));
	xp_json_put(first, "roots", roots);
	xp_json_put(first, "callers", xp_json_bool(report->callers));
	xp_json_put(data, "timing", xp_page_timing(&tables->rows, selection->profile));
	xp_json_put(data, "filters", xp_page_texts(report->filters));
	xp_json_put(data, "first", first);
	xp_page_write_document(data, out);
	return has_samples;
}
