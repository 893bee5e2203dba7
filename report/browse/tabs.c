#include "report/browse/tabs.h"

void xp_browser_make_tabs(struct xp_browser *browser, unsigned keys, enum xp_table_order order)
{
	browser->tabs[XP_TAB_TABLE] = xp_table_pane_new(browser, keys, order);
	browser->tabs[XP_TAB_CALLS] = xp_calls_pane_new(browser, XP_VIEW_TREE, NULL);
	browser->tabs[XP_TAB_TIME] = xp_time_pane_new(browser, NULL);
	browser->subject.met = browser->tabs[XP_TAB_TABLE]->demand;
	browser->subject.changed = true;
}

enum xp_browser_view xp_browser_view(const struct xp_browser *browser)
{
	if (browser->tab != XP_TAB_CALLS)
		return browser->tab == XP_TAB_TABLE ? XP_SHOW_TABLE : XP_SHOW_TIME;
	return browser->tabs[XP_TAB_CALLS]->type == &xp_tree_pane_type ? XP_SHOW_TREE :
									 XP_SHOW_FLAME;
}

void xp_browser_show_view(struct xp_browser *browser, enum xp_browser_view view)
{
	xp_browser_show_tab(browser, view == XP_SHOW_TABLE ? XP_TAB_TABLE :
				     view == XP_SHOW_TIME  ? XP_TAB_TIME :
							     XP_TAB_CALLS);
	if (browser->tab == XP_TAB_CALLS)
		browser->tabs[XP_TAB_CALLS]->type = view == XP_SHOW_TREE ? &xp_tree_pane_type :
									   &xp_flame_pane_type;
}
