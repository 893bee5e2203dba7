/* Draws rows of figures and labels under their titles, as report and diff print them. */
#ifndef XP_REPORT_BROWSE_ROWS_H
#define XP_REPORT_BROWSE_ROWS_H

#include "report/browse/screen.h"
#include "report/browse/subject.h"
#include "report/diff/print.h"
#include "report/views/figures.h"

struct xp_shown_row {
	const struct xp_view *view;
	const struct xp_line *line; /* NULL for a comparison's total */
	struct xp_diff_row change;  /* in a comparison */
	const char *name;	    /* in place of the line's label, or NULL */
	const char *fold;	    /* in a tree: the mark before the name */
	int depth;
	bool sought;
};

/* A zeroed struct is new. Columns only grow, so that they stand still while the rows scroll. */
struct xp_row_widths {
	int value, error, changes[XP_DIFF_COLUMNS], keys[XP_BY_COUNT];
};

/* `cursor` is an index among the rows, or -1. If there is no row, it says so. */
void xp_rows_draw(const struct xp_subject *subject, const struct xp_shown_row *rows, int count,
		  int cursor, struct xp_row_widths *widths, struct xp_area area);

#endif
