/* The keys of --by that come from a sample's data, its lock or its branches, and the figures beside
 * them. */
#ifndef XP_REPORT_VIEWS_DETAILS_H
#define XP_REPORT_VIEWS_DETAILS_H

#include "libbase/json.h"
#include "report/views/view.h"

/* Each for a line whose view has such a key. Free a label with g_free(). */
char *xp_detail_label(const struct xp_view *view, const struct xp_line *line, enum xp_by by);
void xp_detail_put_keys(json_object *row, const struct xp_view *view, const struct xp_line *line);
void xp_detail_put_figures(json_object *row, const struct xp_view *view,
			   const struct xp_line *line);

/* Appends the names of the keys that those two put, each after a space. */
void xp_detail_add_columns(GString *columns, unsigned keys);

#endif
