/* operf: OProfile's flags, as a request to the collector. */
#include <fcntl.h>
#include <inttypes.h>
#include <stdlib.h>
#include <sys/stat.h>

#include "compat/advice.h"
#include "compat/events/log.h"
#include "compat/events/naming.h"
#include "compat/events/workload.h"
#include "compat/notes.h"
#include "compat/usage.h"
#include "daemon/run/recording.h"
#include "libbase/file.h"
#include "libbase/text.h"
#include "libbinary/binary.h"
#include "libsession/cache.h"
#include "libsession/layout.h"

/* OProfile's conversion is what writes the sample files. */
enum {
	RECORDING_FAILED = 2,
	CONVERSION_FAILED = 4
};

struct options {
	char **pids, **events, **verbose, **command;
	char *dir, *vmlinux;
	int system, callgraph, threads, cpus, append, lazy;
};

/* The request, and what it borrows. */
struct job {
	struct xp_request request;
	struct xp_op_cpu cpu;
	GPtrArray *events; /* char *, and then NULL */
	GArray *notes;
};

static void parse(int argc, char **argv, struct options *o)
{
	/* clang-format off */
	const struct poptOption table[] = {
		{ "pid", 'p', POPT_ARG_ARGV, &o->pids, 0, "Sample a running process", "PID" },
		{ "system-wide", 's', POPT_ARG_NONE, &o->system, 0, "Sample the whole system", NULL },
		{ "events", 'e', POPT_ARG_ARGV, &o->events, 0,
		  "A comma list of NAME:COUNT[:UNITMASK[:KERNEL[:USER]]]; see ophelp", "SPECS" },
		{ "callgraph", 'g', POPT_ARG_NONE, &o->callgraph, 0, "Record call stacks", NULL },
		{ "separate-thread", 't', POPT_ARG_NONE, &o->threads, 0,
		  "Have reports show each process and thread apart", NULL },
		{ "separate-cpu", 'c', POPT_ARG_NONE, &o->cpus, 0,
		  "Have reports show each CPU apart", NULL },
		{ "session-dir", 'd', POPT_ARG_STRING, &o->dir, 0,
		  "An existing directory to write in (default: ./" XP_OP_DEFAULT_DIR ")", "DIR" },
		{ "append", 'a', POPT_ARG_NONE, &o->append, 0, "Add to the current profile", NULL },
		{ "vmlinux", 'k', POPT_ARG_STRING, &o->vmlinux, 0,
		  "The kernel's image, for its symbols and lines", "FILE" },
		{ "lazy-conversion", 'l', POPT_ARG_NONE, &o->lazy, 0,
		  "Has no effect: there is nothing to convert", NULL },
		{ "verbose", 'V', POPT_ARG_ARGV, &o->verbose, 0,
		  "Show what is sampled: debug, record, convert, misc, sfile, arcs or all", "LEVELS" },
		POPT_TABLEEND,
	};
	/* clang-format on */
	const struct xp_usage usage = {
		.name = "operf",
		.synopsis = "[OPTION...] (COMMAND [ARG...] | --pid PID | --system-wide)",
		.about =
			"Samples a command, a running process or the system, for opreport to show.\n"
			"Ctrl-C ends the run and keeps its samples.",
		.examples = "  operf ./app input.txt\n"
			    "  operf --callgraph --events CPU_CLK_UNHALTED:500000 ./app\n"
			    "  operf --separate-thread --pid 1234\n",
		.options = table,
		.takes_command = true,
	};

	o->command = xp_op_parse(&usage, "huv", argc, argv);
}

static int read_target(const struct options *o, struct xp_request *request, struct xp_error *err)
{
	int targets = !!o->pids + !!o->system + !!*o->command;

	if (targets != 1)
		return xp_refuse(
			err, -EINVAL,
			"give %s of a command, --pid and --system-wide; see 'operf --help'",
			targets ? "only one" : "one");
	request->target = o->pids   ? XP_TARGET_PIDS :
			  o->system ? XP_TARGET_SYSTEM :
				      XP_TARGET_COMMAND;
	return o->pids ? xp_option_pids("--pid", o->pids, request->pids, err) : 0;
}

static int choose_dir(const struct options *o, struct xp_request *request, struct xp_error *err)
{
	const char *dir = o->dir ? o->dir : XP_OP_DEFAULT_DIR;
	struct stat status;

	if (o->dir && stat(dir, &status))
		return xp_fail(err, -errno, "the session directory '%s' must exist", dir);
	if (o->dir && !S_ISDIR(status.st_mode))
		return xp_refuse(err, -ENOTDIR, "the session directory '%s' is not a directory",
				 dir);
	request->dir = xp_op_samples_dir(dir);
	return xp_layout_refuse_foreign(dir, err);
}

static int check_vmlinux(const char *path, struct xp_error *err)
{
	XP_AUTO_FD fd = xp_file_open_regular(AT_FDCWD, path);
	g_autoptr(xp_binary_t) binary = fd < 0 ? NULL : xp_binary_new(fd, ELF_C_READ);

	if (fd < 0)
		return xp_fail(err, fd, "cannot read the kernel image %s", path);
	return binary ? 0 :
			xp_refuse(err, -ENOEXEC,
				  "%s is not an ELF file; --vmlinux takes the uncompressed kernel",
				  path);
}

static void add_setup(const struct options *o, struct job *job)
{
	g_autofree char *vmlinux = o->vmlinux ? g_canonicalize_filename(o->vmlinux, NULL) : NULL;
	const struct xp_op_setup setup = { .cpu_title = job->cpu.title,
					   .cpu_type = job->cpu.type,
					   .mhz = xp_op_cpu_mhz(),
					   .separate_threads = o->threads,
					   .separate_cpus = o->cpus,
					   .vmlinux = vmlinux };

	xp_op_setup_put(&setup, job->notes);
}

