/* The options that only a page has. */
#ifndef XP_REPORT_CMD_HTML_OPTIONS_H
#define XP_REPORT_CMD_HTML_OPTIONS_H

#include <popt.h>

#include "report/symbols/source_files.h"

/* A table for popt. */
extern struct poptOption xp_html_options[];

/* Refuses a bad value, and for another format any of them. */
int xp_html_options_check(bool is_html, struct xp_error *err);

/* NULL for a page without source text. */
const struct xp_source_options *xp_html_sources(void);

#endif
