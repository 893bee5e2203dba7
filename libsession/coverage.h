/* What a profile is missing, in figures and in words: the same for the recorder and for readers. */
#ifndef XP_SESSION_COVERAGE_H
#define XP_SESSION_COVERAGE_H

#include <glib.h>

#include "libsession/event_kind.h"
#include "libsession/unnamed.h"

struct xp_event_coverage {
	struct xp_event_info info;
	struct xp_tally tally;
	uint64_t cpu_ns; /* that the targets used while it was being recorded */
};

struct xp_coverage {
	struct xp_tally sum; /* over the events; only the counts of samples mean anything */
	struct xp_event_coverage events[XP_MAX_EVENTS];
	size_t event_count;
	uint64_t ends[XP_WALK_END_COUNT];
	uint64_t lost_records;
	uint64_t stack_copy;
	uint64_t escaped_ns, stolen_ns;
	uint64_t cpus_added;
	uint64_t left_out;    /* as in struct xp_run_info */
	uint64_t followed_ns; /* the duration, if the targets were a command or processes; else 0 */
	bool per_task;

	/* Only the recorder sets it. A reader counts what passes its filters. */
	struct xp_unnamed unnamed;

	/* A window's tallies are only prorated, so its rows say what share went unsampled. */
	bool windowed;
	double unsampled[XP_MAX_EVENTS];
};

/* Adds every figure of `part` to `sum`; with sign -1, subtracts. */
void xp_tally_add(struct xp_tally *sum, const struct xp_tally *part, int sign);

/* The same for progress, but for its state. */
void xp_progress_add(struct xp_progress *sum, const struct xp_progress *part, int sign);

/* What to multiply an event's weights by, for the time that other events had its counter. */
double xp_tally_scale(const struct xp_tally *tally);
int64_t xp_tally_scaled(const struct xp_tally *tally, int64_t weight);

/* Whether it was due to run, and never got a counter. */
bool xp_tally_never_ran(const struct xp_tally *tally);

/*
 * The share of the targets' CPU time, or for other events of their occurrences, for which the
 * kernel took no sample. Lost samples were taken, and are no part of it.
 */
double xp_unsampled_share(const struct xp_event_coverage *event);

/* The same for the event at `index` of a profile, which may be limited to a window. */
double xp_coverage_unsampled(const struct xp_coverage *coverage, size_t index);

/* Whether it is known how much the targets did in all. If not, that share reads 0. */
bool xp_knows_unsampled(const struct xp_event_coverage *event);

/* What a typical sample weighs in a report. */
double xp_sample_weight(const struct xp_event_coverage *event);

/*
 * By how much the samples that reached the collector weigh less than all that the targets did;
 * 0 if that is not known.
 */
double xp_shortfall(const struct xp_event_coverage *event);

/* What each of the samples that the kernel dropped would have weighed. */
double xp_lost_weight(const struct xp_event_coverage *event);

/*
 * A clock that followed every task, and was never throttled, misses only the ticks for which a
 * hypervisor had taken its CPU away. The kernel counts that time, but the targets did not use it.
 * This tells whether that explains all that went unsampled. `stolen_ns` is 0 if not measured.
 */
bool xp_is_stolen(const struct xp_event_coverage *event, bool per_task, uint64_t stolen_ns);

#define XP_NO_HEAP_SAMPLES \
	"either the program allocates too little (--heap=1 takes every block), or xprof cannot see its heap, as when it is setuid or has an allocator linked in"

enum {
	XP_NOTABLE_PERIODS = 10 /* less unsampled weight never matters */
};

/* Whether so much unsampled weight is more than a run leaves over, and could move a share. */
bool xp_unsampled_matters(const struct xp_event_coverage *event, double weight);

/* How many samples have a stack, complete or not. */
uint64_t xp_coverage_stacks(const struct xp_coverage *coverage);

/* Whether the first recording in it is one of perf's. */
bool xp_coverage_is_imported(const struct xp_coverage *coverage);

/* A name for JSON, such as "short_copy". */
const char *xp_walk_end_name(enum xp_walk_end end);

/* Appends to `lines` a sentence (char *) for each gap that matters, with its cure. */
void xp_coverage_caveats(const struct xp_coverage *coverage, GPtrArray *lines);

/* The same, if the targets mostly waited, and only their time on a CPU was recorded. */
void xp_coverage_advice(const struct xp_coverage *coverage, GPtrArray *lines);

#endif
