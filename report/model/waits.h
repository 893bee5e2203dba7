/* Credits a wait to the function that waited. */
#ifndef XP_REPORT_MODEL_WAITS_H
#define XP_REPORT_MODEL_WAITS_H

#include "report/model/selection.h"

/* Whether xp_waits_trim() has work on a profile weighed so, and then needs its names. */
bool xp_waits_have_callers(const struct xp_profile *profile, const struct xp_metric *metric);

/* A step of xp_select(). Every off-CPU stack ends in the scheduler, which says nothing; this drops
 * those frames. */
void xp_waits_trim(struct xp_selection *selection);

#endif
