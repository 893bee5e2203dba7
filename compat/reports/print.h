/* opreport's layouts. */
#ifndef XP_COMPAT_REPORTS_PRINT_H
#define XP_COMPAT_REPORTS_PRINT_H

#include "compat/reports/order.h"

/* The flags are popt's to set. */
struct xp_op_layout {
	struct xp_op_order order;
	int no_header, addresses, lines, running, details, calls;
	int global; /* nested rows are measured against all samples */
	bool changes;
};

/* Applications, with their binaries below them. */
void xp_op_print_summary(const struct xp_op_columns *columns, const struct xp_op_layout *layout);

/* `listed` holds the rows to show, in their order. */
void xp_op_print_symbols(const struct xp_op_rows *rows, const GPtrArray *listed,
			 const struct xp_op_layout *layout);

/* Once in a process. The columns have no tasks. */
void xp_op_print_xml(const struct xp_op_columns *columns, const struct xp_op_layout *layout);

#endif
