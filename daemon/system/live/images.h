/* Opens the file behind a mapping, and makes sure that it is the one that was mapped. */
#ifndef XP_DAEMON_SYSTEM_LIVE_IMAGES_H
#define XP_DAEMON_SYSTEM_LIVE_IMAGES_H

#include "daemon/system/system.h"

struct xp_live_images;

struct xp_live_images *xp_live_images_new(void);
void xp_live_images_free(struct xp_live_images *images);

/* See find_file() in system.h. */
struct xp_image *xp_live_images_find(struct xp_live_images *images,
				     const struct xp_file_query *query);

/* Gives the images that are `searching` their files, if those have been found meanwhile. */
void xp_live_images_poll(struct xp_live_images *images);

/* How often a file could not be had, as when it had gone before it was looked for. */
uint64_t xp_live_images_misses(const struct xp_live_images *images);

/* Those that nothing maps, or has mapped since the last call. Their unwind tables can be large. */
void xp_live_images_close_unused(struct xp_live_images *images);

#endif
