#include "report/annotate/columns.h"

#include "report/model/weigh.h"

static int add_metric(struct xp_columns *columns, struct xp_selection *selection, const char *text,
		      struct xp_error *err)
{
	struct xp_column column = { .event = XP_NONE };
	int result = xp_weigh_parse(selection->profile, text, &column.metric, err);

	if (result)
		return result;
	column.term_of = g_new0(const struct xp_metric_term *, selection->events->len);
	xp_weigh_measure(selection, column.metric, &column.measure, column.term_of,
			 selection->caveats);
	g_array_append_val(columns->all, column);
	return 0;
}

int xp_columns_init(struct xp_columns *columns, struct xp_selection *selection,
		    char *const *metrics, struct xp_error *err)
{
	guint events;
	int result = 0;

	*columns = (struct xp_columns){ g_array_new(FALSE, FALSE, sizeof(struct xp_column)), 0 };
	for (guint i = 0; i < selection->events->len; i++)
		if (selection->filter.event[i])
			g_array_append_vals(columns->all,
					    &(struct xp_column){ .measure = *XP_EVENT(selection, i),
								 .event = i },
					    1);
	events = columns->all->len;
	for (char *const *text = metrics; text && *text && !result; text++)
		result = add_metric(columns, selection, *text, err);
	/* One of the session's that no longer parses is left out, as a report would leave it. */
	for (guint i = 0; !metrics && i < selection->profile->metrics->len; i++)
		add_metric(columns, selection,
			   XP_AT(selection->profile->metrics, xp_metric_info, i)->name, err);
	if (columns->all->len > events &&
	    (!events || !XP_COLUMN(columns, events)->metric->is_ratio))
		columns->lead = events;
	return result;
}

void xp_columns_clear(struct xp_columns *columns)
{
	for (guint i = 0; columns->all && i < columns->all->len; i++) {
		xp_metric_free(XP_COLUMN(columns, i)->metric);
		g_free(XP_COLUMN(columns, i)->term_of);
	}
	g_clear_pointer(&columns->all, g_array_unref);
}

struct xp_sum *xp_cells_new(const struct xp_columns *columns)
{
	return g_new0(struct xp_sum, columns->all->len + 1);
}

struct xp_sum xp_column_weigh(const struct xp_column *column, const struct xp_stack *stack)
{
	const struct xp_metric_term *term = column->metric ? column->term_of[stack->event] : NULL;

	if (term)
		return xp_sum_as_term(&stack->sum, term->above, term->below);
	return column->event == stack->event ? stack->sum : (struct xp_sum){ 0 };
}

void xp_cells_count(const struct xp_columns *columns, struct xp_sum *cells,
		    const struct xp_stack *stack, bool own)
{
	guint callees = xp_columns_callees(columns), end = own ? callees : callees + 1;

	for (guint cell = own ? 0 : callees; cell < end; cell++) {
		struct xp_sum part = xp_column_weigh(xp_column_of(columns, cell), stack);

		xp_sum_add(&cells[cell], &part);
	}
}

void xp_cells_add(const struct xp_columns *columns, struct xp_sum *cells, const struct xp_sum *part)
{
	for (guint i = 0; i <= columns->all->len; i++)
		xp_sum_add(&cells[i], &part[i]);
}

double xp_cells_share(const struct xp_columns *columns, const struct xp_sum *cells,
		      const struct xp_sum *totals, guint cell)
{
	double all = totals[cell].gross +
		     (cell == xp_columns_callees(columns) ? totals[columns->lead].gross : 0);

	return all > 0 ? cells[cell].gross / all : 0;
}
