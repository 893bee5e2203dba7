/* Whether two figures differ by more than chance. doc/diff.md gives the method. */
#ifndef XP_REPORT_DIFF_NOISE_H
#define XP_REPORT_DIFF_NOISE_H

#include <stdbool.h>
#include <stdint.h>

/* The chances of a false alarm that all the rows of a comparison share, and all its totals. */
#define XP_ROWS_RISK 0.035
#define XP_TOTALS_RISK 0.005

/* One side's figure for a row. Its variances are those of the mean of its runs. */
struct xp_side_estimate {
	double value;	 /* NaN for a ratio without a denominator */
	double sampling; /* the variance that its samples imply */
	double between;	 /* the variance that its runs show; 0 if there is one */
	uint32_t runs;
	double grain; /* what a typical sample adds to the value; 0 if there is no such thing */
	double could_gain, could_lose; /* had all been seen, named and unwound */
};

struct xp_change {
	double change;
	double error;  /* half the width of its 95% interval, were it the only row */
	double noise;  /* what it must exceed to be marked */
	double hidden; /* the part of both that is what a side could gain or lose */
	int verdict;   /* 1 if it grew beyond that, -1 if it shrank, else 0 */
};

static inline const char *xp_change_verdict_name(int verdict)
{
	return !verdict ? "same" : verdict > 0 ? "grew" : "shrank";
}

/* Whether only what a side may hide keeps it from a verdict. */
bool xp_change_is_withheld(const struct xp_change *change);

/* `risk` is this row's part of the chance of a false alarm. */
struct xp_change xp_change_between(const struct xp_side_estimate *old,
				   const struct xp_side_estimate *new, double risk);

#endif
