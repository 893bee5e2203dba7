/* A stretch of wall-clock time, as --since and --until give it. */
#ifndef XP_BASE_WINDOW_H
#define XP_BASE_WINDOW_H

#include <stdbool.h>
#include <stdint.h>

#include "libbase/error.h"

/* In Unix nanoseconds. A zeroed struct is all time. */
struct xp_window {
	uint64_t since, until;
};

/* Either text may be NULL. */
int xp_window_parse(const char *since, const char *until, uint64_t now_unix_ns,
		    struct xp_window *window, struct xp_error *err);

static inline uint64_t xp_window_end(const struct xp_window *window)
{
	return window->until ? window->until : UINT64_MAX;
}

static inline bool xp_window_is_set(const struct xp_window *window)
{
	return window->since || window->until;
}

#endif
