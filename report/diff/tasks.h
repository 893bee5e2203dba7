/* Finds the same commands, processes and threads in two profiles. */
#ifndef XP_REPORT_DIFF_TASKS_H
#define XP_REPORT_DIFF_TASKS_H

#include "report/diff/side.h"

/*
 * Sets of_context[side], which the caller frees, to a number for each context: equal, on either
 * side, for those that the keys do not tell apart. Between two runs of a command every id is new,
 * so there a task is known by its name, and a thread by its rank too where every run has as many.
 */
void xp_tasks_match(const struct xp_side *sides, unsigned keys, uint32_t **of_context);

#endif
