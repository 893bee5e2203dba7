/* How much detail a page can afford. */
#ifndef XP_REPORT_HTML_PLAN_H
#define XP_REPORT_HTML_PLAN_H

#include "report/load/load.h"

/*
 * Sets the `tasks` and, unless it is set, the `period_ns` of the needs, by the size and the length
 * of what will be loaded. A session that cannot be found is left for the loader to report.
 */
void xp_page_plan(struct xp_load_options *options);

#endif
