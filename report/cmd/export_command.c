#include <stdlib.h>
#include <unistd.h>

#include "libbase/command.h"
#include "libbase/extension.h"
#include "libbase/output.h"
#include "report/cmd/commands.h"
#include "report/cmd/query.h"
#include "report/export/formats.h"
#include "report/export/gzip.h"
#include "report/views/keys.h"

/* As popt leaves them, but for the last two. */
struct options {
	struct xp_query query;
	char *format_name, *only, *by;
	int inlines, no_lines, threads;
	const struct xp_export_format *format;
	enum xp_export_part part;
};

static void parse(int argc, char **argv, struct options *o)
{
	/* clang-format off */
	const struct poptOption table[] = {
		{ "format", 0, POPT_ARG_STRING, &o->format_name, 0,
		  "folded, svg, pprof, firefox, speedscope, callgrind, gmon, llvm-sample, autofdo or bolt (default: by the name of -o, else folded)", "FORMAT" },
		{ "inline", 0, POPT_ARG_NONE, &o->inlines, 0,
		  "Give inlined calls as frames, as pprof and firefox have them anyway", NULL },
		{ "no-lines", 0, POPT_ARG_NONE, &o->no_lines, 0,
		  "pprof, firefox and callgrind: read no DWARF, which is faster", NULL },
		{ "threads", 0, POPT_ARG_NONE, &o->threads, 0,
		  "speedscope: a profile for each thread; svg: a frame for each", NULL },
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
		.about = "Writes the stacks as a flame graph, for other tools, or for a compiler.",
		.examples = "  xprof export -o app.svg\n"
			    "  xprof export -o app.firefox.json.gz\n"
			    "  xprof export -o app.pb.gz\n"
			    "  xprof export -o callgrind.out.app\n"
			    "  xprof export --threads -o app.speedscope.json\n"
			    "  xprof export --image app -o gmon.out\n"
			    "  xprof export --image app -o app.afdo\n",
		.options = table,
	};

	xp_command_parse(&usage, argc, argv);
}

static int read_options(struct options *o, struct xp_error *err)
{
	static const char *const reports[] = { "text", "json", "csv", "xml", "html", NULL };
	static const char *const parts[] = { "gains", "losses", NULL };
	g_autofree const char **names = xp_export_format_names();
	int format = xp_format_choose(o->format_name, o->query.output, names, err), part;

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
	o->format = &xp_export_formats[format];
	o->part = !o->only ? XP_PART_ALL : part ? XP_PART_LOSSES : XP_PART_GAINS;
	if (o->by && g_ascii_strcasecmp(o->by, "host"))
		return xp_refuse(err, -EINVAL, "an export takes only --by host, not '%s'", o->by);
	if (o->format->one_image && (o->by || o->query.fleet.url))
		return xp_refuse(
			err, -EINVAL,
			"%s holds the addresses of one binary, and takes neither --by nor --clickhouse",
			o->format->name);
	if (o->format->needs_times && o->query.fleet.url)
		return xp_refuse(
			err, -EINVAL,
			"%s needs each thread's samples, which ClickHouse does not hold; export a host's own session, or choose --format pprof",
			o->format->name);
	if (o->threads && o->query.fleet.url)
		return xp_refuse(err, -EINVAL, "ClickHouse holds no threads; leave out --threads");
	if (o->threads && !o->format->by_thread)
		return xp_refuse(err, -EINVAL, "--threads needs --format speedscope or svg");
	if (o->format->for_compiler && (o->inlines || o->no_lines))
		return xp_refuse(err, -EINVAL, "%s has what its reader needs; leave out %s",
				 o->format->name, o->inlines ? "--inline" : "--no-lines");
	if (o->inlines && o->format->one_image)
		return xp_refuse(err, -EINVAL,
				 "gmon has no place for inlined calls; leave out --inline");
	if (o->inlines && o->no_lines)
		return xp_refuse(err, -EINVAL,
				 "--inline needs the DWARF that --no-lines leaves unread");
	return 0;
}

static struct xp_needs needs_of(const struct options *o)
{
	struct xp_needs needs = o->format->needs;

	needs.callers = needs.names = true;
	needs.tasks |= o->threads != 0;
	needs.hosts = o->by;
	needs.lines &= !o->no_lines;
	needs.inlines = (needs.lines && !o->query.fleet.url) || o->inlines;
	return needs;
}

static int write_gzipped(const struct xp_export_format *format, struct xp_export_data *data,
			 struct xp_error *err)
{
	struct xp_gzip *gzip = xp_gzip_new();
	FILE *stream = xp_gzip_stream(gzip);
	int result = format->write(data, stream, err);
	g_autoptr(GBytes) file = NULL;

	fclose(stream);
	file = xp_gzip_finish(gzip);
	if (!result)
		fwrite(g_bytes_get_data(file, NULL), 1, g_bytes_get_size(file), stdout);
	return result;
}

static int export(struct options *o)
{
	g_autofree char *name = g_ascii_strdown(o->query.output ? o->query.output : "", -1);
	const struct xp_export_options wanted = {
		o->part,    o->format->one_quantity,	 o->inlines,
		o->threads, xp_query_filters(&o->query), o->format->for_compiler
	};
	static struct xp_export_data data;
	struct xp_error err;
	int result;

	xp_export_data_init(&data, o->query.selection, wanted);
	if (!data.stacks->len && o->only)
		xp_say("no sample that passes the filters is among the %s", o->only);
	else if (!data.stacks->len)
		xp_query_explain_empty(&o->query, NULL);
	result = o->format->gzips && g_str_has_suffix(name, ".gz") ?
			 write_gzipped(o->format, &data, &err) :
			 o->format->write(&data, stdout, &err);
	if (result)
		xp_say("%s", err.message);
	else
		xp_say_each(data.notes);
	return result ? XP_EXIT_FAILURE : EXIT_SUCCESS;
}

int xp_export_main(int argc, char **argv)
{
	static struct options o;
	int status;
	struct xp_error err;

	parse(argc, argv, &o);
	if (read_options(&o, &err))
		return xp_say_error(&err, XP_EXIT_USAGE);
	if (o.format->is_binary && isatty(STDOUT_FILENO) &&
	    (!o.query.output || g_str_equal(o.query.output, "-"))) {
		xp_say("%s is a binary format, and is not written to a terminal; give -o FILE",
		       o.format->name);
		return XP_EXIT_USAGE;
	}
	o.query.select.inlines_last = !o.inlines;
	o.query.metric_use = o.format->ratios ? XP_METRIC_ANY : XP_METRIC_SUMS;
	o.query.waker_use = XP_WAKERS_IN_STACKS;
	o.query.whole_heap = o.format->write == xp_pprof_write;
	if (o.format->for_compiler) {
		/* This leaves out a metric that the session has, unless --metric names it. */
		o.query.keys = XP_KEY(XP_BY_EVENT);
		/* It may be an interpreter that is to be compiled. */
		o.query.frames = o.query.frames ? o.query.frames : "native";
	}
	o.query.select.host_titles = o.format->host_titles;
	status = xp_query_run(&o.query, needs_of(&o));
	if (!status)
		status = xp_output_open(o.query.output);
	return status ? status : xp_output_close(export(&o));
}
