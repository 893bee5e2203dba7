/*
 * Pairs one thread's entries and returns, and credits each function with the events between
 * those of its outermost calls. No system calls.
 *
 * They are paired by stack depth, not by counting: the kernel gives no return for a call that is
 * nested in 64 others, or that is left by longjmp().
 */
#ifndef XP_COMMANDS_STAT_CALLS_H
#define XP_COMMANDS_STAT_CALLS_H

#include "commands/stat/count_set.h"

struct xp_calls;

/* Where a hit happened. Stacks grow down. */
struct xp_hit {
	guint function;
	enum xp_probe_kind kind;
	bool is_return;
	bool has_sp; /* if not, as in the kernel, entries and returns are counted after all */
	uint64_t sp; /* for a return, as it was at that call's entry, or a little above */
};

/* `subjects` has one for each function, and is borrowed. */
struct xp_calls *xp_calls_new(struct xp_subject *const *subjects, guint functions, guint events);

/* The thread has caused so many more of each event. */
void xp_calls_advance(struct xp_calls *calls, const uint64_t *changes);

void xp_calls_hit(struct xp_calls *calls, struct xp_hit hit);

/* Hits were lost, so the open calls cannot be measured. */
void xp_calls_forget(struct xp_calls *calls);

/* Credits the calls that are still open with the events up to now. */
void xp_calls_finish(struct xp_calls *calls);

void xp_calls_free(struct xp_calls *calls);

#endif
