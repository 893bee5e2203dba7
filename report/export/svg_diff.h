/* A comparison as a flame graph. doc/html.md gives the rules of its colours. */
#ifndef XP_REPORT_EXPORT_SVG_DIFF_H
#define XP_REPORT_EXPORT_SVG_DIFF_H

#include <stdio.h>

#include "report/diff/comparison.h"

/*
 * For a comparison by symbol, of each function's own code. It draws the first measure. `filters`
 * are as in struct xp_export_options. Once in a process.
 */
void xp_svg_write_diff(const struct xp_comparison *diff, const GPtrArray *filters, FILE *out);

#endif
