/* Makes each kind of pane. All copy the function that they are given. */
#ifndef XP_REPORT_BROWSE_PANES_H
#define XP_REPORT_BROWSE_PANES_H

#include "report/browse/browser.h"

#define XP_SYMBOL_KEYS (XP_KEY(XP_BY_SYMBOL) | XP_KEY(XP_BY_IMAGE))

enum xp_table_order {
	XP_ORDER_SELF,
	XP_ORDER_TOTAL,
	XP_ORDER_NAME,
	XP_TABLE_ORDERS
};

struct xp_pane *xp_table_pane_new(struct xp_browser *browser, unsigned keys,
				  enum xp_table_order order);
void xp_table_pane_group(struct xp_pane *pane, unsigned keys);

/* One pane is a tree or a flame graph in turn. `function` is NULL for the tree of all calls. */
struct xp_pane *xp_calls_pane_new(struct xp_browser *browser, enum xp_view_kind kind,
				  const struct xp_function_ref *function);
extern const struct xp_pane_type xp_tree_pane_type, xp_flame_pane_type;

/* It shows where `function` ran, unless that is NULL. */
struct xp_pane *xp_time_pane_new(struct xp_browser *browser,
				 const struct xp_function_ref *function);

struct xp_pane *xp_code_pane_new(struct xp_browser *browser, struct xp_spot spot);

struct xp_pane *xp_help_pane_new(struct xp_browser *browser);
struct xp_pane *xp_notes_pane_new(struct xp_browser *browser);

#endif
