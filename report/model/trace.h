/*
 * A selection's samples and waits, each at its time. The profile was loaded with `trace` among its
 * needs. That takes 32 bytes a sample, where the stacks alone do not grow with the time.
 */
#ifndef XP_REPORT_MODEL_TRACE_H
#define XP_REPORT_MODEL_TRACE_H

#include "report/model/selection.h"

/* The part of a weight that falls in `part` of its time. Parts that meet add up exactly. */
double xp_weight_within(double weight, struct xp_window time, struct xp_window part);

/* Of a part of a stack that no metric has weighed. */
struct xp_sum xp_occurrence_sum(const struct xp_profile *profile, const struct xp_stack *whole,
				const struct xp_occurrence *part);

/*
 * Whether a selection can have this window. Not where weight was lost or may be notably unsampled:
 * only the loader can tell how much of that is in a window, and how sure this is. Nor with a heap,
 * where it decides which frees cancel.
 */
bool xp_trace_can_narrow(const struct xp_profile *profile, struct xp_window window);

/*
 * A step of xp_select(), the first. It leaves the stacks and the grand totals of the selection's
 * window, as a load of that window would. The profile's own figures of time and loss stay.
 */
void xp_trace_narrow(struct xp_selection *selection);

/*
 * A new array of struct xp_occurrence, by the start of their times. Each has the index of a stack
 * of the selection, whether or not that passes the filter, and its weight in the selection's
 * measure: for a ratio, the numerator.
 */
GArray *xp_trace_of(const struct xp_selection *selection);

/* By the start of their times. Done to a profile's own, it spares each xp_trace_of() that work. */
void xp_trace_sort(GArray *trace);

#endif
