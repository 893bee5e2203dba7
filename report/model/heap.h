/* What is particular to the events of a heap. */
#ifndef XP_REPORT_MODEL_HEAP_H
#define XP_REPORT_MODEL_HEAP_H

#include "report/model/selection.h"

/*
 * A step of xp_select(). It drops the stacks that frees have emptied; and if it `trims`, gives what
 * `operator new` and its like allocate to their callers.
 */
void xp_heap_select(struct xp_selection *selection, bool trims);

/* The size of the heap from one moment on. */
struct xp_heap_level {
	uint64_t unix_ns;
	int64_t bytes;
};

/* A new array of them, by time. It is of the contexts that pass; the profile needs its heap_curve.
 */
GArray *xp_heap_levels(const struct xp_profile *profile, const struct xp_filter *filter);

/* The first of the highest in a window; the level before the window if none is higher. */
struct xp_heap_level xp_heap_peak(const GArray *levels, struct xp_window window);

#endif
