#include "report/views/bursts.h"

#include <math.h>

#include "libbase/clock.h"
#include "report/model/compare.h"
#include "report/model/prefetch.h"

#define LEAST_SURPRISE 15
#define MOST_SHARE 0.25
/* A thread may be preempted in the middle of a burst. A longer pause ends it. */
#define PAUSE_NS (100 * XP_MS)

enum {
	REACH = 2, /* the ticks from one sample of a run to the next */
	LEAST_TICKS = 3,
	/* More ticks than these make no burst rarer, or the phases of a program would lead. */
	RANKED_TICKS = 20,
	/* A burst is part of another, unless that is this many times as long. */
	NESTED = 10,
	MOST_BURSTS = 500,
	MOST_CANDIDATES = 10000,
};

/* Some ticks in a row that have one function. */
struct run {
	uint32_t ticks;
	uint32_t first, last; /* among the lane's samples */
	uint32_t place, height;
};

/* A function in the lane that is being read. */
struct track {
	uint32_t last_tick; /* 0 if it has none yet */
	uint32_t ticks;
	struct run run;
};

struct finder {
	struct xp_lanes *lanes;
	struct track *tracks;  /* by function */
	uint32_t *function_of; /* by place */
	uint32_t *seen;	       /* the functions that have a track */
	uint32_t seen_count;
	GArray *runs;	    /* that have ended, and are long enough */
	GArray *candidates; /* struct xp_burst */
};

static void end_run(struct finder *finder, const struct run *run)
{
	if (run->ticks >= LEAST_TICKS)
		g_array_append_vals(finder->runs, run, 1);
}

static inline void add_frame(struct finder *finder, uint32_t tick, struct run fresh)
{
	uint32_t function = finder->function_of[fresh.place];
	struct track *track = &finder->tracks[function];

	finder->seen[finder->seen_count] = function;
	finder->seen_count += !track->last_tick;
	if (tick - track->last_tick > REACH) {
		end_run(finder, &track->run);
		track->run = fresh;
	}
	track->ticks += track->last_tick != tick;
	track->run.ticks += track->last_tick != tick;
	track->run.last = fresh.last;
	track->last_tick = tick;
}

static void prefetch(const struct xp_lanes *lanes, const GArray *samples, guint index)
{
	uint32_t callers[XP_PREFETCH_STACKS];

	if (index + 2 * XP_PREFETCH_STACKS < samples->len)
		__builtin_prefetch(XP_STACK(
			lanes->selection,
			xp_lanes_entry(lanes, samples, index + 2 * XP_PREFETCH_STACKS)->stack));
	if (index % XP_PREFETCH_STACKS || index + XP_PREFETCH_STACKS > samples->len)
		return;
	for (guint i = 0; i < XP_PREFETCH_STACKS; i++)
		callers[i] = XP_STACK(lanes->selection,
				      xp_lanes_entry(lanes, samples, index + i)->stack)
				     ->caller;
	xp_prefetch_callers(lanes->selection, callers);
}

/* Returns the number of ticks. */
static uint32_t find_runs(struct finder *finder, const GArray *samples, double pause_ns)
{
	const struct xp_selection *selection = finder->lanes->selection;
	const struct xp_node *nodes = XP_NODE(selection, 0);
	uint32_t tick = REACH, ticks = 0;
	uint64_t last = 0;

	for (uint32_t i = 0; i < samples->len; i++) {
		const struct xp_occurrence *sample = xp_lanes_entry(finder->lanes, samples, i);
		const struct xp_stack *stack = XP_STACK(selection, sample->stack);
		uint32_t height = 0;

		prefetch(finder->lanes, samples, i);
		ticks += sample->time.since != last;
		tick += (double)(sample->time.since - last) > pause_ns ? REACH + 1 :
									 sample->time.since != last;
		last = sample->time.since;
		add_frame(finder, tick, (struct run){ 0, i, i, stack->place, 0 });
		for (uint32_t node = stack->caller; node; node = nodes[node].parent)
			add_frame(finder, tick,
				  (struct run){ 0, i, i, nodes[node].location, ++height });
	}
	for (guint i = 0; i < finder->seen_count; i++)
		end_run(finder, &finder->tracks[finder->seen[i]].run);
	return ticks;
}

