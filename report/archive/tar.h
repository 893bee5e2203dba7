/* An archive's bytes: a session directory as a tar file, compressed with zstd. */
#ifndef XP_REPORT_ARCHIVE_TAR_H
#define XP_REPORT_ARCHIVE_TAR_H

#include "libbase/error.h"

struct xp_tar;

/* Borrows both; `name` is for messages, and if it ends in .tar nothing is compressed. */
struct xp_tar *xp_tar_new(int fd, const char *name);

/* Adds what is behind `fd` at a path within the session directory. A failure shows at the end. */
void xp_tar_add(struct xp_tar *tar, const char *path, int fd);

/* Frees it, whatever the result. */
int xp_tar_finish(struct xp_tar *tar, struct xp_error *err);

/* Writes only regular files with the names that an archive has, and only below `dir`. */
int xp_tar_unpack(const char *path, const char *dir, struct xp_error *err);

#endif
