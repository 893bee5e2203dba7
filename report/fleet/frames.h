/* Brings frames and stacks from ClickHouse into a profile, as named places and nodes. */
#ifndef XP_REPORT_FLEET_FRAMES_H
#define XP_REPORT_FLEET_FRAMES_H

#include "report/fleet/schema.h"

/* The place of a leaf, and the node of its caller. */
struct xp_fetched_stack {
	uint32_t place, caller;
};

/*
 * Sets paths[i] for the hash numbered i, which is a stack's or with `leaves` a frame's. The hash 0,
 * and any that the server lacks, gets a place that says so.
 */
int xp_frames_fetch(struct xp_clickhouse *server, struct xp_profile *profile,
		    const struct xp_interner *hashes, bool leaves, struct xp_fetched_stack *paths,
		    struct xp_error *err);

#endif
