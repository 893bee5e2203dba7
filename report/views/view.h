/* The rows of a report, ready to be printed in any format. */
#ifndef XP_REPORT_VIEWS_VIEW_H
#define XP_REPORT_VIEWS_VIEW_H

#include "report/model/selection.h"
#include "report/views/keys.h"
#include "report/views/parties.h"

enum xp_view_kind {
	XP_VIEW_TABLE,
	XP_VIEW_TREE,
	XP_VIEW_CALLERS,
	XP_VIEW_CALLEES,
};

enum xp_line_kind {
	XP_LINE_FRAME,	   /* in a table, every line */
	XP_LINE_GROUP,	   /* heads the tree of a command, a thread... */
	XP_LINE_TRUNCATED, /* stands for the callers that were not reached */
};

/* What accesses or branches cost: their cycles of latency, or how many were mispredicted. */
struct xp_cost {
	double sum;
	double known; /* the weight of those of which the processor has told it */
};

struct xp_line {
	/* One of the samples and frames that it adds up, from which its labels come. */
	uint32_t event, context, cpu, period, place, detail;
	uint32_t group;	  /* see xp_grouping_group() */
	uint32_t parties; /* see xp_parties_add() */
	struct xp_sum self, total;
	struct xp_cost cost;	     /* of `self`, in a table by data or branches */
	struct xp_margin incomplete; /* the part of the total whose stacks are so */
	struct xp_margin margin;     /* what other incomplete stacks and unseen weight could add */
	const char *unseen;	     /* "[lost]" or "[unsampled]" if it has no sample; else NULL */
	uint8_t wait_kind;	     /* of that sample */

	/* In a tree. */
	enum xp_line_kind kind;
	uint32_t parent; /* its index, or XP_NONE */
	uint32_t depth;
	bool recursive; /* calls to itself are folded into it */
};

/* Returns `line` with the labels of its first stack. */
struct xp_line xp_line_of(struct xp_grouping *grouping, const struct xp_stack *stack,
			  struct xp_line line);

static inline void xp_line_add_to_total(struct xp_line *line, const struct xp_stack *stack)
{
	xp_sum_add(&line->total, &stack->sum);
	if (xp_stack_is_incomplete(stack) || stack->unseen)
		xp_margin_add_sum(&line->incomplete, &stack->sum, 1);
	if (!stack->unseen)
		line->unseen = NULL;
}

struct xp_view_options {
	enum xp_view_kind kind;
	unsigned keys;
	bool by_total;	      /* the order of a table */
	bool by_cost;	      /* likewise */
	bool self_only;	      /* a table need not add up totals */
	double threshold;     /* lines with a smaller total share are left out */
	bool relative;	      /* the threshold is a share of the samples that pass the filter */
	const char *function; /* whose callers or callees to show */
	const char *function_image; /* the path of its image; NULL for any */
	struct xp_parties *parties; /* borrowed; it gets each line's waits. May be NULL. */
};

struct xp_view {
	struct xp_view_options options;
	const struct xp_selection *selection;
	GArray *lines;	 /* struct xp_line: by event, then the largest first; a tree in preorder */
	bool has_totals; /* they can differ from the self figures */
	uint64_t samples, complete; /* that passed the filter */
	struct xp_cost cost;	    /* of those */
	uint64_t hidden;	    /* lines below the threshold */
};

void xp_view_build(struct xp_view *view, const struct xp_selection *selection,
		   const struct xp_view_options *options);
void xp_view_clear(struct xp_view *view);

/* Whether the processor has told what its accesses or branches cost. */
static inline bool xp_view_has_costs(const struct xp_view *view)
{
	return (view->selection->of_branches ? view->cost.known : view->cost.sum) > 0;
}

/* The order of two lines that have one parent. */
int xp_view_compare(const struct xp_view *view, const struct xp_line *a, const struct xp_line *b);

/* The share of all that a line must reach, if so many samples pass the filter. */
static inline double xp_view_threshold(const struct xp_view *view, uint64_t samples)
{
	uint64_t all = xp_selection_samples(view->selection);

	return view->options.threshold *
	       (view->options.relative && samples < all ? (double)samples / (double)all : 1);
}

#endif
