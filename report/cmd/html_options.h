/* The options that only a page has. */
#ifndef XP_REPORT_CMD_HTML_OPTIONS_H
#define XP_REPORT_CMD_HTML_OPTIONS_H

#include <popt.h>

#include "report/symbols/source_files.h"

struct xp_html_options {
	char **maps, *encoding;
	int no_source;
	struct poptOption table[4];
	struct xp_source_options sources;
};

/* The popt table that fills in `options`. */
struct poptOption *xp_html_options_table(struct xp_html_options *options);

/* Refuses a bad value, and for another format any of them. */
int xp_html_options_check(struct xp_html_options *options, bool is_html, struct xp_error *err);

/* After the check. NULL for a page without source text. */
static inline const struct xp_source_options *xp_html_sources(const struct xp_html_options *options)
{
	return options->no_source ? NULL : &options->sources;
}

#endif
