#include "report/export/formats.h"

#include "config.h"

#ifndef HAVE_PPROF
int xp_pprof_write(struct xp_export_data *data, FILE *out, struct xp_error *err)
{
	(void)data, (void)out;
	return xp_refuse(err, -ENOTSUP, "this xprof was configured with --disable-pprof");
}
#endif

#define FOR_COMPILER \
	.needs.branches = true, .one_quantity = true, .one_image = true, .for_compiler = true

const struct xp_export_format xp_export_formats[] = {
	{ "folded", xp_folded_write, .one_quantity = true },
	{ "pprof", xp_pprof_write,
	  .needs = { .cpus = true, .tasks = true, .lines = true, .declarations = true },
	  .is_binary = true },
	{ "callgrind", xp_callgrind_write, .needs.lines = true, .host_titles = true },
	{ "speedscope", xp_speedscope_write, .needs.trace = true, .by_thread = true,
	  .host_titles = true },
	{ "gmon", xp_gmon_write, .is_binary = true, .one_quantity = true, .one_image = true },
	{ "svg", xp_svg_write, .one_quantity = true, .by_thread = true, .ratios = true,
	  .host_titles = true },
	{ "firefox", xp_firefox_write, .needs = { .trace = true, .lines = true }, .by_thread = true,
	  .needs_times = true, .gzips = true, .host_titles = true },
	{ "llvm-sample", xp_llvm_sample_write, FOR_COMPILER },
	{ "autofdo", xp_autofdo_write, FOR_COMPILER, .is_binary = true },
	{ "bolt", xp_bolt_write, FOR_COMPILER },
};

const char **xp_export_format_names(void)
{
	const char **names = g_new0(const char *, G_N_ELEMENTS(xp_export_formats) + 1);

	for (size_t i = 0; i < G_N_ELEMENTS(xp_export_formats); i++)
		names[i] = xp_export_formats[i].name;
	return names;
}
