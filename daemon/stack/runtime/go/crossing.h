/*
 * A thread of Go has three stacks. Go code runs on its goroutine's, and signal handlers on a signal
 * stack. C, the clock and the runtime's own work run on the system stack. A walk stops at each
 * function that may change stacks, and this takes it on from there.
 */
#ifndef XP_DAEMON_STACK_RUNTIME_GO_CROSSING_H
#define XP_DAEMON_STACK_RUNTIME_GO_CROSSING_H

#include "daemon/stack/unwind/chain.h"

/* In a rule of the kind XP_RULE_OTHER_STACK, whose cfa_offset holds on the caller's stack. */
enum xp_go_role {
	XP_GO_ORDINARY,
	XP_GO_CALLS_RUNTIME, /* on the system stack */
	XP_GO_CALLS_C,	     /* likewise */
	XP_GO_CALLS_BACK,    /* from C, and has a frame on both stacks */
	XP_GO_MARKS_SWITCH,  /* never runs: the goroutine has it in place of the first two */
	XP_GO_GROWS_STACK,   /* on the system stack, or else preempts the goroutine there */
	XP_GO_SCHEDULES,     /* after that, so the thread may have another goroutine by now */
	XP_GO_HANDLES_SIGNAL,
	XP_GO_INTERRUPTS, /* a signal handler has made it look called by the interrupted function */
	XP_GO_WILL_SWITCH, /* the start of a caller of the first two; `distance` is to that call */
	XP_GO_MOVES_SP,	   /* any other that sets the stack pointer, as for the clock */
};

/* A runtime's frames(). */
enum xp_walk_end xp_go_cross_stacks(struct xp_user_stack *stack, enum xp_walk_end end);

#endif
