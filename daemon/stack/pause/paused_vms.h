/*
 * What is read while a thread is paused (source/perf/pausers.h). That cannot wait for the draining
 * thread, so the pausers use copies of the VMs, which learn what they need by themselves.
 *
 * There is one list in a process. The calls below are for the draining thread.
 */
#ifndef XP_DAEMON_STACK_PAUSE_PAUSED_VMS_H
#define XP_DAEMON_STACK_PAUSE_PAUSED_VMS_H

#include "daemon/source/perf/pausers.h"
#include "daemon/stack/runtime/runtime.h"

struct xp_paused_vm;

/* They give a sample the reading of its process's VM, if that is listed. */
extern const struct xp_pause_hooks xp_paused_vms_hooks;

/* `model` is as for xp_vm_new(). It takes the place of any other with that pid. */
struct xp_paused_vm *xp_paused_vms_add(struct xp_vm model, const struct xp_runtime *runtime,
				       uint8_t tag);

/* Takes NULL too. */
void xp_paused_vms_remove(struct xp_paused_vm *paused);

/* Whether a sample's reading is this VM's. An earlier one may be of the program before an exec. */
bool xp_paused_vm_covers(const struct xp_paused_vm *paused, const struct xp_sample *sample);

/* Sees each sample. Returns what is `missing`, as in struct xp_vm, while no pause can succeed. */
const char *xp_paused_vm_note(struct xp_paused_vm *paused, bool is_read);

/*
 * Reads the thread of a sample that `is_blocked`, as if it were paused. Returns what holds the
 * reading's bytes, or NULL.
 */
GByteArray *xp_paused_vm_read_blocked(const struct xp_sample *sample, struct xp_reading *reading);

#endif
