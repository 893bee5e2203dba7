/* Places a recording's kernel and modules, and finds a table of names that is provably theirs. */
#ifndef XP_DAEMON_SYSTEM_RECORDED_KERNEL_H
#define XP_DAEMON_SYSTEM_RECORDED_KERNEL_H

#include "daemon/system/recorded/images.h"

struct xp_recorded_kernel;

/* Borrows both. */
struct xp_recorded_kernel *xp_recorded_kernel_new(const struct xp_recorded_boot *boot,
						  const struct xp_search_paths *search_paths);
void xp_recorded_kernel_free(struct xp_recorded_kernel *kernel);

/* Takes KSYMBOL, or a mapping in kernel mode, which perf makes up. False for any other record. */
bool xp_recorded_kernel_take(struct xp_recorded_kernel *kernel, const struct xp_record *record);

struct xp_image *xp_recorded_kernel_image_at(const struct xp_recorded_kernel *kernel,
					     uint64_t address);

/* See xp_recorded_images_learn(). */
void xp_recorded_kernel_learn(struct xp_recorded_kernel *kernel, const char *path);

#endif
