#include <stdlib.h>

#include "compat/reports/annotation.h"

#include "libbase/text.h"

/* As popt leaves them. */
struct options {
	struct xp_op_options shared;
	char **search_dirs, **base_dirs, **included_files, **excluded_files, **objdump_params;
	struct xp_op_annotation annotation;
};

static void parse(int argc, char **argv, struct options *o)
{
	/* clang-format off */
	const struct poptOption table[] = {
		{ "source", 's', POPT_ARG_NONE, &o->annotation.source, 0, "Show the source", NULL },
		{ "assembly", 'a', POPT_ARG_NONE, &o->annotation.assembly, 0,
		  "Show the instructions; with --source, both", NULL },
		{ "output-dir", 'o', POPT_ARG_STRING, &o->shared.output, 0,
		  "Write each source to its path below this", "DIR" },
		{ "search-dirs", 'd', POPT_ARG_ARGV, &o->search_dirs, 0, "Look for sources here", "DIRS" },
		{ "base-dirs", 'b', POPT_ARG_ARGV, &o->base_dirs, 0,
		  "Strip these from the sources' paths first", "DIRS" },
		{ "include-file", 0, POPT_ARG_ARGV, &o->included_files, 0, "Only these sources", "GLOBS" },
		{ "exclude-file", 0, POPT_ARG_ARGV, &o->excluded_files, 0, "Not these sources", "GLOBS" },
		{ "objdump-params", 0, POPT_ARG_ARGV, &o->objdump_params, 0,
		  "Disassemble with objdump and these options", "OPTIONS" },
		{ NULL, 0, POPT_ARG_INCLUDE_TABLE, xp_op_symbol_table(&o->shared), 0, "Filters:", NULL },
		{ NULL, 0, POPT_ARG_INCLUDE_TABLE, xp_op_input_table(&o->shared), 0, "Input:", NULL },
		POPT_TABLEEND,
	};
	/* clang-format on */
	const struct xp_usage usage = {
		.name = "opannotate",
		.synopsis = "(--source | --assembly) [OPTION...] [SPEC...]",
		.about = "Shows source or instructions with their samples, in OProfile's layout.\n"
			 "'opreport --help' says what a SPEC is.",
		.examples = "  opannotate --source ./app\n"
			    "  opannotate --source --output-dir annotated\n"
			    "  opannotate --assembly --include-symbols parse ./app\n",
		.options = table,
		.takes_operands = true,
	};

	xp_op_options_parse(&o->shared, &usage, false, argc, argv);
}

static int check_mix(const struct options *o, struct xp_error *err)
{
	bool source = o->annotation.source, assembly = o->annotation.assembly;
	const struct xp_op_fault faults[] = {
		{ !source && !assembly, "give --source, --assembly or both" },
		{ assembly && o->shared.output, "--output-dir cannot be combined with --assembly" },
		{ o->shared.output && !*o->shared.output,
		  "--output-dir needs the name of a directory" },
		{ assembly && (o->included_files || o->excluded_files),
		  "--include-file and --exclude-file cannot be combined with --assembly" },
		{ o->base_dirs && !o->search_dirs, "--base-dirs needs --search-dirs" },
		{ o->objdump_params && !assembly, "--objdump-params needs --assembly" },
		{ (o->shared.merge & (XP_OP_MERGE_LIB | XP_OP_MERGE_ALL)) == XP_OP_MERGE_LIB,
		  "--merge=lib has no meaning here: a library is always shown once" },
	};

	return xp_op_refuse_first(faults, G_N_ELEMENTS(faults), err);
}

/* For --source-map: each base, then any absolute or relative path, below each directory. */
static char **source_maps(const struct options *o)
{
	g_autoptr(GPtrArray) bases = xp_op_split(o->base_dirs), dirs = xp_op_split(o->search_dirs);
	GPtrArray *maps = g_ptr_array_new();

	xp_texts_add(bases, "/");
	g_ptr_array_add(bases, g_strdup(""));
	for (guint base = 0; base < bases->len; base++)
		for (guint dir = 0; dir < dirs->len; dir++)
			g_ptr_array_add(
				maps, g_strconcat(bases->pdata[base], "=", dirs->pdata[dir], NULL));
	g_ptr_array_add(maps, NULL);
	return (char **)g_ptr_array_free(maps, FALSE);
}

static int read_objdump_params(const struct options *o, char ***arguments, struct xp_error *err)
{
	g_autofree char *line = o->objdump_params ? g_strjoinv(" ", o->objdump_params) : NULL;
	g_autoptr(GError) failure = NULL;

	if (!line || !*g_strstrip(line) || g_shell_parse_argv(line, NULL, arguments, &failure))
		return 0;
	return xp_refuse(err, -EINVAL, "--objdump-params: %s", failure->message);
}

static int annotate(struct options *o, struct xp_error *err)
{
	static struct xp_op_samples samples;
	static struct xp_op_columns columns;
	static struct xp_op_rows rows;
	struct xp_op_annotation *annotation = &o->annotation;
	int result = check_mix(o, err);

	o->shared.merge |= XP_OP_MERGE_LIB;
	if (!result)
		result = read_objdump_params(o, &annotation->objdump_arguments, err);
	if (!result)
		result = xp_op_samples_open(&samples, &o->shared, o->shared.specs,
					    (struct xp_needs){ .names = true,
							       .lines = annotation->source,
							       .folding = true },
					    err);
	if (result)
		return result;
	xp_op_columns_init(&columns, &samples, true);
	result = xp_op_columns_check(&columns, err);
	if (result)
		return result;
	xp_op_samples_warn(&samples);
	xp_op_rows_build(&rows, &columns, (struct xp_op_rows_options){ .grain = XP_OP_SYMBOLS });
	if (!rows.all->len)
		return xp_refuse(
			err, -ENOENT,
			"no symbol with samples passes --include-symbols and --exclude-symbols");
	annotation->samples = &samples;
	annotation->rows = &rows;
	annotation->sources = (struct xp_source_options){
		.maps = source_maps(o), .verbatim = true, .cure = "--search-dirs, with --base-dirs,"
	};
	annotation->included_files = xp_op_split(o->included_files);
	annotation->excluded_files = xp_op_split(o->excluded_files);
	return annotation->assembly ? xp_op_annotate_assembly(annotation, err) :
				      xp_op_annotate_source(annotation, err);
}

int main(int argc, char **argv)
{
	static struct options o;
	struct xp_error err;

	parse(argc, argv, &o);
	return xp_command_finish(annotate(&o, &err) ? xp_op_error("%s", err.message) :
						      EXIT_SUCCESS);
}
