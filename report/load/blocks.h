/*
 * A free cancels its allocation exactly, so the two must not count as separate draws. A free's row
 * tells when its block was allocated. If that is in the window too, the loader moves the block from
 * its plain stack to one that `cancels`, and what is left in the plain one is live.
 */
#ifndef XP_REPORT_LOAD_BLOCKS_H
#define XP_REPORT_LOAD_BLOCKS_H

#include "report/model/profile.h"

/* Adds to the profile's heap_changes. `index` finds them, and starts zeroed. */
void xp_blocks_note_change(struct xp_interner *index, struct xp_profile *profile,
			   struct xp_heap_change change);

/* Once all rows are in: does the same moves in the trace, and mends what they have left below 0. */
void xp_blocks_settle(struct xp_profile *profile);

#endif
