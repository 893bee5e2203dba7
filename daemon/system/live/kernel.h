/* Tells the kernel's own code from that of BPF programs, and of modules, which come unannounced. */
#ifndef XP_DAEMON_SYSTEM_LIVE_KERNEL_H
#define XP_DAEMON_SYSTEM_LIVE_KERNEL_H

#include "daemon/system/image.h"
#include "libperf/record.h"

struct xp_live_kernel;

struct xp_live_kernel *xp_live_kernel_new(void);

void xp_live_kernel_free(struct xp_live_kernel *kernel);

/*
 * The image that held `address` at `time_ns`, borrowed until a call with a later time. A module
 * that is loaded again, or in the place of another, is another image.
 */
struct xp_image *xp_live_kernel_image_at(struct xp_live_kernel *kernel, uint64_t address,
					 uint64_t time_ns);

/* See take_record() in system.h. */
bool xp_live_kernel_take(struct xp_live_kernel *kernel, const struct xp_record *record);

/* Learns the BPF programs that exist, which only a privileged caller can. */
void xp_live_kernel_list_code(struct xp_live_kernel *kernel);

/* The start of a module of the running kernel, such as "[ext4]"; 0 if it has none. */
uint64_t xp_live_kernel_module_start(struct xp_live_kernel *kernel, const char *path);

#endif
