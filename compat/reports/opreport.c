#include <stdlib.h>

#include "compat/reports/changes.h"
#include "compat/reports/print.h"
#include "libbase/output.h"

/* As popt leaves them. */
struct options {
	struct xp_op_options shared;
	char **sort;
	struct xp_op_layout layout;
	int symbols, xml;
};

/* One profile; a comparison has two. */
struct side {
	struct xp_op_samples samples;
	struct xp_op_columns columns;
	struct xp_op_rows rows;
};

static void parse(int argc, char **argv, struct options *o)
{
	struct xp_op_layout *layout = &o->layout;
	/* clang-format off */
	const struct poptOption table[] = {
		{ "symbols", 'l', POPT_ARG_NONE, &o->symbols, 0, "A row for each symbol", NULL },
		{ "details", 'd', POPT_ARG_NONE, &layout->details, 0, "And for each address", NULL },
		{ "callgraph", 'c', POPT_ARG_NONE, &layout->calls, 0,
		  "Each symbol's callers and callees, from 'operf --callgraph'", NULL },
		{ "debug-info", 'g', POPT_ARG_NONE, &layout->lines, 0,
		  "Show source files and lines", NULL },
		{ "show-address", 'w', POPT_ARG_NONE, &layout->addresses, 0, "Show addresses", NULL },
		{ "accumulated", 'a', POPT_ARG_NONE, &layout->running, 0, "Show running totals", NULL },
		{ "sort", 's', POPT_ARG_ARGV, &o->sort, 0,
		  "By sample (default), image, app-name, symbol, debug or vma", "KEYS" },
		{ "reverse-sort", 'r', POPT_ARG_NONE, &layout->order.reverse, 0,
		  "Turn the order round", NULL },
		{ "global-percent", '%', POPT_ARG_NONE, &layout->global, 0,
		  "Measure nested rows against all samples", NULL },
		{ "long-filenames", 'f', POPT_ARG_NONE, &layout->order.long_names, 0,
		  "Show full paths", NULL },
		{ "no-header", 'n', POPT_ARG_NONE, &layout->no_header, 0, "Show no headings", NULL },
		{ "output-file", 'o', POPT_ARG_STRING, &o->shared.output, 0, "Write to a file", "FILE" },
		{ "xml", 'X', POPT_ARG_NONE, &o->xml, 0, "Write XML", NULL },
		{ NULL, 0, POPT_ARG_INCLUDE_TABLE, xp_op_symbol_table(&o->shared), 0, "Filters:", NULL },
		{ NULL, 0, POPT_ARG_INCLUDE_TABLE, xp_op_input_table(&o->shared), 0, "Input:", NULL },
		POPT_TABLEEND,
	};
	/* clang-format on */
	const struct xp_usage usage = {
		.name = "opreport",
		.synopsis = "[OPTION...] [SPEC...] [{ OLD } { NEW }]",
		.about =
			"Shows a profile by binary or by symbol, in OProfile's layouts. A SPEC is a binary, or\n"
			"TAG:VALUES with one of session, session-exclude, archive, image, lib-image,\n"
			"image-exclude, event, count, unit-mask, tgid, tid and cpu.",
		.examples = "  opreport\n"
			    "  opreport --symbols --threshold 1 ./app\n"
			    "  opreport -l { session:previous } { }\n",
		.options = table,
		.takes_operands = true,
	};

	xp_op_options_parse(&o->shared, &usage, true, argc, argv);
}

static int check_mix(const struct options *o, struct xp_error *err)
{
	const struct xp_op_layout *layout = &o->layout;
	const struct xp_op_fault faults[] = {
		{ layout->details && layout->calls,
		  "--details cannot be combined with --callgraph" },
		{ layout->changes && (layout->details || layout->calls || o->xml),
		  "a comparison cannot be combined with --details, --callgraph or --xml" },
		{ o->xml && (layout->running || layout->global),
		  "--xml cannot be combined with --accumulated or --global-percent" },
		{ !o->symbols && (layout->lines || layout->addresses || layout->running),
		  "--debug-info, --show-address and --accumulated need --symbols" },
		{ !o->symbols && (o->shared.included || o->shared.excluded),
		  "--include-symbols and --exclude-symbols need --symbols" },
		{ o->symbols && layout->global && !layout->details && !layout->calls,
		  "--global-percent is for nested rows, and --symbols alone has none" },
	};

	return xp_op_refuse_first(faults, G_N_ELEMENTS(faults), err);
}

static int open_side(const struct options *o, const struct xp_op_profile_spec *spec, bool quiet,
		     struct side *side, struct xp_error *err)
{
	const struct xp_op_layout *layout = &o->layout;
	const struct xp_needs needs = { .names = o->symbols,
					.lines = layout->lines,
					.callers = layout->calls,
					.folding = true };
	int result;

	side->samples.quiet = quiet;
	result = xp_op_samples_open(&side->samples, &o->shared, spec, needs, err);
	if (result)
		return result;
	/* A row without a line says so itself, and needs no warning. */
	side->samples.selection->lines = false;
	xp_op_columns_init(&side->columns, &side->samples, !o->xml);
	if (o->xml)
		return 0;
	result = xp_op_columns_check(&side->columns, err);
	if (result)
		return result;
	xp_op_samples_warn(&side->samples);
	if (layout->calls && !side->samples.profile->has_callers)
		xp_say("warning: the profile has no callers; record them with 'operf --callgraph'");
	if (o->symbols)
		xp_op_rows_build(&side->rows, &side->columns,
				 (struct xp_op_rows_options){ XP_OP_SYMBOLS, layout->details,
							      layout->calls, false });
	return 0;
}

static void print(const struct options *o, const struct side *old, const struct side *new)
{
	const struct xp_op_layout *layout = &o->layout;
	g_autoptr(GPtrArray) listed = NULL;

	if (o->xml) {
		xp_op_print_xml(&new->columns, layout);
		return;
	}
	if (!layout->no_header)
		xp_op_columns_describe(&new->columns, "", stdout);
	if (!o->symbols) {
		xp_op_print_summary(&new->columns, layout);
		return;
	}
	listed = layout->changes ? xp_op_changes_find(&old->rows, &new->rows, o->shared.threshold) :
				   xp_op_rows_above(&new->rows, o->shared.threshold);
	xp_op_order_apply(&layout->order, listed);
	xp_op_print_symbols(&new->rows, listed, layout);
}

int main(int argc, char **argv)
{
	static struct options o;
	static struct side old, new;
	struct xp_op_layout *layout = &o.layout;
	struct xp_error err;

	parse(argc, argv, &o);
	layout->changes = o.shared.spec_count > 1;
	layout->addresses |= layout->details;
	o.symbols |= layout->details || layout->calls || o.xml || layout->changes;
	if (check_mix(&o, &err) || xp_op_order_read(&layout->order, o.sort, &err) ||
	    open_side(&o, &o.shared.specs[layout->changes], o.xml, &new, &err) ||
	    (layout->changes && (open_side(&o, &o.shared.specs[0], true, &old, &err) ||
				 xp_op_changes_check(&old.columns, &new.columns, &err))))
		return xp_op_error("%s", err.message);
	if (xp_output_open(o.shared.output))
		return XP_EXIT_FAILURE;
	print(&o, &old, &new);
	return xp_command_finish(xp_output_close(EXIT_SUCCESS));
}
