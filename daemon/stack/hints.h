/* Learns from a walk what later copies of that thread's stack need, and what they can leave out. */
#ifndef XP_DAEMON_STACK_HINTS_H
#define XP_DAEMON_STACK_HINTS_H

#include "daemon/stack/unwind/chain.h"

/* Follows the walk of a copy, which ended with `end`. */
void xp_hints_learn(struct xp_user_stack *stack, enum xp_walk_end end);

#endif