/* The time between the ticks of a thread that runs; infinite unless its event is a clock. */
static double tick_length(const struct xp_lanes *lanes, const struct xp_lane *lane)
{
	uint64_t count = 0;

	if (!xp_event_is_time(&XP_EVENT(lanes->selection, lanes->event)->info))
		return INFINITY;
	for (guint i = 0; i < lane->samples->len; i++)
		count += xp_lanes_entry(lanes, lane->samples, i)->count;
	return fmax(lane->weight / (double)MAX(count, 1),
		    (double)lanes->selection->profile->resolution_ns);
}

static void read_lane(struct finder *finder, uint32_t index)
{
	const struct xp_lanes *lanes = finder->lanes;
	const struct xp_profile *profile = lanes->selection->profile;
	const GArray *samples = XP_LANE(lanes, index)->samples;
	double tick_ns = tick_length(lanes, XP_LANE(lanes, index));
	double ticks = find_runs(finder, samples, fmax((REACH + 1) * tick_ns, PAUSE_NS));

	for (guint i = 0; i < finder->runs->len; i++) {
		const struct run *run = XP_AT(finder->runs, run, i);
		/* A sample's time is the middle of its slice. */
		struct xp_window time = {
			xp_lanes_entry(lanes, samples, run->first)->time.since - XP_MS / 2,
			xp_lanes_entry(lanes, samples, run->last)->time.since + XP_MS / 2
		};
		/* A thread that mostly sleeps does something unusual whenever it runs for long. */
		double chances = fmax(
			ticks, run->ticks * (double)profile->elapsed_ns /
				       fmax((double)xp_window_length(time), run->ticks * tick_ns));
		double share = finder->tracks[finder->function_of[run->place]].ticks / chances;
		double surprise = share < MOST_SHARE ? -log(REACH * share) : 0;
		struct xp_burst burst = { time,	       index,
					  run->place,  run->first,
					  run->height, surprise * MIN(run->ticks, RANKED_TICKS) };

		if (surprise * run->ticks >= LEAST_SURPRISE)
			g_array_append_val(finder->candidates, burst);
	}
	for (guint i = 0; i < finder->seen_count; i++)
		finder->tracks[finder->seen[i]] = (struct track){ 0 };
	finder->seen_count = 0;
	g_array_set_size(finder->runs, 0);
}

/* Of a function and its callers that always come together, the innermost names the burst. */
static int rarest_first(const void *left, const void *right)
{
	const struct xp_burst *a = left, *b = right;
	const int orders[] = { XP_ORDER(b->surprise, a->surprise),
			       XP_ORDER(xp_window_length(b->time), xp_window_length(a->time)),
			       XP_ORDER(a->height, b->height) };

	return xp_first_order(orders, G_N_ELEMENTS(orders));
}

static bool is_known(const GArray *bursts, const struct xp_burst *burst)
{
	for (guint i = 0; i < bursts->len; i++) {
		const struct xp_burst *known = XP_READ(bursts, xp_burst, i);

		if (known->lane == burst->lane &&
		    xp_window_length(xp_window_cut(&known->time, burst->time)) &&
		    xp_window_length(known->time) < NESTED * xp_window_length(burst->time))
			return true;
	}
	return false;
}

void xp_bursts_find(struct xp_lanes *lanes)
{
	const struct xp_selection *selection = lanes->selection;
	g_autofree struct track *tracks = g_new0(struct track, selection->functions->len);
	g_autofree uint32_t *function_of = g_new(uint32_t, selection->places->len);
	g_autofree uint32_t *seen = g_new(uint32_t, selection->functions->len + 1);
	g_autoptr(GArray) runs = g_array_new(FALSE, FALSE, sizeof(struct run));
	g_autoptr(GArray) candidates = g_array_new(FALSE, FALSE, sizeof(struct xp_burst));
	struct finder finder = { lanes, tracks, function_of, seen, 0, runs, candidates };

	for (guint i = 0; i < selection->places->len; i++)
		function_of[i] = XP_PLACE(selection, i)->function;
	for (uint32_t lane = 1; lane < lanes->lanes->len; lane++)
		read_lane(&finder, lane);
	g_array_sort(candidates, rarest_first);
	for (guint i = 0; i < MIN(candidates->len, MOST_CANDIDATES); i++)
		if (lanes->bursts->len < MOST_BURSTS &&
		    !is_known(lanes->bursts, XP_AT(candidates, xp_burst, i)))
			g_array_append_vals(lanes->bursts, XP_AT(candidates, xp_burst, i), 1);
}
