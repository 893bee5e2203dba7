/* Finds the image behind a mapping, and makes sure that it is the file that was mapped. */
#ifndef XP_DAEMON_SYSTEM_IMAGES_H
#define XP_DAEMON_SYSTEM_IMAGES_H

#include "daemon/system/live/route.h"
#include "daemon/system/recorded/files.h"

struct xp_images;

struct xp_images *xp_images_new(void);
void xp_images_free(struct xp_images *images);

/* The mappings are of the past, and `files`, which is borrowed, has what was behind them. */
void xp_images_replay(struct xp_images *images, struct xp_files *files);

/*
 * Never NULL: a file that cannot be had gives an image with a `problem`. The image is borrowed
 * until the next call. `mapped_ns` is 0 for a mapping that was read from /proc.
 */
struct xp_image *xp_images_find(struct xp_images *images, const struct xp_ancestry *ancestry,
				const struct xp_mapping_record *mapping, uint64_t mapped_ns);

/* Gives the images that are `sought` their files, if those have been found meanwhile. */
void xp_images_take_answers(struct xp_images *images);

/* How often a file could not be had, as when it had gone before it was looked for. */
uint64_t xp_images_misses(const struct xp_images *images);

/* Those that nothing maps, or has mapped since the last call. Their unwind tables can be large. */
void xp_images_close_unused(struct xp_images *images);

#endif
