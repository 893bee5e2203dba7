/* What the daemon tells `xprof status`. */
#ifndef XP_DAEMON_RUN_DAEMON_STATUS_H
#define XP_DAEMON_RUN_DAEMON_STATUS_H

#include "daemon/source/perf/sampler.h"
#include "libsession/cache.h"

/* The `events` of a status. Free it with g_free(). */
char *xp_daemon_status_events(const struct xp_plan *plan);

/* Sets all that changes, but for what the writing thread knows. `cache` may be NULL. */
void xp_daemon_status_update(struct xp_daemon_status *status, const struct xp_totals *totals,
			     const struct xp_rings *rings, struct xp_cache *cache);

#endif
