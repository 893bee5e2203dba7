#include "report/model/sum.h"

#include <math.h>

#define Z_95 1.96
/* A margin gets a mark from this share of the whole, and the weight of so many samples. */
#define NOTABLE_MARGIN 0.005
#define NOTABLE_SAMPLES 5

/* A sample of weight w stands for w events, each drawn with chance 1/w. */
struct xp_sum xp_sum_of(uint64_t count, int64_t weight, bool exact)
{
	double size = fabs((double)weight);

	return (struct xp_sum){ .count = count,
				.weight = weight,
				.gross = size,
				.spread.variance =
					exact ? 0 : size * fmax(size / (double)count - 1, 0) };
}

/* A block of weight w was drawn with chance size / w. */
struct xp_sum xp_sum_of_blocks(uint64_t count, int64_t weight, uint64_t size)
{
	struct xp_sum sum = xp_sum_of(count, weight, true);

	sum.spread.variance = sum.gross * fmax(sum.gross / (double)count - (double)size, 0);
	sum.objects = size ? (double)weight / (double)size : (double)count;
	return sum;
}

struct xp_sum xp_sum_undoing(const struct xp_sum *sum)
{
	return (struct xp_sum){ -sum->count, (int64_t) - (uint64_t)sum->weight, -sum->gross,
				.spread.variance = -sum->spread.variance,
				.objects = -sum->objects };
}

static struct xp_spread spread_as_term(double variance, double above, double below)
{
	return (struct xp_spread){ above * above * variance, below * below * variance,
				   above * below * variance };
}

struct xp_sum xp_sum_as_term(const struct xp_sum *sum, double above, double below)
{
	struct xp_sum term = { .count = sum->count,
			       .gross = (fabs(above) + fabs(below)) * sum->gross,
			       .spread = spread_as_term(sum->spread.variance, above, below),
			       .objects = above * sum->objects,
			       .below = below * (double)sum->weight };

	/* Half the range is left for the sums that follow. */
	if (above == trunc(above) && fabs(above * (double)sum->weight) < 0x1p62)
		term.weight = sum->weight * (int64_t)above;
	else
		term.fraction = above * (double)sum->weight;
	return term;
}

void xp_grand_total_add_term(struct xp_grand_total *grand_total, const struct xp_sum *all,
			     uint64_t period, double above, double below)
{
	struct xp_sum term = xp_sum_as_term(all, above, below);
	double typical = all->count ? all->spread.variance / (double)all->count :
				      (double)period * fmax((double)period - 1, 0);

	xp_sum_add(&grand_total->all, &term);
	grand_total->has_gains |= above > 0;
	grand_total->has_losses |= above < 0;
	xp_spread_add(&grand_total->unseen, spread_as_term(typical, above, below));
}

void xp_grand_total_add_loss(struct xp_grand_total *grand_total, double weight, double above,
			     double below)
{
	grand_total->lost += fabs(above) * weight;
	grand_total->lost_below += fabs(below) * weight;
}

static bool may_cancel(const struct xp_grand_total *grand_total)
{
	return grand_total->is_ratio || (grand_total->has_gains && grand_total->has_losses);
}

/*
 * A variance that is estimated from few samples is too small just when they are too few, and is
 * zero for an event that a row never saw. Counting one more sample of each event keeps the
 * coverage at 95% down to a handful. A row of measured waits, which nothing can lessen, is spared.
 */
static struct xp_spread spread_of(const struct xp_grand_total *grand_total,
				  const struct xp_sum *sum)
{
	struct xp_spread spread = sum->spread;

	if (grand_total->is_metric && sum->count &&
	    (may_cancel(grand_total) || spread.variance > 0))
		xp_spread_add(&spread, grand_total->unseen);
	else if (sum->count)
		spread.variance += spread.variance / (double)sum->count;
	return spread;
}

