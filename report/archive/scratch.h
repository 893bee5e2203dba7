/* A private temporary directory. */
#ifndef XP_REPORT_ARCHIVE_SCRATCH_H
#define XP_REPORT_ARCHIVE_SCRATCH_H

#include "libbase/error.h"

/* NULL on failure. */
char *xp_scratch_new(struct xp_error *err);

/* Removes it with all that it holds, and frees the path. */
void xp_scratch_free(char *path);

#endif
