/* The panes that are open, and the subject that they share. A command has one, until the exit. */
#ifndef XP_REPORT_BROWSE_BROWSER_H
#define XP_REPORT_BROWSE_BROWSER_H

#include "report/annotate/listing.h"
#include "report/browse/pane.h"

enum xp_tab {
	XP_TAB_TABLE,
	XP_TAB_CALLS,
	XP_TAB_TIME,
	XP_TABS
};

/* A line that is being typed. */
struct xp_prompt {
	const char *label;
	GString *text; /* NULL while there is none */
	/* NULL for the search, which follows each key. */
	int (*accept)(struct xp_browser *browser, const char *text, struct xp_error *err);
};

struct xp_browser {
	/* For the command to set, with the subject's first fields. */
	const char *command, *source;
	const char *warning; /* about the source, or NULL */
	struct xp_listing_options listing;
	uint64_t interval_ns;	       /* between loads; 0 to load only on demand */
	bool (*has_ended)(void *user); /* with the subject's `user`; may be NULL */
	struct xp_subject subject;

	struct xp_pane *tabs[XP_TABS];
	enum xp_tab tab;
	GPtrArray *opened; /* the panes that lie over it, the current one last */
	struct xp_prompt prompt;
	bool paused, quit;
};

/* A zeroed struct of `size` bytes, whose first field is a struct xp_pane. */
void *xp_pane_new(struct xp_browser *browser, const struct xp_pane_type *type, size_t size);

struct xp_pane *xp_browser_pane(const struct xp_browser *browser);

/* Takes the pane. */
void xp_browser_open(struct xp_browser *browser, struct xp_pane *pane);

/* Gives a pane the newest `count` filters, so that they go when it is closed. */
void xp_browser_bind_filters(struct xp_browser *browser, const struct xp_pane *pane, guint count);

/* Closes the current pane, unless it is a tab. */
void xp_browser_back(struct xp_browser *browser);

/* Closes the panes that were opened. Their filters stay. */
void xp_browser_show_tab(struct xp_browser *browser, enum xp_tab tab);

void xp_browser_ask(struct xp_browser *browser, struct xp_prompt prompt, const char *start);

/* Brings the subject and the current pane up to date. The pane stays unbuilt if there is a problem.
 */
void xp_browser_prepare(struct xp_browser *browser);

#endif
