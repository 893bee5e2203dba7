/* One of the two profiles of a comparison. */
#ifndef XP_REPORT_DIFF_SIDE_H
#define XP_REPORT_DIFF_SIDE_H

#include "report/model/filter.h"

enum {
	XP_OLD,
	XP_NEW,
	XP_SIDES
};

struct xp_side {
	struct xp_profile *profile; /* loaded with `compared` */
	const struct xp_filter *filter;

	/* Set by xp_side_settle(). A stack's `period` is then less than `runs`. */
	uint32_t runs;	  /* 1 unless its recordings are repetitions */
	uint32_t dropped; /* repetitions that failed or are not whole, and are left out */
	bool is_command;  /* it is some whole runs of commands */
	int status;	  /* with which the last of those ended; -1 if unknown */
};

/* Decides which recordings count, and whether they add up or repeat each other. */
void xp_side_settle(struct xp_side *side);

uint64_t xp_side_run_ns(const struct xp_side *side, uint32_t run);

static inline const char *xp_side_name(int side)
{
	return side == XP_OLD ? "old" : "new";
}

#endif
