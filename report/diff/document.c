#include "libbase/clock.h"
#include "libbase/json.h"
#include "report/diff/header.h"
#include "report/diff/print.h"

static json_object *side_of(const struct xp_side *side)
{
	const struct xp_selection *selection = side->selection;
	const struct xp_profile *profile = selection->profile;
	json_object *object = json_object_new_object();

	xp_json_put(object, "session", xp_json_text(profile->path));
	xp_json_put(object, "target",
		    xp_json_text(profile->runs->len ? XP_RUN(profile, 0)->description : NULL));
	xp_json_put(object, "runs", xp_json_count(side->runs));
	xp_json_put(object, "samples", xp_json_count(xp_selection_samples(selection)));
	xp_json_put(object, "lost",
		    xp_json_count(profile->coverage.sum.lost + profile->coverage.sum.dropped));
	xp_json_put(object, "elapsed_ns", xp_json_count(profile->elapsed_ns));
	xp_json_put(object, "since", xp_json_count(profile->span.since / XP_SECOND));
	xp_json_put(object, "until", xp_json_count(profile->span.until / XP_SECOND));
	xp_json_put(object, "since_ns", xp_json_count(profile->span.since));
	xp_json_put(object, "until_ns", xp_json_count(profile->span.until));
	return object;
}

static json_object *with_figures(json_object *object, const struct xp_comparison *diff,
				 const struct xp_diff_row *row)
{
	xp_json_put(object, "old", xp_json_real(row->values[XP_OLD]));
	xp_json_put(object, "new", xp_json_real(row->values[XP_NEW]));
	xp_json_put(object, "old_samples", xp_json_count(row->samples[XP_OLD]));
	xp_json_put(object, "new_samples", xp_json_count(row->samples[XP_NEW]));
	xp_json_put(object, "change", xp_json_real(row->change.change));
	xp_json_put(object, "share", xp_json_real(xp_diff_row_share(diff, row)));
	xp_json_put(object, "error", xp_json_real(row->change.error));
	xp_json_put(object, "noise", xp_json_real(row->change.noise));
	xp_json_put(object, "verdict", xp_json_text(xp_change_verdict_name(row->change.verdict)));
	return object;
}

static json_object *totals_of(const struct xp_comparison *diff)
{
	json_object *totals = json_object_new_array();

	for (guint i = 0; i < diff->measures->len; i++) {
		const struct xp_measure *measure = XP_MEASURE(diff, i);
		json_object *total = json_object_new_object();

		xp_json_put(total, "event", xp_json_text(measure->of[XP_NEW]->info.name));
		xp_json_put(total, "unit", xp_json_text(xp_measure_unit(measure->of[XP_NEW])));
		json_object_array_add(totals, with_figures(total, diff, &measure->total));
	}
	return totals;
}

static json_object *head_of(const struct xp_comparison *diff)
{
	static const char *const bases[] = { [XP_PER_RUN] = "run",
					     [XP_PER_SECOND] = "second",
					     [XP_PER_TOTAL] = "total",
					     [XP_PER_WORK] = "work" };
	g_autoptr(GPtrArray) caveats = xp_diff_header_caveats(diff);
	json_object *head = json_object_new_object();

	for (int side = 0; side < XP_SIDES; side++)
		xp_json_put(head, xp_side_name(side), side_of(&diff->sides[side]));
	xp_json_put(head, "per", xp_json_text(bases[diff->options.basis]));
	xp_json_put(head, "totals", totals_of(diff));
	xp_json_put(head, "caveats", xp_json_texts(caveats));
	return head;
}

static json_object *row_at(const struct xp_document *document, guint index)
{
	const struct xp_comparison *diff = document->source;
	const struct xp_diff_row *row = XP_AT(document->items, xp_diff_row, index);
	json_object *object = json_object_new_object();
	int side = xp_diff_row_side(row);

	xp_json_put_keys(object, &diff->views[side], row->lines[side]);
	return with_figures(object, diff, row);
}

void xp_diff_print_document(const struct xp_comparison *diff, double threshold,
			    xp_document_printer *printer)
{
	g_autoptr(GString) columns = g_string_new(NULL);
	struct xp_document document = { .view = "diff",
					.noun = "row",
					.head = head_of(diff),
					.items = g_array_new(FALSE, FALSE,
							     sizeof(struct xp_diff_row)),
					.row = row_at,
					.source = diff };

	xp_document_add_key_columns(columns, diff->options.keys);
	g_string_append(columns,
			" old new old_samples new_samples change share error noise verdict");
	xp_document_add_runtime_columns(columns, &diff->views[XP_NEW]);
	document.columns = g_strsplit(columns->str + 1, " ", -1);
	for (guint i = 0; i < diff->rows->len; i++)
		if (xp_diff_row_matters(XP_DIFF_ROW(diff, i), threshold))
			g_array_append_vals(document.items, XP_DIFF_ROW(diff, i), 1);
	printer(&document, stdout);
	xp_document_clear(&document);
}
