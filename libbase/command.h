/* What the commands share: options and messages. Nothing below a command may call these. */
#ifndef XP_BASE_COMMAND_H
#define XP_BASE_COMMAND_H

#include <glib.h>
#include <popt.h>
#include <stdbool.h>
#include <stdint.h>

#include "libbase/error.h"

enum {
	XP_EXIT_FAILURE = 1,
	XP_EXIT_USAGE = 2
};

struct xp_usage {
	const char *name;     /* "record" */
	const char *synopsis; /* what follows the name */
	const char *about;
	const char *examples;
	const struct poptOption *options;
	bool takes_operands;
	bool takes_command; /* the first operand ends the options */
	bool standalone;    /* `name` is a program's, whose complaints start with "error: " */
	char help_letter;   /* 0 for h */
	int refusal;	    /* the exit status for a wrong option; 0 for XP_EXIT_USAGE */
};

/*
 * Parses argv, where argv[0] is the command's name, and returns the operands, which end in NULL.
 * After printing the help, or what is wrong, it exits. The options' values and the operands are
 * never freed, like argv, so a command keeps them in static storage.
 */
char **xp_command_parse(const struct xp_usage *usage, int argc, char **argv);

struct xp_command {
	const char *name;
	int (*run)(int argc, char **argv); /* from its name on; returns the exit status */
};

/* Runs the command that argv[1] names, and finishes it. The list ends in a zeroed one. */
int xp_command_dispatch(const struct xp_command *commands, int argc, char **argv);

/* Prints "xprof: MESSAGE" on stderr, without control characters other than newlines. */
void xp_say(const char *format, ...) XP_PRINTF(1);
void xp_say_each(const GPtrArray *texts);

/* Returns `status`. */
static inline int xp_say_error(const struct xp_error *err, int status)
{
	xp_say("%s", err->message);
	return status;
}

/* Puts another name, which it borrows, in the place of "xprof" there. */
void xp_say_as(const char *name);

/* Says that errno kept `what` from being written, and returns the exit status. */
int xp_say_unwritten(const char *what);

/* Flushes stdout, and says why if that fails. Returns the exit status. */
int xp_command_finish(int status);

/* The columns of the terminal on stdout; 0 if it is no terminal. */
int xp_stdout_width(void);

/* The items of a repeatable option whose values may be comma lists; free with g_strfreev(). */
char **xp_option_split(char *const *values);

/* The index of `text` among `choices`, which end in NULL, in any letter case; 0 for NULL. */
int xp_option_choice(const char *option, const char *text, const char *const *choices,
		     struct xp_error *err);

/* A whole number from min to max, such as "4000", "4k" or "1M". */
int xp_option_number(const char *option, const char *text, uint64_t min, uint64_t max,
		     uint64_t *number, struct xp_error *err);

/* A number of bytes from min to max, such as "4096", "16K" or "2GiB". */
int xp_option_size(const char *option, const char *text, uint64_t min, uint64_t max,
		   uint64_t *bytes, struct xp_error *err);

/* Appends to `pids` (uint32_t) the ids in lists that commas or white space separate. */
int xp_option_pids(const char *option, char *const *values, GArray *pids, struct xp_error *err);
int xp_option_tids(const char *option, char *const *values, GArray *tids, struct xp_error *err);

/* A percentage such as "0.5" or "2%", as a share of 1. */
int xp_option_percent(const char *option, const char *text, double *share, struct xp_error *err);

/* The same, which may be above 100. */
int xp_option_growth(const char *option, const char *text, double *share, struct xp_error *err);

/*
 * A positive time such as "10" (seconds), "1.5s", "500ms", "2m", "1h30m" or "1mo".
 * -EDOM for one that could mean two things.
 */
int xp_option_duration(const char *option, const char *text, uint64_t *ns, struct xp_error *err);

#endif
