/* A command's --help, taken apart. Man pages and completion know the options from nowhere else. */
#ifndef XP_COMMANDS_XPROF_HELP_H
#define XP_COMMANDS_XPROF_HELP_H

#include <glib.h>
#include <stdbool.h>

/* An option, or a subcommand. */
struct xp_help_entry {
	char *name;	/* "--format" or "report" */
	char *letter;	/* "-d", or "" */
	char *value;	/* "FORMAT", or "" if it takes none */
	char *optional; /* "[=SIZE]", or "" */
	char *heading;	/* of the group that it starts, or NULL */
	GString *text;
};

/* It is never freed, so a program keeps it in static storage. */
struct xp_help {
	GString *usage; /* "xprof report [OPTION...]" */
	GString *about;
	GString *examples; /* lines, as is `about` */
	GPtrArray *entries;
};

/* What a program prints; NULL if it fails. It is sought in PATH, and its stderr is dropped. */
char *xp_output_of(const char *const *argv);

/* Runs `program [command] --help`. False if that fails, or prints something else. */
bool xp_help_read(struct xp_help *help, const char *program, const char *command);

/* By name or letter; NULL if there is none. */
const struct xp_help_entry *xp_help_find(const struct xp_help *help, const char *word);

#endif
