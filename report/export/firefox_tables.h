/* The tables that all the threads of a Firefox profile share: stacks, and what they refer to. */
#ifndef XP_REPORT_EXPORT_FIREFOX_TABLES_H
#define XP_REPORT_EXPORT_FIREFOX_TABLES_H

#include <stdio.h>

#include "report/export/data.h"

/* A category is an enum xp_code_kind, or this: that of the time between a thread's samples. */
enum {
	XP_FIREFOX_IDLE = XP_CODE_KINDS
};

/* The format holds a table as an array for each column. */
struct xp_firefox_table {
	const char *keys; /* with spaces between them */
	GPtrArray *columns;
	uint32_t length;
};

/* Takes a value for each key, as JSON without spaces, with spaces between them. Gives its index. */
uint32_t xp_firefox_table_add(struct xp_firefox_table *table, const char *format, ...)
	G_GNUC_PRINTF(2, 3);

/* Writes the members of its object, without the braces, and empties it. */
void xp_firefox_table_write(struct xp_firefox_table *table, FILE *out);

/* Borrows the selection. They last until the exit. */
struct xp_firefox_tables *xp_firefox_tables_new(const struct xp_selection *selection);

/* Each gives an index. */
uint32_t xp_firefox_string(struct xp_firefox_tables *tables, const char *bytes);
uint32_t xp_firefox_stack(struct xp_firefox_tables *tables, uint32_t stack_index);
uint32_t xp_firefox_idle_stack(struct xp_firefox_tables *tables);

/* The profile's members "libs" and "shared". */
void xp_firefox_tables_write(struct xp_firefox_tables *tables, FILE *out);

#endif
