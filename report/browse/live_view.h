/* What `top` shows: the rows of the last seconds, as the user has grouped and narrowed them. */
#ifndef XP_REPORT_BROWSE_LIVE_VIEW_H
#define XP_REPORT_BROWSE_LIVE_VIEW_H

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

struct xp_live_view {
	const GArray *pids;	    /* that -p chose, or NULL */
	struct xp_profile *profile; /* NULL before the first load */
	GArray *levels;
	GArray *rows;
};

void xp_live_view_init(struct xp_live_view *live, enum xp_by by);
void xp_live_view_clear(struct xp_live_view *live);

static inline struct xp_top_level *xp_live_view_level(const struct xp_live_view *live)
{
	return XP_AT(live->levels, xp_top_level, live->levels->len - 1);
}

/* Takes over a newer profile. The selection stays with its row. */
void xp_live_view_show(struct xp_live_view *live, struct xp_profile *profile);

/* Back to the first level, grouped by another key. */
void xp_live_view_group(struct xp_live_view *live, enum xp_by by);

/* From the selected process, image or cgroup to its symbols; from a symbol to its callers. */
void xp_live_view_enter(struct xp_live_view *live);

/* Drops the filter, or else goes up a level. */
void xp_live_view_leave(struct xp_live_view *live);

/* Keeps the rows that contain the text, in any letter case. */
void xp_live_view_filter(struct xp_live_view *live, const char *text);

#endif
