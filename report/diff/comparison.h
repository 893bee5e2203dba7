/* Two profiles, row against row. */
#ifndef XP_REPORT_DIFF_COMPARISON_H
#define XP_REPORT_DIFF_COMPARISON_H

#include "report/diff/code.h"
#include "report/diff/noise.h"
#include "report/views/view.h"

/* What a weight is divided by, unless it is that of a ratio. */
enum xp_basis {
	XP_PER_RUN,
	XP_PER_SECOND,
	XP_PER_TOTAL,
	XP_PER_WORK,
};

struct xp_diff_options {
	unsigned keys;
	enum xp_basis basis;
	double work[XP_SIDES]; /* for XP_PER_WORK: what one run did, in any unit */
	bool inclusive;	       /* compare totals, with callees */
};

struct xp_diff_row {
	uint32_t measure;
	const struct xp_line *lines[XP_SIDES]; /* for its labels; NULL where it has no sample */
	uint64_t samples[XP_SIDES];
	struct xp_margin incomplete[XP_SIDES]; /* as in struct xp_line, if totals are compared */
	double importance;		       /* the greater of the two; see xp_importance() */
	double values[XP_SIDES];
	struct xp_change change;
};

/* An event that both sides have, or the metric. */
struct xp_measure {
	const struct xp_profile_event *of[XP_SIDES];
	double divisor[XP_SIDES]; /* of its weights */
	double old_total;	  /* in the rows' unit, with gains and losses added up */
	struct xp_diff_row total; /* of all samples, whatever the filters */
};

struct xp_comparison {
	struct xp_diff_options options;
	struct xp_side sides[XP_SIDES];
	uint32_t *measure_of[XP_SIDES]; /* by event; XP_NONE if it is not compared */
	GArray *measures;		/* struct xp_measure */
	struct xp_code_match code;	/* zeroed unless a key is of a frame */
	struct xp_view views[XP_SIDES];
	GArray *rows; /* struct xp_diff_row: by measure; the marked first, then by change */
};

#define XP_MEASURE(diff, index) XP_AT((diff)->measures, xp_measure, index)
#define XP_DIFF_ROW(diff, index) XP_AT((diff)->rows, xp_diff_row, index)

/*
 * Set `options`, and each side's selection, and zero the rest. Changes the selections. Fails
 * if they have no measure in common; the comparison is to be cleared either way.
 */
int xp_comparison_make(struct xp_comparison *diff, struct xp_error *err);
void xp_comparison_clear(struct xp_comparison *diff);

static inline bool xp_comparison_ended_differently(const struct xp_comparison *diff)
{
	int old = diff->sides[XP_OLD].status, new = diff->sides[XP_NEW].status;

	return old >= 0 && new >= 0 && old != new;
}

static inline bool xp_diff_row_is_total(const struct xp_diff_row *row)
{
	return !row->lines[XP_OLD] && !row->lines[XP_NEW];
}

/* The side to take a row's labels from. */
static inline int xp_diff_row_side(const struct xp_diff_row *row)
{
	return row->lines[XP_NEW] ? XP_NEW : XP_OLD;
}

/* A row for some samples of each side that are no row of the comparison. It is not judged. */
struct xp_diff_row xp_diff_row_of_sums(const struct xp_comparison *diff, uint32_t measure,
				       const struct xp_sum *sums);

/* Its change as a share of the old total; not finite if that is zero. */
double xp_diff_row_share(const struct xp_comparison *diff, const struct xp_diff_row *row);

/* Whether it is marked, or on some side is at least this share of the whole. */
bool xp_diff_row_matters(const struct xp_diff_row *row, double share);

/* Whether it grew beyond noise, and surely by more than this share of the old total. */
bool xp_diff_row_exceeds(const struct xp_comparison *diff, const struct xp_diff_row *row,
			 double share);

/* Whether a measure's total did so, and what a side may hide could keep a row from doing so. */
bool xp_measure_hides_excess(const struct xp_comparison *diff, uint32_t measure, double share);

#endif
