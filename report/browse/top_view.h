/* What `top` shows: the rows of the last seconds, as the user has grouped and narrowed them. */
#ifndef XP_REPORT_BROWSE_TOP_VIEW_H
#define XP_REPORT_BROWSE_TOP_VIEW_H

#include "report/views/view.h"

struct xp_top_row {
	char *prefix;	     /* its place in a tree of callers */
	char *name, *detail; /* printable */
	double self, total;  /* shares; the total is NaN where there is none */
	const char *mark;    /* of the total: see xp_margin_mark() */
	struct xp_line line;
};

/* One step of drilling down. It owns its strings, and those that are NULL do not narrow. */
struct xp_top_level {
	enum xp_by by;
	uint32_t pid; /* 0 for any */
	char *command, *cgroup, *image, *callee;
	char *title;
	char *filter;
	guint selected;
};

struct xp_top_view {
	const GArray *pids;	    /* that -p chose, or NULL */
	struct xp_profile *profile; /* NULL before the first load */
	GArray *levels;
	GArray *rows;
};

/* It lasts until the exit. */
void xp_top_view_init(struct xp_top_view *top, enum xp_by by);

static inline struct xp_top_level *xp_top_view_level(const struct xp_top_view *top)
{
	return XP_AT(top->levels, xp_top_level, top->levels->len - 1);
}

/* Takes over a newer profile. The selection stays with its row. */
void xp_top_view_show(struct xp_top_view *top, struct xp_profile *profile);

/* Back to the first level, grouped by another key. */
void xp_top_view_group(struct xp_top_view *top, enum xp_by by);

/* From the selected process, image or cgroup to its symbols; from a symbol to its callers. */
void xp_top_view_enter(struct xp_top_view *top);

/* Drops the filter, or else goes up a level. */
void xp_top_view_leave(struct xp_top_view *top);

/* Keeps the rows that contain the text, in any letter case. */
void xp_top_view_filter(struct xp_top_view *top, const char *text);

#endif
