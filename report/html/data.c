#include "report/html/data.h"

#include <math.h>

#include "report/html/excerpts.h"
#include "report/html/values.h"
#include "report/model/spelling.h"

/* Defines the getter of a column, from an expression in `it` and `index`. */
#define COLUMN(name, type, value)                                  \
	static double name(const GArray *table, guint index)       \
	{                                                          \
		const struct type *it = XP_AT(table, type, index); \
                                                                   \
		return value;                                      \
	}

COLUMN(site_function, xp_page_site, it->function)
COLUMN(site_file, xp_page_site, it->file == XP_NONE ? 0 : it->file + 1)
COLUMN(site_line, xp_page_site, it->line)
COLUMN(node_climb, xp_node, index - it->parent)
COLUMN(node_site, xp_node, it->location)
COLUMN(row_node, xp_page_row, it->node)
COLUMN(row_thread, xp_page_row, it->thread)
COLUMN(row_gap, xp_page_row, (double)(it->start_ns - (index ? it[-1].start_ns : 0)))
COLUMN(row_length, xp_page_row, (double)it->length_ns)
COLUMN(row_unseen, xp_page_row, it->unseen)
COLUMN(row_series, xp_page_row, it->series)
COLUMN(row_incomplete, xp_page_row, it->incomplete)
COLUMN(row_count, xp_page_row, it->count)
COLUMN(row_weight, xp_page_row, it->weight)
COLUMN(row_cancelled, xp_page_row, it->gross - fabs(it->weight))
COLUMN(row_below, xp_page_row, it->below)
COLUMN(row_variance, xp_page_row, it->variance)
COLUMN(doubt_start, xp_doubt, (double)(int64_t)it->time.since)
COLUMN(doubt_length, xp_doubt, (double)(it->time.until - it->time.since))
COLUMN(doubt_share, xp_doubt, it->share)
COLUMN(doubt_weight, xp_doubt, it->weight)
COLUMN(doubt_grain, xp_doubt, it->grain)
COLUMN(doubt_series, xp_doubt, it->event)
COLUMN(doubt_unseen, xp_doubt, XP_PAGE_LOST + it->kind)
COLUMN(doubt_idle, xp_doubt, it->idle)

/* A new array. Its times are from the origin, and only what the page leaves out is idle. */
static GArray *doubts_of(const struct xp_page_tables *tables)
{
	const struct xp_profile *profile = tables->sides->selection->profile;
	GArray *doubts = g_array_copy(profile->doubts);

	for (guint i = 0; i < doubts->len; i++) {
		struct xp_doubt *doubt = XP_AT(doubts, xp_doubt, i);

		doubt->time.since -= tables->rows.origin_unix_ns;
		doubt->time.until -= tables->rows.origin_unix_ns;
		doubt->idle &= !profile->needs.idle;
	}
	return doubts;
}

static json_object *columns_of(const struct xp_page_tables *tables)
{
	g_autoptr(GArray) doubts = doubts_of(tables);
	const struct {
		const char *name;
		const GArray *table;
		double (*at)(const GArray *table, guint index);
	} columns[] = {
		{ "siteFunction", tables->sites, site_function },
		{ "siteFile", tables->sites, site_file },
		{ "siteLine", tables->sites, site_line },
		{ "nodeClimb", tables->nodes, node_climb },
		{ "nodeSite", tables->nodes, node_site },
		{ "rowNode", tables->rows.all, row_node },
		{ "rowThread", tables->rows.all, row_thread },
		{ "rowStart", tables->rows.all, row_gap },
		{ "rowLength", tables->rows.all, row_length },
		{ "rowUnseen", tables->rows.all, row_unseen },
		{ "rowSeries", tables->rows.all, row_series },
		{ "rowIncomplete", tables->rows.all, row_incomplete },
		{ "rowCount", tables->rows.all, row_count },
		{ "rowWeight", tables->rows.all, row_weight },
		{ "rowCancelled", tables->rows.all, row_cancelled },
		{ "rowBelow", tables->rows.all, row_below },
		{ "rowVariance", tables->rows.all, row_variance },
		{ "doubtStart", doubts, doubt_start },
		{ "doubtLength", doubts, doubt_length },
		{ "doubtShare", doubts, doubt_share },
		{ "doubtWeight", doubts, doubt_weight },
		{ "doubtGrain", doubts, doubt_grain },
		{ "doubtSeries", doubts, doubt_series },
		{ "doubtUnseen", doubts, doubt_unseen },
		{ "doubtIdle", doubts, doubt_idle },
	};
	json_object *object = json_object_new_object();

	for (size_t i = 0; i < G_N_ELEMENTS(columns); i++)
		xp_json_put(object, columns[i].name,
			    xp_page_column(columns[i].table, columns[i].at));
	return object;
}

