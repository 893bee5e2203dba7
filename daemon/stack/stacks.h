/* Puts a sample's stack together: the kernel's frames, then the user's, from a copy or a chain. */
#ifndef XP_DAEMON_STACK_STACKS_H
#define XP_DAEMON_STACK_STACKS_H

#include "daemon/stack/unwind/walk.h"
#include "daemon/system/kernel.h"
#include "daemon/system/tasks.h"

struct xp_stacks {
	const struct xp_arch *archs[PERF_SAMPLE_REGS_ABI_64 + 1]; /* by ABI; any may be NULL */
	bool replaying; /* the samples may have other registers than the collector asks for */
	struct xp_rule_cache rules;
	struct xp_kernel *kernel;
	struct xp_image *unmapped, *unverified, *guest;
	struct xp_frames frames; /* of the last sample; one at least */
};

/* Takes a zeroed struct, and borrows `kernel`. */
void xp_stacks_init(struct xp_stacks *stacks, struct xp_kernel *kernel);
void xp_stacks_clear(struct xp_stacks *stacks);

/* Fills in `frames`. If `doubted`, the process's mappings may be wrong, and are not used. */
enum xp_walk_end xp_stacks_gather(struct xp_stacks *stacks, const struct xp_record *record,
				  const struct perf_event_attr *attr,
				  const struct xp_thread *thread, bool doubted);

#endif
