/*
 * The frames of a flame graph of one profile, or of two together: which there are, where each lies,
 * and what it adds up. However many stacks there are, and however deep, the frames stay few.
 */
#ifndef XP_REPORT_EXPORT_FLAME_H
#define XP_REPORT_EXPORT_FLAME_H

#include "report/diff/side.h"
#include "report/export/data.h"

/* A lone profile is the new side. */
struct xp_flame_side {
	const struct xp_selection *selection; /* NULL if there is no such side */
	const uint32_t *measure_of;	      /* by event; those of measure 0 are drawn */
	double scale;			      /* of its widths */
	enum xp_export_part part;
	/* By function and by context: those with one number are one frame. NULL for a lone side. */
	const uint32_t *function_match, *command_match;
};

struct xp_flame_label {
	char *name;
	enum xp_code_kind kind;
	const struct xp_function *function; /* NULL for what is no code */
	const struct xp_profile_image *image;
};

/* What a comparison found in the function that a stack ends in, as far as it is this stack's. */
struct xp_flame_finding {
	double grew, shrank, variance;
};

struct xp_flame_stack {
	const struct xp_stack *stack;
	int side;
	double width; /* gains plus losses; of a ratio, the denominator */
	struct xp_flame_finding finding;
	size_t first; /* of its labels in `paths` */
	uint32_t length;
};

struct xp_flame_sum {
	struct xp_sum sides[XP_SIDES]; /* not scaled */
	double widths[XP_SIDES];
	double waited, incomplete; /* parts of the width */
	struct xp_flame_finding finding;
	uint32_t stacks;
};

struct xp_flame_frame {
	uint32_t label, depth;
	uint32_t crowd; /* it stands for so many that are too narrow, with the widest one's label */
	double left;
	struct xp_flame_sum total, self;
};

/* Set the first three, and zero the rest. It lasts until the exit. */
struct xp_flame {
	struct xp_flame_side sides[XP_SIDES];
	bool threads;	  /* each is a frame below its command */
	GPtrArray *notes; /* gains sentences on what is not drawn as it was recorded */

	struct xp_flame_sum whole; /* also of the stacks that do not pass the filter */
	GArray *labels;		   /* struct xp_flame_label */
	GArray *stacks;		   /* struct xp_flame_stack */
	GArray *paths;		   /* uint32_t: each stack's labels, from the root */
	GArray *frames;		   /* struct xp_flame_frame, in preorder; the first is of all */
};

#define XP_FLAME_LABEL(flame, index) XP_AT((flame)->labels, xp_flame_label, index)
#define XP_FLAME_FRAME(flame, index) XP_AT((flame)->frames, xp_flame_frame, index)

/* Makes the labels and the stacks. */
void xp_flame_gather(struct xp_flame *flame);

/* Makes the frames. */
void xp_flame_lay_out(struct xp_flame *flame);

static inline double xp_flame_width(const struct xp_flame_sum *sum)
{
	return sum->widths[XP_OLD] + sum->widths[XP_NEW];
}

/* Whether a notable part of this total may be in stacks that lack callers, or were not seen. */
bool xp_flame_is_bound(const struct xp_flame *flame, const struct xp_flame_sum *total);

#endif
