/* The data of a page. page/data.js gives the type of every key. */
#ifndef XP_REPORT_HTML_DATA_H
#define XP_REPORT_HTML_DATA_H

#include "libbase/json.h"
#include "report/html/tables.h"

/* What a report and a comparison both have. Takes over `measures`. */
json_object *xp_page_data(const struct xp_page_tables *tables,
			  const struct xp_source_options *sources, json_object *measures,
			  const GPtrArray *facts, const GPtrArray *caveats);

/* A measure with no terms yet. `expression` is NULL for an event. */
json_object *xp_page_measure(const struct xp_profile_event *measure, const char *expression);

/* Gives a series of rows its coefficients in a measure's numerator and denominator. */
void xp_page_add_term(json_object *measure, uint32_t series, double above, double below,
		      uint64_t period);

#endif
