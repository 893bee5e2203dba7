/* A report as one HTML file that needs no other. */
#ifndef XP_REPORT_HTML_REPORT_H
#define XP_REPORT_HTML_REPORT_H

#include "report/cmd/html_options.h"
#include "report/cmd/query.h"

/* What the page shows when it opens. */
struct xp_html_view {
	bool inlines, by_total;
	bool flat;	    /* the stacks are left out */
	bool hosts;	    /* each has its own commands */
	const char *callee; /* whose callers to show; may be NULL */
	uint64_t period_ns; /* of the timeline; 0 to choose one */
};

/* Runs the query and writes its page. Says what is wrong, and returns the exit status. */
int xp_html_report(struct xp_query *query, const struct xp_html_options *options,
		   const struct xp_html_view *view);

#endif
