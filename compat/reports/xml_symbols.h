/* The tables at the end of opreport's XML: symbols, their details and their code. */
#ifndef XP_COMPAT_REPORTS_XML_SYMBOLS_H
#define XP_COMPAT_REPORTS_XML_SYMBOLS_H

#include "compat/reports/rows.h"
#include "libbase/xml.h"

/* A zeroed struct is empty. It borrows the rows, and is never freed. */
struct xp_op_symbol_table {
	struct xp_interner pairs, ids;
	GArray *entries;
};

/* Threads share an id. Applications do not: Eclipse takes all its details for the first one's. */
uint32_t xp_op_symbol_table_id(struct xp_op_symbol_table *table, const struct xp_op_row *row);

/* Gives the number of the row's first one among those of its id. */
uint32_t xp_op_symbol_table_add_details(struct xp_op_symbol_table *table,
					const struct xp_op_row *row);

void xp_op_symbol_table_put(const struct xp_op_symbol_table *table, xmlTextWriter *xml,
			    const struct xp_op_columns *columns);

#endif
