/*
 * A day of a large machine has too many samples to read. So a run of closed segments may also have
 * a summary: one file, in the last of them, that reads like one long segment without times, CPUs
 * or threads. It only repeats what they hold, and a reader can always do without it.
 */
#ifndef XP_SESSION_SUMMARY_H
#define XP_SESSION_SUMMARY_H

#include <glib.h>

#include "libbase/window.h"

/* A summary is of 4, 16 or 64 segments. */
enum {
	XP_SUMMARY_FAN = 4,
	XP_LARGEST_SUMMARY = 64,
};

/* Free it with g_free(). */
char *xp_summary_path(const char *last_segment, guint count);

/* Whether the samples of this span of Unix time may be taken without their own times. */
typedef bool xp_span_test(void *user, struct xp_window span);

/*
 * In a list of the paths of segments, puts that of each intact summary in the place of all those
 * that it stands for, the largest first. `serves` may be NULL. xp_segment_read() takes both kinds.
 */
void xp_summaries_substitute(GPtrArray *segments, xp_span_test *serves, void *user);

#endif
