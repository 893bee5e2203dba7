/* What a comparison says before its rows. The sentences (char *) may hold any bytes. */
#ifndef XP_REPORT_DIFF_HEADER_H
#define XP_REPORT_DIFF_HEADER_H

#include "report/diff/comparison.h"

GPtrArray *xp_diff_header_facts(const struct xp_comparison *diff);
GPtrArray *xp_diff_header_caveats(const struct xp_comparison *diff);

#endif
