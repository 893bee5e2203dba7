#include "report/diff/header.h"
#include "report/diff/print.h"
#include "report/html/page.h"

static double *scales_of(const struct xp_comparison *comparison, int side)
{
	guint events = comparison->sides[side].selection->events->len;
	double *scales = g_new0(double, events);

	for (guint i = 0; i < events; i++)
		if (comparison->measure_of[side][i] != XP_NONE)
			scales[i] = 1 / XP_MEASURE(comparison, comparison->measure_of[side][i])
						->divisor[side];
	return scales;
}

static struct xp_page_change change_of(const struct xp_diff_row *row, uint32_t match)
{
	return (struct xp_page_change){ .measure = row->measure,
					.match = match,
					.before = row->values[XP_OLD],
					.after = row->values[XP_NEW],
					.error = row->change.noise,
					.verdict = row->change.verdict };
}

static GArray *changes_of(const struct xp_comparison *comparison)
{
	GArray *changes = g_array_new(FALSE, FALSE, sizeof(struct xp_page_change));

	for (guint i = 0; i < comparison->rows->len; i++) {
		const struct xp_diff_row *row = XP_DIFF_ROW(comparison, i);
		int side = xp_diff_row_side(row);
		uint32_t function = XP_PLACE(comparison->sides[side].selection,
					     row->lines[side]->place)
					    ->function;
		struct xp_page_change change =
			change_of(row, comparison->code.of_function[side][function]);

		g_array_append_val(changes, change);
	}
	return changes;
}

void xp_diff_print_html(const struct xp_comparison *comparison,
			const struct xp_source_options *sources)
{
	g_autofree double *old_scales = scales_of(comparison, XP_OLD),
			  *new_scales = scales_of(comparison, XP_NEW);
	g_autofree const struct xp_profile_event **measures =
		g_new0(const struct xp_profile_event *, comparison->measures->len + 1);
	g_autoptr(GPtrArray) facts = xp_diff_header_facts(comparison);
	g_autoptr(GPtrArray) caveats = xp_diff_header_caveats(comparison);
	g_autoptr(GArray) changes = changes_of(comparison);
	g_autofree struct xp_page_change *totals = g_new(struct xp_page_change,
							 comparison->measures->len);
	struct xp_page_comparison page = { .measures = measures,
					   .totals = totals,
					   .changes = changes,
					   .facts = facts,
					   .caveats = caveats,
					   .sources = sources,
					   .shares = comparison->options.basis == XP_PER_TOTAL };

	for (guint i = 0; i < comparison->measures->len; i++) {
		measures[i] = XP_MEASURE(comparison, i)->of[XP_NEW];
		totals[i] = change_of(&XP_MEASURE(comparison, i)->total, XP_NONE);
	}
	for (int side = 0; side < XP_SIDES; side++)
		page.sides[side] = (struct xp_page_side){ comparison->sides[side].selection,
							  comparison->measure_of[side],
							  side == XP_OLD ? old_scales : new_scales,
							  comparison->code.of_function[side] };
	xp_page_write_comparison(&page, stdout);
}
