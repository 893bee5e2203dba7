/* The order of rows. */
#ifndef XP_COMPAT_REPORTS_ORDER_H
#define XP_COMPAT_REPORTS_ORDER_H

#include "compat/reports/rows.h"

enum {
	XP_OP_SORT_KEYS = 6
};

/* A zeroed struct puts the most samples first. */
struct xp_op_order {
	int keys[XP_OP_SORT_KEYS]; /* those that were asked for; the others follow */
	int count;
	int reverse, long_names;
};

/* From the lists of --sort, which may be NULL. */
int xp_op_order_read(struct xp_op_order *order, char *const *lists, struct xp_error *err);

void xp_op_order_apply(const struct xp_op_order *order, GPtrArray *rows);

/* A path as it is shown. Borrowed from it. */
const char *xp_op_shown_path(const char *path, bool long_names);

#endif
