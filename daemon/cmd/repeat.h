/* record --repeat: one recording after another, into one session. */
#ifndef XP_DAEMON_CMD_REPEAT_H
#define XP_DAEMON_CMD_REPEAT_H

#include "daemon/request.h"

enum {
	XP_RECORD_FAILURE = 125 /* the exit status when xprof itself has failed */
};

struct xp_run_result {
	int status;   /* to exit with */
	bool started; /* it has put a recording into the session */
};

typedef struct xp_run_result xp_run_recorder(const struct xp_request *request, bool quiet);

/*
 * Calls `record` request->repeats times, each in a new process, so that every run inherits the
 * same limits, signals and descriptors. Returns the exit status of the last.
 */
int xp_repeat_record(const struct xp_request *request, bool quiet, xp_run_recorder *record);

#endif
