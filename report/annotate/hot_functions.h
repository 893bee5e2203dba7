/* The functions that have samples, from which those to annotate are taken. */
#ifndef XP_REPORT_ANNOTATE_HOT_FUNCTIONS_H
#define XP_REPORT_ANNOTATE_HOT_FUNCTIONS_H

#include "report/annotate/columns.h"

/* A function as one binary has it. */
struct xp_hot_function {
	uint32_t function, image;
	struct xp_sum *totals;	 /* cells; callees count only where it is not the leaf too */
	struct xp_margin margin; /* what incomplete and unseen stacks could add */
	double self_weight, callees_weight;
	uint32_t last_stack; /* that was counted, plus 1 */
	bool branches;	     /* it has some in the branch stacks */
};

/* struct xp_hot_function: those of the `chosen` functions that have samples, the hottest first. */
GArray *xp_hot_functions_find(const struct xp_selection *selection,
			      const struct xp_columns *columns, const bool *chosen);

#endif
