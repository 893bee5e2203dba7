/* Weighs a selection by a metric, so that every view of it shows the metric. */
#ifndef XP_REPORT_MODEL_WEIGH_H
#define XP_REPORT_MODEL_WEIGH_H

#include "libbase/error.h"
#include "report/model/selection.h"

/*
 * Parses an expression over the session's events, its metrics and the built-in ones. The caller
 * frees the metric.
 */
int xp_weigh_parse(const struct xp_profile *profile, const char *text, struct xp_metric **metric,
		   struct xp_error *err);

/* The term that an event has in a metric, or NULL. */
const struct xp_metric_term *xp_weigh_term(const struct xp_profile *profile,
					   const struct xp_metric *metric, uint32_t event);

/* Whether a metric takes frees from allocations, so that a stack which `cancels` is no part of it.
 */
bool xp_weigh_cancels(const struct xp_profile *profile, const struct xp_metric *metric);

/* Sets `weighed`, and term_of[i] for each event i, and adds to the caveats. */
void xp_weigh_measure(const struct xp_selection *selection, const struct xp_metric *metric,
		      struct xp_profile_event *weighed, const struct xp_metric_term **term_of,
		      GPtrArray *caveats);

/* A step of xp_select(). It drops the stacks of the events that are not in the metric. */
void xp_weigh(struct xp_selection *selection, const struct xp_metric *metric);

/* One of the session's own metrics, or NULL. */
const struct xp_metric_info *xp_weigh_stored(const struct xp_profile *profile, const char *name);

/* Whether any of its events has a sample. */
bool xp_weigh_has_samples(const struct xp_profile *profile, const struct xp_metric *metric);

#endif
