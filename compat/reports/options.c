#include "compat/reports/options.h"

#include <stdlib.h>
#include <string.h>

#include "compat/notes.h"
#include "libbase/text.h"

struct poptOption *xp_op_input_table(struct xp_op_options *o)
{
	/* clang-format off */
	const struct poptOption table[] = {
		{ "session-dir", 0, POPT_ARG_STRING, &o->dir, 0,
		  "Where to read (default: ./" XP_OP_DEFAULT_DIR ", else " XP_OP_SYSTEM_DIR ")", "DIR" },
		{ "image-path", 'p', POPT_ARG_ARGV, &o->image_paths, 0,
		  "Also look here for binaries and debug files", "DIRS" },
		{ "root", 'R', POPT_ARG_STRING, &o->root, 0,
		  "The root of the recorded machine's files", "DIR" },
		{ "verbose", 'V', POPT_ARG_ARGV, &o->verbose_lists, 0,
		  "Tell of the work: all, debug, bfd, level1, sfile, stats or xml", "LEVELS" },
		POPT_TABLEEND,
	};
	/* clang-format on */

	G_STATIC_ASSERT(sizeof(table) <= sizeof(o->input_table));
	return memcpy(o->input_table, table, sizeof(table));
}

struct poptOption *xp_op_symbol_table(struct xp_op_options *o)
{
	/* clang-format off */
	const struct poptOption table[] = {
		{ "include-symbols", 'i', POPT_ARG_ARGV, &o->included, 0, "Only these symbols", "NAMES" },
		{ "exclude-symbols", 'e', POPT_ARG_ARGV, &o->excluded, 0, "Not these symbols", "NAMES" },
		{ "exclude-dependent", 'x', POPT_ARG_NONE, &o->own_only, 0,
		  "Leave out libraries and the kernel", NULL },
		{ "merge", 'm', POPT_ARG_ARGV, &o->merge_lists, 0,
		  "Add up over cpu, lib, tid, tgid, unitmask or all", "AXES" },
		{ "threshold", 't', POPT_ARG_STRING, &o->threshold_text, 0,
		  "Leave out what has a smaller share", "PCT" },
		{ "demangle", 'D', POPT_ARG_STRING, &o->demangle_text, 0,
		  "normal (default), none, or smart for shorter names of the C++ library", "MODE" },
		POPT_TABLEEND,
	};
	/* clang-format on */

	G_STATIC_ASSERT(sizeof(table) <= sizeof(o->symbol_table));
	return memcpy(o->symbol_table, table, sizeof(table));
}

static int read_choices(struct xp_op_options *o, struct xp_error *err)
{
	static const char *const axes[] = { "cpu", "lib", "tid", "tgid", "unitmask", "all", NULL };
	static const char *const levels[] = { "all",   "debug", "bfd", "level1",
					      "sfile", "stats", "xml", NULL };
	static const char *const modes[] = { "normal", "none", "smart", NULL };
	int mode = xp_option_choice("--demangle", o->demangle_text, modes, err);
	int result = mode < 0 ? mode :
				xp_op_read_set("--merge", o->merge_lists, axes, &o->merge, err);

	if (!result)
		result = xp_op_read_set("--verbose", o->verbose_lists, levels, &o->verbosity, err);
	if (!result && o->threshold_text)
		result = xp_option_percent("--threshold", o->threshold_text, &o->threshold, err);
	o->demangle = (enum xp_op_demangle)MAX(mode, 0);
	o->merge |= o->merge & XP_OP_MERGE_ALL ? XP_OP_MERGE_ALL - 1 : 0;
	o->merge |= o->merge & XP_OP_MERGE_TGID ? XP_OP_MERGE_TID : 0;
	o->verbosity |= o->verbosity & XP_OP_TELL_ALL ? ~0U : 0;
	return result;
}

static int read_values(struct xp_op_options *o, bool compares, struct xp_error *err)
{
	o->image_dirs = xp_op_split(o->image_paths);
	g_ptr_array_add(o->image_dirs, NULL);
	o->spec_count = xp_op_profile_specs_parse(o->operands, o->specs, err);
	if (o->spec_count < 0)
		return o->spec_count;
	if (o->spec_count > 1 && !compares)
		return xp_refuse(err, -EINVAL, "only opreport compares two profiles");
	if (o->dir && !*o->dir)
		return xp_refuse(err, -EINVAL, "--session-dir needs the name of a directory");
	if (o->root && !g_file_test(o->root, G_FILE_TEST_IS_DIR))
		return xp_refuse(err, -ENOTDIR, "--root %s is not a directory", o->root);
	return read_choices(o, err);
}

void xp_op_options_parse(struct xp_op_options *o, const struct xp_usage *usage, bool compares,
			 int argc, char **argv)
{
	g_autofree char *words = g_strjoinv(" ", argv), *line = g_strconcat(words, " ", NULL);
	struct xp_error err;

	o->operands = xp_op_parse(usage, "? v", argc, argv);
	o->command_line = xp_text_printable(line);
	if (read_values(o, compares, &err))
		exit(xp_op_error("%s", err.message));
}

int xp_op_refuse_first(const struct xp_op_fault *faults, size_t count, struct xp_error *err)
{
	for (size_t i = 0; i < count; i++)
		if (faults[i].holds)
			return xp_refuse(err, -EINVAL, "%s", faults[i].message);
	return 0;
}
