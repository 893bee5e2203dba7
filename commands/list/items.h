/* The events that `xprof list` shows, each with its verdict. */
#ifndef XP_COMMANDS_LIST_ITEMS_H
#define XP_COMMANDS_LIST_ITEMS_H

#include "commands/list/probe.h"
#include "libevents/listing.h"

/* An event, or one of its unit masks. */
struct xp_item {
	enum xp_event_category category;
	char *name, *description;
	char **aliases; /* may be NULL */
	bool undocumented, is_default;
	char *counters;	       /* "0-3" or "fixed", if only some take it; else NULL */
	const char *precision; /* "optional" or "needed", if its CPU's tables say; else NULL */
	struct xp_verdict verdict;
	struct xp_probe probe;
	GPtrArray *masks; /* struct xp_item */
};

/* Set the first three, and make the arrays. They last until the exit. */
struct xp_items {
	struct xp_catalog *catalog;
	int all;   /* keep what would be refused */
	int probe; /* count each */

	GPtrArray *items;
	GPtrArray *hidden;
	guint unprobed; /* tracepoints that match */
};

/* Adds what matches one of the patterns, or everything if there is none. */
int xp_items_search(struct xp_items *items, char *const *patterns, struct xp_error *err);

/* Adds any text, whatever its verdict. */
void xp_items_add(struct xp_items *items, const char *text);

const char *xp_category_name(enum xp_event_category category);

/* "power8"; for this machine what it is recognized as, or else "this". */
const char *xp_items_cpu(const struct xp_items *items);

#endif
