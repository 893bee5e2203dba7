/* How much detail a page can afford. */
#ifndef XP_REPORT_HTML_PLAN_H
#define XP_REPORT_HTML_PLAN_H

#include "report/cmd/query.h"

/*
 * Sets the `tasks` and, unless it is set, the `period_ns` of `needs`, by the size and the length of
 * what the query will read. A session that cannot be found is left for the query to report.
 */
void xp_page_plan(const struct xp_query *query, struct xp_query_needs *needs);

#endif
