/* Asks the kernel whether it takes an event, and if not, why. */
#ifndef XP_PERF_TRIAL_H
#define XP_PERF_TRIAL_H

#include <glib.h>

#include "libevents/events.h"
#include "libperf/counter.h"

/* Set the first two, and zero the rest. */
struct xp_trial {
	struct xp_catalog *catalog;
	bool whole_cpus;    /* the events will watch CPUs, not tasks */
	bool kernel_denied; /* the last event was admitted for user mode only */
	bool any_guests;    /* its text left open whether it counts in virtual machines */
	GArray *kept;	    /* descriptors */
};

/* Best called once the real counters are open: a tracepoint's last close takes some 30 ms. */
void xp_trial_clear(struct xp_trial *trial);

/* A place to open the event: this process, or a CPU that has it. */
struct xp_counter_scope xp_trial_scope(const struct xp_trial *trial, const struct xp_event *event);

/*
 * Tries to count it, and fails with an xp_event_fault or another -errno. Where kernel mode is
 * denied and the user chose no mode, it excludes that from *event. It excludes guests too, unless
 * the user asked for them or the PMU cannot.
 */
int xp_trial_count(struct xp_trial *trial, struct xp_event *event, struct xp_error *err);

/* Then tries it as it is, with its period. Settles the precision of :P. */
int xp_trial_sample(struct xp_trial *trial, struct xp_event *event, struct xp_error *err);

/* Or with other attributes, of which it settles `exclude_guest`. Returns 0 or the kernel's -errno.
 */
int xp_trial_open(struct xp_trial *trial, const struct xp_event *event,
		  struct perf_event_attr *attr);

/* Tries each group among events that were admitted one by one. */
int xp_trial_groups(struct xp_trial *trial, const struct xp_event *events, size_t count,
		    struct xp_error *err);

#endif
