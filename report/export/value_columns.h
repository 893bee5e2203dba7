/* The columns of the formats that give each stack several whole numbers: pprof and callgrind. */
#ifndef XP_REPORT_EXPORT_VALUE_COLUMNS_H
#define XP_REPORT_EXPORT_VALUE_COLUMNS_H

#include "report/export/data.h"

enum xp_value_kind {
	XP_VALUE_WEIGHT,
	XP_VALUE_GAINS,
	XP_VALUE_LOSSES,
	XP_VALUE_SAMPLES,
	XP_VALUE_OBJECTS,
};

struct xp_value_column {
	char *name;
	const struct xp_unit *unit;
	bool is_live; /* it is of what a heap's frees leave of its allocations */
	enum xp_value_kind kind;
	uint32_t quantity;
	double scale; /* what weights are multiplied by, to make them whole */
};

#define XP_VALUE_COLUMN(all, index) XP_AT(all, xp_value_column, index)

/*
 * For each quantity: its weight; its gains and its losses, if it has losses; and its samples.
 * A heap has pprof's usual four instead: the space and the objects, in use and allocated.
 * NULL if the weights do not fit in 64 bits.
 */
GArray *xp_value_columns_new(struct xp_export_data *data, struct xp_error *err);

/* Adds what a stack has in each column to `values`. */
void xp_value_columns_add(const GArray *columns, const struct xp_export_data *data,
			  const struct xp_stack *stack, int64_t *values);

#endif
