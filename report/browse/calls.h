/*
 * A tree of calls whose levels are added up when they are first looked at. The whole of it may have
 * millions of lines, and a screen shows a few. In a comparison it has both sides' stacks.
 */
#ifndef XP_REPORT_BROWSE_CALLS_H
#define XP_REPORT_BROWSE_CALLS_H

#include "report/browse/subject.h"

struct xp_call {
	struct xp_line lines[XP_SIDES]; /* without figures until xp_calls_add_up() */
	int side;			/* to take labels from */
	int depth;			/* -1 for the root, which stands for all the stacks */
	double size;			/* gains plus losses, of both sides */
	uint64_t id;			/* from the names on its path, so it outlasts the tree */
	bool has_children;
	struct xp_call *parent;

	/* Set by xp_calls_expand(). The largest comes first. */
	struct xp_call *children;
	int child_count;

	/* Private. */
	uint32_t begin, end;
	double sizes[XP_SIDES];
	bool is_truncated; /* it is [truncated], or below that */
	bool is_added_up;
};

struct xp_calls;

/* Borrows the subject's selections. `options` has the kind of tree, and its function. */
struct xp_calls *xp_calls_new(const struct xp_subject *subject,
			      const struct xp_view_options *options);
void xp_calls_free(struct xp_calls *calls);

struct xp_call *xp_calls_root(struct xp_calls *calls);

/* A view without lines, for the labels and figures of a side's calls. */
const struct xp_view *xp_calls_view(const struct xp_calls *calls, int side);

/* Gives its lines their figures, if they have none yet. The time follows xp_call_stacks(). */
void xp_calls_add_up(struct xp_calls *calls, struct xp_call *call);

/* Returns how many children it has. The time follows xp_call_stacks(). */
int xp_calls_expand(struct xp_calls *calls, struct xp_call *call);

static inline uint32_t xp_call_stacks(const struct xp_call *call)
{
	return call->end - call->begin;
}

/* Sets `path` (uint64_t) to the ids from the root's child down to the call. */
void xp_call_path(const struct xp_call *call, GArray *path);

/* The call at such a path; or the last one on it that this tree has. */
struct xp_call *xp_calls_follow(struct xp_calls *calls, const GArray *path);

/* Looks for the functions whose names have this text; NULL for none. */
void xp_calls_search(struct xp_calls *calls, const char *text);
bool xp_calls_matches(const struct xp_calls *calls, const struct xp_call *call);

/* The next match in preorder, going round, or NULL. For `step`, see xp_list_find(). */
struct xp_call *xp_calls_find(struct xp_calls *calls, struct xp_call *from, int step);

#endif
