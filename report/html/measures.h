/* The events and metrics that a report's page offers. */
#ifndef XP_REPORT_HTML_MEASURES_H
#define XP_REPORT_HTML_MEASURES_H

#include "libbase/json.h"
#include "report/cmd/query.h"

/*
 * From a query that has run with raw stacks. The first is the one that a report would show. If
 * --event names a metric, the query's filter is opened to all events.
 */
int xp_page_measures(struct xp_query *query, json_object **result, struct xp_error *err);

#endif
