/* The source that a page carries: the lines round the samples of its hot functions. */
#ifndef XP_REPORT_HTML_EXCERPTS_H
#define XP_REPORT_HTML_EXCERPTS_H

#include "libbase/json.h"
#include "report/html/tables.h"

/* An array with an object for each of the tables' files. With no `options`, none is read. */
json_object *xp_page_excerpts(const struct xp_page_tables *tables,
			      const struct xp_source_options *options);

#endif
