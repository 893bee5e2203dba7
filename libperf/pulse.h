/*
 * That an event opens does not prove that it works: a hypervisor may offer counters that stand
 * still, and the kernel accepts a group without regard to the counters that others hold. These run
 * events on xprof itself. That takes some 0.2 ms if they work, and 10 ms of CPU time if not.
 */
#ifndef XP_PERF_PULSE_H
#define XP_PERF_PULSE_H

#include "libevents/events.h"

/* Beside those of enum xp_event_fault. */
enum xp_pulse_fault {
	XP_COUNTERS_BUSY = -EBUSY, /* a trial gives this one too */
	XP_NOT_COUNTING = -ENOMSG,
	XP_NOT_SAMPLING = -ENOSR,
};

/*
 * Runs a counter of cycles that a trial has admitted, and with `sampled` waits for a sample too.
 * Returns one of those faults; or 0, also where there is no way to tell.
 */
int xp_pulse_cycles(const struct xp_event *cycles, bool sampled);

/* What that fault says of the PMU, as a clause. NULL for any other. */
const char *xp_pulse_fault_text(int fault);

/* The leader of the first group among admitted events that never gets its counters, or NULL. */
const struct xp_event *xp_pulse_stuck_group(const struct xp_event *events, size_t count);

#endif
