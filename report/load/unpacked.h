/*
 * An archive as a session directory. Another program unpacks it, which keeps libarchive out of
 * every report's start-up, and removes the files however the reader ends.
 */
#ifndef XP_REPORT_LOAD_UNPACKED_H
#define XP_REPORT_LOAD_UNPACKED_H

#include "libbase/error.h"

/* If *dir is a file, replaces it by a directory that lasts until the exit. It may be NULL. */
int xp_unpacked_open(const char **dir, struct xp_error *err);

#endif
