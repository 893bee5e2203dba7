/* The four views that have a number. The tree and the flame graph share a tab. */
#ifndef XP_REPORT_BROWSE_TABS_H
#define XP_REPORT_BROWSE_TABS_H

#include "report/browse/panes.h"

enum xp_browser_view {
	XP_SHOW_TABLE,
	XP_SHOW_TREE,
	XP_SHOW_FLAME,
	XP_SHOW_TIME,
	XP_BROWSER_VIEWS
};

/* Makes the tabs, once the subject has its first fields. The table is shown. */
void xp_browser_make_tabs(struct xp_browser *browser, unsigned keys, enum xp_table_order order);

enum xp_browser_view xp_browser_view(const struct xp_browser *browser);
void xp_browser_show_view(struct xp_browser *browser, enum xp_browser_view view);

#endif
