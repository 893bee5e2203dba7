/* --at: the moment at which the heap is shown. */
#ifndef XP_REPORT_CMD_HEAP_MOMENT_H
#define XP_REPORT_CMD_HEAP_MOMENT_H

#include "report/load/load.h"
#include "report/model/filter.h"

#define XP_AT_HELP \
	"Show the heap at its peak, at a time as for --since, or at the end (default: what was never freed)"

/*
 * Sets the window and the needs for `at`, which may be NULL. The peak is that of the processes and
 * threads that pass, within any window that is set already. -EINVAL is for a wrong use.
 */
int xp_heap_moment_apply(const char *at, const struct xp_patterns *patterns,
			 struct xp_load_options *options, struct xp_error *err);

#endif
