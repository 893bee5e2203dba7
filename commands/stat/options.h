/* The command line of `xprof stat`. */
#ifndef XP_COMMANDS_STAT_OPTIONS_H
#define XP_COMMANDS_STAT_OPTIONS_H

#include "commands/stat/print.h"

enum {
	XP_STAT_FAILURE = 125 /* the exit status when xprof itself has failed */
};

/* Once in a process; it may exit. Also sets the printer's format, path and target. */
int xp_stat_options_read(int argc, char **argv, struct xp_stat_request *request,
			 struct xp_printer *printer, struct xp_error *err);

#endif
