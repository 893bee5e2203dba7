#include "daemon/system/recorded/boot.h"

#include <sys/utsname.h>

#include "libperf/stamp.h"

/* perf looks at the files this soon after its last sample. */
#define WIND_UP_NS (2 * XP_SECOND)
/* And takes its first this soon after it starts. */
#define START_UP_NS (10 * XP_SECOND)

enum {
	DRIFT_ONE_IN = 10000 /* between the scheduler's clock and the wall's */
};

static uint64_t written_unix_ns(const struct xp_recorded_boot *boot)
{
	uint64_t written_ns = boot->recording->written_unix_ns;

	return written_ns ? written_ns : xp_clock_ns(CLOCK_REALTIME);
}

uint64_t xp_recorded_boot_unix_ns(const struct xp_recorded_boot *boot, uint64_t time_ns)
{
	time_ns = time_ns ? time_ns : boot->start_ns;
	if (time_ns >= boot->anchor_ns)
		return MIN(boot->anchor_unix_ns + (time_ns - boot->anchor_ns), INT64_MAX);
	return MAX(boot->anchor_unix_ns - MIN(boot->anchor_unix_ns, boot->anchor_ns - time_ns), 1);
}

uint64_t xp_recorded_boot_latest_ns(const struct xp_recorded_boot *boot, uint64_t time_ns)
{
	return MIN(xp_recorded_boot_unix_ns(boot, time_ns) + boot->drift_ns, written_unix_ns(boot));
}

uint64_t xp_recorded_boot_end_unix_ns(const struct xp_recorded_boot *boot)
{
	uint64_t last_ns = xp_data_reader_manifest(boot->recording->reader)->last_sample_ns;

	if (!last_ns || last_ns > INT64_MAX)
		return written_unix_ns(boot);
	return MIN(xp_recorded_boot_latest_ns(boot, last_ns) + WIND_UP_NS, written_unix_ns(boot));
}

/*
 * A record's time, read as this boot's, gives a wall-clock time. If that lies soon after the file
 * was made, or shortly before it was closed, the boot is the same: another could hardly hit that.
 */
static bool was_writing_at(const struct xp_recorded_boot *boot, uint64_t unix_ns, uint64_t slack_ns)
{
	const struct xp_recording *recording = boot->recording;
	uint64_t made_ns = recording->made_unix_ns, written_ns = written_unix_ns(boot);

	/* The two ends of a pipe start at about the same time. */
	if (!recording->written_unix_ns)
		return unix_ns + START_UP_NS >= made_ns;
	return unix_ns + slack_ns >= made_ns && unix_ns <= written_ns + slack_ns &&
	       (unix_ns <= made_ns + START_UP_NS || unix_ns + START_UP_NS >= written_ns);
}

static bool counts_from_boot(const struct perf_event_attr *attr)
{
	return !attr->use_clockid ||
	       (attr->clockid != CLOCK_REALTIME && attr->clockid != CLOCK_TAI);
}

/*
 * Without perf's own note of the clocks, the file's time dates the recording. That is too late if
 * the file is a copy, and a pipe has none. Reading the records' clock now gives the true time if
 * the boot is the same, and else one that is too late as well. So the earlier of the two is taken.
 */
static void compare_clocks(struct xp_recorded_boot *boot, const struct xp_manifest *manifest)
{
	const struct xp_data_event *first = manifest->events->pdata[0];
	struct xp_stamp now = xp_stamp_now(&first->attr);
	uint64_t age_ns = now.time_ns - boot->start_ns, drift_ns = age_ns / DRIFT_ONE_IN;
	struct utsname host;

	if (now.time_ns < boot->start_ns || age_ns > now.unix_ns)
		return;
	boot->this_boot = boot->named_here && !uname(&host) &&
			  !g_strcmp0(manifest->release, host.release) &&
			  counts_from_boot(&first->attr) &&
			  was_writing_at(boot, now.unix_ns - age_ns, drift_ns + XP_TICK_NS);
	if (manifest->clock_unix_ns || now.unix_ns - age_ns >= xp_recorded_boot_unix_ns(boot, 0))
		return;
	boot->anchor_ns = now.time_ns;
	boot->anchor_unix_ns = now.unix_ns;
	boot->drift_ns = drift_ns;
}

void xp_recorded_boot_update(struct xp_recorded_boot *boot)
{
	const struct xp_manifest *manifest;
	const struct xp_data_event *first;

	if (boot->start_ns)
		return;
	manifest = xp_data_reader_manifest(boot->recording->reader);
	first = manifest->events->len ? manifest->events->pdata[0] : NULL;
	boot->named_here = !g_strcmp0(manifest->host, g_get_host_name());
	boot->elsewhere = manifest->host && !boot->named_here;
	boot->monotonic = first && first->attr.use_clockid &&
			  first->attr.clockid == CLOCK_MONOTONIC;
	boot->start_ns = xp_data_reader_account(boot->recording->reader)->earliest_ns;
	if (manifest->clock_unix_ns && manifest->clock_unix_ns <= INT64_MAX && boot->start_ns) {
		boot->anchor_ns = manifest->clock_ns;
		boot->anchor_unix_ns = manifest->clock_unix_ns;
	} else {
		boot->anchor_ns = boot->start_ns ? MAX(manifest->last_sample_ns, boot->start_ns) :
						   0;
		boot->anchor_unix_ns = MIN(written_unix_ns(boot), INT64_MAX);
	}
	if (first && boot->start_ns && !boot->elsewhere)
		compare_clocks(boot, manifest);
}
