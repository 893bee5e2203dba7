#include "report/load/windowing.h"

#include <math.h>

#include "libbase/clock.h"
#include "libbase/weight.h"

/* Segments that follow one another agree on the time to well within this. */
#define OVERLAP_NS XP_SECOND

enum {
	SCREENFUL = 40
};

void xp_windowing_start_segment(struct xp_windowing *windowing)
{
	windowing->run = (struct xp_run_info){ 0 };
	windowing->all = windowing->before = windowing->inside = (struct xp_flush_totals){ 0 };
	windowing->last_unix_ns = UINT64_MAX;
}

/* Whole seconds start at round local times, in the zone of the first; others with the session. */
static uint64_t start_of_period(struct xp_windowing *windowing, uint64_t unix_ns)
{
	const struct xp_profile *profile = windowing->profile;
	time_t seconds = (time_t)(unix_ns / XP_SECOND);
	struct tm local;

	if (profile->period_ns % XP_SECOND)
		windowing->zone_ns = -(int64_t)(profile->start_unix_ns % profile->period_ns);
	else if (!windowing->periods.count && localtime_r(&seconds, &local))
		windowing->zone_ns = local.tm_gmtoff * (int64_t)XP_SECOND;
	return unix_ns - (unix_ns + (uint64_t)windowing->zone_ns) % profile->period_ns;
}

static void take_run(struct xp_windowing *windowing, const struct xp_run_info *run)
{
	windowing->run = *run;
	windowing->steps_back += run->started_unix_ns + OVERLAP_NS < windowing->last_end;
	windowing->last_end = run->started_unix_ns;
}

bool xp_windowing_covers(void *user, struct xp_window span)
{
	struct xp_windowing *windowing = user;
	const struct xp_profile *profile = windowing->profile;

	return profile->asked.since <= span.since && span.until <= xp_window_end(&profile->asked) &&
	       (!profile->period_ns ||
		span.until <= start_of_period(windowing, span.since) + profile->period_ns);
}

uint32_t xp_windowing_period_at(struct xp_windowing *windowing, uint64_t unix_ns)
{
	GArray *periods = windowing->profile->periods;
	uint64_t start = start_of_period(windowing, unix_ns);
	uint32_t index = xp_intern(&windowing->periods, start, windowing->steps_back);

	if (index == periods->len)
		g_array_append_vals(periods, &(struct xp_period){ .start_unix_ns = start }, 1);
	return index;
}

uint64_t xp_windowing_step(struct xp_windowing *windowing, struct xp_window *left, uint32_t *period)
{
	const struct xp_profile *profile = windowing->profile;
	uint64_t from = left->since;

	if (!profile->period_ns || from >= left->until ||
	    windowing->periods.count >= 2 * XP_MAX_PERIODS)
		return 0;
	*period = xp_windowing_period_at(windowing, from);
	left->since = MIN(left->until, XP_AT(profile->periods, xp_period, *period)->start_unix_ns +
					       profile->period_ns);
	return left->since - from;
}

void xp_windowing_spread(struct xp_windowing *windowing, uint64_t from, uint64_t to, double load,
			 uint64_t lost)
{
	struct xp_window left = { from, to };
	uint32_t index;

	for (uint64_t length; (length = xp_windowing_step(windowing, &left, &index));) {
		struct xp_period *period = XP_AT(windowing->profile->periods, xp_period, index);
		uint64_t part = left.since == to ? lost :
						   (uint64_t)((double)lost * (double)length /
							      (double)(to - left.since + length));

		period->recorded_ns += length;
		period->busy_ns += (uint64_t)(load * (double)length);
		period->lost += part;
		lost -= part;
	}
}

struct xp_window xp_windowing_intersect(const struct xp_windowing *windowing,
					struct xp_window elapsed)
{
	uint64_t start = windowing->run.started_unix_ns;

	return xp_window_cut(&windowing->profile->asked,
			     (struct xp_window){ start + elapsed.since, start + elapsed.until });
}

double xp_windowing_share(const struct xp_windowing *windowing, struct xp_window elapsed)
{
	struct xp_window part_inside = xp_windowing_intersect(windowing, elapsed);

	if (!xp_window_is_set(&windowing->profile->asked))
		return 1;
	if (part_inside.since == part_inside.until)
		return 0;
	return (double)(part_inside.until - part_inside.since) /
	       (double)(elapsed.until - elapsed.since);
}

/* It rounds up, so that no loss is rounded away. A figure may have gone down since the last. */
static void prorate(uint64_t *figure, double share)
{
	if (share < 1)
		*figure = (uint64_t)(int64_t)ceil((double)(int64_t)*figure * share);
}

