/* Reads an archive, which may be anyone's. */
#ifndef XP_REPORT_ARCHIVE_UNPACK_H
#define XP_REPORT_ARCHIVE_UNPACK_H

#include "libbase/error.h"

/* Writes only regular files with the names that an archive has, and only below `dir`. */
int xp_archive_unpack(const char *path, const char *dir, struct xp_error *err);

#endif
