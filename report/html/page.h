/* A comparison of two profiles, as one HTML file that needs no other. */
#ifndef XP_REPORT_HTML_PAGE_H
#define XP_REPORT_HTML_PAGE_H

#include <stdio.h>

#include "report/model/selection.h"
#include "report/symbols/source_files.h"

/* One of the two profiles of a comparison. */
struct xp_page_side {
	const struct xp_selection *selection; /* named, and weighed if there is a metric */
	const uint32_t *measure_of; /* by event: an index in `measures`; XP_NONE for none */
	const double *scale_of;	    /* by event: what its weights are multiplied by */
	const uint32_t *match_of;   /* by function: those with one number are one, on either side */
};

/* What the comparison found for a function's own code, or for a total. */
struct xp_page_change {
	uint32_t measure, match;
	double before, after, error; /* scaled; `error` is that of the difference */
	int verdict;		     /* 1 if it grew beyond noise, -1 if it shrank, else 0 */
};

struct xp_page_comparison {
	struct xp_page_side sides[2];			/* old, new */
	const struct xp_profile_event *const *measures; /* name, unit and kind; ends in NULL */
	const GArray *changes;				/* struct xp_page_change */
	const struct xp_page_change *totals; /* by measure: of all samples, and without a match */
	/* The first two facts describe the sides, and are shown only on request. */
	const GPtrArray *facts, *caveats;	 /* sentences, which may hold any bytes */
	const struct xp_source_options *sources; /* NULL for a page without source text */
	bool shares;				 /* the scaled weights are shares of their side */
};

void xp_page_write_comparison(const struct xp_page_comparison *comparison, FILE *out);

#endif
