/* Which events of two profiles can be compared. */
#ifndef XP_REPORT_DIFF_MEASURES_H
#define XP_REPORT_DIFF_MEASURES_H

#include "report/diff/comparison.h"

/* Sets `measure_of`, and `of` in each of `measures`. */
int xp_measures_pair(struct xp_comparison *diff, struct xp_error *err);

#endif
