/* One of the two profiles of a comparison. */
#ifndef XP_REPORT_DIFF_SIDE_H
#define XP_REPORT_DIFF_SIDE_H

#include "report/model/selection.h"

enum {
	XP_OLD,
	XP_NEW,
	XP_SIDES
};

struct xp_side {
	struct xp_selection *selection; /* of a profile whose needs had `compared` */

	/* Set by xp_side_count_runs(). A stack's `period` is then less than `runs`. */
	uint32_t runs;	  /* 1 unless its recordings are repetitions */
	uint64_t *run_ns; /* for each of those; owned */
	uint32_t dropped; /* repetitions that failed or are not whole, and are left out */
	bool is_command;  /* it is some whole runs of commands */
	int status;	  /* with which the last of those ended; -1 if unknown */
};

/* Decides which recordings count, and whether they add up or repeat each other. */
void xp_side_count_runs(struct xp_side *side);

static inline const char *xp_side_name(int side)
{
	return side == XP_OLD ? "old" : "new";
}

#endif
