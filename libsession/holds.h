/*
 * How a cache knows the sessions that use its copies. A session holds no binary, so that it stays
 * small; the cache keeps "holds" on it instead, and reads in its tables what it needs.
 *
 * A hold is a hard link to a segment's tables, or a file with the path of a session directory. The
 * link follows a session that is moved, and its count tells when that was deleted. The path serves
 * on another file system, and for segments that come later.
 */
#ifndef XP_SESSION_HOLDS_H
#define XP_SESSION_HOLDS_H

#include <glib.h>
#include <stdbool.h>

#define XP_HOLDS_DIR ".holds"

/* Holds every session in a session directory, and lets go of those that were deleted. */
void xp_holds_add(int cache_fd, const char *session_dir);

/*
 * Reads the tables of all held sessions, after holding those that lie beside them, as a copy does.
 * Maps each identity to a session directory that uses it, or to "" if that is not known.
 * If a held path does not answer in time, it reads only the links, and *complete is false.
 */
GHashTable *xp_holds_read(int cache_fd, bool *complete);

#endif
