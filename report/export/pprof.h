/* A gzipped pprof profile. */
#ifndef XP_REPORT_EXPORT_PPROF_H
#define XP_REPORT_EXPORT_PPROF_H

#include "report/export/extract.h"

/*
 * Lines, inlined calls and the labels of tasks and CPUs are there if the profile was loaded with
 * them.  NULL on failure.
 */
GBytes *xp_pprof_encode(struct xp_extract *extract, struct xp_error *err);

/* One column, as a server that keeps profiles over time wants it. */
struct xp_pprof_series {
	const char *type, *unit;
	uint64_t period;
	struct xp_window time;
};

/* Of `stacks` (uint32_t), with the command as the only label. *bytes is the size uncompressed. */
GBytes *xp_pprof_encode_series(const struct xp_selection *selection, GArray *stacks,
			       const struct xp_pprof_series *series, size_t *bytes);

#endif
