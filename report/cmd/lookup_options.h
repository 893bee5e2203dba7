/* The options that say where binaries and debug files are, and how names are written. */
#ifndef XP_REPORT_CMD_LOOKUP_OPTIONS_H
#define XP_REPORT_CMD_LOOKUP_OPTIONS_H

#include <popt.h>

#include "libbase/error.h"
#include "report/model/lookup.h"

/* A table for popt. */
extern struct poptOption xp_lookup_options[];

/* `lookup` then tells the user on stderr what it fetches. */
int xp_lookup_options_read(struct xp_lookup *lookup, struct xp_error *err);

#endif
