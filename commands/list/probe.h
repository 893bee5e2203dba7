/* Counts an event over a small workload: that it opens does not prove that it counts. */
#ifndef XP_COMMANDS_LIST_PROBE_H
#define XP_COMMANDS_LIST_PROBE_H

#include "commands/list/verdict.h"

enum xp_probe_state {
	XP_PROBE_NONE,
	XP_PROBE_COUNTS,
	XP_PROBE_SILENT,     /* it ran and stayed at zero; the workload may just not cause it */
	XP_PROBE_NO_COUNTER, /* it opened, and never ran */
};

struct xp_probe {
	enum xp_probe_state state;
	uint64_t count;
};

/* For a verdict on this machine; one that is not of a single accepted event gives NONE. */
struct xp_probe xp_probe_run(struct xp_catalog *catalog, const struct xp_verdict *verdict);

/* "counts", "silent" or "no_counter". */
const char *xp_probe_word(enum xp_probe_state state);

#endif
