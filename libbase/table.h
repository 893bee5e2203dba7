/*
 * Prints the cells of a table, a row at a time. A width counts the terminal's columns, whatever the
 * script. As in printf(), a negative one aligns to the left, and longer text is not cut.
 */
#ifndef XP_BASE_TABLE_H
#define XP_BASE_TABLE_H

#include <glib.h>

#include "libbase/terminal.h"

/* Makes a column's width, which is not negative, hold some printable text. */
void xp_table_widen(int *width, const char *text);

/* Appends printable text, for a row that is shown as one piece. */
void xp_table_append(GString *row, int width, const char *text);

/* These print any bytes as printable text, and return the columns that the cell takes. */
int xp_table_cell(const struct xp_terminal *terminal, enum xp_style style, int width,
		  const char *format, ...) G_GNUC_PRINTF(4, 5);

/* The padding has the style too. */
int xp_table_filled_cell(const struct xp_terminal *terminal, enum xp_style style, int width,
			 const char *format, ...) G_GNUC_PRINTF(4, 5);

/* An empty cell; nothing unless `width` is positive. */
int xp_table_gap(const struct xp_terminal *terminal, int width);

#endif
