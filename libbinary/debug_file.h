/* The separate debug file of a binary. */
#ifndef XP_BINARY_DEBUG_FILE_H
#define XP_BINARY_DEBUG_FILE_H

#include "libbinary/binary.h"

/* The name in .gnu_debuglink, borrowed from the binary; "" if it has none. */
const char *xp_debug_file_link(const struct xp_binary *binary);

/* Whether both are of one build: by their build IDs, or without those by the link's CRC. */
bool xp_debug_file_fits(const struct xp_binary *binary, const struct xp_binary *debug_file);

/* Where a binary was mapped. */
struct xp_binary_origin {
	const char *path;
	uint32_t tids[2]; /* tasks that may see it under another root than ours; 0 for none */
};

/*
 * Looks for it by build ID and by link, in our root and in those tasks'. It takes only a regular
 * file that fits, and that is root's, ours or the binary's owner's. Returns it, or -ENOENT.
 */
int xp_debug_file_open(const struct xp_binary *binary, const struct xp_binary_origin *origin);

#endif