static void put_names(json_object *object, const struct xp_function *function)
{
	const char *name = xp_function_name(function);
	g_auto(GStrv) aliases = xp_function_aliases(function);
	g_autofree char *brief = function->style == XP_NAMES_FULL ?
					 xp_spell(function->symbol, XP_NAMES_SHORT) :
					 xp_function_label(function, true);
	g_autofree char *place = xp_function_place(function, true);
	g_autoptr(GPtrArray) others = g_ptr_array_new_with_free_func(g_free);

	xp_json_put(object, "name", xp_page_text(name));
	if (!g_str_equal(brief, name))
		xp_json_put(object, "brief", xp_page_text(brief));
	for (char **alias = aliases; *alias; alias++)
		g_ptr_array_add(others, xp_spell(*alias, function->style));
	if (others->len)
		xp_json_put(object, "aliases", xp_page_texts(others));
	if (function->unresolved)
		xp_json_put(object, "unresolved", xp_page_text(function->unresolved));
	if (function->scope)
		xp_json_put(object, "scope", xp_page_text(place ? place : function->scope));
}

static json_object *image_of(const struct xp_profile_image *image)
{
	json_object *object = json_object_new_object();

	xp_json_put(object, "path", xp_page_text(image->info.path));
	xp_json_put(object, "name", xp_page_text(xp_image_base_name(image)));
	xp_json_put(object, "noLines", xp_page_text(image->no_lines));
	return object;
}

static void put_functions(json_object *data, const struct xp_page_tables *tables)
{
	json_object *functions = json_object_new_array(), *images = json_object_new_array();
	XP_AUTO_INTERNER seen = { 0 };

	for (guint i = 0; i < tables->functions->len; i++) {
		const struct xp_page_function *function = XP_AT(tables->functions, xp_page_function,
								i);
		json_object *object = json_object_new_object();
		uint32_t image;

		json_object_array_add(functions, object);
		xp_json_put(object, "kind", xp_json_count(MIN(function->kind, XP_CODE_UNKNOWN)));
		if (!function->listed)
			xp_json_put(object, "unlisted", xp_json_bool(true));
		if (function->kind == XP_CODE_GROUP) {
			xp_json_put(object, "name", xp_page_text(function->label));
			continue;
		}
		put_names(object, function->function);
		image = xp_intern(&seen, (uintptr_t)function->image, 0);
		if (image == json_object_array_length(images))
			json_object_array_add(images, image_of(function->image));
		xp_json_put(object, "image", xp_json_count(image));
	}
	xp_json_put(data, "functions", functions);
	xp_json_put(data, "images", images);
}

static json_object *threads_of(const struct xp_page_tables *tables)
{
	json_object *threads = json_object_new_array();
	XP_AUTO_INTERNER processes = { 0 };

	json_object_array_add(threads, NULL);
	for (guint i = 1; i < tables->threads->len; i++) {
		const struct xp_context_info *context = tables->threads->pdata[i];
		json_object *thread = json_object_new_object();

		json_object_array_add(threads, thread);
		xp_json_put(thread, "command", xp_page_text(context->command));
		if (tables->side_count > 1 || !context->pid)
			continue;
		xp_json_put(thread, "process",
			    xp_json_count(xp_intern(&processes, context->pid, context->birth)));
		xp_json_put(thread, "pid", json_object_new_int((int32_t)context->pid));
		xp_json_put(thread, "tid", json_object_new_int((int32_t)context->tid));
		xp_json_put(thread, "name", xp_page_text(context->thread_name));
	}
	return threads;
}

