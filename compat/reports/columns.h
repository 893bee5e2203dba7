/* The classes of samples that a report sets side by side, and the lines that describe them. */
#ifndef XP_COMPAT_REPORTS_COLUMNS_H
#define XP_COMPAT_REPORTS_COLUMNS_H

#include <stdio.h>

#include "compat/reports/samples.h"

enum xp_op_axis {
	XP_OP_BY_EVENT,
	XP_OP_BY_MASK,
	XP_OP_BY_TGID,
	XP_OP_BY_TID,
	XP_OP_BY_CPU,
	XP_OP_AXES,
};

/* XP_NONE stands for all of a kind. */
struct xp_op_column {
	uint32_t event, tgid, tid, cpu;
};

/* Never freed, like the samples. */
struct xp_op_columns {
	struct xp_op_samples *samples;
	struct xp_op_column *all;
	uint32_t count;
	uint32_t *of_stack;
	bool varies[XP_OP_AXES];
};

/* A stack's event, process, thread and CPU, as far as they were separated and are not merged. */
struct xp_op_column xp_op_class_of(const struct xp_op_samples *samples,
				   const struct xp_stack *stack);

/* Without `tasks`, all threads share their columns. */
void xp_op_columns_init(struct xp_op_columns *columns, struct xp_op_samples *samples, bool tasks);

/* Text can show only one axis. */
int xp_op_columns_check(const struct xp_op_columns *columns, struct xp_error *err);

static inline const struct xp_op_named_event *
xp_op_column_event(const struct xp_op_columns *columns, uint32_t index)
{
	return &columns->samples->naming.events[columns->all[index].event];
}

/* Such as "tid:41", and printable. Free it with g_free(). */
char *xp_op_column_name(const struct xp_op_columns *columns, uint32_t index);

/* The CPU, the events and the columns; each line after `prefix`. */
void xp_op_columns_describe(const struct xp_op_columns *columns, const char *prefix, FILE *out);

#endif
