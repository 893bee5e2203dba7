/* Finds the very file that was sampled: in the cache, or still at its path. */
#ifndef XP_LOCATE_H
#define XP_LOCATE_H

#include "libsession/binary.h"
#include "libsession/format.h"

/* NULL, and in *why a static reason or the image's own, if no file has the right identity. */
struct xp_binary *xp_locate_binary(const char *session_dir, const struct xp_image_info *image,
				   const char **why);

/* Its separate debug file, or NULL. */
struct xp_binary *xp_locate_debug_file(const struct xp_binary *binary);

/* Frees what those two return, and closes its descriptor. */
void xp_located_close(struct xp_binary *binary);

#endif