static json_object *side_of(const struct xp_profile *profile)
{
	const struct xp_coverage *coverage = &profile->coverage;
	json_object *side = json_object_new_object();

	xp_json_put(
		side, "target",
		xp_page_text(profile->runs->len ? XP_RUN(profile, 0)->description : profile->path));
	xp_json_put(side, "samples", xp_json_count(xp_profile_samples(profile)));
	xp_json_put(side, "lost", xp_json_count(coverage->sum.lost + coverage->sum.dropped));
	xp_json_put(side, "unreadable", xp_json_count(profile->missing));
	xp_json_put(side, "truncated",
		    xp_json_count(xp_coverage_stacks(coverage) - coverage->ends[XP_WALK_ROOT]));
	xp_json_put(side, "elapsedNs", xp_json_count(profile->elapsed_ns));
	xp_json_put(side, "hasCallers", xp_json_bool(profile->has_callers));
	return side;
}

json_object *xp_page_data(const struct xp_page_tables *tables,
			  const struct xp_source_options *sources, json_object *measures,
			  const GPtrArray *facts, const GPtrArray *caveats)
{
	const struct xp_page_side *sides = tables->sides;
	json_object *data = json_object_new_object(), *summaries = json_object_new_array();

	for (uint32_t i = 0; i < tables->side_count; i++)
		json_object_array_add(summaries, side_of(sides[i].selection->profile));
	xp_json_put(data, "sides", summaries);
	put_functions(data, tables);
	xp_json_put(data, "threads", threads_of(tables));
	xp_json_put(data, "hasCallers", xp_json_bool(tables->has_callers));
	xp_json_put(data, "hasSource", xp_json_bool(sources));
	xp_json_put(data, "files", xp_page_excerpts(tables, sources));
	xp_json_put(data, "columns", columns_of(tables));
	xp_json_put(data, "measures", measures);
	xp_json_put(data, "facts", xp_page_texts(facts));
	xp_json_put(data, "caveats", xp_page_texts(caveats));
	return data;
}

json_object *xp_page_measure(const struct xp_profile_event *measure, const char *expression)
{
	const struct xp_grand_total *grand_total = &measure->grand_total;
	json_object *object = json_object_new_object(), *unseen = json_object_new_array();

	json_object_array_add(unseen, xp_page_number(grand_total->unseen.variance));
	json_object_array_add(unseen, xp_page_number(grand_total->unseen.below_variance));
	json_object_array_add(unseen, xp_page_number(grand_total->unseen.covariance));
	xp_json_put(object, "name", xp_page_text(measure->info.name));
	xp_json_put(object, "expression", xp_page_text(expression));
	xp_json_put(object, "isTime", xp_json_bool(xp_event_is_time(&measure->info)));
	xp_json_put(object, "isBytes", xp_json_bool(xp_event_is_heap(&measure->info)));
	xp_json_put(object, "isMetric", xp_json_bool(grand_total->is_metric));
	xp_json_put(object, "isRatio", xp_json_bool(grand_total->is_ratio));
	xp_json_put(object, "hasGains", xp_json_bool(grand_total->has_gains));
	xp_json_put(object, "hasLosses", xp_json_bool(grand_total->has_losses));
	xp_json_put(object, "unseen", unseen);
	xp_json_put(object, "lost", xp_page_number(grand_total->lost));
	xp_json_put(object, "lostBelow", xp_page_number(grand_total->lost_below));
	xp_json_put(object, "terms", json_object_new_array());
	return object;
}

void xp_page_add_term(json_object *measure, uint32_t series, double above, double below,
		      uint64_t period)
{
	json_object *term = json_object_new_object();

	xp_json_put(term, "series", xp_json_count(series));
	xp_json_put(term, "above", xp_page_number(above));
	xp_json_put(term, "below", xp_page_number(below));
	xp_json_put(term, "period", xp_json_count(period));
	json_object_array_add(json_object_object_get(measure, "terms"), term);
}
