/* Puts a sample's stack together: the kernel's frames, then the user's, from a copy or a chain. */
#ifndef XP_DAEMON_STACK_STACKS_H
#define XP_DAEMON_STACK_STACKS_H

#include "daemon/stack/joins.h"
#include "daemon/stack/vms.h"

struct xp_stacks {
	struct xp_system *system;
	struct xp_joins *joins; /* borrowed; NULL if nothing is joined */
	struct xp_vms *vms;	/* borrowed; NULL if none is followed */
	struct xp_rule_cache rules;
	struct xp_image *unverified, *guest;
	struct xp_frames frames; /* of the last sample; one at least */
};

/* Takes a zeroed struct, and borrows `system`. */
void xp_stacks_init(struct xp_stacks *stacks, struct xp_system *system);
void xp_stacks_clear(struct xp_stacks *stacks);

/* Fills in `frames`. If `unverified`, the process's mappings may be wrong, and are not used. */
enum xp_walk_end xp_stacks_gather(struct xp_stacks *stacks, const struct xp_sample *sample,
				  struct xp_thread *thread, bool unverified);

/* Only the kernel's frames of a sample in it, whose task is then of no concern. */
void xp_stacks_gather_kernel(struct xp_stacks *stacks, const struct xp_sample *sample);

/* The code at another address of a sample, in either mode. */
struct xp_frame xp_stacks_frame_at(struct xp_stacks *stacks, const struct xp_sample *sample,
				   const struct xp_thread *thread, uint64_t address,
				   bool unverified);

/* Gathers for a thread of which /proc has given only the pc, and a copy from its sp on. */
enum xp_walk_end xp_stacks_gather_blocked(struct xp_stacks *stacks, struct xp_thread *thread,
					  const struct xp_arch *arch, uint64_t pc,
					  struct xp_stack_piece copy);

#endif
