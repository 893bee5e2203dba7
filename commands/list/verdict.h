/* Whether an event would open: by the kernel on this machine, and by the rules for another. */
#ifndef XP_COMMANDS_LIST_VERDICT_H
#define XP_COMMANDS_LIST_VERDICT_H

#include "libevents/event_selection.h"
#include "libperf/trial.h"

struct xp_verdict {
	int fault; /* 0 if it is accepted */
	char *reason;
	GArray *counters; /* struct xp_event; empty if the text could not be encoded */
	char *expression; /* of a metric; else NULL */
};

/* With `quickly`, a tracepoint that can be named is taken to open: closing one takes long. */
struct xp_verdict xp_judge(struct xp_catalog *catalog, const char *text, bool quickly);

void xp_verdict_clear(struct xp_verdict *verdict);

/* "accepted", "rejected" or "unknown". */
const char *xp_verdict_word(int fault);

/* Such as "no_pmu"; NULL for 0. */
const char *xp_verdict_cause(int fault);

#endif
