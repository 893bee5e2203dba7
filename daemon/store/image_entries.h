/* Tells a segment of its images, and of the names in the kernel's. For the writing thread. */
#ifndef XP_DAEMON_STORE_IMAGE_ENTRIES_H
#define XP_DAEMON_STORE_IMAGE_ENTRIES_H

#include "daemon/store/batch.h"
#include "daemon/store/copier.h"
#include "libsession/writer.h"

struct xp_image_entries;

/* Borrows both; `cache` may be NULL. So may each `writer` below. */
struct xp_image_entries *xp_image_entries_new(struct xp_copier *copier, struct xp_cache *cache);
void xp_image_entries_free(struct xp_image_entries *entries);

void xp_image_entries_add(struct xp_image_entries *entries, uint32_t id, struct xp_image *image,
			  struct xp_writer *writer);

/* Adds what has become known of the files since, and the kernel's functions in the batch. */
void xp_image_entries_flush(struct xp_image_entries *entries, const struct xp_batch *batch,
			    struct xp_writer *writer);

#endif
