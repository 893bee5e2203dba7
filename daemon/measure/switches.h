/* Follows threads off their CPUs and back, and credits the time between to the off-cpu event. */
#ifndef XP_DAEMON_MEASURE_SWITCHES_H
#define XP_DAEMON_MEASURE_SWITCHES_H

#include "daemon/store/aggregate.h"

/* Takes a finished part of a wait. */
typedef void xp_wait_sink(void *user, const struct xp_observation *seen);

struct xp_switches;

/* Borrows the tasks and the rules. Without `stacks`, a wait has only its leaf. */
struct xp_switches *xp_switches_new(struct xp_tasks *tasks, struct xp_rule_cache *rules,
				    uint32_t event, bool stacks, xp_wait_sink *sink, void *user);
void xp_switches_free(struct xp_switches *switches);

/* The stack of a thread that is about to leave its CPU. */
void xp_switches_sample(struct xp_switches *switches, struct xp_thread *thread,
			const struct xp_frames *frames, enum xp_walk_end end);

/* A SWITCH or SWITCH_CPU_WIDE record of the thread. */
void xp_switches_turn(struct xp_switches *switches, struct xp_thread *thread,
		      const struct xp_record *record);

/* A FORK record that the tasks have taken. */
void xp_switches_fork(struct xp_switches *switches, const struct xp_record *record);

/* Starts a wait for each known thread that is blocked already. */
void xp_switches_begin(struct xp_switches *switches, uint64_t now_ns);

/* Credits the waits that are still going on, so that a long one shows before it ends. */
void xp_switches_credit(struct xp_switches *switches, uint64_t now_ns);

#endif
