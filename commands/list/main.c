#include <stdlib.h>
#include <string.h>

#include "commands/list/print.h"
#include "libbase/command.h"
#include "libbase/extension.h"
#include "libbase/output.h"
#include "libbase/text.h"
#include "libevents/word.h"

enum format {
	TEXT,
	JSON,
	XML
};

/* As popt leaves them. */
struct options {
	char *cpu, *check, *format, *output;
	int allow_undocumented, no_pager;
	char **operands;
};

static void parse(int argc, char **argv, struct options *o, struct xp_items *items)
{
	/* clang-format off */
	const struct poptOption table[] = {
		{ "check", 0, POPT_ARG_STRING, &o->check, 0,
		  "Encode an event, and say whether it would open and why not", "EVENT" },
		{ "cpu", 0, POPT_ARG_STRING, &o->cpu, 0,
		  "Answer for another CPU, such as icelakex, alderlake, zen5, neoverse-v1 or power8", "MODEL" },
		{ "all", 'a', POPT_ARG_NONE, &items->all, 0,
		  "Also show what would be refused, with the reason", NULL },
		{ "probe", 0, POPT_ARG_NONE, &items->probe, 0,
		  "Count each event over a small workload", NULL },
		{ "allow-undocumented", 0, POPT_ARG_NONE, &o->allow_undocumented, 0,
		  "Permit events that the CPU's maker does not document", NULL },
		{ "format", 0, POPT_ARG_STRING, &o->format, 0, "text, json or xml (default: by -o's extension, else text)", "FORMAT" },
		{ "output", 'o', POPT_ARG_STRING, &o->output, 0, "Write to a file", "FILE" },
		{ "no-pager", 0, POPT_ARG_NONE, &o->no_pager, 0, "Do not page the output", NULL },
		POPT_TABLEEND,
	};
	/* clang-format on */
	const struct xp_usage usage = {
		.name = "list",
		.synopsis = "[OPTION...] [PATTERN...]",
		.about =
			"Shows the events and metrics that can be used. A pattern is a part of a name or\n"
			"description, a glob, a kind of event, or a range of raw codes.",
		.examples = "  xprof list cache\n"
			    "  xprof list --check r517082 --cpu power8\n"
			    "  xprof list --probe r0-rff\n",
		.options = table,
		.takes_operands = true,
	};

	o->operands = xp_command_parse(&usage, argc, argv);
}

static int read_format(const struct options *o, bool probe, struct xp_error *err)
{
	static const char *const formats[] = { "text", "json", "xml", NULL };

	if (o->check && *o->operands)
		return xp_refuse(err, -EINVAL, "--check takes one event, and no pattern; quote it");
	if (o->cpu && probe)
		return xp_refuse(err, -EINVAL,
				 "--probe runs on this machine, so it takes no --cpu");
	return xp_format_choose(o->format, o->output, formats, err);
}

static void say_why_none(struct xp_catalog *catalog, const char *pattern)
{
	int tracefs = xp_catalog_tracefs(catalog);
	struct xp_verdict verdict = xp_judge(catalog, pattern ? pattern : "", true);
	const char *suggestion = strstr(verdict.reason, "; did you mean");

	xp_say("no event matches%s%s", suggestion ? suggestion : "",
	       !suggestion && (tracefs == -EPERM || tracefs == -EACCES) ?
		       "; tracepoints can be seen only with sudo" :
		       "");
	xp_verdict_clear(&verdict);
}

static void say_what_is_missing(const struct xp_items *items, char *const *patterns)
{
	const struct xp_item *const *hidden = (const void *)items->hidden->pdata;
	guint count = items->hidden->len, no_pmu = 0;

	for (guint i = 0; i < count; i++)
		no_pmu += hidden[i]->verdict.fault == XP_NO_PMU;
	if (count == 1 || (count && !items->items->len))
		xp_say("%s", hidden[0]->verdict.reason);
	if (count)
		xp_say("%s event%s that would be refused %s hidden%s; --all shows why",
		       xp_text_count(count).text, xp_plural(count), count == 1 ? "is" : "are",
		       no_pmu > count / 2 ? " (this machine has no PMU)" : "");
	if (items->unprobed)
		xp_say("tracepoints are probed only for a pattern with a colon, such as 'sched:*'");
	else if (!count && !items->items->len)
		say_why_none(items->catalog, *patterns);
}

static int check(struct xp_items *items, const char *text, enum format format)
{
	const struct xp_item *item;

	xp_items_add(items, text);
	item = items->items->pdata[0];
	if (format == XML)
		xp_list_xml(items);
	else if (format == JSON)
		xp_check_json(item);
	else
		xp_check_text(item);
	return item->verdict.fault ? XP_EXIT_FAILURE : EXIT_SUCCESS;
}

static int search(struct xp_items *items, const struct options *o, enum format format)
{
	g_autofree char *joined = g_strjoinv(",", o->operands);
	g_auto(GStrv) patterns = xp_word_split(joined);
	struct xp_error err;

	if (xp_items_search(items, patterns, &err))
		return xp_say_error(&err, XP_EXIT_USAGE);
	if (format == XML) {
		xp_list_xml(items);
	} else if (format == JSON) {
		xp_list_json(items);
	} else {
		xp_list_text(items, !o->no_pager);
		fflush(stdout);
		say_what_is_missing(items, patterns);
	}
	return EXIT_SUCCESS;
}

static int list(int argc, char **argv)
{
	static struct options o;
	static struct xp_items items;
	int format, status;
	struct xp_error err;

	parse(argc, argv, &o, &items);
	format = read_format(&o, items.probe, &err);
	if (format < 0 || xp_catalog_open(o.cpu, o.allow_undocumented ? XP_ALLOW_UNDOCUMENTED : 0,
					  &items.catalog, &err))
		return xp_say_error(&err, XP_EXIT_USAGE);
	if (xp_output_open(o.output))
		return XP_EXIT_FAILURE;
	items.items = g_ptr_array_new();
	items.hidden = g_ptr_array_new();
	if (!o.check)
		return xp_output_close(search(&items, &o, format));
	/* A refusal is a complete answer. */
	status = check(&items, o.check, format);
	return xp_output_close(0) ? XP_EXIT_FAILURE : status;
}

int main(int argc, char **argv)
{
	return xp_command_dispatch((struct xp_command[]){ { "list", list }, { 0 } }, argc, argv);
}
