/* Loads what only some recordings have: data addresses, branches, locks and wakers. */
#ifndef XP_REPORT_LOAD_DETAILS_H
#define XP_REPORT_LOAD_DETAILS_H

#include "report/load/numbering.h"

/* Finds equal ones. A zeroed struct is empty. */
struct xp_detail_index {
	struct xp_interner addresses, sources, accesses;
	struct xp_interner tasks, jumps, branches;
	struct xp_interner wakers, waits;
};

void xp_detail_index_clear(struct xp_detail_index *index);

/* The `detail` of a row's stack, which tells apart only what the profile needs. */
uint32_t xp_detail_of_data(struct xp_detail_index *index, struct xp_profile *profile,
			   struct xp_numbering *numbering, const struct xp_row_data *data);

/*
 * The `detail` of a wait's stack. `found` has its waker and its context.
 * The parts of a wait share theirs, so the earlier ones get the waker with the last.
 */
uint32_t xp_detail_of_wait(struct xp_detail_index *index, struct xp_profile *profile,
			   struct xp_numbering *numbering, const struct xp_row *row,
			   struct xp_wait_detail found);

/* Adds a row of a branch. `stack` has its event, context and CPU, and its frames as they are
 * stored. */
void xp_detail_add_branch(struct xp_detail_index *index, struct xp_profile *profile,
			  const struct xp_row *row, struct xp_stack stack);

#endif
