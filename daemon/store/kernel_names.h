/* Saves the names of sampled kernel addresses with the session: they die with the boot. */
#ifndef XP_DAEMON_STORE_KERNEL_NAMES_H
#define XP_DAEMON_STORE_KERNEL_NAMES_H

#include "daemon/system/image.h"
#include "libsession/cache.h"
#include "libsession/writer.h"

struct xp_kernel_names;

/* Borrows `cache`, which may be NULL. Slow: for the writing thread only. */
struct xp_kernel_names *xp_kernel_names_new(struct xp_cache *cache);
void xp_kernel_names_free(struct xp_kernel_names *names);

/* Notes that `id` stands for the kernel or a module. Returns why it has no names, or NULL. */
const char *xp_kernel_names_add_image(struct xp_kernel_names *names, uint32_t id,
				      struct xp_image *image);

/* Adds the function at `location` to the segment, if it is the kernel's and not there yet. */
void xp_kernel_names_save(struct xp_kernel_names *names, struct xp_location location,
			  struct xp_writer *writer);

void xp_kernel_names_start_segment(struct xp_kernel_names *names);

#endif
