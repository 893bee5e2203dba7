/* ocount's two layouts. */
#ifndef XP_COMPAT_EVENTS_COUNTS_H
#define XP_COMPAT_EVENTS_COUNTS_H

#include <stdio.h>

#include "commands/stat/table.h"
#include "compat/events/spec.h"

struct xp_op_counts {
	FILE *out;
	const struct xp_stat_request *request;
	const struct xp_choice *choice;
	const GPtrArray *specs; /* one for each event of the choice */
	const char *target;	/* "the whole system" */
	int brief;
};

/* Prints a whole run or, if the request has an interval, the one that ended at `unix_ns`. */
void xp_op_counts_print(const struct xp_op_counts *counts, const struct xp_count_set *set,
			uint64_t unix_ns);

#endif
