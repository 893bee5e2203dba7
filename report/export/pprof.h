/* A gzipped pprof profile. */
#ifndef XP_REPORT_EXPORT_PPROF_H
#define XP_REPORT_EXPORT_PPROF_H

#include "report/export/data.h"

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
