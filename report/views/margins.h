/* What incomplete stacks and unseen weight could add to the total of a line. */
#ifndef XP_REPORT_VIEWS_MARGINS_H
#define XP_REPORT_VIEWS_MARGINS_H

#include "report/views/view.h"

struct xp_margins {
	struct xp_grouping *grouping;
	GArray *incomplete; /* struct xp_margin, by group */
	GArray *unseen;	    /* the same, by event and period */
	struct xp_interner unseen_keys;
};

/* Borrows the grouping, and adds up the stacks of its selection. */
void xp_margins_init(struct xp_margins *margins, struct xp_grouping *grouping);
void xp_margins_clear(struct xp_margins *margins);

/*
 * Sets the margin of a line whose total is complete. Returns false for one that stands for just its
 * own stacks, as [truncated] does: neither it nor any line below it has a margin.
 */
bool xp_margins_set(struct xp_margins *margins, struct xp_line *line);

#endif
