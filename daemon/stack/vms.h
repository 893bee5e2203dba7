/*
 * The VMs of a recording: finds them by what processes map, has BPF read those that need it, asks
 * each for its frames, and bounds the memory of all. For the draining thread.
 */
#ifndef XP_DAEMON_STACK_VMS_H
#define XP_DAEMON_STACK_VMS_H

#include "daemon/source/bpf/bpf_stacks.h"
#include "daemon/stack/runtime/runtime.h"

enum {
	XP_MAX_RUNTIMES = 8
};

struct xp_vms_setup {
	const struct xp_process_reader *processes; /* NULL in an import */
	struct xp_bpf_stacks *bpf; /* or NULL; it is not used after the last sample */
	bool loads_now;		   /* BPF's readers, since the privilege for that will go */
	bool reads_blocked;	   /* some samples will have `is_blocked` */
	bool pauses;		   /* see pause/paused_vms.h */
};

struct xp_vms;

/* Borrows `runtimes`, which ends with NULL. Free them after the tasks. */
struct xp_vms *xp_vms_new(const struct xp_runtime *const *runtimes, struct xp_vms_setup setup);
void xp_vms_free(struct xp_vms *vms);

/* Whether `pauses` is set, and BPF does not serve instead. It loads the readers to know that. */
bool xp_vms_need_pauses(struct xp_vms *vms);

/* Sees each new process that has its parent's mappings. */
void xp_vms_fork(struct xp_vms *vms, struct xp_process *process);

/* Sees each new mapping of a process. */
void xp_vms_map(struct xp_vms *vms, struct xp_process *process, struct xp_mapping mapping);

/* No sample of the process's program can follow. */
void xp_vms_end(struct xp_vms *vms, struct xp_process *process);

/* Follows each drain. Returns whether the next should come soon, as some VM's process runs. */
bool xp_vms_poll(struct xp_vms *vms);

/* Puts the VMs' functions among a sample's frames, which ended with `end`. Returns how they end. */
enum xp_walk_end xp_vms_add_frames(struct xp_vms *vms, struct xp_thread *thread,
				   struct xp_user_stack *stack, enum xp_walk_end end);

#endif
