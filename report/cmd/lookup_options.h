/* The options that say where binaries and debug files are, and how names are written. */
#ifndef XP_REPORT_CMD_LOOKUP_OPTIONS_H
#define XP_REPORT_CMD_LOOKUP_OPTIONS_H

#include <popt.h>

#include "libbase/error.h"
#include "report/model/lookup.h"

struct xp_lookup_options {
	char *sysroot, *vmlinux, *names;
	char **debug_dirs;
	char **split_dirs;
	struct poptOption table[5];
};

/* The popt table that fills in `options`. */
struct poptOption *xp_lookup_options_table(struct xp_lookup_options *options);

/* `lookup` then borrows from `options`, and tells the user on stderr what it fetches. */
int xp_lookup_options_read(struct xp_lookup_options *options, struct xp_lookup *lookup,
			   struct xp_error *err);

#endif
