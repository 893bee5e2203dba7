/* A pane in which one of some items is chosen. They are listed once, and stay through updates. */
#ifndef XP_REPORT_BROWSE_PICKER_H
#define XP_REPORT_BROWSE_PICKER_H

#include "report/browse/browser.h"

struct xp_picker;

/* Adds the items. The subject may have a problem. */
typedef void xp_picker_filler(struct xp_picker *picker, const struct xp_subject *subject);

/* Takes the value of an item, once the picker is closed. */
typedef int xp_picker_action(struct xp_browser *browser, const char *value, struct xp_error *err);

/* Returns the pane, which is open. */
struct xp_pane *xp_picker_open(struct xp_browser *browser, const char *title,
			       xp_picker_filler *fill, xp_picker_action *accept);

void xp_picker_add(struct xp_picker *picker, const char *value, const char *format, ...)
	G_GNUC_PRINTF(3, 4);

#endif
