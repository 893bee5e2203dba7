/* The ways to choose filters, a measure and a grouping: by typing an option, or from a list. */
#ifndef XP_REPORT_BROWSE_CHOICES_H
#define XP_REPORT_BROWSE_CHOICES_H

#include "report/browse/browser.h"

/* Obeys "NAME VALUE", where NAME is that of a reader's option, with or without its dashes. */
int xp_choose_option(struct xp_browser *browser, const char *text, struct xp_error *err);

/* Shows the table by these keys of --by. */
int xp_choose_keys(struct xp_browser *browser, const char *names, struct xp_error *err);

/* Takes back a filter. */
void xp_choose_undo(struct xp_browser *browser, guint index);

/* Each opens a prompt or a picker. */
void xp_ask_option(struct xp_browser *browser);
void xp_ask_range(struct xp_browser *browser);
void xp_pick_keys(struct xp_browser *browser);
void xp_pick_thread(struct xp_browser *browser);
void xp_pick_measure(struct xp_browser *browser);
void xp_pick_filter(struct xp_browser *browser);

#endif
