/* The weight of some samples, and how well it is known. */
#ifndef XP_REPORT_MODEL_SUM_H
#define XP_REPORT_MODEL_SUM_H

#include <math.h>
#include <stdbool.h>
#include <stdint.h>

#include "libbase/weight.h"

/* How a numerator and a denominator would vary, were the recording repeated. */
struct xp_spread {
	double variance, below_variance, covariance;
};

struct xp_sum {
	uint64_t count;
	int64_t weight;
	double gross; /* gains plus losses, of the denominator too */
	struct xp_spread spread;
	double objects; /* the blocks of a heap that the weight stands for; NaN in a fleet */

	/* Under a metric. */
	double fraction; /* more weight, from coefficients that are not whole numbers */
	double below;	 /* the denominator of a ratio */
};

/* All the samples of one event or metric: what its rows are measured against. */
struct xp_grand_total {
	struct xp_sum all;
	bool is_metric, is_ratio;
	struct xp_spread unseen; /* of a metric: one typical sample of each of its events */
	bool has_gains, has_losses;
	double lost, lost_below; /* the most that unseen weight could add to a row, or take */
};

/* Weight that may be a row's, and is not counted in it. None of these is negative. */
struct xp_margin {
	double gains, losses, below;
};

struct xp_estimate {
	double value; /* NaN for a ratio whose denominator is zero */
	double error; /* half the width of its 95% interval */
	bool like_zero;
};

/* Samples that each stand for the occurrences since the one before; or, if `exact`, for no more. */
struct xp_sum xp_sum_of(uint64_t count, int64_t weight, bool exact);

/* Samples of blocks of one size. */
struct xp_sum xp_sum_of_blocks(uint64_t count, int64_t weight, uint64_t size);

/* What takes a sum out of another that holds it. */
struct xp_sum xp_sum_undoing(const struct xp_sum *sum);

static inline void xp_spread_add(struct xp_spread *sum, struct xp_spread part)
{
	sum->variance += part.variance;
	sum->below_variance += part.below_variance;
	sum->covariance += part.covariance;
}

static inline void xp_sum_add(struct xp_sum *sum, const struct xp_sum *part)
{
	sum->count += part->count;
	xp_weight_add(&sum->weight, part->weight);
	sum->gross += part->gross;
	xp_spread_add(&sum->spread, part->spread);
	sum->objects += part->objects;
	sum->fraction += part->fraction;
	sum->below += part->below;
}

/* What an event's sum gives to a metric in which it has these coefficients. */
struct xp_sum xp_sum_as_term(const struct xp_sum *sum, double above, double below);

/* Adds an event to a metric. `period` is used if it has no sample. */
void xp_grand_total_add_term(struct xp_grand_total *grand_total, const struct xp_sum *all,
			     uint64_t period, double above, double below);

/* Notes that so much of an event of a metric was not seen, and may be of any row. */
void xp_grand_total_add_loss(struct xp_grand_total *grand_total, double weight, double above,
			     double below);

static inline double xp_sum_weight(const struct xp_sum *sum)
{
	return (double)sum->weight + sum->fraction;
}

static inline bool xp_sum_knows_objects(const struct xp_sum *sum)
{
	return !isnan(sum->objects);
}

static inline bool xp_sum_is_empty(const struct xp_sum *sum)
{
	return !sum->count && sum->gross == 0;
}

struct xp_estimate xp_estimate(const struct xp_grand_total *grand_total, const struct xp_sum *sum);

/*
 * The signed share that `sum` is of all gains plus losses, or for a ratio its share of the
 * denominator; and half the width of that share's 95% interval.
 */
double xp_share(const struct xp_grand_total *grand_total, const struct xp_sum *sum);
double xp_share_error(const struct xp_grand_total *grand_total, const struct xp_sum *sum);

/* Adds `factor` times a sum, or another margin. What would become negative becomes zero. */
void xp_margin_add_sum(struct xp_margin *margin, const struct xp_sum *sum, double factor);
void xp_margin_add(struct xp_margin *margin, const struct xp_margin *part, double factor);

/* The most that a share can be. */
double xp_share_max(const struct xp_grand_total *grand_total, const struct xp_sum *sum,
		    const struct xp_margin *margin);

/* What to put before a figure that has a margin: ">=", "?" if it may be off either way, or "". */
const char *xp_margin_mark(const struct xp_grand_total *grand_total,
			   const struct xp_margin *margin);

/* From 0 to 1, and not small just because gains and losses cancel. */
double xp_importance(const struct xp_grand_total *grand_total, const struct xp_sum *sum);

#endif
