#include <stdlib.h>

#include "daemon/cmd/commands.h"
#include "daemon/cmd/options.h"
#include "daemon/cmd/repeat.h"
#include "daemon/cmd/summary.h"
#include "daemon/run/recording.h"
#include "libbase/command.h"
#include "libbase/text.h"
#include "libsession/layout.h"

#define DEFAULT_HEAP "512K"

enum {
	MAX_REPEATS = 1000
};

struct options {
	struct xp_options shared;
	char **pids, **tids, **command;
	char *delay, *repeat, *heap;
	int children, no_cgroup;
};

static bool repeating_set_up;

static char **parse(int argc, char **argv, struct options *o)
{
	/* clang-format off */
	const struct poptOption table[] = {
		{ "pid", 'p', POPT_ARG_ARGV, &o->pids, 0,
		  "Sample running processes, with their threads and future children", "PIDS" },
		{ "children", 0, POPT_ARG_NONE, &o->children, 0,
		  "With -p, also sample the descendants that exist already", NULL },
		{ "tid", 't', POPT_ARG_ARGV, &o->tids, 0,
		  "Sample only these threads, and none that they start", "TIDS" },
		{ "delay", 0, POPT_ARG_STRING, &o->delay, 0,
		  "Skip a warm-up: start sampling after this long (500ms, 10s)", "TIME" },
		{ "heap", 0, POPT_ARG_STRING | POPT_ARGFLAG_OPTIONAL, &o->heap, 0,
		  "Sample the command's allocations, one in about SIZE bytes (default: " DEFAULT_HEAP "; 1 for all)", "SIZE" },
		{ "session-dir", 'd', POPT_ARG_STRING, &o->shared.dir, 0,
		  "Where to write (default: ./" XP_DEFAULT_DIR ")", "DIR" },
		{ "repeat", 'r', POPT_ARG_STRING, &o->repeat, 0,
		  "Record N runs, so that 'xprof diff' knows how much they vary", "N" },
		{ "no-cgroup", 0, POPT_ARG_NONE, &o->no_cgroup, 0,
		  "Use per-task counters only; brief tasks are then missed", NULL },
		{ NULL, 0, POPT_ARG_INCLUDE_TABLE, xp_options_table(&o->shared), 0, "Sampling:", NULL },
		POPT_TABLEEND,
	};
	/* clang-format on */
	const struct xp_usage usage = {
		.name = "record",
		.synopsis =
			"[OPTION...] (-- COMMAND [ARG...] | -p PIDS | -t TIDS | -a | -G CGROUP)",
		.about =
			"Samples a command and its descendants, running processes, or the system.\n"
			"The exit status is the command's, or 125 if xprof itself failed.",
		.examples = "  xprof record -- g++ -O2 -c big.cc\n"
			    "  xprof record -p 1234 --duration 30s\n"
			    "  xprof record --delay 5s --duration 20s -- ./server\n"
			    "  xprof record -e page-faults -c 1 -- ./app\n"
			    "  xprof record -e 'hits = cache-references - cache-misses' -- ./app\n"
			    "  xprof record --heap -- ./app\n"
			    "  sudo xprof record --wall -p 1234 --duration 10s\n",
		.options = table,
		.takes_command = true,
		.refusal = XP_RECORD_FAILURE,
	};
	g_autofree char **words = g_memdup2(argv, (size_t)(argc + 1) * sizeof(*argv));
	char **operands;

	/* popt would take the command for its size. The command's own words stay as they are. */
	for (char **word = words; *word; word++)
		if (!strcmp(*word, "--heap") &&
		    !(word[1] && g_regex_match_simple("^[\\d.]+([kmg]i?)?b?$", word[1],
						      G_REGEX_CASELESS | G_REGEX_RAW, 0)))
			*word = "--heap=" DEFAULT_HEAP;
	operands = xp_command_parse(&usage, argc, words);
	for (guint count = g_strv_length(operands); count--;)
		g_strlcpy(operands[count], argv[--argc], strlen(operands[count]) + 1);
	return operands;
}

static int read_target(const struct options *o, struct xp_request *request, struct xp_error *err)
{
	bool attaches = o->pids || o->tids;

	request->children = o->children;
	request->no_cgroup = o->no_cgroup;
	if (o->tids && (o->pids || o->children))
		return xp_refuse(err, -EINVAL, "choose one of %s and -t",
				 o->pids ? "-p" : "--children");
	if (attaches && xp_request_is_wide(request))
		return xp_refuse(err, -EINVAL, "choose one of %s and %s",
				 o->shared.system ? "-a" :
				 request->cgroup  ? "-G" :
						    "--cpus",
				 o->pids ? "-p" : "-t");
	if (!attaches && !xp_request_is_wide(request) && !*request->command)
		return xp_refuse(err, -EINVAL,
				 "nothing to sample: give a command after --, or -p PIDS, or -a");
	if (!attaches)
		return 0;
	request->target = XP_TARGET_PIDS;
	request->only_threads = o->tids;
	return o->tids ? xp_option_tids("-t", o->tids, request->pids, err) :
			 xp_option_pids("-p", o->pids, request->pids, err);
}

