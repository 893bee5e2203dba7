/* Places a recording's kernel and modules, and finds a table of names that is provably theirs. */
#ifndef XP_DAEMON_SYSTEM_RECORDED_KERNEL_PARTS_H
#define XP_DAEMON_SYSTEM_RECORDED_KERNEL_PARTS_H

#include "daemon/system/kernel.h"
#include "daemon/system/recorded/files.h"

struct xp_kernel_parts;

/* Borrows all three. */
struct xp_kernel_parts *xp_kernel_parts_new(struct xp_kernel *kernel,
					    const struct xp_provenance *provenance,
					    const struct xp_search_paths *search_paths);
void xp_kernel_parts_free(struct xp_kernel_parts *parts);

/* Takes a mapping in kernel mode, which perf makes up. */
void xp_kernel_parts_add(struct xp_kernel_parts *parts, const struct xp_mapping_record *mapping);

/* See xp_files_learn(). */
void xp_kernel_parts_learn(struct xp_kernel_parts *parts, const char *path);

#endif
