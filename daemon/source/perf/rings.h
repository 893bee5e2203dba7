/*
 * Two rings for each CPU: one for samples, and one for records of mappings and tasks, which a
 * flood of samples then cannot push out. Wakers have a third, so that their large records push out
 * no wait. With BPF there is another, for the samples' stacks.
 */
#ifndef XP_DAEMON_SOURCE_PERF_RINGS_H
#define XP_DAEMON_SOURCE_PERF_RINGS_H

#include <glib.h>

#include "daemon/source/bpf/bpf_stacks.h"
#include "daemon/source/perf/budget.h"
#include "daemon/source/perf/mapping_bells.h"
#include "libbase/error.h"
#include "libperf/ring.h"

struct xp_rings {
	GArray *cpus;	      /* int */
	struct xp_ring *ring; /* the sample rings in the order of `cpus`, then any of wakers, then
				 the sideband rings */
	int *fd;	      /* of each ring: to poll, and to redirect counters to */
	struct xp_ring_sizes sizes;
	bool has_bells;		       /* then the sideband rings wake by their fill */
	struct xp_mapping_bells bells; /* in the order of `cpus`; opened with the counters */
	struct xp_bpf_stacks *stacks;  /* or NULL */
	struct xp_error no_bpf;	       /* why not, if the demand was for them */
};

static inline size_t xp_rings_first_sideband(const struct xp_rings *rings)
{
	return (rings->sizes.wakers ? 2 : 1) * (size_t)rings->cpus->len;
}

static inline size_t xp_rings_count(const struct xp_rings *rings)
{
	return rings->cpus ? xp_rings_first_sideband(rings) + rings->cpus->len : 0;
}

/*
 * Fills in the machine's part of `demand`, and maps what locked memory allows of it. It fills in
 * the sizes of `bpf`; if that cannot be loaded, it takes BPF out of the demand.
 */
int xp_rings_open(struct xp_rings *rings, struct xp_demand *demand, struct xp_bpf_setup bpf,
		  struct xp_error *err);

/* For a CPU that has come online. The arrays move. */
int xp_rings_add(struct xp_rings *rings, int cpu, struct xp_error *err);

/* The memory that all of them take. */
uint64_t xp_rings_bytes(const struct xp_rings *rings);

/* Takes a zeroed struct too. */
void xp_rings_close(struct xp_rings *rings);

/*
 * Whether a sample ring is about half full. One that overflows is so at the start of that drain or
 * of the next.
 */
bool xp_rings_are_crowded(struct xp_rings *rings);

#endif
