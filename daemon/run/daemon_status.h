/* What the daemon tells `xprof status`. */
#ifndef XP_DAEMON_RUN_DAEMON_STATUS_H
#define XP_DAEMON_RUN_DAEMON_STATUS_H

#include "daemon/source/perf/plan.h"
#include "daemon/source/perf/rings.h"

/* The `events` of a status. Free it with g_free(). */
char *xp_daemon_status_events(const struct xp_plan *plan);

/* Fills in the limits, and the daemon's own CPU time and memory. */
void xp_daemon_status_take(struct xp_daemon_status *daemon_status, const struct xp_request *request,
			   const struct xp_rings *rings);

#endif
