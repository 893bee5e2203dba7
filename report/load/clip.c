#include "report/load/clip.h"

#include <math.h>

#include "libbase/clock.h"

/* Segments that follow one another agree on the time to well within this. */
#define OVERLAP_NS XP_SECOND

enum {
	SCREENFUL = 40,
	MAX_PERIODS = 1 << 20
};

void xp_clip_start_segment(struct xp_clip *clip)
{
	clip->run = (struct xp_run_info){ 0 };
	clip->all = clip->before = clip->inside = (struct xp_figures_so_far){ 0 };
	clip->last_slice = XP_NONE;
}

/* Periods start at round local times, in the zone of the first. */
static uint64_t start_of_period(struct xp_clip *clip, uint64_t unix_ns)
{
	time_t seconds = (time_t)(unix_ns / XP_SECOND);
	struct tm local;

	if (!clip->periods.count && localtime_r(&seconds, &local))
		clip->zone_ns = local.tm_gmtoff * (int64_t)XP_SECOND;
	return unix_ns - (unix_ns + (uint64_t)clip->zone_ns) % clip->profile->period_ns;
}

static void take_run(struct xp_clip *clip, const struct xp_run_info *run)
{
	clip->run = *run;
	clip->steps_back += run->started_unix_ns + OVERLAP_NS < clip->last_end;
	clip->last_end = run->started_unix_ns;
}

bool xp_clip_leaves_whole(void *user, struct xp_window span)
{
	struct xp_clip *clip = user;
	const struct xp_profile *profile = clip->profile;

	return profile->asked.since <= span.since && span.until <= xp_window_end(&profile->asked) &&
	       (!profile->period_ns ||
		span.until <= start_of_period(clip, span.since) + profile->period_ns);
}

uint32_t xp_clip_period_at(struct xp_clip *clip, uint64_t unix_ns)
{
	GArray *periods = clip->profile->periods;
	uint64_t start = start_of_period(clip, unix_ns);
	uint32_t index = xp_intern(&clip->periods, start, clip->steps_back);

	if (index == periods->len)
		g_array_append_vals(periods, &(struct xp_period){ .start_unix_ns = start }, 1);
	return index;
}

uint64_t xp_clip_step(struct xp_clip *clip, struct xp_window *left, uint32_t *period)
{
	const struct xp_profile *profile = clip->profile;
	uint64_t from = left->since;

	if (!profile->period_ns || from >= left->until || clip->periods.count >= MAX_PERIODS)
		return 0;
	*period = xp_clip_period_at(clip, from);
	left->since = MIN(left->until, XP_AT(profile->periods, xp_period, *period)->start_unix_ns +
					       profile->period_ns);
	return left->since - from;
}

void xp_clip_spread(struct xp_clip *clip, uint64_t from, uint64_t to, double load, uint64_t lost)
{
	struct xp_window left = { from, to };
	uint32_t index;

	for (uint64_t length; (length = xp_clip_step(clip, &left, &index));) {
		struct xp_period *period = XP_AT(clip->profile->periods, xp_period, index);
		uint64_t part = left.since == to ? lost :
						   (uint64_t)((double)lost * (double)length /
							      (double)(to - left.since + length));

		period->recorded_ns += length;
		period->busy_ns += (uint64_t)(load * (double)length);
		period->lost += part;
		lost -= part;
	}
}

struct xp_window xp_clip_cut(const struct xp_clip *clip, struct xp_window elapsed)
{
	const struct xp_window *asked = &clip->profile->asked;
	uint64_t since = MAX(clip->run.started_unix_ns + elapsed.since, asked->since);
	uint64_t until = MIN(clip->run.started_unix_ns + elapsed.until, xp_window_end(asked));

	return (struct xp_window){ since, MAX(since, until) };
}

double xp_clip_share(const struct xp_clip *clip, struct xp_window elapsed)
{
	struct xp_window cut = xp_clip_cut(clip, elapsed);

	if (!xp_window_is_set(&clip->profile->asked))
		return 1;
	if (cut.since == cut.until)
		return 0;
	return (double)(cut.until - cut.since) / (double)(elapsed.until - elapsed.since);
}

/* It rounds up, so that no loss is rounded away. A figure may have gone down since the last. */
static void prorate(uint64_t *figure, double share)
{
	if (share < 1)
		*figure = (uint64_t)(int64_t)ceil((double)(int64_t)*figure * share);
}

