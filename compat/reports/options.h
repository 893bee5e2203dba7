/* The options that the readers share. */
#ifndef XP_COMPAT_REPORTS_OPTIONS_H
#define XP_COMPAT_REPORTS_OPTIONS_H

#include "compat/reports/profile_spec.h"
#include "compat/usage.h"

enum xp_op_merge {
	XP_OP_MERGE_CPU = 1,
	XP_OP_MERGE_LIB = 2,
	XP_OP_MERGE_TID = 4,
	XP_OP_MERGE_TGID = 8,
	XP_OP_MERGE_MASK = 16,
	XP_OP_MERGE_ALL = 32,
};

enum xp_op_demangle {
	XP_OP_DEMANGLE_NORMAL,
	XP_OP_DEMANGLE_NONE,
	XP_OP_DEMANGLE_SMART,
};

enum xp_op_verbosity {
	XP_OP_TELL_ALL = 1,
	XP_OP_TELL_DEBUG = 2,
	XP_OP_TELL_BFD = 4,
	XP_OP_TELL_LEVEL1 = 8,
	XP_OP_TELL_SFILE = 16,
	XP_OP_TELL_STATS = 32,
	XP_OP_TELL_XML = 64,
};

struct xp_op_options {
	/* As popt leaves them. */
	char *dir, *output, *root, *threshold_text, *demangle_text;
	char **image_paths, **verbose_lists, **merge_lists, **included, **excluded, **operands;
	int own_only; /* --exclude-dependent */
	struct poptOption input_table[5], symbol_table[7];

	/* Set by xp_op_options_parse(). */
	struct xp_op_profile_spec specs[2];
	int spec_count;
	GPtrArray *image_dirs; /* ends in NULL */
	unsigned merge, verbosity;
	enum xp_op_demangle demangle;
	double threshold;   /* a share of 1 */
	char *command_line; /* printable, with a space after each word */
};

/* The popt tables: where the samples and binaries are; and which symbols to show, and how. */
struct poptOption *xp_op_input_table(struct xp_op_options *options);
struct poptOption *xp_op_symbol_table(struct xp_op_options *options);

/* As xp_op_parse(). With `compares`, the operands may be two specs. */
void xp_op_options_parse(struct xp_op_options *options, const struct xp_usage *usage, bool compares,
			 int argc, char **argv);

/* A mix of options that makes no sense. */
struct xp_op_fault {
	bool holds;
	const char *message;
};

int xp_op_refuse_first(const struct xp_op_fault *faults, size_t count, struct xp_error *err);

#endif
