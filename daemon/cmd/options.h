/* The options that `record` and `start` share, and the request that they make. */
#ifndef XP_DAEMON_CMD_OPTIONS_H
#define XP_DAEMON_CMD_OPTIONS_H

#include <popt.h>

#include "daemon/request.h"
#include "libbase/error.h"

/* As popt leaves them. */
struct xp_options {
	char *dir, *frequency, *period, *duration, *unwind, *stack_size, *cache_size;
	char *cpus, *max_size, *max_age, *runtimes;
	char **events, **cgroups;
	int system, append, flat, quiet, wall, allow_undocumented, no_bpf, ignored;
	int data, branches, no_wakers;
	struct poptOption table[25];
};

/* The popt table that fills in `options`. */
struct poptOption *xp_options_table(struct xp_options *options);

/* Changes what was given, and leaves the caller's defaults. The request borrows from `options`. */
int xp_options_read(const struct xp_options *options, struct xp_request *request,
		    struct xp_error *err);

#endif
