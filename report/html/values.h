/* The values in a page's data, as page/data.js reads them. */
#ifndef XP_REPORT_HTML_VALUES_H
#define XP_REPORT_HTML_VALUES_H

#include <glib.h>

#include "libbase/json.h"

/* Printable text from any bytes; null for NULL. */
json_object *xp_page_text(const char *bytes);
json_object *xp_page_texts(const GPtrArray *texts);

/* With all its digits; null if it is not finite. */
json_object *xp_page_number(double value);

/* A long column of numbers: `at` for each element of `table`, packed. */
json_object *xp_page_column(const GArray *table, double (*at)(const GArray *table, guint index));

#endif
