/* How often the instructions of a function ran and branched, by the samples' branch stacks. */
#ifndef XP_REPORT_ANNOTATE_BRANCH_COUNTS_H
#define XP_REPORT_ANNOTATE_BRANCH_COUNTS_H

#include "report/model/branches.h"

struct xp_branch_counts {
	uint64_t taken, mispredicted;
	uint64_t judged; /* the part of `taken` whose prediction is known */

	/* Of the straight runs of code that are known whole: those through it, and those it ended.
	 */
	uint64_t runs, ended;
};

/* Adds a branch that ended a run at `last`. `first` is NULL, or where in the same array that began.
 */
void xp_branch_counts_add(struct xp_branch_counts *first, struct xp_branch_counts *last,
			  const struct xp_branch *branch);

/* By its text, which may be NULL. */
bool xp_is_conditional_jump(const char *instruction);

/* As "taken 75% of 400, 3% mispredicted". Free it with g_free(). */
char *xp_branch_counts_text(const struct xp_branch_counts *counts);

#endif