static void add_event(const struct xp_op_spec *spec, const char *name, struct job *job)
{
	const struct xp_op_label label = { .name = spec->event->name,
					   .asked = spec->asked,
					   .text = spec->event->text,
					   .mask = spec->mask,
					   .mask_text = xp_op_spec_mask_text(spec) };

	/* The collector keeps a name that is given so, whatever it must change in the event. */
	xp_texts_add(job->events, "%s/period=%" PRIu64 ",name=%s/%s", spec->code, spec->count, name,
		     spec->modes);
	xp_op_label_put(&label, name, job->notes);
}

static int choose_events(const struct options *o, struct job *job, struct xp_error *err)
{
	g_autoptr(GPtrArray) specs = NULL;
	g_autoptr(GPtrArray) names = NULL;
	int result = xp_op_cpu_open(&job->cpu, NULL, XP_OP_SAMPLING, err);

	if (!result)
		result = xp_op_specs_parse(&job->cpu, o->events, o->callgraph ? XP_OP_CALLGRAPH : 0,
					   &specs, err);
	if (result)
		return result;
	xp_op_specs_announce(specs);
	job->events = g_ptr_array_new();
	job->notes = g_array_new(FALSE, FALSE, sizeof(struct xp_note));
	add_setup(o, job);
	names = xp_op_stored_names(&job->cpu, specs, o->append ? job->request.dir : NULL);
	for (guint i = 0; i < specs->len; i++)
		if (names->pdata[i])
			add_event(specs->pdata[i], names->pdata[i], job);
	for (guint i = 0; o->verbose && i < job->events->len; i++)
		xp_say("sampling %s", (const char *)job->events->pdata[i]);
	g_ptr_array_add(job->events, NULL);
	job->request.events = (char **)job->events->pdata;
	job->request.notes = job->notes;
	return 0;
}

static void sum_up(const char *dir, const struct xp_outcome *outcome, bool verbose)
{
	const struct xp_tally *sum = &outcome->coverage.sum;
	g_autoptr(GPtrArray) caveats = g_ptr_array_new_with_free_func(g_free);
	struct xp_error err;

	xp_coverage_caveats(&outcome->coverage, caveats);
	if (outcome->survivors)
		xp_texts_add(caveats,
			     "%zu process%s outlived the command, and went "
			     "unsampled from then on.",
			     outcome->survivors, outcome->survivors == 1 ? "" : "es");
	if (!sum->stored && !caveats->len)
		xp_texts_add(caveats, "No samples were taken; try a lower count.");
	for (guint i = 0; i < caveats->len; i++)
		xp_op_notice(caveats->pdata[i]);
	if (verbose)
		xp_say("%s sample%s in %s, %s lost; %s in %s", xp_text_count(sum->stored).text,
		       xp_plural(sum->stored), xp_text_duration(outcome->elapsed_ns).text,
		       xp_text_count(sum->lost + sum->dropped).text,
		       xp_text_size(outcome->bytes).text, dir);
	if (xp_op_log_append(dir, outcome, caveats, &err))
		xp_say("%s", err.message);
}

static int run(struct xp_recorder *recorder, const struct xp_request *request, bool verbose)
{
	struct xp_child *child = &recorder->target.child;
	struct xp_outcome outcome;
	struct xp_error err;

	if (xp_recording_start(recorder, &err)) {
		xp_op_error("%s", err.message);
		return child->status ? XP_EXIT_FAILURE : RECORDING_FAILED;
	}
	if (!*request->command)
		xp_say("press Ctrl-C, or run 'kill -SIGINT %d', to stop profiling", getpid());
	xp_say("Profiler started");
	xp_recording_run(recorder, NULL, &outcome);
	xp_op_workload_finish(child, *request->command);
	sum_up(request->dir, &outcome, verbose);
	if (outcome.write_failed) {
		xp_op_error("the samples could not all be written to %s", request->dir);
		return CONVERSION_FAILED;
	}
	fputs("\nProfiling done.\n", stderr);
	return EXIT_SUCCESS;
}

int main(int argc, char **argv)
{
	static const char *const levels[] = { "debug", "record", "convert", "misc",
					      "sfile", "arcs",	 "all",	    NULL };
	static struct options o;
	static struct job job;
	struct xp_recorder *recorder;
	struct xp_error err;
	int status;

	parse(argc, argv, &o);
	job.request = (struct xp_request){ .append = o.append,
					   .cache_bytes = XP_CACHE_DEFAULT_BYTES,
					   .settings = &xp_record_settings,
					   .stacks = o.callgraph ? XP_STACKS_CFI : XP_STACKS_NONE,
					   .command = o.command,
					   .pids = g_array_new(FALSE, FALSE, sizeof(uint32_t)),
					   .cpus = "",
					   .ends_on_signal = true,
					   .notice = xp_op_notice };
	if (xp_op_read_set("--verbose", o.verbose, levels, &(unsigned){ 0 }, &err) ||
	    read_target(&o, &job.request, &err) || choose_dir(&o, &job.request, &err) ||
	    (o.vmlinux && check_vmlinux(o.vmlinux, &err)) || choose_events(&o, &job, &err) ||
	    xp_recorder_open(&job.request, &recorder, &err))
		return xp_op_error("%s", err.message);
	status = run(recorder, &job.request, o.verbose);
	xp_recorder_close(recorder);
	return status;
}
