/* The counts of one run, for each CPU, thread or function that is shown apart. */
#ifndef XP_COMMANDS_STAT_COUNT_SET_H
#define XP_COMMANDS_STAT_COUNT_SET_H

#include "libprocess/procfs.h"

struct xp_count {
	uint64_t raw;
	uint64_t due_ns, running_ns; /* they differ if the event had to share its counter */
};

/* A probe costs several times more where the kernel must single-step the instruction under it. */
enum xp_probe_kind {
	XP_PROBE_STEPPED,
	XP_PROBE_EMULATED,
	XP_PROBE_KERNEL,
	XP_PROBE_KINDS,
};

/* What --function adds up. */
struct xp_call_counts {
	uint64_t calls;			      /* every entry, recursive ones too */
	uint64_t measured;		      /* the outermost ones, whose events are counted */
	uint64_t unfinished;		      /* of those, had not returned at the end */
	uint64_t abandoned;		      /* were left without a return, and are not measured */
	uint64_t nested_hits[XP_PROBE_KINDS]; /* of other probes, inside the measured calls */
};

struct xp_subject {
	int cpu, function; /* -1 for any */
	uint32_t pid, tid; /* 0 for any */
	char comm[XP_COMM_BYTES];
	struct xp_call_counts calls;
	struct xp_count counts[]; /* by event */
};

/* Subjects are only ever added, so an index means the same later on. */
struct xp_count_set {
	guint events;
	GPtrArray *subjects;
	uint64_t elapsed_ns;
	uint64_t lost_hits; /* of probes */
	bool evicted;	    /* a group of probes and events could not keep its counters */
};

void xp_count_set_init(struct xp_count_set *set, guint events);
void xp_count_set_clear(struct xp_count_set *set);

/* A subject with nothing counted, which lives as long as the set. */
struct xp_subject *xp_count_set_add(struct xp_count_set *set, int cpu, int function);

/* Makes `change` what was counted since `base`, and brings `base` up to date. */
void xp_count_set_change(const struct xp_count_set *now, struct xp_count_set *base,
			 struct xp_count_set *change);

#endif
