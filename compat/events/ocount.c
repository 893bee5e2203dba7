/* ocount: OProfile's flags, as a request to the counter of `xprof stat`. */
#include <stdlib.h>

#include "commands/stat/run.h"
#include "commands/stat/scope.h"
#include "compat/advice.h"
#include "compat/events/counts.h"
#include "compat/events/workload.h"
#include "compat/usage.h"
#include "libbase/clock.h"

enum {
	INTERVAL_STEP_MS = 100
};

struct options {
	char **pids, **tids, **events;
	char *cpus, *interval, *output;
	int system, verbose;
};

struct job {
	struct options options;
	struct xp_runner runner;
	struct xp_op_cpu cpu;
	struct xp_op_counts counts;
	uint64_t start_unix_ns;
	int write_error; /* an errno */
};

static void parse(int argc, char **argv, struct job *job)
{
	struct options *o = &job->options;
	struct xp_stat_request *request = &job->runner.request;
	/* clang-format off */
	const struct poptOption table[] = {
		{ "process-list", 'p', POPT_ARG_ARGV, &o->pids, 0,
		  "Count running processes, with their threads and future children", "PIDS" },
		{ "thread-list", 'r', POPT_ARG_ARGV, &o->tids, 0,
		  "Count running threads, without what they start", "TIDS" },
		{ "system-wide", 's', POPT_ARG_NONE, &o->system, 0, "Count the whole system", NULL },
		{ "cpu-list", 'C', POPT_ARG_STRING, &o->cpus, 0,
		  "Count all that runs on these CPUs, such as 0,4-7", "CPUS" },
		{ "events", 'e', POPT_ARG_ARGV, &o->events, 0,
		  "A comma list of NAME[:UNITMASK[:KERNEL[:USER]]]; see ophelp", "SPECS" },
		{ "separate-thread", 't', POPT_ARG_NONE, &request->per_thread, 0,
		  "With -p or -r, show each thread apart", NULL },
		{ "separate-cpu", 'c', POPT_ARG_NONE, &request->per_cpu, 0,
		  "With -s or -C, show each CPU apart", NULL },
		{ "time-interval", 'i', POPT_ARG_STRING, &o->interval, 0,
		  "Print the counts of every MS milliseconds, and end after N times", "MS[:N]" },
		{ "brief-format", 'b', POPT_ARG_NONE, &job->counts.brief, 0,
		  "Print comma-separated values", NULL },
		{ "output-file", 'f', POPT_ARG_STRING, &o->output, 0, "Write the counts there", "FILE" },
		{ "verbose", 'V', POPT_ARG_NONE, &o->verbose, 0, "Show each event's encoding", NULL },
		POPT_TABLEEND,
	};
	/* clang-format on */
	const struct xp_usage usage = {
		.name = "ocount",
		.synopsis = "[OPTION...] (COMMAND [ARG...] | -p PIDS | -r TIDS | -s | -C CPUS)",
		.about =
			"Counts events in a command, in running processes or threads, or on CPUs.\n"
			"Ctrl-C ends the run and prints its counts.",
		.examples = "  ocount ./app input.txt\n"
			    "  ocount --events CPU_CLK_UNHALTED,page-faults --process-list 1234\n"
			    "  sudo ocount --system-wide --separate-cpu --time-interval 1000:5\n",
		.options = table,
		.takes_command = true,
	};

	request->command = xp_op_parse(&usage, "huv", argc, argv);
}

static const char *conflict(const struct options *o, const struct xp_stat_request *request)
{
	int targets = !!o->pids + !!o->tids + !!o->system + !!o->cpus + !!*request->command;

	if (!targets)
		return "give one of a command, -p, -r, -s and -C; see 'ocount --help'";
	if (targets > 1)
		return "give only one of a command, -p, -r, -s and -C";
	if (request->per_thread && !o->pids && !o->tids)
		return "--separate-thread needs --process-list or --thread-list";
	if (request->per_cpu && !o->system && !o->cpus)
		return "--separate-cpu needs --system-wide or --cpu-list";
	return NULL;
}

static char *describe_target(const struct options *o, const char *command)
{
	g_autofree char *program = command ? g_find_program_in_path(command) : NULL;

	if (command)
		return g_canonicalize_filename(program ? program : command, NULL);
	return g_strdup(o->system ? "the whole system" :
			o->cpus	  ? "the specified CPU(s)" :
			o->tids	  ? "the specified thread(s)" :
				    "the specified process(es)");
}

static int read_target(struct job *job, struct xp_error *err)
{
	const struct options *o = &job->options;
	struct xp_stat_request *request = &job->runner.request;
	g_autoptr(GString) unused = g_string_new(NULL);

	if (conflict(o, request))
		return xp_refuse(err, -EINVAL, "%s", conflict(o, request));
	request->pids = g_array_new(FALSE, FALSE, sizeof(uint32_t));
	request->whole_cpus = o->system || o->cpus;
	job->counts.target = describe_target(o, *request->command);
	if (o->pids)
		return xp_stat_read_pids(o->pids, request->pids, unused, err);
	if (o->tids)
		return xp_stat_read_tids("-r", o->tids, request, unused, err);
	return o->cpus ? xp_stat_read_cpus(o->cpus, &request->cpus, err) : 0;
}

