/* Leaves a frame that no table describes, and checks the supposed caller against its call. */
#ifndef XP_DAEMON_STACK_UNWIND_NO_CFI_H
#define XP_DAEMON_STACK_UNWIND_NO_CFI_H

#include "daemon/stack/unwind/walker.h"

/* The frame's pc is at `offset` in `image`. One `near_entry` is a root unless a caller shows. */
enum xp_walk_end xp_step_without_cfi(struct xp_walker *walk, struct xp_image *image,
				     uint64_t offset, bool near_entry);

/*
 * For a frame whose rule needs the frame pointer, where that is unknown: works it out from the
 * function's instructions, and sets it if it leads to a call that can have come here.
 */
void xp_recover_frame_pointer(struct xp_walker *walk, struct xp_image *image, uint64_t offset);

#endif
