#include "report/html/page.h"

#include "report/html/data.h"
#include "report/html/document.h"
#include "report/html/values.h"

static json_object *change_of(const struct xp_page_change *change)
{
	json_object *object = json_object_new_object();

	xp_json_put(object, "before", xp_page_number(change->before));
	xp_json_put(object, "after", xp_page_number(change->after));
	xp_json_put(object, "error", xp_page_number(change->error));
	xp_json_put(object, "verdict", json_object_new_int(change->verdict));
	return object;
}

static json_object *changes_of(const struct xp_page_comparison *comparison,
			       struct xp_page_tables *tables, uint32_t measure)
{
	json_object *changes = json_object_new_array();

	for (guint i = 0; i < comparison->changes->len; i++) {
		const struct xp_page_change *change = XP_AT(comparison->changes, xp_page_change, i);
		uint32_t function = xp_page_tables_function(tables, change->match);
		json_object *object;

		if (change->measure != measure || function == XP_NONE)
			continue;
		object = change_of(change);
		xp_json_put(object, "fn", xp_json_count(function));
		json_object_array_add(changes, object);
	}
	return changes;
}

static json_object *caveats_of(const struct xp_page_comparison *comparison,
			       const struct xp_page_tables *tables)
{
	json_object *caveats = xp_page_texts(comparison->caveats);

	for (size_t side = 0; side < G_N_ELEMENTS(comparison->sides); side++) {
		g_autofree char *text = NULL;

		if (tables->has_callers || !comparison->sides[side].selection->profile->has_callers)
			continue;
		text = g_strdup_printf(
			"The %s side has no stacks, so the page leaves out those of the %s side too.",
			side ? "old" : "new", side ? "new" : "old");
		json_object_array_add(caveats, xp_page_text(text));
	}
	return caveats;
}

void xp_page_write_comparison(const struct xp_page_comparison *comparison, FILE *out)
{
	const uint32_t sides = G_N_ELEMENTS(comparison->sides);
	const struct xp_metric *metric = comparison->sides[1].selection->metric;
	json_object *measures = json_object_new_array(), *data;
	struct xp_page_tables tables;

	xp_page_tables_init(&tables, comparison->sides, sides);
	data = xp_page_data(&tables, comparison->sides, sides, comparison->sources);
	for (uint32_t i = 0; comparison->measures[i]; i++) {
		json_object *measure = xp_page_measure(comparison->measures[i],
						       metric ? metric->expression : NULL);

		/* The stacks are weighed already. */
		for (uint32_t side = 0; side < sides; side++)
			xp_page_add_term(measure, sides * i + side, 1, 0);
		xp_json_put(measure, "isShare", xp_json_bool(comparison->shares));
		xp_json_put(measure, "changes", changes_of(comparison, &tables, i));
		xp_json_put(measure, "total", change_of(&comparison->totals[i]));
		json_object_array_add(measures, measure);
	}
	xp_json_put(data, "measures", measures);
	xp_json_put(data, "facts", xp_page_texts(comparison->facts));
	xp_json_put(data, "caveats", caveats_of(comparison, &tables));
	xp_page_write_document(data, out);
	xp_page_tables_clear(&tables);
}
