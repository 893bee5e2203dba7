#include "report/load/unseen.h"

#include <math.h>

#include "report/load/totals.h"

#define Z_95 1.96

/* An event's figures at a flush, from the start of the segment. */
struct flush {
	uint64_t elapsed_ns, lost, unwritten;
	double shortfall;
};

/* The weight that one stack will have. */
struct part {
	enum xp_unseen_kind kind;
	uint32_t event, period;
	const char *host;
	bool idle;
	double weight, variance;
	/* Where the window cuts a flush: what it was given of that, and how far off this may be. */
	double apportioned, doubt;
};

struct xp_unseen {
	struct xp_windowing *windowing;
	struct xp_interner owners, known;
	GArray *parts;
	GArray *trace; /* struct xp_occurrence, whose `stack` is a part */

	/* Of the segment being read, by the events' ids. */
	struct xp_event_coverage events[XP_MAX_EVENTS];
	GArray *flushes[XP_MAX_EVENTS]; /* NULL for an event that it does not have */
};

static const char *const names[XP_UNSEEN_KINDS] = { XP_LOST_NAME, XP_UNSAMPLED_NAME };

struct xp_unseen *xp_unseen_new(struct xp_windowing *windowing)
{
	struct xp_unseen *unseen = g_new0(struct xp_unseen, 1);

	unseen->windowing = windowing;
	unseen->parts = g_array_new(FALSE, FALSE, sizeof(struct part));
	unseen->trace = g_array_new(FALSE, FALSE, sizeof(struct xp_occurrence));
	return unseen;
}

void xp_unseen_start_segment(struct xp_unseen *unseen)
{
	for (size_t id = 0; id < XP_MAX_EVENTS; id++)
		g_clear_pointer(&unseen->flushes[id], g_array_unref);
}

void xp_unseen_free(struct xp_unseen *unseen)
{
	xp_unseen_start_segment(unseen);
	xp_interner_clear(&unseen->owners);
	xp_interner_clear(&unseen->known);
	g_array_unref(unseen->parts);
	g_array_unref(unseen->trace);
	g_free(unseen);
}

static void take_flush(struct xp_unseen *unseen, size_t id)
{
	const struct xp_flush_totals *all = &unseen->windowing->all;
	struct xp_event_coverage *event = &unseen->events[id];
	struct flush flush = { all->progress.elapsed_ns, all->tallies[id].lost,
			       all->tallies[id].dropped + all->tallies[id].unreadable, 0 };

	event->tally = all->tallies[id];
	event->cpu_ns = all->progress.cpu_ns;
	flush.shortfall = xp_shortfall(event);
	g_array_append_val(unseen->flushes[id], flush);
}

void xp_unseen_take(struct xp_unseen *unseen, const struct xp_entry *entry)
{
	if (entry->tag == XP_ENTRY_EVENT && !unseen->flushes[entry->event.id]) {
		unseen->events[entry->event.id] =
			(struct xp_event_coverage){ .info = entry->event };
		/* The first one stands for the start of the segment. */
		unseen->flushes[entry->event.id] =
			g_array_set_size(g_array_new(FALSE, TRUE, sizeof(struct flush)), 1);
	}
	for (size_t id = 0; entry->tag == XP_ENTRY_PROGRESS && id < XP_MAX_EVENTS; id++)
		if (unseen->flushes[id])
			take_flush(unseen, id);
}

/* It is as uncertain as the samples of this size that it stands for. */
static void add_part(struct xp_unseen *unseen, struct part part, struct xp_window time,
		     double weight, double share, double grain)
{
	uint64_t owner = xp_intern(&unseen->owners, (uintptr_t)part.host, part.event);
	uint32_t index = xp_intern(&unseen->known, owner << 32 | part.period,
				   (uint64_t)part.kind << 1 | part.idle);
	struct part *sum;

	if (index == unseen->parts->len)
		g_array_append_val(unseen->parts, part);
	sum = XP_AT(unseen->parts, part, index);
	sum->weight += weight * share;
	sum->variance += weight * share * fmax(grain - 1, 0);
	if (unseen->windowing->profile->needs.trace)
		g_array_append_vals(unseen->trace,
				    &(struct xp_occurrence){ time, index, 0, weight * share }, 1);
	if (share < 1) {
		sum->apportioned += weight * share;
		sum->doubt += weight * fmax(share, 1 - share);
	}
}

