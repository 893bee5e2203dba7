/* A comparison on stdout, in each format. doc/diff.md describes them. */
#ifndef XP_REPORT_DIFF_PRINT_H
#define XP_REPORT_DIFF_PRINT_H

#include "libbase/terminal.h"
#include "libbase/text.h"
#include "report/diff/comparison.h"
#include "report/symbols/source_files.h"
#include "report/views/document.h"

/* For `threshold`, see xp_diff_row_matters(). */
void xp_diff_print_text(const struct xp_comparison *diff, double threshold,
			const struct xp_terminal *terminal);
void xp_diff_print_document(const struct xp_comparison *diff, double threshold,
			    xp_document_printer *printer);

/* For a comparison by symbol, of each function's own code. `sources` may be NULL. */
void xp_diff_print_html(const struct xp_comparison *diff, const struct xp_source_options *sources);

/* One of a row's values or differences, in its unit; with a plus sign if `sign`. */
struct xp_figure xp_diff_figure(const struct xp_comparison *diff, const struct xp_diff_row *row,
				double value, bool sign);

enum xp_diff_column {
	XP_DIFF_OLD,
	XP_DIFF_NEW,
	XP_DIFF_CHANGE,
	XP_DIFF_NOISE,
	XP_DIFF_SHARE,
	XP_DIFF_VERDICT,
	XP_DIFF_COLUMNS
};

extern const char *const xp_diff_titles[XP_DIFF_COLUMNS];

struct xp_figure xp_diff_cell(const struct xp_comparison *diff, const struct xp_diff_row *row,
			      enum xp_diff_column column);

/* A sentence on how many rows grew and shrank. Free it with g_free(). */
char *xp_diff_outcome(const struct xp_comparison *diff);

#endif
