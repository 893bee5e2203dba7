/*
 * An archive as a session directory. Another program unpacks it, which keeps libarchive out of
 * every report's start-up, and removes the files however the reader ends.
 */
#ifndef XP_REPORT_LOAD_UNPACKED_H
#define XP_REPORT_LOAD_UNPACKED_H

#include <glib.h>

#include "libbase/error.h"

/* A zeroed struct may be closed. */
struct xp_unpacked {
	char *dir; /* NULL unless an archive is open */
	GPid keeper;
	int lifeline_fd;
};

/* Does nothing unless `path`, which may be NULL, is a file. */
int xp_unpacked_open(struct xp_unpacked *unpacked, const char *path, struct xp_error *err);
void xp_unpacked_close(struct xp_unpacked *unpacked);

#endif
