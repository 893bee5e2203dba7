/* What a page knows of time: when the recorder ran, and how finely the rows tell it. */
#ifndef XP_REPORT_HTML_TIMING_H
#define XP_REPORT_HTML_TIMING_H

#include "libbase/json.h"
#include "report/html/rows.h"

/* The Timing of page/axis.js, for finished rows; NULL if they have no times. */
json_object *xp_page_timing(const struct xp_page_rows *rows, const struct xp_profile *profile);

#endif
