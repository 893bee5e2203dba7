/* What an export is made from: the stacks that pass the filter, and what they measure. */
#ifndef XP_REPORT_EXPORT_DATA_H
#define XP_REPORT_EXPORT_DATA_H

#include "libbase/error.h"
#include "report/model/code_kind.h"

/* Stands for the callers that were not reached. */
#define XP_TRUNCATED "[truncated]"

enum xp_export_part {
	XP_PART_ALL,
	XP_PART_GAINS,
	XP_PART_LOSSES, /* as positive weights */
};

/* An event, or the metric. */
struct xp_quantity {
	struct xp_event_info info;
	uint64_t samples;
	double gains, losses; /* neither is negative */
	double unseen;	      /* the part of the gains that has no samples */
};

struct xp_export_options {
	enum xp_export_part part;
	bool one_quantity; /* only the first */
	bool inlines;	   /* inlined calls are functions, also in a format that could fold them */
	bool threads;	   /* they are kept apart; the profile needs its tasks */
	const GPtrArray *filters; /* as the command line gave them; may be NULL */
	bool prefers_execution;	  /* the one quantity is the first that measures it, if any does */
};

struct xp_export_data {
	const struct xp_selection *selection;
	struct xp_export_options options;
	GArray *stacks;	       /* uint32_t */
	GArray *quantities;    /* struct xp_quantity: those with stacks, or else one without */
	uint32_t *quantity_of; /* by event */
	GPtrArray *notes; /* sentences for the user: what is missing, then what a writer adds */
};

#define XP_QUANTITY(data, index) XP_AT((data)->quantities, xp_quantity, index)

/* Borrows the selection, whose profile has its names. The data lasts until the exit. */
void xp_export_data_init(struct xp_export_data *data, const struct xp_selection *selection,
			 struct xp_export_options options);

/* Whether a stack passes the filter, and is of that part. */
bool xp_export_keeps(const struct xp_selection *selection, enum xp_export_part part,
		     const struct xp_stack *stack);

/* Adds a sentence that lists them, if there are any. */
void xp_export_add_filters(GPtrArray *facts, const GPtrArray *filters);

/* Sentences of any bytes: what was measured, and the filters. */
GPtrArray *xp_export_facts(const struct xp_export_data *data);

/* What was measured, then the notes so far: for the formats that have a place for sentences. */
GPtrArray *xp_export_comments(const struct xp_export_data *data);

static inline const struct xp_stack *xp_export_stack(const struct xp_export_data *data, guint index)
{
	return XP_STACK(data->selection, g_array_index(data->stacks, uint32_t, index));
}

static inline double xp_export_weight(const struct xp_export_data *data,
				      const struct xp_stack *stack)
{
	return (data->options.part == XP_PART_LOSSES ? -1 : 1) * xp_sum_weight(&stack->sum);
}

static inline bool xp_export_is_wait(const struct xp_selection *selection,
				     const struct xp_stack *stack)
{
	return xp_event_is(&XP_EVENT(selection, stack->event)->info, XP_KIND_OFF_CPU);
}

/* Whether code gets more of it the more often it runs, as with time, cycles and instructions. */
bool xp_measures_execution(const struct xp_event_info *event);

/* What a typical sample of it gains. */
double xp_quantity_mean(const struct xp_quantity *quantity);

/* A name from the profiled program, printable and never blank. Free it with g_free(). */
char *xp_export_name(const char *bytes);

/* The same for a function, which is marked if it is an inlined call. */
char *xp_export_label(const struct xp_function *function);

/* Whether it is a file, and its name is not that of a shared library. */
bool xp_export_is_program(const struct xp_profile_image *image);

/*
 * Of the images that `eligible` marks, or of all if it is NULL, the likeliest to be what the user
 * calls the program: that in the most samples, and a shared library only if there is nothing
 * else. XP_NONE if no stack has any.
 */
uint32_t xp_export_program(const struct xp_export_data *data, const bool *eligible);

#endif