/* Shares a weight evenly over the time between two flushes, and keeps what is in the window. */
static void spread(struct xp_unseen *unseen, struct part part, struct xp_window elapsed,
		   double weight, double grain)
{
	struct xp_windowing *windowing = unseen->windowing;
	struct xp_window left = xp_windowing_intersect(windowing, elapsed);
	double share = xp_windowing_share(windowing, elapsed),
	       length = (double)(left.until - left.since);

	if (weight * share <= 0)
		return;
	if (windowing->profile->needs.trace || windowing->profile->needs.doubts)
		g_array_append_vals(windowing->profile->doubts,
				    &(struct xp_doubt){ left, share, weight, grain, part.event,
							part.kind, part.idle },
				    1);
	if (!windowing->profile->period_ns || left.since == left.until) {
		if (windowing->profile->period_ns)
			part.period = xp_windowing_period_at(windowing, left.since);
		add_part(unseen, part, left, weight, share, grain);
		return;
	}
	for (uint64_t step; (step = xp_windowing_step(windowing, &left, &part.period));)
		add_part(unseen, part, (struct xp_window){ left.since - step, left.since },
			 weight * (double)step / length, share, grain);
}

/*
 * At a flush, the tasks are part of the way to their next samples, and some samples are still in
 * the rings. So a shortfall counts only as far as no later flush has made it up.
 */
void xp_unseen_place(struct xp_unseen *unseen, uint32_t id, const struct xp_unseen_rows *rows)
{
	const struct xp_event_coverage *event = &unseen->events[id];
	const GArray *flushes = unseen->flushes[id];
	const struct part lost = { XP_LOST, rows->event, rows->run_period, .host = rows->host };
	struct part busy = lost, idle;
	double grain = xp_sample_weight(event), per_lost = xp_lost_weight(event);
	double idle_share = rows->idle / fmax(rows->idle + rows->busy, 1);
	double later = xp_is_stolen(event, unseen->windowing->run.per_task,
				    unseen->windowing->all.progress.stolen_ns) ?
			       0 :
			       INFINITY;

	if (!flushes)
		return;
	busy.kind = XP_UNSAMPLED;
	idle = busy;
	idle.idle = true;
	for (guint i = flushes->len; i-- > 1;) {
		const struct flush *end = XP_AT(flushes, flush, i), *start = end - 1;
		struct xp_window elapsed = { start->elapsed_ns, end->elapsed_ns };
		double unsampled;

		later = CLAMP(end->shortfall - per_lost * (double)end->lost, 0, later);
		unsampled = later -
			    CLAMP(start->shortfall - per_lost * (double)start->lost, 0, later);
		spread(unseen, lost, elapsed,
		       per_lost * ((double)end->lost - (double)start->lost) +
			       grain * ((double)end->unwritten - (double)start->unwritten),
		       grain);
		/* A clock that is throttled misses idle time as it does any other. */
		spread(unseen, busy, elapsed, unsampled * (1 - idle_share), grain);
		spread(unseen, idle, elapsed, unsampled * idle_share, grain);
	}
	spread(unseen, lost, (struct xp_window){ 0, unseen->windowing->all.progress.elapsed_ns },
	       grain * (double)rows->missing, grain);
}

/*
 * For each event, whether its unsampled part is more than the remainder that any run leaves. In a
 * window without samples, a sliver that was apportioned to it would pass for the whole.
 */
static bool *find_notable(const struct xp_unseen *unseen)
{
	const struct xp_profile *profile = unseen->windowing->profile;
	g_autofree double *unsampled = g_new0(double, profile->events->len);
	g_autofree double *given = g_new0(double, profile->events->len);
	bool *notable = g_new(bool, profile->events->len);

	for (guint i = 0; i < unseen->parts->len; i++) {
		const struct part *part = XP_AT(unseen->parts, part, i);

		if (part->kind != XP_UNSAMPLED)
			continue;
		unsampled[part->event] += part->weight - part->apportioned + part->doubt;
		given[part->event] += part->weight;
	}
	for (guint i = 0; i < profile->events->len; i++) {
		const struct xp_event_coverage event = xp_event_coverage(XP_EVENT(profile, i));

		notable[i] = xp_unsampled_matters(&event, unsampled[i]) &&
			     (XP_EVENT(profile, i)->grand_total.all.count ||
			      given[i] >= xp_sample_weight(&event));
	}
	return notable;
}

