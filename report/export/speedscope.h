/* speedscope's own JSON: sampled profiles that share one table of frames. */
#ifndef XP_REPORT_EXPORT_SPEEDSCOPE_H
#define XP_REPORT_EXPORT_SPEEDSCOPE_H

#include <stdio.h>

#include "report/export/extract.h"

/*
 * A profile for each quantity, or two if it has losses; with `threads`, so many for each thread.
 * The profile must then have been loaded with its tasks.
 */
void xp_speedscope_write(struct xp_extract *extract, bool threads, FILE *out);

#endif
