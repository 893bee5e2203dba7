/* The figures beside the code: one column for each event and metric, and one for callees. */
#ifndef XP_REPORT_ANNOTATE_COLUMNS_H
#define XP_REPORT_ANNOTATE_COLUMNS_H

#include "libbase/error.h"
#include "report/model/selection.h"

struct xp_column {
	struct xp_profile_event measure;
	uint32_t event; /* XP_NONE for a metric */
	struct xp_metric *metric;
	const struct xp_metric_term **term_of; /* by event */
};

/* A row has a cell (struct xp_sum) for each column, and then one for what it calls. */
struct xp_columns {
	GArray *all; /* struct xp_column */
	guint lead;  /* the one that ranks functions, and weighs callees */
};

#define XP_COLUMN(columns, index) XP_AT((columns)->all, xp_column, index)

/* The events that pass the filter, then `metrics`, or the session's. Adds caveats. */
int xp_columns_init(struct xp_columns *columns, struct xp_selection *selection,
		    char *const *metrics, struct xp_error *err);
void xp_columns_clear(struct xp_columns *columns);

static inline guint xp_columns_callees(const struct xp_columns *columns)
{
	return columns->all->len;
}

/* The column whose measure a cell has. */
static inline const struct xp_column *xp_column_of(const struct xp_columns *columns, guint cell)
{
	return XP_COLUMN(columns, cell == xp_columns_callees(columns) ? columns->lead : cell);
}

/* Zeroed; free them with g_free(). */
struct xp_sum *xp_cells_new(const struct xp_columns *columns);

/* Counts a stack's samples as the row's own, or else as its callees'. */
void xp_cells_count(const struct xp_columns *columns, struct xp_sum *cells,
		    const struct xp_stack *stack, bool own);

/* What a stack gives to a column; zero if it is of another event. */
struct xp_sum xp_column_weigh(const struct xp_column *column, const struct xp_stack *stack);

void xp_cells_add(const struct xp_columns *columns, struct xp_sum *cells,
		  const struct xp_sum *part);

/* A cell's share of its function. For the callees' cell, the function includes its callees. */
double xp_cells_share(const struct xp_columns *columns, const struct xp_sum *cells,
		      const struct xp_sum *totals, guint cell);

#endif