/*
 * All of a cut flush's unseen weight may lie in the window, or none. Each interval must reach both
 * ends, so the doubts add up as they are, not as squares. A share's error is figured on a whole
 * that has the apportioned weight; without that weight the whole is smaller, and the error larger.
 * report/html/page/doubts.js does the same for a range of the page.
 */
static void allow_for_cuts(struct xp_unseen *unseen, uint32_t event)
{
	double all = XP_EVENT(unseen->windowing->profile, event)->grand_total.all.gross, sure = all;
	double doubt = 0, scale;

	for (guint i = 0; i < unseen->parts->len; i++) {
		const struct part *part = XP_AT(unseen->parts, part, i);

		if (part->event != event || part->idle)
			continue;
		all += part->weight;
		sure += part->weight - part->apportioned;
		doubt += part->doubt;
	}
	scale = (sure >= 1 ? all / sure : 1) / Z_95;
	for (guint i = 0; i < unseen->parts->len; i++) {
		struct part *part = XP_AT(unseen->parts, part, i);

		if (part->event == event)
			part->variance += part->doubt * doubt * scale * scale;
	}
}

static uint32_t add_place(struct xp_profile *profile, const char *name)
{
	const struct xp_profile_image image = { .info = xp_made_up_image(XP_IMAGE_UNMAPPED, name,
									 "") };
	const struct xp_place place = { .image = profile->images->len, .function = XP_NONE };

	g_array_append_val(profile->images, image);
	return g_array_append_val(profile->places, place)->len - 1;
}

/* `numbers` has each part's stack, plus 1. */
static void add_times(const struct xp_unseen *unseen, const uint32_t *numbers)
{
	for (guint i = 0; i < unseen->trace->len; i++) {
		struct xp_occurrence occurrence = *XP_AT(unseen->trace, xp_occurrence, i);

		occurrence.stack = numbers[occurrence.stack] - 1;
		occurrence.weight = fmin(round(occurrence.weight), 0x1p62);
		if (occurrence.stack != XP_NONE)
			g_array_append_val(unseen->windowing->profile->trace, occurrence);
	}
}

void xp_unseen_add_stacks(struct xp_unseen *unseen)
{
	struct xp_profile *profile = unseen->windowing->profile;
	g_autofree uint32_t *numbers = g_new0(uint32_t, unseen->parts->len);
	g_autofree bool *notable = find_notable(unseen);
	uint32_t places[XP_UNSEEN_KINDS] = { XP_NONE, XP_NONE };
	guint first_context = profile->contexts->len;
	XP_AUTO_INTERNER contexts = { 0 };
	bool cgroups = false;

	for (guint i = 0; i < profile->events->len; i++)
		allow_for_cuts(unseen, i);
	for (guint i = 0; i < first_context; i++)
		cgroups |= *XP_CONTEXT(profile, i)->cgroup != '\0';
	for (guint i = 0; i < unseen->parts->len; i++) {
		const struct part *part = XP_AT(unseen->parts, part, i);
		const char *name = g_string_chunk_insert_const(profile->strings, names[part->kind]);
		const struct xp_context_info context = {
			.flags = XP_CONTEXT_UNSEEN | (part->idle ? XP_CONTEXT_IDLE : 0),
			.command = name,
			.thread_name = name,
			.cgroup = cgroups ? name :
					    g_string_chunk_insert_const(profile->strings, ""),
			.program = "",
			.missing = "",
			.host = part->host,
		};
		double weight = fmin(round(part->weight), 0x1p62);
		struct xp_stack stack = { .event = part->event,
					  .cpu = XP_MAX_CPUS + part->kind,
					  .period = part->period,
					  .unseen = true,
					  .minor = part->kind == XP_UNSAMPLED &&
						   !notable[part->event] };
		guint before = profile->stacks->len;

		if (!(weight > 0) || (stack.minor && !profile->needs.doubts))
			continue;
		if (places[part->kind] == XP_NONE)
			places[part->kind] = add_place(profile, name);
		stack.place = places[part->kind];
		stack.context = first_context + xp_intern(&contexts, (uintptr_t)part->host,
							  (uint64_t)part->kind << 1 | part->idle);
		if (stack.context == profile->contexts->len)
			g_array_append_val(profile->contexts, context);
		stack.sum = (struct xp_sum){ .weight = (int64_t)weight,
					     .gross = weight,
					     .spread.variance = part->variance };
		xp_profile_add_stack(profile, stack);
		numbers[i] = profile->stacks->len > before ? before + 1 : 0;
	}
	add_times(unseen, numbers);
}
