/*
 * The filters that were chosen, in that order, so that each can be taken back. They are the
 * readers' options. All those of --ignore and --hide hold; of any other kind, only the last.
 */
#ifndef XP_REPORT_BROWSE_FILTERS_H
#define XP_REPORT_BROWSE_FILTERS_H

#include "report/diff/side.h"

enum xp_filter_kind {
	XP_FILTER_IMAGE,
	XP_FILTER_SYMBOL,
	XP_FILTER_COMMAND,
	XP_FILTER_THREAD,
	XP_FILTER_CGROUP,
	XP_FILTER_FOCUS,
	XP_FILTER_IGNORE,
	XP_FILTER_HIDE,
	XP_FILTER_PID,
	XP_FILTER_EXACT_CGROUP,
	XP_FILTER_RANGE,
	XP_FILTER_KINDS
};

struct xp_chosen_filter {
	enum xp_filter_kind kind;
	char **values;			    /* of a range: its options, as text */
	struct xp_window windows[XP_SIDES]; /* of a range */
	const void *owner;		    /* the pane that it goes with, or NULL */
};

#define XP_CHOSEN(filters, index) XP_AT(filters, xp_chosen_filter, index)

/* An array of struct xp_chosen_filter, which starts with those of a command line. */
GArray *xp_filters_new(const struct xp_patterns *patterns, char *const *pids);

/*
 * Both copy their texts. `since` or `until` may be NULL, and both for a window of each side's own.
 * `widened` is what a coarse session has made of them, or NULL.
 */
void xp_filters_add(GArray *filters, enum xp_filter_kind kind, const char *value);
void xp_filters_add_range(GArray *filters, const char *since, const char *until,
			  const struct xp_window *windows, const struct xp_window *widened);

/* The kind whose option has this name; XP_FILTER_KINDS if there is none. */
enum xp_filter_kind xp_filter_kind_named(const char *option);

/* As on a command line; NULL if a later one has replaced it. Free it with g_free(). */
char *xp_filters_text(const GArray *filters, guint index);

/* Zeroed without a range. */
struct xp_window xp_filters_window(const GArray *filters, int side);

/* The filters that hold. They borrow the texts. */
struct xp_patterns xp_filters_patterns(const GArray *filters);
void xp_filters_patterns_clear(struct xp_patterns *patterns);

#endif
