/* Compresses into memory, piece by piece. Like GLib, it aborts when memory runs out. */
#ifndef XP_REPORT_EXPORT_GZIP_H
#define XP_REPORT_EXPORT_GZIP_H

#include <glib.h>
#include <stdio.h>

struct xp_gzip;

struct xp_gzip *xp_gzip_new(void);
void xp_gzip_write(struct xp_gzip *gzip, const void *bytes, size_t size);

/* Frees it, and gives the file. */
GBytes *xp_gzip_finish(struct xp_gzip *gzip);

/* A stream that writes to it. Close that before the finish. */
FILE *xp_gzip_stream(struct xp_gzip *gzip);

#endif
