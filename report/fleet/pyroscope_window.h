/* A window as requests for Pyroscope: a profile for each event and cgroup, split if too large. */
#ifndef XP_REPORT_FLEET_PYROSCOPE_WINDOW_H
#define XP_REPORT_FLEET_PYROSCOPE_WINDOW_H

#include "report/fleet/sink.h"

/* It has one profile: the server refuses each profile of a request apart, and stores the rest. */
struct xp_pyroscope_request {
	char *body; /* JSON */
	uint64_t samples;
};

/* Returns an array of those, always in the same order.  */
GArray *xp_pyroscope_requests(const struct xp_sink *sink, const struct xp_upload_batch *upload,
			      const struct xp_upload_window *window);

/* -EINVAL if the server would refuse the user's labels or tenant. */
int xp_pyroscope_check_labels(const struct xp_sink_options *options, struct xp_error *err);

#endif
