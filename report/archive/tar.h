/* An archive's bytes: a session directory as a tar file, compressed with zstd. */
#ifndef XP_REPORT_ARCHIVE_TAR_H
#define XP_REPORT_ARCHIVE_TAR_H

#include "libbase/error.h"

#define XP_ARCHIVE_TOP "xprof-archive"

enum {
	XP_MAX_ARCHIVED_FILES = 1 << 22
};

struct archive;
struct xp_tar;

/* Borrows both; `name` is for messages, and if it ends in .tar nothing is compressed. */
struct xp_tar *xp_tar_new(int fd, const char *name);

/* Adds what is behind `fd` at a path within the session directory. A failure shows at the end. */
void xp_tar_add(struct xp_tar *tar, const char *path, int fd);

/* Frees it, whatever the result. */
int xp_tar_finish(struct xp_tar *tar, struct xp_error *err);

/* The message for a failure of libarchive's to `verb` the file `name`. */
int xp_tar_refuse(struct archive *archive, const char *verb, const char *name,
		  struct xp_error *err);

#endif
