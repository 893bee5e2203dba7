/*
 * Identifies sampled binaries, and copies them to the cache on a thread of its own. A binary whose
 * file system does not answer holds up no other.
 */
#ifndef XP_DAEMON_STORE_COPIER_H
#define XP_DAEMON_STORE_COPIER_H

#include <glib.h>

#include "daemon/system/image.h"
#include "libprocess/priority.h"
#include "libsession/cache.h"

struct xp_copier;

/* `cache` may be NULL. A failure is told to `warnings`, as a string. */
struct xp_copier *xp_copier_new(struct xp_cache *cache, const struct xp_priority *priority,
				GAsyncQueue *warnings, GError **failure);

/*
 * Returns the identity of an image with a descriptor, and has it copied. That is "" if the file
 * has changed since it was mapped, and NULL for as long as it cannot be read.
 */
const char *xp_copier_take(struct xp_copier *copier, struct xp_image *image);

/* Waits for the copies that make progress, for so long at most. */
void xp_copier_free(struct xp_copier *copier, uint64_t most_ns);

#endif
