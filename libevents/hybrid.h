/* The metrics of a hybrid CPU, from those of its kinds of core. */
#ifndef XP_EVENTS_HYBRID_H
#define XP_EVENTS_HYBRID_H

#include "libevents/table.h"

/*
 * Gives the first table "PMU/NAME/" for each metric of each table. NAME alone becomes their sum,
 * or for a set their union, unless all kinds define it alike. Does nothing to a single table.
 */
void xp_hybrid_join_metrics(struct xp_table *first);

#endif
