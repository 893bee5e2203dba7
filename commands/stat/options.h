/* The command line of `xprof stat`. */
#ifndef XP_COMMANDS_STAT_OPTIONS_H
#define XP_COMMANDS_STAT_OPTIONS_H

#include "commands/stat/print.h"

enum {
	XP_STAT_FAILURE = 125 /* the exit status when xprof itself has failed */
};

struct xp_stat_options {
	struct xp_stat_request request;
	const struct xp_stat_format *format;
	char *output;
	char *target; /* in words */
};

/* It exits as xp_command_parse() does. `options` are never freed. */
int xp_stat_options_read(int argc, char **argv, struct xp_stat_options *options,
			 struct xp_error *err);

#endif