static int read_interval(const char *text, struct xp_stat_request *request, struct xp_error *err)
{
	g_auto(GStrv) parts = g_strsplit(text, ":", 2);
	guint64 ms, times = 0, rounded;

	if (!*parts || !g_ascii_string_to_unsigned(parts[0], 10, 1, INT32_MAX, &ms, NULL) ||
	    (parts[1] && !g_ascii_string_to_unsigned(parts[1], 10, 0, INT32_MAX, &times, NULL)))
		return xp_refuse(err, -EINVAL,
				 "--time-interval takes milliseconds and perhaps a number of "
				 "intervals, such as 500 or 1000:10, not '%s'",
				 text);
	rounded = MAX((ms + INTERVAL_STEP_MS / 2) / INTERVAL_STEP_MS, 1) * INTERVAL_STEP_MS;
	if (rounded != ms)
		xp_say("intervals go in steps of %d ms; using %u ms", INTERVAL_STEP_MS,
		       (unsigned)rounded);
	request->interval_ns = rounded * XP_MS;
	request->intervals = times;
	return 0;
}

static int read_events(struct job *job, struct xp_error *err)
{
	GPtrArray *specs;
	int result = xp_op_cpu_open(&job->cpu, NULL, XP_OP_COUNTING, err);

	if (!result)
		result = xp_op_specs_parse(&job->cpu, job->options.events, XP_OP_NO_COUNT, &specs,
					   err);
	if (result)
		return result;
	xp_op_specs_announce(specs);
	job->counts.specs = specs;
	job->runner.request.events = g_new0(char *, specs->len + 1);
	for (guint i = 0; i < specs->len; i++)
		job->runner.request.events[i] = ((struct xp_op_spec *)specs->pdata[i])->full_code;
	return 0;
}

static void describe_events(const struct job *job)
{
	for (guint i = 0; i < job->counts.specs->len; i++) {
		const struct xp_op_spec *spec = job->counts.specs->pdata[i];
		const struct xp_event *event = xp_choice_event(&job->runner.choice, i);

		if (job->options.verbose)
			xp_say("counting %s: type %u, config 0x%llx", event->name, event->attr.type,
			       (unsigned long long)event->attr.config);
		if (xp_event_is_clock(&event->attr) && spec->kernel != spec->user)
			xp_say("%s counts the time in both modes, whichever is asked for",
			       spec->event->name);
	}
}

static void on_start(void *user)
{
	struct job *job = user;

	job->start_unix_ns = xp_clock_ns(CLOCK_REALTIME);
	if (!*job->runner.request.command && !job->runner.request.intervals)
		xp_say("press Ctrl-C, or run 'kill -SIGINT %d', to stop counting", getpid());
}

static bool print_counts(void *user, const struct xp_count_set *set, uint64_t time_ns)
{
	struct job *job = user;

	xp_op_counts_print(&job->counts, set, job->start_unix_ns + time_ns);
	if (fflush(job->counts.out) || ferror(job->counts.out))
		job->write_error = errno;
	return !job->write_error;
}

static int count(struct job *job)
{
	const char *path = job->options.output;
	__attribute__((cleanup(xp_count_set_clear))) struct xp_count_set set = { 0 };
	struct xp_error err;

	describe_events(job);
	job->counts.out = path ? fopen(path, "we") : stdout;
	if (!job->counts.out)
		return xp_op_error("cannot write %s: %s", path, g_strerror(errno));
	if (xp_run(&job->runner, &set, &err))
		return xp_op_error("%s", err.message);
	for (guint i = 0; i < job->runner.notes->len; i++)
		xp_op_notice(job->runner.notes->pdata[i]);
	xp_op_workload_finish(&job->runner.target.child, *job->runner.request.command);
	if (!job->runner.request.interval_ns)
		print_counts(job, &set, set.elapsed_ns);
	if (job->write_error && job->write_error != EPIPE)
		return xp_op_error("cannot write the counts: %s", g_strerror(job->write_error));
	return EXIT_SUCCESS;
}

int main(int argc, char **argv)
{
	static struct job job = {
		.runner = { .request.ends_on_signal = true,
			    .on_start = on_start,
			    .on_interval = print_counts,
			    .user = &job },
		.counts = { .request = &job.runner.request, .choice = &job.runner.choice },
	};
	const struct options *o = &job.options;
	int status;
	struct xp_error err;

	parse(argc, argv, &job);
	if (read_target(&job, &err) ||
	    (o->interval && read_interval(o->interval, &job.runner.request, &err)) ||
	    read_events(&job, &err) || xp_runner_open(&job.runner, &err))
		status = xp_op_error("%s", err.message);
	else
		status = count(&job);
	xp_target_close(&job.runner.target);
	return status;
}
