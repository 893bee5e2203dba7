/*
 * A profile as a view, an export or a comparison reads it: narrowed to a time, weighed by a
 * metric, with its waits trimmed, its runtimes' machinery folded and its inlined calls as frames,
 * and filtered. A selection leaves its profile alone, so any number of them can exist at once.
 */
#ifndef XP_REPORT_MODEL_SELECTION_H
#define XP_REPORT_MODEL_SELECTION_H

#include "report/model/filter.h"

/* See folding.h. */
enum xp_frame_view {
	XP_FRAMES_MIXED,
	XP_FRAMES_RUNTIME,
	XP_FRAMES_NATIVE,
	XP_FRAMES_ALL, /* as they are stored */
};

/* As --frames takes them, with NULL at the end. */
extern const char *const xp_frame_view_names[];

#define XP_FRAMES_HELP \
	"Of Python, Java and JavaScript: mixed (default), runtime (only their functions), native or all"

/* Reads the value of --frames, which may be NULL. */
int xp_frame_view_parse(const char *text, enum xp_frame_view *view, struct xp_error *err);

enum xp_waker_view {
	XP_WAKERS_NONE,
	XP_WAKERS_INSTEAD, /* each wait has its waker's thread and stack, and only waits are left */
	XP_WAKERS_BELOW,   /* each wait's stack goes on into its waker's */
};

/* A zeroed struct selects the whole profile. */
struct xp_selection_options {
	enum xp_frame_view frames;
	struct xp_patterns patterns;
	const struct xp_metric *metric; /* or NULL; it must outlive the selection */
	struct xp_window window;	/* see xp_trace_narrow() */
	bool trim_waits;		/* and allocations: see waits.h and heap.h */
	bool hide_idle, only_locks;	/* see waits.h */
	enum xp_waker_view wakers;
	bool inlines;	   /* see inlining.h */
	bool inlines_last; /* --focus, --ignore and --hide do not see them */
	bool flat;	   /* callers are only there for those three */
	bool branches;	   /* in the place of the stacks; only patterns then apply */
	bool host_titles;  /* put the host's name before each command */
};

struct xp_selection {
	const struct xp_profile *profile;

	/* As in a profile. Each is the profile's own array, until the selection differs in it. */
	GArray *events, *images, *contexts, *places, *nodes, *stacks, *functions;
	GStringChunk *strings; /* that the profile lacks */
	GHashTable *states;    /* the places that xp_selection_state() has made; or NULL */

	/* Stacks that do not pass stay among the others, since shares and margins are of all. */
	struct xp_filter filter;

	const struct xp_metric *metric;	 /* that the stacks are weighed by, or NULL */
	struct xp_profile_event weighed; /* its name, unit and grand total */
	GPtrArray *caveats;		 /* sentences about the metric and the filters */

	struct xp_window window;
	enum xp_frame_view frames;
	enum xp_waker_view wakers;
	bool has_callers; /* that a view is to show */
	bool of_branches; /* see xp_branches_select() */
	bool reshaped;	  /* by --focus, --ignore or --hide */

	bool lines, inlines; /* they are shown, and so frames that lack them are gaps */
};

/* Borrows the profile, which needs its names for symbols, waits and inlined calls. */
struct xp_selection *xp_select(const struct xp_profile *profile,
			       const struct xp_selection_options *options);
void xp_selection_free(struct xp_selection *selection);

typedef struct xp_selection xp_selection_t;
G_DEFINE_AUTOPTR_CLEANUP_FUNC(xp_selection_t, xp_selection_free)

/* Returns *table, one of the selection's arrays, after making that a copy which may be changed. */
GArray *xp_selection_unshare(struct xp_selection *selection, GArray **table);

/* The place of a frame that is no code, but a state: see xp_image_is_state(). */
uint32_t xp_selection_state(struct xp_selection *selection, const char *name);

/* The stack must have a caller. */
static inline void xp_stack_drop_leaf(const struct xp_selection *selection, struct xp_stack *stack)
{
	stack->place = XP_NODE(selection, stack->caller)->location;
	stack->caller = XP_NODE(selection, stack->caller)->parent;
}

/* In its stacks, whatever the filter. */
uint64_t xp_selection_samples(const struct xp_selection *selection);

/* What the weights of an event's stacks are a measure of: the metric, or else that event. */
static inline const struct xp_profile_event *
xp_selection_measure(const struct xp_selection *selection, uint32_t event)
{
	return selection->metric ? &selection->weighed : XP_EVENT(selection, event);
}

/* Whether the stack is not left out, and its event, its thread and some frame pass the filter. */
bool xp_selection_keeps(const struct xp_selection *selection, const struct xp_stack *stack);

static inline bool xp_selection_keeps_frame(const struct xp_selection *selection, uint32_t place)
{
	return !selection->filter.place || selection->filter.place[place];
}

#endif
