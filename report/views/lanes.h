/* The samples and waits of each thread in the order of their times, and cut into columns. */
#ifndef XP_REPORT_VIEWS_LANES_H
#define XP_REPORT_VIEWS_LANES_H

#include "report/model/selection.h"

struct xp_lane {
	uint32_t last_stack;
	double weight;	 /* of its samples */
	GArray *samples; /* uint32_t: their indexes in the trace */
	GArray *spans;	 /* the same for its waits, and for weight that was not seen */
};

/* A stretch in which a thread kept to a function that it otherwise spends little of its time in. */
struct xp_burst {
	struct xp_window time;
	uint32_t lane, place;
	uint32_t sample; /* its first, among the lane's */
	uint32_t height; /* of its frame above the leaf */
	double surprise;
};

struct xp_lanes {
	const struct xp_selection *selection;
	uint32_t event;	  /* of the samples */
	GArray *trace;	  /* struct xp_occurrence */
	GArray *lanes;	  /* that of all threads, then the busiest first */
	GArray *bursts;	  /* see bursts.h */
	uint32_t *leaves; /* by stack: its function */
	bool *sought;	  /* by stack; NULL without a search */
};

#define XP_LANE(from, index) XP_AT((from)->lanes, xp_lane, index)

/* Under its last name; NULL for the lane of all threads. */
static inline const struct xp_context_info *xp_lanes_thread(const struct xp_lanes *lanes,
							    uint32_t lane)
{
	return lane ? XP_CONTEXT(lanes->selection,
				 XP_STACK(lanes->selection, XP_LANE(lanes, lane)->last_stack)
					 ->context) :
		      NULL;
}

static inline const struct xp_occurrence *xp_lanes_entry(const struct xp_lanes *lanes,
							 const GArray *indexes, guint at)
{
	return XP_READ(lanes->trace, xp_occurrence, g_array_index(indexes, uint32_t, at));
}

/* What a lane holds in one column. */
struct xp_lane_cell {
	const struct xp_occurrence *sample; /* one in the function that has the most; or NULL */
	const struct xp_occurrence *span;   /* the one that covers the most; or NULL */
	const struct xp_burst *burst;	    /* the shortest that reaches into it; or NULL */
	uint64_t samples, waited_ns;
	bool sought;
};

/* Borrows a selection that has a trace and no metric. It takes `event` and the waits. */
void xp_lanes_init(struct xp_lanes *lanes, const struct xp_selection *selection, uint32_t event);
void xp_lanes_clear(struct xp_lanes *lanes);

/* Seeks the stacks that have one of these places; NULL for none. */
void xp_lanes_search(struct xp_lanes *lanes, const bool *places);

/* The first of a lane's samples or spans that is sought and starts after a time, or the last
 * before. */
const struct xp_occurrence *xp_lanes_find(const struct xp_lanes *lanes, uint32_t lane,
					  uint64_t unix_ns, bool backwards);

/* `count` cells of `step_ns` each, from a Unix time on. Free them with g_free(). */
struct xp_lane_cell *xp_lanes_cells(const struct xp_lanes *lanes, uint32_t lane, uint64_t since,
				    uint64_t step_ns, int count);

#endif
