/* The samples of a page, added up by stack, thread and step of time. */
#ifndef XP_REPORT_HTML_ROWS_H
#define XP_REPORT_HTML_ROWS_H

#include "report/model/profile.h"

/* page/data.js has the same order. */
enum xp_page_unseen {
	XP_PAGE_SEEN,
	XP_PAGE_LOST,
	XP_PAGE_UNSAMPLED,
	XP_PAGE_MINOR, /* of a minor stack */
};

struct xp_page_row {
	/*
	 * From the origin. What lies within one step has that step's start and no length. Anything
	 * longer keeps its exact time, so that the page can cut it in proportion.
	 */
	int64_t start_ns, length_ns;
	uint32_t node; /* 0 for samples that the filters leave out, which only count in the whole */
	uint32_t thread;
	uint32_t
		series; /* see xp_page_series(); in a comparison, twice its measure plus its side */
	uint8_t unseen; /* enum xp_page_unseen */
	bool incomplete; /* its stacks lack callers, or were not seen at all */
	double count, weight, gross, below, variance;
};

struct xp_page_rows {
	GArray *all;		 /* struct xp_page_row */
	uint64_t origin_unix_ns; /* the start of the session, or else of the first period */
	int64_t step_ns;	 /* 0 if the rows have no times */
	bool coarsened;		 /* there were too many for the first step */
	struct xp_interner keys;
};

/* An event's stacks that cancel, or were not seen, are apart, since the live heap has none of them.
 */
static inline uint32_t xp_page_series(const struct xp_profile *profile, uint32_t event, bool apart)
{
	return apart && xp_event_is_heap(&XP_EVENT(profile, event)->info) ?
		       profile->events->len + event :
		       event;
}

/* With a trace, the step is at least `step_ns`. Without one it is the profile's period. */
void xp_page_rows_init(struct xp_page_rows *rows, const struct xp_profile *profile,
		       uint64_t step_ns);

/* Gives `row` a Unix time, and the figures of `sum` times `scale`. */
void xp_page_rows_add(struct xp_page_rows *rows, struct xp_page_row row, struct xp_window time,
		      const struct xp_sum *sum, double scale);

/* Lengthens the step until there are few enough, and puts them in the order of time. */
void xp_page_rows_finish(struct xp_page_rows *rows);

#endif
