#include "report/browse/sheet.h"

#include <glib.h>
#include <stdlib.h>
#include <string.h>

void xp_sheet_open(struct xp_sheet *sheet, int width)
{
	sheet->terminal = (struct xp_terminal){ open_memstream(&sheet->text, &sheet->size), width,
						.colour = true };
}

char **xp_sheet_close(struct xp_sheet *sheet)
{
	g_autoptr(GStrvBuilder) lines = g_strv_builder_new();

	fclose(sheet->terminal.out);
	for (char *line = sheet->text, *end; (end = strchr(line, '\n')); line = end + 1) {
		*end = '\0';
		g_strv_builder_add(lines, line);
	}
	free(sheet->text);
	return g_strv_builder_end(lines);
}
