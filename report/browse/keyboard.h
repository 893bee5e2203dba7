/* What the keys do, unless the current pane takes them. text_pane.c lists them for the user. */
#ifndef XP_REPORT_BROWSE_KEYBOARD_H
#define XP_REPORT_BROWSE_KEYBOARD_H

#include "report/browse/browser.h"

/* The browser is prepared, and its pane has been drawn. */
void xp_keyboard_press(struct xp_browser *browser, int key);

#endif
