#include "libbase/table.h"

#include <stdlib.h>

#include "libbase/text.h"

void xp_table_widen(int *width, const char *text)
{
	int needed = xp_text_width(text);

	*width = MAX(*width, needed);
}

void xp_table_append(GString *row, int width, const char *text)
{
	int spare = abs(width) - xp_text_width(text);

	g_string_append(row, width < 0 ? text : "");
	for (; spare > 0; spare--)
		g_string_append_c(row, ' ');
	g_string_append(row, width < 0 ? "" : text);
}

int xp_table_gap(const struct xp_terminal *terminal, int width)
{
	for (int i = 0; i < width; i++)
		fputc(' ', terminal->out);
	return MAX(width, 0);
}

int xp_table_cell(const struct xp_terminal *terminal, enum xp_style style, int width,
		  const char *format, ...)
{
	g_autofree char *text = NULL;
	va_list args;
	int used;

	va_start(args, format);
	text = xp_text_vprintable(format, args);
	va_end(args);
	used = xp_text_width(text);
	used += xp_table_gap(terminal, width - used);
	xp_terminal_put(terminal, style, text);
	return used + xp_table_gap(terminal, -width - used);
}

int xp_table_filled_cell(const struct xp_terminal *terminal, enum xp_style style, int width,
			 const char *format, ...)
{
	g_autoptr(GString) cell = g_string_new(NULL);
	g_autofree char *text = NULL;
	va_list args;

	va_start(args, format);
	text = xp_text_vprintable(format, args);
	va_end(args);
	xp_table_append(cell, width, text);
	xp_terminal_put(terminal, style, cell->str);
	return xp_text_width(cell->str);
}
