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

void xp_daemon_status_take(struct xp_daemon_status *daemon_status, const struct xp_request *request,
			   const struct xp_rings *rings)
{
	g_autofree char *pages = xp_file_text("/proc/self/statm");
	const char *resident = pages ? strchr(pages, ' ') : NULL;

	daemon_status->beat_ns = xp_now_ns();
	daemon_status->max_bytes = request->max_bytes;
	daemon_status->max_age_ns = request->max_age_ns;
	daemon_status->cpu_ns = xp_clock_ns(CLOCK_PROCESS_CPUTIME_ID);
	daemon_status->resident_bytes =
		resident ? strtoull(resident, NULL, 10) * (uint64_t)sysconf(_SC_PAGESIZE) : 0;
	daemon_status->cpus = rings->cpus->len;
	daemon_status->ring_bytes = daemon_status->cpus *
				    (rings->sizes.samples + rings->sizes.sideband);
}
