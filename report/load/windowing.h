/* Decides how much of a segment lies in the window that was asked for, and in which periods. */
#ifndef XP_REPORT_LOAD_WINDOWING_H
#define XP_REPORT_LOAD_WINDOWING_H

#include "libsession/entry.h"
#include "report/model/profile.h"

enum {
	XP_MAX_PERIODS = 1 << 20
};

struct xp_flush_totals {
	struct xp_tally tallies[XP_MAX_EVENTS];
	struct xp_progress progress;
};

/* Set `profile`, whose `asked` and `period_ns` it follows, and zero the rest. */
struct xp_windowing {
	struct xp_profile *profile;
	struct xp_interner periods;
	uint64_t steps_back; /* of the wall clock */
	uint64_t last_end;
	int64_t zone_ns;

	/* Of the segment being read. */
	struct xp_run_info run;
	struct xp_flush_totals all, before; /* at this flush and the last */
	struct xp_flush_totals inside;	    /* the part of them that is in the window */
	bool has_clock;	       /* its first event is CPU time, whose samples then give the load */
	uint64_t last_unix_ns; /* that xp_windowing_period() was asked about, and its answer */
	uint32_t last_period;
};

void xp_windowing_start_segment(struct xp_windowing *windowing);

/* Takes the run, the events, the tallies and the progress. */
void xp_windowing_take(struct xp_windowing *windowing, const struct xp_entry *entry);

/* When a row's samples were taken, as in struct xp_occurrence. That of a wait is never empty. */
struct xp_window xp_windowing_time(const struct xp_windowing *windowing, const struct xp_row *row,
				   bool is_wait);

/* The index of the period of a sample in this segment; 0 without a timeline. */
uint32_t xp_windowing_period(struct xp_windowing *windowing, uint64_t unix_ns);

/* Whether some Unix time lies wholly in the window, and in one period. Takes the windowing. */
bool xp_windowing_covers(void *user, struct xp_window span);

/* With a timeline: the index of the period that holds a moment, which is added if it is new. */
uint32_t xp_windowing_period_at(struct xp_windowing *windowing, uint64_t unix_ns);

/* Of some time from the start of the segment: its part in the window, in Unix time; its share. */
struct xp_window xp_windowing_intersect(const struct xp_windowing *windowing,
					struct xp_window elapsed);
double xp_windowing_share(const struct xp_windowing *windowing, struct xp_window elapsed);

/* Takes the first period's part off some Unix time, and returns its length; 0 at the end. */
uint64_t xp_windowing_step(struct xp_windowing *windowing, struct xp_window *left,
			   uint32_t *period);

/* Notes in a timeline that this time was recorded, with so many busy CPUs and lost samples. */
void xp_windowing_spread(struct xp_windowing *windowing, uint64_t from, uint64_t to, double load,
			 uint64_t lost);

/* A row's times, from the start of its recording. */
static inline struct xp_window xp_windowing_moment(const struct xp_windowing *windowing,
						   const struct xp_row *row)
{
	uint64_t last = windowing->run.offset_ns + row->slice * windowing->run.slice_ns;

	return (struct xp_window){ last - MIN(last, row->length * windowing->run.slice_ns),
				   last + windowing->run.slice_ns };
}

/* A round length, from a millisecond, that cuts a span into about `count` periods at most. */
uint64_t xp_fine_period(uint64_t span_ns, uint64_t count);

/* The same for a screenful of lines. */
uint64_t xp_screenful_period(uint64_t span_ns);

void xp_windowing_clear(struct xp_windowing *windowing);

#endif
