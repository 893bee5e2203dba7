/*
 * A runtime names a source by a path that may be relative, or another machine's, and with no
 * checksum. So a file is sought in the usual places, and then held against the session's functions.
 */
#ifndef XP_REPORT_SYMBOLS_RUNTIME_SOURCES_H
#define XP_REPORT_SYMBOLS_RUNTIME_SOURCES_H

#include "report/model/profile.h"

/* Adds the paths (char *) below the current directory's source roots that a relative one has. */
void xp_runtime_source_places(const char *path, GPtrArray *places);

/* False for such names as <string>, <frozen os> and node:fs. */
bool xp_runtime_source_is_file(const char *path);

/*
 * Whether `lines`, which were read from `found`, can be the profile's source `path`. Adds to
 * `warnings` why not, or what speaks against it.
 */
bool xp_runtime_source_fits(const struct xp_profile *profile, const char *path, const char *found,
			    const GPtrArray *lines, GPtrArray *warnings);

#endif
