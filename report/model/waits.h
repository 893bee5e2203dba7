/* The steps of xp_select() that are about waits. The profile needs its names. */
#ifndef XP_REPORT_MODEL_WAITS_H
#define XP_REPORT_MODEL_WAITS_H

#include "report/model/wait_kinds.h"

/* Whether a wait or an allocation that the metric weighs, or with NULL any, has callers. */
bool xp_waits_have_callers(const struct xp_profile *profile, const struct xp_metric *metric);

/* Sets each wait's `wait_kind`. Here and below, the classer is of that selection. */
void xp_waits_class(struct xp_selection *selection, struct xp_wait_classer *classer);

/* Drops all stacks but the waits on a futex. */
void xp_waits_keep_locks(struct xp_selection *selection, struct xp_wait_classer *classer);

/*
 * Drops the waits for work, and takes them out of the totals: those on a condition variable, a
 * semaphore, a join or a set of descriptors; and in a thread that hardly ever ran, its sleeps,
 * reads and barriers too. The profile needs its tasks.
 */
void xp_waits_hide_idle(struct xp_selection *selection);

/*
 * Every wait is sampled in the scheduler, which says nothing; this gives it to the function that
 * called that. Where runtimes are folded, a wait for the GIL or a monitor gets a leaf that says so.
 */
void xp_waits_trim(struct xp_selection *selection);

#endif
