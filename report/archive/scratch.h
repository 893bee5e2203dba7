/* A private temporary directory. */
#ifndef XP_REPORT_ARCHIVE_SCRATCH_H
#define XP_REPORT_ARCHIVE_SCRATCH_H

#include "libbase/error.h"

/* NULL on failure. */
char *xp_scratch_new(struct xp_error *err);

/* Removes it with all that it holds, and frees the path. */
void xp_scratch_free(char *path);

/*
 * For a process that has no memory left to walk a directory with: if it has made one, it starts
 * afresh as `xprof-archive abandon DIR`. A signal handler may call it.
 */
void xp_scratch_abandon(void);

#endif
