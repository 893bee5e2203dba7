/* The ELF files that a target runs, as far as that can be known before it does. */
#ifndef XP_COMMANDS_STAT_IMAGES_H
#define XP_COMMANDS_STAT_IMAGES_H

#include "commands/stat/request.h"

struct xp_target_image {
	const char *path;   /* as the target knows it */
	const char *access; /* by which to open it */
};

/* The programs first, then their libraries. */
GPtrArray *xp_images_of_target(const struct xp_stat_request *request);

/* The file at a path; or those of `images` that it names, as "libc" does. For NULL, all of them. */
GPtrArray *xp_images_named(const GPtrArray *images, const char *name);

/* Whether its symbols show that it may leave a call by an exception or a switch of stacks. */
bool xp_image_leaves_frames(int fd);

#endif
