/* Compares the symbols of two profiles by their shares, as OProfile does. */
#ifndef XP_COMPAT_REPORTS_CHANGES_H
#define XP_COMPAT_REPORTS_CHANGES_H

#include "compat/reports/rows.h"

/* Whether they have the same columns. */
int xp_op_changes_check(const struct xp_op_columns *old, const struct xp_op_columns *new,
			struct xp_error *err);

/*
 * The rows of `new`, and those of `old` that it lacks, where one side reaches the threshold. Each
 * gets `changes`: the growth of its share, INFINITY if it is new, or -INFINITY if it is gone.
 */
GPtrArray *xp_op_changes_find(const struct xp_op_rows *old, const struct xp_op_rows *new,
			      double threshold);

#endif
