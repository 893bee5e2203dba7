#include "report/diff/noise.h"

#include <math.h>

#include "libbase/student.h"

/*
 * A side with coarse samples may have none, and so seem certain. If nothing has changed, the other
 * side's samples say how much it varies.
 */
static double sampling_variance(const struct xp_side_estimate *old,
				const struct xp_side_estimate *new)
{
	double coarser = old->grain > 0 && new->grain > 0 ? old->grain / new->grain : 1;

	return fmax(old->sampling + new->sampling,
		    old->sampling / coarser + new->sampling *coarser);
}

/* Student's test. A side that ran once is taken to vary as the other does. */
static double margin_between_runs(const struct xp_side_estimate *old,
				  const struct xp_side_estimate *new, double risk)
{
	double n = old->runs, m = new->runs, freedom = n + m - 2;
	double pooled = (old->between * n * (n - 1) + new->between *m *(m - 1)) / freedom;
	double variance = pooled * (1 / n + 1 / m), apart = old->between + new->between;

	if (freedom < 1 || apart <= 0)
		return 0;
	/* Pooling would hide the spread of a side that has both fewer runs and more of it. */
	return xp_student_critical(risk, freedom) * sqrt(fmax(variance, apart));
}

static double margin(const struct xp_side_estimate *old, const struct xp_side_estimate *new,
		     double risk)
{
	return fmax(xp_student_critical(risk, INFINITY) * sqrt(sampling_variance(old, new)),
		    margin_between_runs(old, new, risk));
}

bool xp_change_is_withheld(const struct xp_change *change)
{
	return !change->verdict && fabs(change->change) > change->noise - change->hidden;
}

struct xp_change xp_change_between(const struct xp_side_estimate *old,
				   const struct xp_side_estimate *new, double risk)
{
	struct xp_change result = { new->value - old->value, NAN, NAN, 0, 0 };
	double lost = result.change > 0 ? old->could_gain + new->could_lose :
					  new->could_gain + old->could_lose;

	if (isnan(result.change))
		return result;
	result.hidden = lost;
	result.error = margin(old, new, 0.05) + lost;
	result.noise = margin(old, new, risk) + lost;
	if (fabs(result.change) > result.noise)
		result.verdict = result.change > 0 ? 1 : -1;
	return result;
}
