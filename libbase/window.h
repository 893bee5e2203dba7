/* A stretch of wall-clock time, as --since and --until give it. */
#ifndef XP_BASE_WINDOW_H
#define XP_BASE_WINDOW_H

#include <glib.h>
#include <stdbool.h>
#include <stdint.h>

#include "libbase/error.h"

/* In Unix nanoseconds. A zeroed struct is all time. */
struct xp_window {
	uint64_t since, until;
};

/* Either text may be NULL. "+1.5s" counts from `start_unix_ns`, and is refused if that is 0. */
int xp_window_parse(const char *since, const char *until, uint64_t start_unix_ns,
		    uint64_t now_unix_ns, struct xp_window *window, struct xp_error *err);

static inline uint64_t xp_window_end(const struct xp_window *window)
{
	return window->until ? window->until : UINT64_MAX;
}

static inline bool xp_window_equal(struct xp_window a, struct xp_window b)
{
	return a.since == b.since && a.until == b.until;
}

static inline uint64_t xp_window_length(struct xp_window window)
{
	return window.until > window.since ? window.until - window.since : 0;
}

/* The part of a time that is in the window; empty if there is none. */
static inline struct xp_window xp_window_cut(const struct xp_window *window, struct xp_window time)
{
	uint64_t since = MAX(time.since, window->since),
		 until = MIN(time.until, xp_window_end(window));

	return (struct xp_window){ since, MAX(since, until) };
}

static inline bool xp_window_is_set(const struct xp_window *window)
{
	return window->since || window->until;
}

#endif
