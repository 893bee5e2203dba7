/* How much detail a page can afford. */
#ifndef XP_REPORT_HTML_PLAN_H
#define XP_REPORT_HTML_PLAN_H

#include "report/load/load.h"

/*
 * Asks for threads and the trace; or, if too much will be loaded, for a timeline of few periods.
 * A session that cannot be found is left for the loader to report.
 */
void xp_page_plan(struct xp_load_options *options);

#endif
