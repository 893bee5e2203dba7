#include "daemon/run/daemon_status.h"

#include <inttypes.h>
#include <stdlib.h>
#include <string.h>

#include "libbase/clock.h"
#include "libbase/file.h"

char *xp_daemon_status_events(const struct xp_plan *plan)
{
	GString *text = g_string_new(NULL);

	for (size_t i = 0; i < plan->count; i++)
		g_string_append_printf(text, "%s%" PRIu64 " %" PRIu64 " %s", i ? "\n" : "",
				       plan->info[i].frequency, plan->info[i].period,
				       plan->info[i].name);
	return g_string_free(text, FALSE);
}

void xp_daemon_status_update(struct xp_daemon_status *status, const struct xp_totals *totals,
			     const struct xp_rings *rings, struct xp_cache *cache)
{
	g_autofree char *pages = xp_file_text("/proc/self/statm");
	const char *resident = pages ? strchr(pages, ' ') : NULL;

	status->beat_ns = xp_now_ns();
	status->uptime_ns = totals->progress.elapsed_ns;
	status->lost_records = totals->progress.lost_records;
	status->samples = status->lost = status->throttles = 0;
	for (size_t i = 0; i < XP_MAX_EVENTS; i++) {
		status->samples += totals->tallies[i].stored;
		status->lost += totals->tallies[i].lost;
		status->throttles += totals->tallies[i].throttles;
	}
	if (cache)
		xp_cache_describe(cache, status);
	status->cpu_ns = xp_clock_ns(CLOCK_PROCESS_CPUTIME_ID);
	status->resident_bytes =
		resident ? strtoull(resident, NULL, 10) * (uint64_t)sysconf(_SC_PAGESIZE) : 0;
	status->cpus = rings->cpus->len;
	status->ring_bytes = status->cpus *
			     (rings->sizes.samples + rings->sizes.sideband + rings->sizes.stacks);
}
