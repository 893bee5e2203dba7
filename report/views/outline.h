/* The guide lines that show the shape of a tree in text. */
#ifndef XP_REPORT_VIEWS_OUTLINE_H
#define XP_REPORT_VIEWS_OUTLINE_H

#include "report/views/view.h"

/*
 * The prefix (char *) of each line, at most `room` columns wide. If the tree is too deep for
 * that, *compact is set, and an only child stands directly under its parent.
 */
GPtrArray *xp_outline(const struct xp_view *view, int room, bool *compact);

#endif
