/* The meter that counts events between the entry and the return of functions. */
#ifndef XP_COMMANDS_STAT_TRACER_H
#define XP_COMMANDS_STAT_TRACER_H

#include "commands/stat/group.h"
#include "commands/stat/meter.h"

/* Borrows the set and what the plan points to. */
struct xp_meter *xp_tracer_new(struct xp_group_plan plan, bool per_thread,
			       struct xp_count_set *set);

#endif
