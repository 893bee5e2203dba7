/* Directories that no other user can change, or put another in the place of. */
#ifndef XP_BASE_GUARD_H
#define XP_BASE_GUARD_H

#include <stdbool.h>
#include <sys/types.h>

#include "libbase/error.h"

#define XP_NO_GROUP ((gid_t)-1)

/*
 * Opens a directory by its absolute path, and makes it if need be. It, and all that leads to it,
 * must be root's or ours alone, and it may not itself be a symbolic link. Returns a descriptor or
 * -errno.
 */
int xp_guard_open(const char *path, struct xp_error *err);

/*
 * Lets a group read an open directory and what `is_ours` below it; new files there inherit the
 * group. With XP_NO_GROUP, closes the directory to all but us. Returns 0 or -errno.
 */
int xp_guard_share(int fd, gid_t group, bool (*is_ours)(int dir_fd, const char *name));

#endif
