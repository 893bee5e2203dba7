/* The events and metrics that a report's page offers. */
#ifndef XP_REPORT_HTML_MEASURES_H
#define XP_REPORT_HTML_MEASURES_H

#include "libbase/json.h"
#include "report/model/selection.h"

/*
 * Of a selection that is not weighed: the metrics that were `given`, which may be NULL, and the
 * session's events and metrics. The first is the one that a report would show.
 */
int xp_page_measures(const struct xp_selection *selection, char *const *given, bool events_first,
		     json_object **result, struct xp_error *err);

#endif
