/* What the tree and the flame graph share. They are two types of one pane, with one cursor. */
#ifndef XP_REPORT_BROWSE_CALLS_PANE_H
#define XP_REPORT_BROWSE_CALLS_PANE_H

#include "report/browse/calls.h"
#include "report/browse/panes.h"
#include "report/browse/rows.h"

struct xp_calls_pane {
	struct xp_pane pane;
	enum xp_view_kind kind;
	struct xp_function_ref function;
	struct xp_row_widths widths;

	struct xp_calls *calls;
	struct xp_call *cursor;		 /* the root only if the tree is empty */
	struct xp_call *zoom;		 /* what fills the flame graph's width */
	GArray *cursor_path, *zoom_path; /* those two, between builds */

	/* Of the tree. */
	struct xp_interner folds; /* the ids of the calls that were opened or closed */
	GByteArray *is_open;	  /* for each of those */

	/* Of the flame graph. */
	uint64_t revealed; /* the id of the last cursor that the zoom has followed */
	int width;
};

/* The hooks that both types have. */
void xp_calls_pane_build(struct xp_pane *pane);
void xp_calls_pane_drop(struct xp_pane *pane);
void xp_calls_pane_free(struct xp_pane *pane);
bool xp_calls_pane_find(struct xp_pane *pane, int step);
struct xp_spot xp_calls_pane_spot(struct xp_pane *pane);

/* A call's row without its figures, which is quick; and with them. */
struct xp_shown_row xp_calls_pane_label(const struct xp_calls_pane *pane,
					const struct xp_call *call);
struct xp_shown_row xp_calls_pane_row(const struct xp_calls_pane *pane, struct xp_call *call);

#endif
