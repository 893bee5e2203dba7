/* Asks the kernel for what --data and -b add to a sample: its data address, and its branches. */
#ifndef XP_DAEMON_SOURCE_PERF_DETAILS_H
#define XP_DAEMON_SOURCE_PERF_DETAILS_H

#include "daemon/request.h"
#include "libperf/trial.h"

/* The events to sample if the user names none. */
const char *xp_details_default_events(const struct xp_request *request, struct xp_trial *trial);

/*
 * Adds what the kernel gives for an event that it has agreed to sample. `regs` are the user
 * registers to ask for, since the stack pointer tells a thread's stack from other memory.
 */
void xp_details_ask(const struct xp_request *request, struct xp_trial *trial, uint64_t regs,
		    struct xp_event *event);

/* Refuses if none of the events (struct xp_event) has what was asked for. */
int xp_details_check(const struct xp_request *request, const GArray *events, struct xp_error *err);

#endif
