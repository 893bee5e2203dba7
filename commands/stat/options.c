#include "commands/stat/options.h"

#include <stdlib.h>
#include <string.h>

#include "commands/stat/scope.h"
#include "libbase/clock.h"
#include "libbase/command.h"
#include "libbase/extension.h"
#include "libbase/text.h"

#define SHORTEST_INTERVAL_NS (10 * XP_MS)

/* As popt leaves them. */
struct given {
	char *cpus, *duration, *interval, *repeat, *format;
	char **pids, **tids;
	int system;
};

static void parse(int argc, char **argv, struct given *g, struct xp_stat_request *request,
		  struct xp_printer *printer)
{
	/* clang-format off */
	const struct poptOption table[] = {
		{ "event", 'e', POPT_ARG_ARGV, &request->events, 0,
		  "Events, {groups} and metrics to count", "EVENTS" },
		{ "metric", 'M', POPT_ARG_ARGV, &request->metrics, 0,
		  "A metric by name, or such as 'a - 2*b' or 'a / b'", "EXPR" },
		{ "topdown", 0, POPT_ARG_NONE, &request->topdown, 0,
		  "Split the pipeline's slots: retiring, bad speculation, front end, back end", NULL },
		{ "function", 0, POPT_ARG_ARGV, &request->functions, 0,
		  "Count only inside these functions: NAME, FILE:NAME or kernel:NAME", "NAMES" },
		{ "force", 0, POPT_ARG_NONE, &request->force, 0,
		  "Probe running processes that an exception or a coroutine would then crash", NULL },
		{ "pid", 'p', POPT_ARG_ARGV, &g->pids, 0,
		  "Count running processes, with their threads and future children", "PIDS" },
		{ "tid", 't', POPT_ARG_ARGV, &g->tids, 0,
		  "Count only these threads, and none that they start", "TIDS" },
		{ "all", 'a', POPT_ARG_NONE, &g->system, 0, "Count the whole system", NULL },
		{ "cpus", 'C', POPT_ARG_STRING, &g->cpus, 0,
		  "Count all that runs on these CPUs, such as 0,4-7", "CPUS" },
		{ "duration", 0, POPT_ARG_STRING, &g->duration, 0,
		  "Stop counting after this long (500ms, 10s, 2m)", "TIME" },
		{ "interval", 'I', POPT_ARG_STRING, &g->interval, 0,
		  "Print the counts of each period (100ms, 1s)", "TIME" },
		{ "per-cpu", 0, POPT_ARG_NONE, &request->per_cpu, 0, "Show each CPU apart", NULL },
		{ "per-thread", 0, POPT_ARG_NONE, &request->per_thread, 0,
		  "Show each thread apart", NULL },
		{ "repeat", 'r', POPT_ARG_STRING, &g->repeat, 0,
		  "Run the command N times, and show the mean and the spread", "N" },
		{ "allow-undocumented", 0, POPT_ARG_NONE, &request->allow_undocumented, 0,
		  "Permit events that the CPU's maker does not document", NULL },
		{ "format", 0, POPT_ARG_STRING, &g->format, 0,
		  "text, csv or json (default: by the name of -o, else text)", "FORMAT" },
		{ "output", 'o', POPT_ARG_STRING, &printer->path, 0,
		  "Write to a file, apart from the command's output", "FILE" },
		POPT_TABLEEND,
	};
	/* clang-format on */
	const struct xp_usage usage = {
		.name = "stat",
		.synopsis = "[OPTION...] (-- COMMAND [ARG...] | -p PIDS | -t TIDS | -a | -C CPUS)",
		.about =
			"Counts events in a command and its descendants, running processes, or CPUs.\n"
			"The exit status is the command's, or 125 if xprof itself failed.",
		.examples = "  xprof stat --repeat 5 -- g++ -O2 -c big.cc\n"
			    "  xprof stat --topdown -- ./app\n"
			    "  xprof stat -e '{cycles,instructions}' -p 1234 --interval 1s\n"
			    "  sudo xprof stat --function parse,malloc -e page-faults -- ./app\n",
		.options = table,
		.takes_command = true,
		.refusal = XP_STAT_FAILURE,
	};

	request->command = xp_command_parse(&usage, argc, argv);
}

