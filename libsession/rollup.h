/*
 * A day of a large machine has too many samples to read. So a run of closed segments may also have
 * a rollup: one file, in the last of them, with their figures, and their rows added up without
 * times, CPUs or threads. It only repeats what they hold, and a reader can always do without it.
 */
#ifndef XP_SESSION_ROLLUP_H
#define XP_SESSION_ROLLUP_H

#include <glib.h>

#include "libbase/window.h"

/* A rollup is of 1, 4, 16 or 64 segments. */
enum {
	XP_ROLLUP_FAN = 4,
	XP_LARGEST_ROLLUP = 64,
};

/* Free it with g_free(). */
char *xp_rollup_path(const char *last_segment, guint count);

/* Whether the samples of this span of Unix time may be taken without their own times. */
typedef bool xp_span_test(void *user, struct xp_window span);

/*
 * In a list of the paths of segments, puts that of each intact rollup in the place of all those
 * that it stands for, the largest first. `serves` may be NULL. xp_segment_read() takes both kinds.
 */
void xp_rollups_substitute(GPtrArray *segments, bool callers, xp_span_test *serves, void *user);

/* Replaces the rollup at `index`, which has been removed meanwhile, by its segments. */
void xp_rollups_withdraw(GPtrArray *segments, guint index);

/* Of a session's first segments, removes the rollups of any earlier ones, which are gone. */
void xp_rollups_drop_stale(const char *session);

#endif
