/*
 * Pauses a thread at its sample, by taking its CPU. Each sample wakes a thread of ours that is
 * bound to that CPU, a pauser, and the scheduler runs that before the interrupt has returned to the
 * program. The pauser reads what it needs and sleeps again. The program can tell this from no other
 * preemption, and nothing has to be undone if the collector is suspended or killed.
 *
 * ptrace would always get its stop, but it shows. It makes epoll_wait() fail and a write return
 * short, and lets ignored signals interrupt the calls of any thread.
 *
 * The scheduler may refuse a pauser the CPU, or move the thread to another. So what was read counts
 * only if the kernel's records show that the thread stood still (standstill.h).
 *
 * There is one set in a process. It lasts until the exit, since a read may block for good.
 */
#ifndef XP_DAEMON_SOURCE_PERF_PAUSERS_H
#define XP_DAEMON_SOURCE_PERF_PAUSERS_H

#include "daemon/source/perf/counters.h"

struct xp_pause_hooks {
	/* On a pauser, and on several at once. Returns what it has read, or NULL. */
	GByteArray *(*read)(const struct xp_sample *sample);

	/* On the draining thread, if the thread stood still. `read` lasts as long as the sample. */
	void (*apply)(const GByteArray *read, struct xp_sample *sample);
};

/*
 * Borrows all until xp_pausers_close(). Nobody else may poll the rings of samples from now on. In
 * their place it returns a descriptor that is readable when one should be drained, or -errno.
 */
int xp_pausers_open(const struct xp_rings *rings, struct xp_counters *counters, uint16_t machine,
		    const struct xp_pause_hooks *hooks, struct xp_error *err);

/* Starts the threads, if it is open, and so comes after the fork of a command. */
int xp_pausers_start(struct xp_error *err);

/* Comes before each drain. */
void xp_pausers_hush(void);

/* Applies what was read for the oldest sample of a ring. It waits briefly if that is under way. */
void xp_pausers_take(guint ring, struct xp_sample *sample);

void xp_pausers_close(void);

#endif
