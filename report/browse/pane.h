/*
 * One view of the subject, which fills the screen between its head and its foot. A pane keeps what
 * the user has done in it by names, and makes all else again whenever the subject changes.
 */
#ifndef XP_REPORT_BROWSE_PANE_H
#define XP_REPORT_BROWSE_PANE_H

#include "report/browse/functions.h"
#include "report/browse/list.h"
#include "report/browse/subject.h"

struct xp_browser;
struct xp_pane;

struct xp_pane_type {
	const char *hints;
	bool search_narrows; /* else it only moves the cursor */
	bool is_standalone;  /* it can be shown without a selection */

	/* `drop` frees what `build` has made. The hooks below `free` are called only in between. */
	void (*build)(struct xp_pane *pane);
	void (*drop)(struct xp_pane *pane);
	void (*free)(struct xp_pane *pane); /* its other fields; may be NULL */
	void (*draw)(struct xp_pane *pane, struct xp_area area);

	/* Returns whether the key was the pane's. It may close the pane. */
	bool (*press)(struct xp_pane *pane, int key);

	/* With a `step` of 0 the search has changed; else see xp_list_find(). False without a
	 * match. */
	bool (*find)(struct xp_pane *pane, int step);
	struct xp_spot (*spot)(struct xp_pane *pane); /* may be NULL */
};

/* The first field of each kind's own struct. */
struct xp_pane {
	const struct xp_pane_type *type;
	struct xp_browser *browser;
	struct xp_subject *subject;
	struct xp_demand demand;
	char *title;  /* or NULL */
	char *search; /* or NULL */
	struct xp_list list;
	bool is_built;
};

static inline const char *xp_search_label(const struct xp_pane *pane)
{
	return pane->type->search_narrows ? "Filter: " : "Search: ";
}

#endif
