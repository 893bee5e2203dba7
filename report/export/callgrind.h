/* The callgrind format: the cost of each source line, and of each call from it. */
#ifndef XP_REPORT_EXPORT_CALLGRIND_H
#define XP_REPORT_EXPORT_CALLGRIND_H

#include <stdio.h>

#include "report/export/extract.h"

/*
 * If the profile has inlined calls, they are functions with `inlines`, and without it a cost of
 * the line that calls them. It writes nothing if it fails.
 */
int xp_callgrind_write(struct xp_extract *extract, bool inlines, FILE *out, struct xp_error *err);

#endif
