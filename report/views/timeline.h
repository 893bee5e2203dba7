/* Load over time, with what took the most in each period. */
#ifndef XP_REPORT_VIEWS_TIMELINE_H
#define XP_REPORT_VIEWS_TIMELINE_H

#include "libbase/terminal.h"
#include "report/views/view.h"

struct xp_timeline_step {
	const struct xp_period *period;
	uint64_t samples;
	double gross, unseen;	   /* the second is a part of the first */
	double load;		   /* CPUs kept busy; NAN if not recorded */
	const struct xp_line *top; /* NULL if there is no sample */
	double top_share;
	double weight;
	int64_t heap_bytes; /* the most that was live */
};

/* Whether it shows the size of the heap, in the place of the load. */
bool xp_timeline_is_of_heap(const struct xp_view *view);

/* A struct xp_timeline_step for each period, from a table of a profile that has periods. */
GArray *xp_timeline_steps(const struct xp_view *view);

/* Whether no two periods differ in the row that tops them. */
bool xp_timeline_is_uniform(const struct xp_view *view);

void xp_timeline_print(const struct xp_view *view, const struct xp_terminal *terminal);

#endif
