/* OProfile's percentages. */
#ifndef XP_COMPAT_REPORTS_FIGURES_H
#define XP_COMPAT_REPORTS_FIGURES_H

#include <stdbool.h>
#include <stddef.h>

#include "libbase/text.h"

#include "report/model/compare.h"

/* Seven columns wide, unless it has a sign. */
struct xp_figure xp_op_percent(double share, bool with_sign);

static inline double xp_op_share(uint64_t count, uint64_t total)
{
	return total ? (double)count / (double)total : 0;
}

/* Whether the share reaches the threshold in some column. */
bool xp_op_reaches(const uint64_t *counts, const uint64_t *totals, uint32_t columns,
		   double threshold);

#endif
