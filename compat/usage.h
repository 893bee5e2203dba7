/* The command line of one of OProfile's programs: parsing, --help, --usage and --version. */
#ifndef XP_COMPAT_USAGE_H
#define XP_COMPAT_USAGE_H

#include "libbase/command.h"

/*
 * As xp_command_parse(), where the usage's name is the program's, which xp_say() takes too.
 * `letters` are the short forms of --help, --usage and --version, as in "huv"; a space is none.
 */
char **xp_op_parse(const struct xp_usage *usage, const char *letters, int argc, char **argv);

/* A whole text in C's syntax, up to INT64_MAX. */
bool xp_op_read_number(const char *text, uint64_t *number);

/* Sets the bit of each choice that an option's comma lists name. */
int xp_op_read_set(const char *option, char *const *lists, const char *const *choices,
		   unsigned *set, struct xp_error *err);

/* Prints "NAME: error: MESSAGE" on stderr, which scripts look for, and returns 1. */
int xp_op_error(const char *format, ...) XP_PRINTF(1);

#endif
