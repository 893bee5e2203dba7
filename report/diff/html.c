#include "report/diff/header.h"
#include "report/diff/print.h"
#include "report/html/data.h"
#include "report/html/document.h"
#include "report/html/values.h"

static double *scales_of(const struct xp_comparison *diff, int side)
{
	guint events = diff->sides[side].selection->events->len;
	double *scales = g_new0(double, events);

	for (guint i = 0; i < events; i++)
		if (diff->measure_of[side][i] != XP_NONE)
			scales[i] = 1 / XP_MEASURE(diff, diff->measure_of[side][i])->divisor[side];
	return scales;
}

static json_object *change_of(const struct xp_diff_row *row)
{
	json_object *object = json_object_new_object();

	xp_json_put(object, "before", xp_page_number(row->values[XP_OLD]));
	xp_json_put(object, "after", xp_page_number(row->values[XP_NEW]));
	xp_json_put(object, "error", xp_page_number(row->change.noise));
	xp_json_put(object, "verdict", json_object_new_int(row->change.verdict));
	return object;
}

static json_object *changes_of(const struct xp_comparison *diff,
			       const struct xp_page_tables *tables, uint32_t measure)
{
	json_object *changes = json_object_new_array();

	for (guint i = 0; i < diff->rows->len; i++) {
		const struct xp_diff_row *row = XP_DIFF_ROW(diff, i);
		int side = xp_diff_row_side(row);
		const struct xp_selection *selection = diff->sides[side].selection;
		uint32_t own = XP_PLACE(selection, row->lines[side]->place)->function;
		uint32_t function = xp_page_tables_function(tables,
							    diff->code.of_function[side][own]);
		json_object *object;

		if (row->measure != measure || function == XP_NONE)
			continue;
		object = change_of(row);
		xp_json_put(object, "fn", xp_json_count(function));
		json_object_array_add(changes, object);
	}
	return changes;
}

static json_object *measures_of(const struct xp_comparison *diff,
				const struct xp_page_tables *tables)
{
	const struct xp_metric *metric = diff->sides[XP_NEW].selection->metric;
	json_object *measures = json_object_new_array();

	for (uint32_t i = 0; i < diff->measures->len; i++) {
		const struct xp_measure *both = XP_MEASURE(diff, i);
		json_object *measure = xp_page_measure(both->of[XP_NEW],
						       metric ? metric->expression : NULL);

		/* The stacks are weighed already. */
		for (uint32_t side = 0; side < XP_SIDES; side++)
			xp_page_add_term(measure, XP_SIDES * i + side, 1, 0, 0);
		xp_json_put(measure, "isShare", xp_json_bool(diff->options.basis == XP_PER_TOTAL));
		xp_json_put(measure, "changes", changes_of(diff, tables, i));
		xp_json_put(measure, "total", change_of(&both->total));
		json_object_array_add(measures, measure);
	}
	return measures;
}

void xp_diff_print_html(const struct xp_comparison *diff, const struct xp_source_options *sources)
{
	g_autofree double *old_scales = scales_of(diff, XP_OLD);
	g_autofree double *new_scales = scales_of(diff, XP_NEW);
	/* The first two describe the sides, and the page shows those only on request. */
	g_autoptr(GPtrArray) facts = xp_diff_header_facts(diff);
	g_autoptr(GPtrArray) caveats = xp_diff_header_caveats(diff);
	struct xp_page_side sides[XP_SIDES];
	const struct xp_page_tables *tables;

	for (int side = 0; side < XP_SIDES; side++)
		sides[side] = (struct xp_page_side){ diff->sides[side].selection,
						     diff->measure_of[side],
						     side == XP_OLD ? old_scales : new_scales,
						     diff->code.of_function[side] };
	tables = xp_page_tables_make(sides, XP_SIDES, 0);
	for (int side = 0; side < XP_SIDES; side++)
		if (!tables->has_callers && sides[side].selection->profile->has_callers)
			xp_texts_add(
				caveats,
				"The %s side has no stacks, so the page leaves out those of the %s side too.",
				xp_side_name(!side), xp_side_name(side));
	xp_page_write_document(
		xp_page_data(tables, sources, measures_of(diff, tables), facts, caveats), stdout);
}
