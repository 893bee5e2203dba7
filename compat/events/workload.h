/* The command that operf or ocount runs, whose status they mention and do not pass on. */
#ifndef XP_COMPAT_EVENTS_WORKLOAD_H
#define XP_COMPAT_EVENTS_WORKLOAD_H

#include "libprocess/child.h"

/* Gives a command that was interrupted a moment to end. Says how it did, unless that was well. */
void xp_op_workload_finish(struct xp_child *child, const char *name);

#endif
