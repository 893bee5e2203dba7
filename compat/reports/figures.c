#include "compat/reports/figures.h"

#include <glib.h>
#include <math.h>
#include <stdio.h>
#include <string.h>

#define LEAST_FIXED_PERCENT 0.001
#define ROUNDING 1e-12

struct xp_figure xp_op_percent(double share, bool with_sign)
{
	double percent = share * 100;
	struct xp_figure figure = { "      0" };

	if (fabs(percent) > LEAST_FIXED_PERCENT)
		snprintf(figure.text, sizeof(figure.text), with_sign ? "%+7.4f" : "%7.4f", percent);
	else if (percent != 0)
		snprintf(figure.text, sizeof(figure.text), with_sign ? "%+7.1e" : "%7.1e", percent);
	if (g_str_has_prefix(figure.text, "100."))
		figure.text[strlen("100.000")] = '\0';
	return figure;
}

bool xp_op_reaches(const uint64_t *counts, const uint64_t *totals, uint32_t columns,
		   double threshold)
{
	for (uint32_t i = 0; i < columns; i++)
		if (xp_op_share(counts[i], totals[i]) >= threshold - ROUNDING)
			return true;
	return false;
}
