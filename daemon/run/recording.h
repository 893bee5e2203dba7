/* One recording from start to end: runs the command, drains the rings, flushes. */
#ifndef XP_DAEMON_RUN_RECORDING_H
#define XP_DAEMON_RUN_RECORDING_H

#include "daemon/run/recorder.h"

/* Called after each flush, unless it is NULL. */
typedef void xp_progress_hook(const struct xp_outcome *so_far);

/*
 * Runs the command, waits out any delay, and starts the profile. Fails, and leaves the session as
 * it was, if the command cannot run, the end comes within the delay, or the daemon cannot write.
 */
int xp_recording_start(struct xp_recorder *recorder, struct xp_error *err);

/* Samples until the target ends, the time is up, or, with no command, a signal comes. */
void xp_recording_run(struct xp_recorder *recorder, xp_progress_hook *progress,
		      struct xp_outcome *outcome);

/*
 * Waits for the command, and returns its status as a shell would. Without one that is 0, or the
 * status of a signal that came within the delay.
 */
int xp_recording_wait(struct xp_recorder *recorder);

#endif
