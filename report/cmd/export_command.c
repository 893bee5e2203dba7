#include <stdlib.h>
#include <unistd.h>

#include "config.h"
#include "libbase/command.h"
#include "libbase/extension.h"
#include "libbase/output.h"
#include "report/cmd/commands.h"
#include "report/cmd/query.h"
#include "report/export/callgrind.h"
#include "report/export/folded.h"
#include "report/export/gmon.h"
#include "report/export/pprof.h"
#include "report/export/speedscope.h"

enum format {
	FOLDED,
	PPROF,
	CALLGRIND,
	SPEEDSCOPE,
	GMON,
};

static const char *const format_names[] = { "folded",	  "pprof", "callgrind",
					    "speedscope", "gmon",  NULL };

/* As popt leaves them, but for the last two. */
struct options {
	struct xp_query query;
	char *format_name, *only, *by;
	int inlines, no_lines, threads;
	enum format format;
	enum xp_part part;
};

static void options_clear(struct options *options)
{
	xp_query_clear(&options->query);
	free(options->format_name);
	free(options->only);
	free(options->by);
}

static int parse(int argc, char **argv, struct options *o)
{
	/* clang-format off */
	const struct poptOption table[] = {
		{ "format", 0, POPT_ARG_STRING, &o->format_name, 0,
		  "folded, pprof, callgrind, speedscope or gmon (default: by the name of -o, else folded)", "FORMAT" },
		{ "inline", 0, POPT_ARG_NONE, &o->inlines, 0,
		  "Give inlined calls as frames, as pprof has them anyway", NULL },
		{ "no-lines", 0, POPT_ARG_NONE, &o->no_lines, 0,
		  "pprof and callgrind: read no DWARF, which is faster", NULL },
		{ "threads", 0, POPT_ARG_NONE, &o->threads, 0,
		  "speedscope: a profile for each thread", NULL },
		{ "by", 0, POPT_ARG_STRING, &o->by, 0, "host: keep the hosts apart", "KEY" },
		{ "only", 0, POPT_ARG_STRING, &o->only, 0,
		  "Of a signed metric: gains, or losses as positive weights", "PART" },
		{ NULL, 0, POPT_ARG_INCLUDE_TABLE, xp_query_options(&o->query), 0,
		  "Input, output and filters:", NULL },
		POPT_TABLEEND,
	};
	/* clang-format on */
	const struct xp_usage usage = {
		.name = "export",
		.synopsis = "[OPTION...]",
		.about = "Writes the stacks for other tools.",
		.examples = "  xprof export --format folded | flamegraph.pl >app.svg\n"
			    "  xprof export -o app.pb.gz\n"
			    "  xprof export -o callgrind.out.app\n"
			    "  xprof export --threads -o app.speedscope.json\n"
			    "  xprof export --image app -o gmon.out\n",
		.options = table,
	};
	g_auto(GStrv) operands = NULL;

	return xp_command_parse(&usage, argc, argv, &operands);
}

static int read_options(struct options *o, struct xp_error *err)
{
	static const char *const reports[] = { "text", "json", "csv", "xml", "html", NULL };
	static const char *const parts[] = { "gains", "losses", NULL };
	int format = xp_format_choose(o->format_name, o->query.output, format_names, err), part;

	if (format < 0 && o->format_name &&
	    xp_option_choice("--format", o->format_name, reports, NULL) >= 0)
		return xp_refuse(err, -EINVAL,
				 "%s is no format of an export; use 'xprof report' for that",
				 o->format_name);
	if (format < 0)
		return format;
	part = xp_option_choice("--only", o->only, parts, err);
	if (part < 0)
		return part;
	o->format = (enum format)format;
	o->part = !o->only ? XP_PART_ALL : part ? XP_PART_LOSSES : XP_PART_GAINS;
	if (o->by && g_ascii_strcasecmp(o->by, "host"))
		return xp_refuse(err, -EINVAL, "an export takes only --by host, not '%s'", o->by);
	if (o->format == GMON && (o->by || o->query.fleet.url))
		return xp_refuse(
			err, -EINVAL,
			"gmon holds the addresses of one binary, and takes neither --by nor --clickhouse");
	if (o->threads && o->query.fleet.url)
		return xp_refuse(err, -EINVAL, "ClickHouse holds no threads; leave out --threads");
	if (o->threads && o->format != SPEEDSCOPE)
		return xp_refuse(err, -EINVAL, "--threads needs --format speedscope");
	if (o->inlines && o->format == GMON)
		return xp_refuse(err, -EINVAL,
				 "gmon has no place for inlined calls; leave out --inline");
	if (o->inlines && o->no_lines)
		return xp_refuse(err, -EINVAL,
				 "--inline needs the DWARF that --no-lines leaves unread");
	return 0;
}

