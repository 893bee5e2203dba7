/* Catches what the other readers would print, with its styles, as lines for the screen. */
#ifndef XP_REPORT_BROWSE_SHEET_H
#define XP_REPORT_BROWSE_SHEET_H

#include "libbase/terminal.h"

/* It must not move while it is open. */
struct xp_sheet {
	struct xp_terminal terminal; /* to print on */
	char *text;
	size_t size;
};

void xp_sheet_open(struct xp_sheet *sheet, int width);

/* Returns the lines that have ended. Free them with g_strfreev(). */
char **xp_sheet_close(struct xp_sheet *sheet);

#endif
