#include "daemon/run/daemon_status.h"

#include <fcntl.h>
#include <inttypes.h>
#include <stdlib.h>
#include <string.h>

#include "libbase/clock.h"
#include "libbase/file.h"

enum {
	RESIDENT_STEP_BYTES = 512 << 10
};

char *xp_daemon_status_events(const struct xp_plan *plan)
{
	GString *text = g_string_new(NULL);

	for (size_t i = 0; i < plan->count; i++)
		g_string_append_printf(text, "%s%" PRIu64 " %" PRIu64 " %s", i ? "\n" : "",
				       plan->info[i].frequency, plan->info[i].period,
				       plan->info[i].name);
	return g_string_free(text, FALSE);
}

/* Those of BPF count as resident, and on older kernels perf's do, each page from its first use. */
static uint64_t resident_ring_bytes(void)
{
	g_autofree char *text = xp_file_text("/proc/self/smaps");
	const char *at = text;
	uint64_t kib = 0;

	while (at && (at = strstr(at, " anon_inode:")) && (at = strstr(at, "\nRss:")))
		kib += strtoull(at + strlen("\nRss:"), NULL, 10);
	return kib << 10;
}

/* Without the rings. Looking for those is slow, so it waits until the shared pages have changed. */
static uint64_t resident_bytes(void)
{
	static uint64_t shared_then, of_rings;
	static int fd = -1;
	uint64_t page = (uint64_t)getpagesize(), all, shared;
	char pages[128] = "", *at;

	if (fd < 0)
		fd = open("/proc/self/statm", O_RDONLY | O_CLOEXEC);
	if (pread(fd, pages, sizeof(pages) - 1, 0) < 0 || !(at = strchr(pages, ' ')))
		return 0;
	all = strtoull(at, &at, 10) * page;
	shared = strtoull(at, NULL, 10) * page;
	if (MAX(shared, shared_then) - MIN(shared, shared_then) > RESIDENT_STEP_BYTES) {
		shared_then = shared;
		of_rings = resident_ring_bytes();
	}
	return all - MIN(all, of_rings);
}

void xp_daemon_status_update(struct xp_daemon_status *status, const struct xp_totals *totals,
			     const struct xp_rings *rings, struct xp_cache *cache)
{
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
	status->resident_bytes = resident_bytes();
	status->cpus = rings->cpus->len;
	status->ring_bytes = xp_rings_bytes(rings);
}