static struct xp_needs needs_of(const struct options *o)
{
	bool lines = (o->format == PPROF || o->format == CALLGRIND) && !o->no_lines;

	return (struct xp_needs){ .callers = true,
				  .cpus = o->format == PPROF,
				  .tasks = o->format == PPROF || o->threads,
				  .lines = lines,
				  .hosts = o->by,
				  .inlines = (lines && !o->query.fleet.url) || o->inlines,
				  .names = true };
}

static int write_pprof(struct xp_extract *extract, struct xp_error *err)
{
#ifdef HAVE_PPROF
	g_autoptr(GBytes) file = xp_pprof_encode(extract, err);

	if (!file)
		return -ERANGE;
	fwrite(g_bytes_get_data(file, NULL), 1, g_bytes_get_size(file), stdout);
	return 0;
#else
	(void)extract;
	return xp_refuse(err, -ENOTSUP, "this xprof was configured with --disable-pprof");
#endif
}

static int write_extract(const struct options *o, struct xp_extract *extract, struct xp_error *err)
{
	uint32_t image;
	int result;

	switch (o->format) {
	case FOLDED:
		xp_folded_write(extract, stdout);
		return 0;
	case PPROF:
		return write_pprof(extract, err);
	case CALLGRIND:
		return xp_callgrind_write(extract, o->inlines, stdout, err);
	case SPEEDSCOPE:
		xp_speedscope_write(extract, o->threads, stdout);
		return 0;
	default:
		result = xp_gmon_choose(extract, &image, err);
		return result ? result : xp_gmon_write(extract, image, true, stdout, err);
	}
}

static int export(struct options *o)
{
	const struct xp_extract_options wanted = { o->part,
						   o->format == FOLDED || o->format == GMON };
	struct xp_extract extract;
	struct xp_error err;
	int result;

	xp_extract_init(&extract, o->query.selection, wanted);
	if (!extract.stacks->len && o->only)
		xp_say("no sample that passes the filters is among the %s", o->only);
	else if (!extract.stacks->len)
		xp_query_explain_empty(&o->query, NULL);
	result = write_extract(o, &extract, &err);
	if (result)
		xp_say("%s", err.message);
	for (guint i = 0; !result && i < extract.notes->len; i++)
		xp_say("%s", (const char *)extract.notes->pdata[i]);
	xp_extract_clear(&extract);
	return result ? XP_EXIT_FAILURE : EXIT_SUCCESS;
}

int xp_export_main(int argc, char **argv)
{
	__attribute__((cleanup(options_clear))) struct options o = { 0 };
	int status = parse(argc, argv, &o);
	struct xp_error err;

	if (status)
		return status < 0 ? XP_EXIT_USAGE : EXIT_SUCCESS;
	if (read_options(&o, &err)) {
		xp_say("%s", err.message);
		return XP_EXIT_USAGE;
	}
	if ((o.format == PPROF || o.format == GMON) && isatty(STDOUT_FILENO) &&
	    (!o.query.output || g_str_equal(o.query.output, "-"))) {
		xp_say("%s is a binary format, and is not written to a terminal; give -o FILE",
		       format_names[o.format]);
		return XP_EXIT_USAGE;
	}
	o.query.metric_use = XP_METRIC_SUMS;
	o.query.select.host_titles = o.format == CALLGRIND || o.format == SPEEDSCOPE;
	status = xp_query_run(&o.query, needs_of(&o));
	if (!status)
		status = xp_output_open(o.query.output);
	return status ? status : xp_output_close(export(&o));
}
