/* A report as one HTML file that needs no other. */
#ifndef XP_REPORT_HTML_REPORT_H
#define XP_REPORT_HTML_REPORT_H

#include "libbase/json.h"
#include "report/model/selection.h"
#include "report/symbols/source_files.h"

struct xp_page_report {
	const struct xp_selection *selection;	 /* named, and not weighed */
	json_object *measures;			 /* see measures.h; it is taken over */
	const GPtrArray *filters;		 /* as the command line gave them */
	const struct xp_source_options *sources; /* NULL for a page without source text */
	uint64_t period_ns;			 /* as --period gave it, or 0 */

	/* What the page shows when it opens. */
	bool by_total;
	const char *root; /* the function at the root of the graph; may be NULL */
	bool callers;	  /* it has its callers below it, and not its callees */
};

/* Returns false if the page has no samples, or none of the root. */
bool xp_page_write_report(const struct xp_page_report *report, FILE *out);

#endif
