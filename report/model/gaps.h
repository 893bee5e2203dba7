/* What a symbolized profile lacks, image by image. */
#ifndef XP_REPORT_MODEL_GAPS_H
#define XP_REPORT_MODEL_GAPS_H

#include "report/model/selection.h"

enum xp_gap_kind {
	XP_GAP_NAMES,
	XP_GAP_LINES,
	XP_GAP_INLINES,
	XP_GAP_KINDS,
};

struct xp_gap {
	enum xp_gap_kind kind;
	uint32_t image;
	const char *reason;
	uint64_t samples;    /* whose leaf lacks it */
	uint64_t explained;  /* those of them that their contexts' `missing` accounts for */
	uint64_t stacks;     /* samples whose leaf does, or with `callers` any frame */
	uint32_t last_stack; /* that was counted, plus 1 */
};

/* struct xp_gap, the largest first. A frame counts only for the first thing that it lacks. */
GArray *xp_gaps_find(const struct xp_selection *selection, bool callers);

/* Appends to `lines` the contexts' sentences on why their runtimes' functions have no names. */
void xp_gaps_add_unnamed(const struct xp_selection *selection, GPtrArray *lines);

/* Why some frames of a runtime's function have no line. */
const char *xp_runtime_no_line(const struct xp_selection *selection,
			       const struct xp_function *function);

/* What follows "Some samples". */
const char *xp_gap_phrase(enum xp_gap_kind kind);

#endif
