/* The executable mappings of one process. A zeroed struct is empty. */
#ifndef XP_DAEMON_SYSTEM_MAPS_H
#define XP_DAEMON_SYSTEM_MAPS_H

#include <stddef.h>

#include "daemon/system/image.h"

struct xp_mapping {
	uint64_t start, end;
	uint64_t bias; /* an address less its offset in the image */
	struct xp_image *image;
};

struct xp_maps {
	struct xp_mapping *sorted;
	size_t count;
	struct xp_mapping *room; /* holds `sorted`, with spare places on both sides */
	size_t capacity;
};

/* Takes a reference to the image. munmap is silent, so this cuts or replaces what it overlaps. */
void xp_maps_add(struct xp_maps *maps, struct xp_mapping mapping);

/* Makes `image` that of all the generated code. */
void xp_maps_set_generated(struct xp_maps *maps, struct xp_image *image);

/* `to` must be empty. */
void xp_maps_copy(struct xp_maps *to, const struct xp_maps *from);
void xp_maps_clear(struct xp_maps *maps);

/* NULL if there is none. Valid until the maps change. */
const struct xp_mapping *xp_maps_find(const struct xp_maps *maps, uint64_t address);

static inline uint64_t xp_mapping_offset(const struct xp_mapping *mapping, uint64_t address)
{
	return address - mapping->bias;
}

#endif
