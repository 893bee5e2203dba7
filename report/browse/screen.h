/* The live view on a terminal, and the keys that work it. */
#ifndef XP_REPORT_BROWSE_SCREEN_H
#define XP_REPORT_BROWSE_SCREEN_H

#include "report/browse/top_view.h"

struct xp_top_screen {
	struct xp_top_view *top_view;
	const char *source; /* for the title */
	char *notice;	    /* owned; may be NULL */
	bool paused, quit;
	GString *typing; /* the filter, while it is being typed */
	guint first;	 /* the row at the top */
};

/* False if the terminal's type is unknown. */
bool xp_top_screen_open(void);
void xp_top_screen_draw(struct xp_top_screen *screen);

/* Waits for one key, or a change of size, and acts on it. */
void xp_top_screen_listen(struct xp_top_screen *screen, int timeout_ms);

/* Once memory has run out: gives the terminal back, and says so again, since that clears it. */
void xp_top_screen_abandon(void);

void xp_top_screen_close(void);

#endif