/* What happened between two flushes belongs to all the time between them, however long. */
static void take_flush(struct xp_clip *clip)
{
	struct xp_profile *profile = clip->profile;
	struct xp_progress step = clip->all.progress;
	const struct xp_window elapsed = { clip->before.progress.elapsed_ns, step.elapsed_ns };
	struct xp_window cut = xp_clip_cut(clip, elapsed);
	double share = xp_clip_share(clip, elapsed), load;
	uint64_t lost = 0;

	clip->last_end = clip->run.started_unix_ns + step.elapsed_ns;
	clip->inside.progress.state = step.state;
	if (share == 0)
		return;
	for (size_t i = 0; i < XP_MAX_EVENTS; i++) {
		struct xp_tally part = clip->all.tallies[i];
		uint64_t *const figures[] = {
			&part.stored,	  &part.lost,	    &part.dropped,
			&part.throttles,  &part.weight,	    &part.counted,
			&part.running_ns, &part.enabled_ns, &part.unreadable
		};

		xp_tally_add(&part, &clip->before.tallies[i], -1);
		for (size_t k = 0; k < G_N_ELEMENTS(figures); k++)
			prorate(figures[k], share);
		xp_tally_add(&clip->inside.tallies[i], &part, 1);
		lost += part.lost + part.dropped;
	}
	xp_progress_add(&step, &clip->before.progress, -1);
	load = (double)(step.cpu_ns - MIN(step.cpu_ns, step.idle_ns)) /
	       (double)MAX(step.elapsed_ns, 1);
	step.elapsed_ns = cut.until - cut.since;
	prorate(&step.cpu_ns, share);
	prorate(&step.escaped_ns, share);
	prorate(&step.idle_ns, share);
	xp_progress_add(&clip->inside.progress, &step, 1);
	xp_clip_spread(clip, cut.since, cut.until, clip->clocked ? 0 : MIN(load, XP_MAX_CPUS),
		       lost);
	profile->span.since = profile->span.since ? profile->span.since : cut.since;
	profile->span.until = cut.until;
}

void xp_clip_take(struct xp_clip *clip, const struct xp_entry *entry)
{
	if (entry->tag == XP_ENTRY_RUN) {
		take_run(clip, &entry->run);
	} else if (entry->tag == XP_ENTRY_EVENT && !entry->event.id) {
		clip->clocked = xp_event_is(&entry->event, XP_KIND_CPU_TIME);
	} else if (entry->tag == XP_ENTRY_TALLY) {
		struct xp_tally *tally = &clip->all.tallies[entry->tally.event];

		*tally = entry->tally;
		tally->enabled_ns = tally->enabled_ns ? tally->enabled_ns : tally->running_ns;
	} else if (entry->tag == XP_ENTRY_PROGRESS) {
		clip->all.progress = entry->progress;
		take_flush(clip);
		clip->before = clip->all;
	}
}

uint32_t xp_clip_period(struct xp_clip *clip, uint32_t slice)
{
	const struct xp_profile *profile = clip->profile;
	uint64_t start = clip->run.started_unix_ns, elapsed_ns = clip->all.progress.elapsed_ns;
	uint64_t middle = slice * clip->run.slice_ns + clip->run.slice_ns / 2;

	if (start + middle < profile->asked.since ||
	    start + middle >= xp_window_end(&profile->asked))
		return XP_NONE;
	if (!profile->period_ns)
		return 0;
	/* The last rows may be newer than the last progress. */
	if (slice != clip->last_slice)
		clip->last_period = xp_clip_period_at(
			clip, start + (elapsed_ns ? MIN(middle, elapsed_ns - 1) : 0));
	clip->last_slice = slice;
	return clip->last_period;
}

uint64_t xp_clip_fine_period(uint64_t span_ns, uint64_t count)
{
	static const uint64_t tenths[] = { 1,	  2,	 5,	10,	20,	50,	100,
					   150,	  300,	 600,	1200,	3000,	6000,	9000,
					   18000, 36000, 72000, 108000, 216000, 432000, 864000 };
	size_t i = 0;

	while (i + 1 < G_N_ELEMENTS(tenths) && span_ns / XP_SECOND * 10 > tenths[i] * count)
		i++;
	return tenths[i] * (XP_SECOND / 10);
}

uint64_t xp_clip_choose_period(uint64_t span_ns)
{
	return MAX(xp_clip_fine_period(span_ns, SCREENFUL), XP_SECOND);
}

void xp_clip_clear(struct xp_clip *clip)
{
	xp_interner_clear(&clip->periods);
}
