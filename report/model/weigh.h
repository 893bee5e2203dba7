/* Weighs a profile by a metric, so that every view of it shows the metric. */
#ifndef XP_REPORT_MODEL_WEIGH_H
#define XP_REPORT_MODEL_WEIGH_H

#include "libbase/error.h"
#include "report/model/profile.h"

/*
 * Parses an expression over the session's events, its metrics and the built-in ones. The caller
 * frees the metric.
 */
int xp_weigh_parse(const struct xp_profile *profile, const char *text, struct xp_metric **metric,
		   struct xp_error *err);

/* Sets `whole`, and term_of[i] for each event i that is in the metric. Leaves the stacks alone. */
void xp_weigh_measure(struct xp_profile *profile, const struct xp_metric *metric,
		      struct xp_profile_event *whole, const struct xp_metric_term **term_of);

/* Takes over the metric, and drops the stacks of the events that are not in it. At most once. */
void xp_weigh(struct xp_profile *profile, struct xp_metric *metric);

/* One of the session's own metrics, or NULL. */
const struct xp_metric_info *xp_weigh_stored(const struct xp_profile *profile, const char *name);

#endif