static int read_delay(const char *text, struct xp_request *request, struct xp_error *err)
{
	/* A duration cannot be zero. */
	if (!text || g_regex_match_simple("^0+(\\.0*)? *(m?s|m|min|h)?$", text, G_REGEX_RAW, 0))
		return 0;
	return xp_option_duration("--delay", text, &request->delay_ns, err);
}

static int read_repeats(const struct options *o, struct xp_request *request, struct xp_error *err)
{
	if (!o->repeat)
		return 0;
	if (!*request->command && !request->duration_ns)
		return xp_refuse(err, -EINVAL, "--repeat needs a command, or --duration");
	return xp_option_number("--repeat", o->repeat, 1, MAX_REPEATS, &request->repeats, err);
}

static int read_heap(const struct options *o, struct xp_request *request, struct xp_error *err)
{
	for (char **list = request->events; list && *list; list++)
		if (g_regex_match_simple("(^|,)\\s*heap-(allocated|freed|live)", *list, G_REGEX_RAW,
					 0))
			return xp_refuse(err, -EINVAL,
					 "the heap is recorded with --heap, and not with -e");
	if (!o->heap)
		return 0;
	if (request->target != XP_TARGET_COMMAND)
		return xp_refuse(
			err, -EINVAL,
			"--heap preloads a library, so it is only for a command that xprof starts; it takes no -p, -t, -a, -G or --cpus");
	if (request->max_bytes || request->max_age_ns)
		return xp_refuse(
			err, -EINVAL,
			"--heap needs every allocation until its free, so it takes no --max-size or --max-age");
	if (!request->events && !request->wall &&
	    (request->frequency || request->period || request->data || request->branches))
		return xp_refuse(
			err, -EINVAL,
			"-F, -c, --data and -b are for the events of -e; the heap's rate is set with --heap=SIZE");
	return xp_option_size("--heap", o->heap, 1, 1 << 30, &request->heap_bytes, err);
}

static void print_notice(const char *message)
{
	/* Each run of a series makes the same decisions. */
	if (repeating_set_up)
		return;
	xp_summary_end_progress();
	xp_say("%s", message);
}

static struct xp_run_result record(const struct xp_request *request, bool quiet)
{
	struct xp_recorder *recorder;
	struct xp_outcome outcome = { 0 };
	struct xp_error err;
	bool started;
	int status;

	repeating_set_up = request->repeat > 1;
	status = xp_recorder_open(request, &recorder, &err);
	repeating_set_up = false;
	if (status)
		return (struct xp_run_result){ xp_say_error(&err, XP_RECORD_FAILURE), false };
	if (!quiet && !*request->command && request->delay_ns)
		xp_say("sampling starts in %s", xp_text_duration(request->delay_ns).text);
	started = !xp_recording_start(recorder, &err);
	if (!started) {
		xp_say("%s", err.message);
	} else {
		if (!quiet && !*request->command && !request->duration_ns)
			xp_say("sampling; press Ctrl-C to stop");
		xp_recording_run(recorder, quiet ? NULL : xp_summary_progress, &outcome);
		xp_summary_end_progress();
		xp_summary_print(&outcome, request, quiet);
	}
	status = xp_recording_wait(recorder);
	xp_recorder_close(recorder);
	if (outcome.write_failed || (!started && !*request->command && !status))
		status = XP_RECORD_FAILURE;
	return (struct xp_run_result){ status, started };
}

int xp_record_main(int argc, char **argv)
{
	static struct options options;
	g_autoptr(GArray) pids = g_array_new(FALSE, FALSE, sizeof(uint32_t));
	struct xp_request request = {
		.dir = XP_DEFAULT_DIR,
		.settings = &xp_record_settings,
		.command = options.command = parse(argc, argv, &options),
		.pids = pids,
		.notice = print_notice,
	};
	struct xp_error err;

	if (xp_options_read(&options.shared, &request, &err) ||
	    read_target(&options, &request, &err) || read_repeats(&options, &request, &err) ||
	    read_delay(options.delay, &request, &err) || read_heap(&options, &request, &err))
		return xp_say_error(&err, XP_RECORD_FAILURE);
	if (request.repeats)
		return xp_repeat_record(&request, options.shared.quiet, record);
	return record(&request, options.shared.quiet).status;
}
