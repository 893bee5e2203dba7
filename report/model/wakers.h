/* The steps of xp_select() that put in who ended each wait. The profile needs its wakers. */
#ifndef XP_REPORT_MODEL_WAKERS_H
#define XP_REPORT_MODEL_WAKERS_H

#include "report/model/selection.h"

/* Stands for the waker of a wait that had not ended, or whose waking was lost. */
#define XP_NO_WAKER "[no waker]"

/*
 * Comes before folding. A waker that is none of the target's code becomes a stand-in for its kind,
 * such as "[timer]".
 */
void xp_wakers_place(struct xp_selection *selection, enum xp_waker_view view);

/* Comes after it, and gives each wait to the waker's own code: see xp_wait_trim_to_code(). */
void xp_wakers_trim(struct xp_selection *selection);

#endif
