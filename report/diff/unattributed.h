/*
 * How much of a row one side may hold elsewhere: in weight that was not seen, in code that it
 * could not name, or in stacks that lack callers. A change within that is no finding.
 */
#ifndef XP_REPORT_DIFF_UNATTRIBUTED_H
#define XP_REPORT_DIFF_UNATTRIBUTED_H

#include "report/diff/comparison.h"

/* Borrows the comparison, whose code is matched, and the numbers of its tasks. */
struct xp_unattributed *xp_unattributed_new(const struct xp_comparison *diff,
					    uint32_t *const *of_context);
void xp_unattributed_free(struct xp_unattributed *u);

/*
 * Work that one side shows in a marked row may be unsampled on the other, and have made room there
 * for another row's. This allows for the rows' present verdicts, and returns whether they must be
 * judged again.
 */
bool xp_unattributed_allow_for_verdicts(struct xp_unattributed *u);

/* Over all the side's runs. */
struct xp_margin xp_unattributed_of_row(struct xp_unattributed *u, const struct xp_diff_row *row,
					int side);

#endif
