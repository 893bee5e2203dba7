/* operf.log: for each run, how many samples were stored and how many lost. */
#ifndef XP_COMPAT_EVENTS_LOG_H
#define XP_COMPAT_EVENTS_LOG_H

#include "daemon/run/flusher.h"

/* Adds a run that has just ended to the log in `dir`. */
int xp_op_log_append(const char *dir, const struct xp_outcome *outcome, const GPtrArray *caveats,
		     struct xp_error *err);

#endif
