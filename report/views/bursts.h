/*
 * Finds the moments at which a thread did something unusual. A spike of 30 ms is too short to be
 * the largest part of a column, but its samples come in a row, which chance would not give them.
 *
 * A tick is an instant at which a thread has samples. If a function is on the stack in the share p
 * of the thread's ticks, then n ticks of it in a row, allowing for one that misses it, have a
 * chance of about (2p)^n. A burst is a run whose chance is below e^-15.
 */
#ifndef XP_REPORT_VIEWS_BURSTS_H
#define XP_REPORT_VIEWS_BURSTS_H

#include "report/views/lanes.h"

/* Fills in the lanes' bursts: the rarest function's first, and of those the longest. */
void xp_bursts_find(struct xp_lanes *lanes);

#endif
