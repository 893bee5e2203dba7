/*
 * A walk up a stack waits for each node in turn, and in a large profile that is most of a view's
 * time. Walks up several stacks at once wait together, and leave the nodes in the processor's
 * cache.
 */
#ifndef XP_REPORT_MODEL_PREFETCH_H
#define XP_REPORT_MODEL_PREFETCH_H

#include "report/model/selection.h"

enum {
	XP_PREFETCH_STACKS = 16
};

/* `callers` has XP_PREFETCH_STACKS nodes, of which some may be 0. */
void xp_prefetch_callers(const struct xp_selection *selection, uint32_t *callers);

/* For a loop over all the stacks of a selection to call with each index. */
void xp_prefetch_stacks(const struct xp_selection *selection, guint index);

#endif
