/* Idle time as the kernel accounts it. Events other than clocks stop on an idle CPU. */
#ifndef XP_DAEMON_SOURCE_PERF_IDLE_H
#define XP_DAEMON_SOURCE_PERF_IDLE_H

#include <glib.h>
#include <stdint.h>

/* A zeroed struct has not read yet. */
struct xp_idle {
	GArray *ticks; /* uint64_t, by CPU: the last reading, plus 1 */
	uint64_t total_ticks;
};

/* Since the first call, on the CPUs of a list; "" for all. */
uint64_t xp_idle_read_ns(struct xp_idle *idle, const char *cpus);
void xp_idle_clear(struct xp_idle *idle);

/* What a hypervisor has taken from all CPUs since the boot. */
uint64_t xp_idle_stolen_ns(void);

#endif
