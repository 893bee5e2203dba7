#include <stdlib.h>
#include <unistd.h>

#include "compat/reports/figures.h"
#include "compat/reports/samples.h"
#include "libbase/output.h"
#include "report/export/gmon.h"

#define DEFAULT_OUTPUT "gmon.out"

static void parse(int argc, char **argv, struct xp_op_options *o)
{
	/* clang-format off */
	const struct poptOption table[] = {
		{ "output-filename", 'o', POPT_ARG_STRING, &o->output, 0,
		  "Where to write (default: " DEFAULT_OUTPUT ")", "FILE" },
		{ "threshold", 't', POPT_ARG_STRING, &o->threshold_text, 0,
		  "Leave out the symbols with a smaller share", "PCT" },
		{ NULL, 0, POPT_ARG_INCLUDE_TABLE, xp_op_input_table(o), 0, "Input:", NULL },
		POPT_TABLEEND,
	};
	/* clang-format on */
	const struct xp_usage usage = {
		.name = "opgprof",
		.synopsis = "[OPTION...] [SPEC...]",
		.about = "Writes the samples of one binary and one event for gprof.\n"
			 "'opreport --help' says what a SPEC is.",
		.examples = "  opgprof ./app && gprof -p ./app\n",
		.options = table,
		.takes_operands = true,
	};

	xp_op_options_parse(o, &usage, false, argc, argv);
}

/* A library counts only if it is named itself. */
static int keep_one_binary(struct xp_op_samples *samples, struct xp_error *err)
{
	const struct xp_op_profile_spec *spec = samples->options->specs;
	const struct xp_selection *selection = samples->selection;
	g_autofree bool *kept = g_new(bool, selection->stacks->len);

	for (guint i = 0; i < selection->stacks->len; i++) {
		const struct xp_op_owner *owner = XP_OP_OWNER(samples, i);

		kept[i] = owner->image == owner->app ||
			  xp_op_spec_has_path(spec, XP_OP_BARE, owner->image) ||
			  xp_op_spec_has_path(spec, XP_OP_LIB_IMAGE, owner->image);
	}
	xp_op_samples_narrow(samples, kept);
	if (!selection->stacks->len)
		return xp_refuse(
			err, -ENOENT,
			"no sample files found: the program itself has no samples; name a library");
	for (guint i = 1; i < selection->stacks->len; i++) {
		uint32_t first = XP_STACK(selection, 0)->event,
			 event = XP_STACK(selection, i)->event;

		if (XP_OP_OWNER(samples, i)->image != XP_OP_OWNER(samples, 0)->image)
			return xp_refuse(
				err, -EINVAL, "gprof takes one binary; name one, such as %s or %s",
				XP_OP_OWNER(samples, 0)->image, XP_OP_OWNER(samples, i)->image);
		if (event != first)
			return xp_refuse(
				err, -EINVAL,
				"gprof takes one event; choose %s or %s with event:, count: or unit-mask:",
				samples->naming.events[first].label.name,
				samples->naming.events[event].label.name);
	}
	return 0;
}

static int keep_large_symbols(struct xp_op_samples *samples, struct xp_error *err)
{
	const struct xp_selection *selection = samples->selection;
	g_autofree uint64_t *counts = g_new0(uint64_t, selection->functions->len);
	g_autofree bool *kept = g_new(bool, selection->stacks->len);
	uint64_t total = 0;

	for (guint i = 0; i < selection->stacks->len; i++) {
		counts[XP_PLACE(selection, XP_STACK(selection, i)->place)->function] +=
			XP_STACK(selection, i)->sum.count;
		total += XP_STACK(selection, i)->sum.count;
	}
	for (guint i = 0; i < selection->stacks->len; i++)
		kept[i] = xp_op_reaches(
			&counts[XP_PLACE(selection, XP_STACK(selection, i)->place)->function],
			&total, 1, samples->options->threshold);
	xp_op_samples_narrow(samples, kept);
	return selection->stacks->len ? 0 :
					xp_refuse(err, -ENOENT, "no symbol reaches the threshold");
}

/* The build with the most samples. */
static uint32_t choose_build(const struct xp_selection *selection)
{
	g_autofree uint64_t *counts = g_new0(uint64_t, selection->images->len);
	uint32_t most = XP_PLACE(selection, XP_STACK(selection, 0)->place)->image;
	uint64_t total = 0;

	for (guint i = 0; i < selection->stacks->len; i++) {
		uint32_t image = XP_PLACE(selection, XP_STACK(selection, i)->place)->image;

		counts[image] += XP_STACK(selection, i)->sum.count;
		total += XP_STACK(selection, i)->sum.count;
		most = counts[image] > counts[most] ? image : most;
	}
	if (counts[most] < total)
		xp_say("warning: %s of the samples are left out, as they are of another build of %s",
		       xp_text_percent(1 - xp_op_share(counts[most], total)).text,
		       XP_IMAGE(selection, most)->info.path);
	return most;
}

static int write_gmon(const struct xp_selection *selection)
{
	static struct xp_export_data data;
	struct xp_error err;
	int result;

	xp_export_data_init(&data, selection, (struct xp_export_options){ .one_quantity = true });
	result = xp_gmon_write_image(&data, choose_build(selection), false, stdout, &err);
	for (guint i = 0; !result && i < data.notes->len; i++)
		xp_say("warning: %s", (const char *)data.notes->pdata[i]);
	return result ? xp_op_error("%s", err.message) : EXIT_SUCCESS;
}

static int export(const struct xp_op_options *o)
{
	static struct xp_op_samples samples;
	struct xp_error err;

	if (!g_strcmp0(o->output, "-") && isatty(STDOUT_FILENO))
		return xp_op_error("a gmon file is binary, and is not written to a terminal");
	if (xp_op_samples_open(&samples, o, o->specs,
			       (struct xp_needs){ .names = true, .callers = true }, &err) ||
	    keep_one_binary(&samples, &err) || keep_large_symbols(&samples, &err))
		return xp_op_error("%s", err.message);
	if (xp_output_open(o->output ? o->output : DEFAULT_OUTPUT))
		return XP_EXIT_FAILURE;
	return xp_output_close(write_gmon(samples.selection));
}

int main(int argc, char **argv)
{
	static struct xp_op_options o;

	parse(argc, argv, &o);
	return xp_command_finish(export(&o));
}
