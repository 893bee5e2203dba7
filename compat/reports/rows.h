/* The samples added up by application, binary or symbol. */
#ifndef XP_COMPAT_REPORTS_ROWS_H
#define XP_COMPAT_REPORTS_ROWS_H

#include "compat/reports/columns.h"

enum xp_op_grain {
	XP_OP_APPS,
	XP_OP_IMAGES,
	XP_OP_SYMBOLS,
};

/* A part of a row's samples: those at one address, or those of one call. */
struct xp_op_part {
	uint64_t address;
	struct xp_source_position source;
	const struct xp_op_row *other; /* end of a call */
	uint32_t last_stack;	       /* plus 1 */
	uint64_t counts[];
};

struct xp_op_row {
	struct xp_op_owner owner;
	uint32_t tgid, tid; /* XP_NONE unless threads are apart */
	uint32_t function;  /* XP_NONE for all code without a name */
	uint32_t place;	    /* one of its own */
	const char *name;
	uint64_t address;
	struct xp_source_position source;
	bool shown; /* it has passed the filters of symbols */

	/* These hold struct xp_op_part, and are NULL if there is none. */
	GPtrArray *details; /* by address */
	GPtrArray *callers; /* the smallest first */
	GPtrArray *callees; /* the largest first; its own samples are one without `other` */

	double *changes; /* in a comparison: see changes.h */
	uint64_t counts[];
};

struct xp_op_rows_options {
	enum xp_op_grain grain;
	bool details, calls, threads;
};

/* Never freed, like the samples. */
struct xp_op_rows {
	const struct xp_op_columns *columns;
	GPtrArray *all;
	uint64_t *totals;
};

/* With calls, the filters of symbols only choose rows. Else what they drop is in no total. */
void xp_op_rows_build(struct xp_op_rows *rows, const struct xp_op_columns *columns,
		      struct xp_op_rows_options options);

/* Those that are shown and reach the threshold. They stay the table's. */
GPtrArray *xp_op_rows_above(const struct xp_op_rows *rows, double threshold);

#endif
