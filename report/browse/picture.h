/* The whole screen: a head with the source, the filters and a caveat, the pane, and a foot. */
#ifndef XP_REPORT_BROWSE_PICTURE_H
#define XP_REPORT_BROWSE_PICTURE_H

#include "report/browse/browser.h"

/* The browser is prepared. */
void xp_picture_draw(struct xp_browser *browser);

#endif
