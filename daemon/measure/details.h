/* Gives a sample's data address and its branches their images. */
#ifndef XP_DAEMON_MEASURE_DETAILS_H
#define XP_DAEMON_MEASURE_DETAILS_H

#include "daemon/measure/observation.h"
#include "daemon/stack/stacks.h"

/* Zeroed, it is ready. */
struct xp_details {
	struct xp_image *kernel, *unknown, *own_stack; /* each is made when first needed */
};

void xp_details_clear(struct xp_details *details);

/* Sets `seen->data`, once its frames are there. `unverified` is as for xp_stacks_gather(). */
void xp_details_place_data(struct xp_details *details, const struct xp_sample *sample,
			   bool unverified, struct xp_observation *seen);

/*
 * Turns `seen` into one of its sample's branches, whose frames are the branch, its target, and if
 * known where the straight run of code before it began. False if the record is an empty one.
 */
bool xp_details_place_branch(struct xp_stacks *stacks, const struct xp_sample *sample, size_t index,
			     bool unverified, struct xp_observation *seen);

#endif