static const char *conflict(const struct given *g, const struct xp_stat_request *request)
{
	if (!g->system && !g->cpus && !g->pids && !g->tids && !*request->command)
		return "nothing to count: give a command after --, or -p PIDS, -a or -C CPUS";
	if (g->pids && g->system)
		return "choose one of -a and -p";
	if (g->tids && (g->pids || g->system))
		return g->pids ? "choose one of -p and -t" : "choose one of -a and -t";
	if (g->tids && request->functions)
		return "--function follows whole processes, so it takes no -t; use -p with --per-thread";
	if (request->per_cpu && request->per_thread)
		return "choose one of --per-cpu and --per-thread";
	if (request->per_thread && request->whole_cpus && !request->functions)
		return "--per-thread needs a command or -p; for the whole system, use 'xprof record -a' "
		       "and 'xprof report --by thread'";
	if (request->functions && (request->per_cpu || g->cpus))
		return "a call may move between CPUs, so --function takes neither --per-cpu nor -C";
	if (g->repeat && !*request->command)
		return "--repeat needs a command";
	if (g->repeat && (request->per_thread || g->interval))
		return "runs differ in their threads and their length, so --repeat takes neither "
		       "--per-thread nor --interval";
	return NULL;
}

static int read_target(const struct given *g, struct xp_stat_request *request,
		       struct xp_printer *printer, struct xp_error *err)
{
	GString *target = g_string_new(NULL);
	int result = g->pids ? xp_stat_read_pids(g->pids, request->pids, target, err) : 0;
	g_autofree char *command = xp_text_command_line(request->command);

	if (g->tids)
		result = xp_stat_read_tids("-t", g->tids, request, target, err);
	if (!result && g->cpus)
		result = xp_stat_read_cpus(g->cpus, &request->cpus, err);
	if (g->cpus)
		g_string_append_printf(target, "%sCPUs %s", target->len ? " on " : "", g->cpus);
	if (!target->len)
		g_string_append(target, g->system ? "the whole system" : command);
	printer->target = g_string_free(target, FALSE);
	return result;
}

/* A bare number is seconds, as everywhere; but one as large as 100 comes from perf's habits. */
static int read_interval(const char *text, uint64_t *ns, struct xp_error *err)
{
	int result = xp_option_duration("--interval", text, ns, err);
	bool bare = !result && !text[strspn(text, " " G_CSET_DIGITS)];

	if (bare && *ns >= 100 * XP_SECOND) {
		xp_say("taking --interval %s for %sms; write %ss for seconds", text, text, text);
		*ns /= 1000;
	} else if (bare && *ns >= 10 * XP_SECOND) {
		xp_say("taking --interval %s for seconds; write %sms for milliseconds", text, text);
	}
	if (!result && *ns < SHORTEST_INTERVAL_NS)
		return xp_refuse(err, -EINVAL, "--interval must be 10ms at least");
	return result;
}

static int read_given(const struct given *g, struct xp_stat_request *request,
		      struct xp_printer *printer, struct xp_error *err)
{
	static const char *const names[] = { "text", "csv", "json", NULL };
	static const struct xp_stat_format *const formats[] = { &xp_stat_text, &xp_stat_csv,
								&xp_stat_json };
	int result = xp_format_choose(g->format, printer->path, names, err);

	if (result < 0)
		return result;
	printer->format = formats[result];
	request->whole_cpus = g->system || (g->cpus && !g->pids && !g->tids);
	request->repeat = 1;
	if (conflict(g, request))
		return xp_refuse(err, -EINVAL, "%s", conflict(g, request));
	result = read_target(g, request, printer, err);
	if (!result && g->duration)
		result = xp_option_duration("--duration", g->duration, &request->duration_ns, err);
	if (!result && g->interval)
		result = read_interval(g->interval, &request->interval_ns, err);
	if (!result && g->repeat)
		result = xp_option_number("--repeat", g->repeat, 1, 1000000, &request->repeat, err);
	return result;
}

int xp_stat_options_read(int argc, char **argv, struct xp_stat_request *request,
			 struct xp_printer *printer, struct xp_error *err)
{
	static struct given given;

	parse(argc, argv, &given, request, printer);
	request->pids = g_array_new(FALSE, FALSE, sizeof(uint32_t));
	return read_given(&given, request, printer, err);
}
