/* Follows threads off their CPUs and back, and credits that time to the stack that waited. */
#ifndef XP_DAEMON_MEASURE_WAITS_H
#define XP_DAEMON_MEASURE_WAITS_H

#include "daemon/measure/observation.h"
#include "daemon/stack/stacks.h"

/* All is borrowed for as long as the waits live. */
struct xp_waits_setup {
	/* Without the kernel's mode it has no samples, and the stacks are read from /proc. */
	const struct xp_event_info *event;
	bool stacks; /* else only leaves are wanted */
	struct xp_tasks *tasks;
	struct xp_stacks *unwinder;
	struct xp_observation_sink sink;
};

/* Tells the threads that are sampled from those that are only known. Zeroed, it takes all. */
struct xp_thread_scope {
	bool (*includes)(const void *user, const struct xp_thread *thread);
	const void *user;
	const char *cpus; /* a wait counts only if it begins on one of these */
};

struct xp_waits;

/* Free them after the tasks. */
struct xp_waits *xp_waits_new(const struct xp_waits_setup *setup);
void xp_waits_free(struct xp_waits *waits);

/* The idle task waits for nothing, and a task's last switch has no end. */
static inline bool xp_waits_concern(const struct xp_thread *thread)
{
	return thread && thread->process->pid && thread->tid < XP_FOREIGN_ID && !thread->exited_ns;
}

/* These two take a thread that they concern. The record is its switch, or the FORK that made it. */
void xp_waits_sample(struct xp_waits *waits, const struct xp_sample *sample,
		     const struct xp_observation *seen);
void xp_waits_record(struct xp_waits *waits, struct xp_thread *thread,
		     const struct xp_record *record);

/* Whether a sample with a `waking` is worth unwinding. */
bool xp_waits_want_waker(const struct xp_waits *waits, const struct xp_sample *sample);

/* Takes that sample. If it has no thread, its frames are the kernel's alone. */
void xp_waits_waker(struct xp_waits *waits, const struct xp_sample *sample,
		    const struct xp_observation *seen);

/* Finds the threads that are blocked already. */
void xp_waits_start(struct xp_waits *waits, uint64_t now_ns, struct xp_thread_scope scope);

/* Follows each drain. Returns when it wants the next, or UINT64_MAX. */
uint64_t xp_waits_update(struct xp_waits *waits, uint64_t now_ns);

/* Passes on the waits so far, so that a long one shows before it ends. */
void xp_waits_flush(struct xp_waits *waits, uint64_t now_ns);

#endif
