/*
 * Probes on the entry and the return of functions, defined in tracefs. Those of the uprobe and
 * kprobe PMUs would need no definition, but each is a probe of its own: with one for each thread,
 * every hit would run them all, and every exit would wait for the kernel to remove one.
 *
 * A definition does nothing until it is opened. Those of a process that was killed are removed
 * by the next.
 */
#ifndef XP_COMMANDS_STAT_PROBES_H
#define XP_COMMANDS_STAT_PROBES_H

#include "commands/stat/sites.h"

struct xp_probe_pair {
	uint64_t entry_id, return_id; /* tracepoints */
	enum xp_probe_kind kind;
	unsigned number;
};

struct xp_probes;

int xp_probes_open(struct xp_probes **result, struct xp_error *err);

/* -ENOENT if the kernel has no such function. */
int xp_probes_define(struct xp_probes *probes, const struct xp_sites *sites,
		     struct xp_probe_pair *pair, struct xp_error *err);

/* Hits that the kernel has passed over, on any task: inside another probe, or for want of room. */
uint64_t xp_probes_missed(const struct xp_probes *probes, const struct xp_probe_pair *pair);

/* Removes the definitions. No counter may be open on them. */
void xp_probes_close(struct xp_probes *probes);

#endif