/* For a ratio the error is that of its linearization. */
struct xp_estimate xp_estimate(const struct xp_grand_total *grand_total, const struct xp_sum *sum)
{
	struct xp_spread spread = spread_of(grand_total, sum);
	double below = grand_total->is_ratio ? sum->below : 1, value = xp_sum_weight(sum) / below;
	double variance = spread.variance - 2 * value * spread.covariance +
			  value * value * spread.below_variance;
	/* Elsewhere what was not seen can only add to a row, and its own row says how much. */
	double lost = may_cancel(grand_total) && sum->count ?
			      grand_total->lost + fabs(value) * grand_total->lost_below :
			      0;
	double error = (Z_95 * sqrt(fmax(variance, 0)) + lost) / fabs(below);

	if (below == 0)
		return (struct xp_estimate){ NAN, NAN, false };
	/* Where nothing subtracts, one sample is proof. */
	return (struct xp_estimate){ value, error,
				     grand_total->has_gains && grand_total->has_losses ?
					     fabs(value) <= error :
					     value == 0 };
}

double xp_share(const struct xp_grand_total *grand_total, const struct xp_sum *sum)
{
	double all = grand_total->is_ratio ? grand_total->all.below : grand_total->all.gross;

	return all != 0 ? (grand_total->is_ratio ? sum->below : xp_sum_weight(sum)) / all : 0;
}

/* The part is inside the whole, so they vary together. With equal weights this is binomial. */
double xp_share_error(const struct xp_grand_total *grand_total, const struct xp_sum *sum)
{
	double share = fabs(xp_share(grand_total, sum));
	double all = fabs(grand_total->is_ratio ? grand_total->all.below : grand_total->all.gross);
	double part = grand_total->is_ratio ? sum->spread.below_variance : sum->spread.variance;
	double rest = fmax((grand_total->is_ratio ? grand_total->all.spread.below_variance :
						    grand_total->all.spread.variance) -
				   part,
			   0);

	if (all == 0)
		return 0;
	/* That all n samples agree shows only that the rest is less than 3 / n. */
	if (sum->count == grand_total->all.count && sum->weight == grand_total->all.weight &&
	    !grand_total->is_metric)
		return fmin(3 * part / (all * all), 1);
	return Z_95 * sqrt((1 - share) * (1 - share) * part + share * share * rest) / all;
}

void xp_margin_add(struct xp_margin *margin, const struct xp_margin *part, double factor)
{
	margin->gains = fmax(margin->gains + factor * part->gains, 0);
	margin->losses = fmax(margin->losses + factor * part->losses, 0);
	margin->below = fmax(margin->below + factor * part->below, 0);
}

void xp_margin_add_sum(struct xp_margin *margin, const struct xp_sum *sum, double factor)
{
	double above = sum->gross - fabs(sum->below), weight = xp_sum_weight(sum);
	const struct xp_margin part = { (above + weight) / 2, (above - weight) / 2,
					fabs(sum->below) };

	xp_margin_add(margin, &part, factor);
}

double xp_share_max(const struct xp_grand_total *grand_total, const struct xp_sum *sum,
		    const struct xp_margin *margin)
{
	const struct xp_sum more = { .fraction = margin->gains, .below = margin->below };

	return fmin(xp_share(grand_total, sum) + xp_share(grand_total, &more), 1);
}

const char *xp_margin_mark(const struct xp_grand_total *grand_total, const struct xp_margin *margin)
{
	double gross = margin->gains + margin->losses + margin->below;
	double least = fmax(NOTABLE_MARGIN,
			    NOTABLE_SAMPLES / fmax((double)grand_total->all.count, 1));

	if (gross <= 0 || gross < least * grand_total->all.gross)
		return "";
	return grand_total->is_ratio || margin->losses > 0 ? "?" : ">=";
}

double xp_importance(const struct xp_grand_total *grand_total, const struct xp_sum *sum)
{
	double share = grand_total->all.gross != 0 ? sum->gross / grand_total->all.gross : 1;
	double above = xp_sum_weight(&grand_total->all);

	/* A numerator may be tiny beside its denominator, and still be all in one row. */
	return grand_total->is_ratio && above != 0 ?
		       fmax(share, fmin(fabs(xp_sum_weight(sum) / above), 1)) :
		       share;
}
