/* One recording from start to end: sets the collector up, drains the rings, flushes. */
#ifndef XP_DAEMON_RUN_RECORDER_H
#define XP_DAEMON_RUN_RECORDER_H

#include "daemon/request.h"
#include "daemon/run/flusher.h"
#include "libprocess/child.h"

struct xp_recorder;

/* Called after each flush, unless it is NULL. */
typedef void xp_progress_hook(const struct xp_outcome *so_far);

/* Once in a process. Borrows the request. Gets ready, but runs nothing and changes no profile. */
int xp_recorder_open(const struct xp_request *request, struct xp_recorder **result,
		     struct xp_error *err);

/*
 * Runs the command, waits out any delay, and starts the profile. Fails, and leaves the session as
 * it was, if the command cannot run, the end comes within the delay, or the daemon cannot write.
 */
int xp_recorder_start(struct xp_recorder *recorder, struct xp_error *err);

/* Samples until the target ends, the time is up, or, with no command, a signal comes. */
void xp_recorder_run(struct xp_recorder *recorder, xp_progress_hook *progress,
		     struct xp_outcome *outcome);

/*
 * Waits for the command, and returns its status as a shell would. Without one that is 0, or the
 * status of a signal that came within the delay.
 */
int xp_recorder_wait(struct xp_recorder *recorder);

/* The command, borrowed, for a caller that will not wait for it. */
struct xp_child *xp_recorder_child(struct xp_recorder *recorder);

/* Ends its threads and counters, lets go of the session and undoes its priority. Exit next. */
void xp_recorder_close(struct xp_recorder *recorder);

#endif
