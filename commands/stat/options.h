/* The command line of `xprof stat`. */
#ifndef XP_COMMANDS_STAT_OPTIONS_H
#define XP_COMMANDS_STAT_OPTIONS_H

#include "commands/stat/print.h"

/* A zeroed struct may be cleared. */
struct xp_stat_options {
	struct xp_stat_request request;
	const struct xp_stat_format *format;
	char *output;
	char *target; /* in words */
};

/* Returns 0 to go on, 1 after printing the help, or -EINVAL after printing what is wrong. */
int xp_stat_options_read(int argc, char **argv, struct xp_stat_options *options);
void xp_stat_options_clear(struct xp_stat_options *options);

#endif
