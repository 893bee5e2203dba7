#include "libbase/table.h"

#include <stdlib.h>

#include "libbase/text.h"

enum {
	SHORT_BYTES = 256
};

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
		putc_unlocked(' ', terminal->out);
	return MAX(width, 0);
}

/* Nearly all cells are short and plain, and allocating for each is a tenth of a report's time. */
static int G_GNUC_PRINTF(5, 0) put_cell(const struct xp_terminal *terminal, enum xp_style style,
					int width, bool filled, const char *format, va_list args)
{
	g_autofree char *long_text = NULL;
	char buffer[SHORT_BYTES];
	const char *text = buffer, *end = buffer;
	va_list again;
	int used;

	va_copy(again, args);
	used = vsnprintf(buffer, sizeof(buffer), format, args);
	while (*end >= ' ' && *end <= '~')
		end++;
	if (end - buffer != used)
		used = xp_text_width(text = long_text = xp_text_vprintable(format, again));
	va_end(again);
	xp_terminal_style(terminal, filled ? style : XP_PLAIN, true);
	used += xp_table_gap(terminal, width - used);
	xp_terminal_put(terminal, filled ? XP_PLAIN : style, text);
	used += xp_table_gap(terminal, -width - used);
	xp_terminal_style(terminal, filled ? style : XP_PLAIN, false);
	return used;
}

int xp_table_cell(const struct xp_terminal *terminal, enum xp_style style, int width,
		  const char *format, ...)
{
	va_list args;

	va_start(args, format);
	width = put_cell(terminal, style, width, false, format, args);
	va_end(args);
	return width;
}

int xp_table_filled_cell(const struct xp_terminal *terminal, enum xp_style style, int width,
			 const char *format, ...)
{
	va_list args;

	va_start(args, format);
	width = put_cell(terminal, style, width, true, format, args);
	va_end(args);
	return width;
}
