/* The mappings of one process, of its code or of its data. A zeroed struct is empty. */
#ifndef XP_DAEMON_SYSTEM_MAPS_H
#define XP_DAEMON_SYSTEM_MAPS_H

#include <stddef.h>

#include "daemon/system/image.h"
#include "libperf/record.h"

enum {
	XP_ANCESTORS = 3
};

/* Those through whom a mapped file may be reached: a task, and its nearest ancestors or 0. */
struct xp_ancestry {
	uint32_t tid;
	uint32_t ancestors[XP_ANCESTORS];
};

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

/* The same for a piece of the kernel's generated code, or for its end: an image with one symbol. */
void xp_maps_add_kernel_code(struct xp_maps *maps, const struct xp_code_record *code);

/* That image, unless the code has been freed; else NULL. */
struct xp_image *xp_maps_kernel_code_at(const struct xp_maps *maps, uint64_t address);

/* `to` must be empty. */
void xp_maps_copy(struct xp_maps *to, const struct xp_maps *from);
void xp_maps_clear(struct xp_maps *maps);

/* The index of the first mapping that ends after `address`. */
size_t xp_maps_first_after(const struct xp_maps *maps, uint64_t address);

/* NULL if there is none. Valid until the maps change. */
const struct xp_mapping *xp_maps_find(const struct xp_maps *maps, uint64_t address);

static inline uint64_t xp_mapping_offset(const struct xp_mapping *mapping, uint64_t address)
{
	return address - mapping->bias;
}

#endif
