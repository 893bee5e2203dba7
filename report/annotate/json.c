#include "report/annotate/print.h"
#include "report/model/spelling.h"

static json_object *cell_of(const struct xp_columns *columns, const struct xp_sum *cells,
			    guint cell)
{
	const struct xp_grand_total *grand_total =
		&xp_column_of(columns, cell)->measure.grand_total;
	struct xp_estimate estimate = xp_estimate(grand_total, &cells[cell]);
	json_object *object = json_object_new_object();

	xp_json_put(object, "samples", xp_json_count(cells[cell].count));
	xp_json_put(object, "weight",
		    grand_total->is_ratio || cells[cell].fraction != 0 ?
			    xp_json_real(estimate.value) :
			    json_object_new_int64(cells[cell].weight));
	xp_json_put(object, "error", xp_json_real(estimate.error));
	return object;
}

static void put_cells(json_object *row, const struct xp_columns *columns,
		      const struct xp_sum *cells)
{
	json_object *own = json_object_new_array();

	for (guint i = 0; i < columns->all->len; i++)
		json_object_array_add(own, cell_of(columns, cells, i));
	xp_json_put(row, "self", own);
	xp_json_put(row, "calls", cell_of(columns, cells, xp_columns_callees(columns)));
}

static json_object *row_of(const struct xp_listing *listing, struct xp_source_position source,
			   const char *text, const struct xp_sum *cells)
{
	json_object *row = json_object_new_object();

	xp_json_put(row, "file", xp_json_text(source.file));
	xp_json_put(row, "line", source.line ? xp_json_count(source.line) : NULL);
	xp_json_put(row, "text", xp_json_text(text));
	put_cells(row, listing->columns, cells);
	return row;
}

static json_object *branch_of(const struct xp_branch_counts *counts)
{
	json_object *object = json_object_new_object();

	xp_json_put(object, "taken", xp_json_count(counts->taken));
	xp_json_put(object, "mispredicted",
		    counts->judged ? xp_json_count(counts->mispredicted) : NULL);
	xp_json_put(object, "runs", xp_json_count(counts->runs));
	xp_json_put(object, "taken_share",
		    counts->runs ? xp_json_real((double)counts->ended / (double)counts->runs) :
				   NULL);
	return object;
}

/* With its callees, in the lead column. */
static void put_total(json_object *object, const struct xp_columns *columns,
		      const struct xp_hot_function *hot)
{
	const struct xp_grand_total *grand_total =
		&XP_COLUMN(columns, columns->lead)->measure.grand_total;
	struct xp_sum total = hot->totals[columns->lead];

	xp_sum_add(&total, &hot->totals[xp_columns_callees(columns)]);
	xp_json_put(object, "total_share", xp_json_real(xp_share(grand_total, &total)));
	xp_json_put(object, "total_share_max",
		    xp_json_real(xp_share_max(grand_total, &total, &hot->margin)));
}

json_object *xp_listing_json(struct xp_listing *listing, bool source, bool assembly)
{
	const struct xp_hot_function *hot = listing->hot;
	json_object *object = json_object_new_object();
	json_object *instructions = json_object_new_array(), *lines = json_object_new_array();

	for (guint i = 0; assembly && i < listing->instructions->len; i++) {
		const struct xp_listed_instruction *one = XP_AT(listing->instructions,
								xp_listed_instruction, i);
		json_object *row = row_of(listing, one->source, one->text, one->cells);

		xp_json_put(row, "address", xp_json_hex(one->address));
		if (xp_listing_branch(listing, one))
			xp_json_put(row, "branch", branch_of(xp_listing_branch(listing, one)));
		json_object_array_add(instructions, row);
	}
	for (guint i = 0; source && i < listing->lines->len; i++) {
		const struct xp_listed_line *one = XP_AT(listing->lines, xp_listed_line, i);

		json_object_array_add(lines,
				      row_of(listing, one->source,
					     xp_listing_text(listing, one->source), one->cells));
	}
	xp_json_put(object, "symbol",
		    xp_json_text(xp_function_name(XP_FUNCTION(listing->selection, hot->function))));
	xp_json_put(object, "image",
		    xp_json_text(XP_IMAGE(listing->selection, hot->image)->info.path));
	put_cells(object, listing->columns, hot->totals);
	put_total(object, listing->columns, hot);
	xp_json_put(object, "caveats", xp_json_texts(listing->warnings));
	xp_json_put(object, "lines", lines);
	xp_json_put(object, "instructions", instructions);
	return object;
}

json_object *xp_columns_json(const struct xp_columns *columns)
{
	json_object *names = json_object_new_array();

	for (guint i = 0; i < columns->all->len; i++)
		json_object_array_add(names,
				      xp_json_text(XP_COLUMN(columns, i)->measure.info.name));
	return names;
}
