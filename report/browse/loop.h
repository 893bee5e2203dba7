/* Runs a browser in the terminal. */
#ifndef XP_REPORT_BROWSE_LOOP_H
#define XP_REPORT_BROWSE_LOOP_H

#include "report/browse/tabs.h"

/* Returns when the user quits or the source ends, with the terminal as it was. */
int xp_browser_run(struct xp_browser *browser, struct xp_error *err);

#endif