/* What happened between two flushes belongs to all the time between them, however long. */
static void take_flush(struct xp_windowing *windowing)
{
	struct xp_profile *profile = windowing->profile;
	struct xp_progress step = windowing->all.progress;
	const struct xp_window elapsed = { windowing->before.progress.elapsed_ns, step.elapsed_ns };
	struct xp_window part_inside = xp_windowing_intersect(windowing, elapsed);
	double share = xp_windowing_share(windowing, elapsed), load;
	uint64_t lost = 0;

	windowing->last_end = windowing->run.started_unix_ns + step.elapsed_ns;
	windowing->inside.progress.state = step.state;
	if (share == 0)
		return;
	for (size_t i = 0; i < XP_MAX_EVENTS; i++) {
		struct xp_tally part = windowing->all.tallies[i];
		uint64_t *const figures[] = {
			&part.stored,	  &part.lost,	    &part.dropped,
			&part.throttles,  &part.weight,	    &part.counted,
			&part.running_ns, &part.enabled_ns, &part.unreadable
		};

		xp_tally_add(&part, &windowing->before.tallies[i], -1);
		for (size_t k = 0; k < G_N_ELEMENTS(figures); k++)
			prorate(figures[k], share);
		xp_tally_add(&windowing->inside.tallies[i], &part, 1);
		lost += part.lost + part.dropped;
	}
	xp_progress_add(&step, &windowing->before.progress, -1);
	load = (double)(step.cpu_ns - MIN(step.cpu_ns, step.idle_ns)) /
	       (double)MAX(step.elapsed_ns, 1);
	step.elapsed_ns = part_inside.until - part_inside.since;
	prorate(&step.cpu_ns, share);
	prorate(&step.escaped_ns, share);
	prorate(&step.idle_ns, share);
	xp_progress_add(&windowing->inside.progress, &step, 1);
	xp_windowing_spread(windowing, part_inside.since, part_inside.until,
			    windowing->has_clock ? 0 : MIN(load, XP_MAX_CPUS), lost);
	profile->span.since = profile->span.since ? profile->span.since : part_inside.since;
	profile->span.until = part_inside.until;
}

void xp_windowing_take(struct xp_windowing *windowing, const struct xp_entry *entry)
{
	if (entry->tag == XP_ENTRY_RUN) {
		take_run(windowing, &entry->run);
	} else if (entry->tag == XP_ENTRY_EVENT && !entry->event.id) {
		windowing->has_clock = xp_event_is(&entry->event, XP_KIND_CPU_TIME);
	} else if (entry->tag == XP_ENTRY_TALLY) {
		struct xp_tally *tally = &windowing->all.tallies[entry->tally.event];

		*tally = entry->tally;
		tally->enabled_ns = tally->enabled_ns ? tally->enabled_ns : tally->running_ns;
	} else if (entry->tag == XP_ENTRY_PROGRESS) {
		windowing->all.progress = entry->progress;
		take_flush(windowing);
		windowing->before = windowing->all;
	}
}

/*
 * A row gives the slices in which a wait began and ended, and its weight how long it was, so it is
 * put midway between them. Version 1 gives only the end, and a sum that perf made has no length at
 * all.
 */
struct xp_window xp_windowing_time(const struct xp_windowing *windowing, const struct xp_row *row,
				   bool is_wait)
{
	const struct xp_run_info *run = &windowing->run;
	uint64_t middle = row->slice * run->slice_ns + run->slice_ns / 2;
	uint64_t length = xp_weight_size(row->weight), reach = row->length * run->slice_ns, until;

	if (!is_wait)
		return (struct xp_window){ run->started_unix_ns + middle,
					   run->started_unix_ns + middle };
	length /= MAX(row->count, 1);
	if (!run->resolution_ns && length > xp_run_resolution(run))
		reach = length;
	length = MIN(length, reach + xp_run_resolution(run));
	until = middle + length / 2 - MIN(middle, reach / 2);
	until = MAX(MIN(until, windowing->all.progress.elapsed_ns), 1);
	return (struct xp_window){ run->started_unix_ns + until - CLAMP(length, 1, until),
				   run->started_unix_ns + until };
}

uint32_t xp_windowing_period(struct xp_windowing *windowing, uint64_t unix_ns)
{
	uint64_t elapsed_ns = MAX(windowing->all.progress.elapsed_ns, 1);

	if (!windowing->profile->period_ns)
		return 0;
	/* The last rows may be newer than the last progress. */
	if (unix_ns != windowing->last_unix_ns)
		windowing->last_period = xp_windowing_period_at(
			windowing, MIN(unix_ns, windowing->run.started_unix_ns + elapsed_ns - 1));
	windowing->last_unix_ns = unix_ns;
	return windowing->last_period;
}

uint64_t xp_fine_period(uint64_t span_ns, uint64_t count)
{
	static const uint64_t ms[] = { 1,	 2,	   5,	    10,	     20,      50,
				       100,	 200,	   500,	    1000,    2000,    5000,
				       10000,	 15000,	   30000,   60000,   120000,  300000,
				       600000,	 900000,   1800000, 3600000, 7200000, 10800000,
				       21600000, 43200000, 86400000 };
	size_t i = 0;

	while (i + 1 < G_N_ELEMENTS(ms) && span_ns / (ms[i] * XP_MS) > count)
		i++;
	return ms[i] * XP_MS;
}

uint64_t xp_screenful_period(uint64_t span_ns)
{
	return xp_fine_period(span_ns, SCREENFUL);
}

void xp_windowing_clear(struct xp_windowing *windowing)
{
	xp_interner_clear(&windowing->periods);
}
