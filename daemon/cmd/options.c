#include "daemon/cmd/options.h"

#include <string.h>

#include "daemon/source/bpf/layout.h"
#include "libbase/clock.h"
#include "libbase/command.h"
#include "libperf/host.h"
#include "libsession/cache.h"
#include "libsession/layout.h"
#include "libsession/status_file.h"

struct poptOption *xp_options_table(struct xp_options *o)
{
	/* clang-format off */
	const struct poptOption table[] = {
		{ "all", 'a', POPT_ARG_NONE, &o->system, 0, "Sample the whole system", NULL },
		{ "cpus", 'C', POPT_ARG_STRING, &o->cpus, 0,
		  "Sample only these CPUs, such as 0,4-7", "CPUS" },
		{ "cgroup", 'G', POPT_ARG_ARGV, &o->cgroups, 0,
		  "Sample a cgroup: its path, a unit's name or a container's id", "NAME" },
		{ "duration", 0, POPT_ARG_STRING, &o->duration, 0,
		  "Stop sampling after this long (500ms, 10s, 2m)", "TIME" },
		{ "event", 'e', POPT_ARG_ARGV, &o->events, 0,
		  "Events or metrics to sample (default: cycles; for start, cpu-clock)", "EVENTS" },
		{ "wall", 0, POPT_ARG_NONE, &o->wall, 0,
		  "Sample elapsed time: on a CPU, and waiting", NULL },
		{ "no-wakers", 0, POPT_ARG_NONE, &o->no_wakers, 0,
		  "Do not keep who ended each wait, which makes a switch cheaper", NULL },
		{ "allow-undocumented", 0, POPT_ARG_NONE, &o->allow_undocumented, 0,
		  "Permit events that the CPU's maker does not document", NULL },
		{ "frequency", 'F', POPT_ARG_STRING, &o->frequency, 0,
		  "Samples a second (default: 999; for start, 99)", "HZ" },
		{ "count", 'c', POPT_ARG_STRING, &o->period, 0,
		  "One sample every PERIOD events; for a clock, nanoseconds", "PERIOD" },
		{ "flat", 0, POPT_ARG_NONE, &o->flat, 0, "Record no call stacks", NULL },
		{ "unwind", 0, POPT_ARG_STRING, &o->unwind, 0,
		  "cfi (default), or fp for the kernel's frame-pointer chain", "METHOD" },
		{ "stack-size", 0, POPT_ARG_STRING, &o->stack_size, 0,
		  "The most to copy of each stack (default: 1M with BPF, else 64K)", "SIZE" },
		{ "no-bpf", 0, POPT_ARG_NONE, &o->no_bpf, 0,
		  "Have perf copy the stacks, even where BPF could", NULL },
		{ "runtimes", 0, POPT_ARG_STRING, &o->runtimes, 0,
		  "Name Python, Java and JavaScript functions: auto (default), pause or off", "MODE" },
		{ "data", 0, POPT_ARG_NONE, &o->data, 0,
		  "Keep data addresses, for 'report --by data' (default events: loads and stores, else page faults)", NULL },
		{ "branches", 'b', POPT_ARG_NONE, &o->branches, 0,
		  "Keep the branches before each sample, for 'report --by branch' and compilers", NULL },
		{ "append", 0, POPT_ARG_NONE, &o->append, 0,
		  "Add to the current profile, as start always does", NULL },
		{ "max-size", 0, POPT_ARG_STRING, &o->max_size, 0,
		  "Remove the oldest samples beyond this size (default for start: 1G)", "SIZE" },
		{ "max-age", 0, POPT_ARG_STRING, &o->max_age, 0,
		  "Remove samples that are older than this (12h, 7d, 2w, 1mo)", "TIME" },
		{ "cache-size", 0, POPT_ARG_STRING, &o->cache_size, 0,
		  "Cap on the cache of binaries (default: 2G)", "SIZE" },
		{ "quiet", 'q', POPT_ARG_NONE, &o->quiet, 0,
		  "No progress, and no summary unless samples were lost", NULL },
		/* perf's flag for stacks, which are on already. */
		{ NULL, 'g', POPT_ARG_NONE | POPT_ARGFLAG_DOC_HIDDEN, &o->ignored, 0, NULL, NULL },
		POPT_TABLEEND,
	};
	/* clang-format on */

	G_STATIC_ASSERT(sizeof(table) <= sizeof(o->table));
	return memcpy(o->table, table, sizeof(table));
}

static int read_sampling(const struct xp_options *o, struct xp_request *request,
			 struct xp_error *err)
{
	int result = 0;

	if (o->frequency && o->period)
		return xp_refuse(err, -EINVAL, "choose one of -F and -c");
	if (o->unwind && strcmp(o->unwind, "cfi") != 0 && strcmp(o->unwind, "fp") != 0)
		return xp_refuse(err, -EINVAL, "--unwind takes cfi or fp, not '%s'", o->unwind);
	if (o->flat && (o->unwind || o->stack_size))
		return xp_refuse(err, -EINVAL, "--flat records no stacks, so it takes no --%s",
				 o->unwind ? "unwind" : "stack-size");
	if (o->stack_size && !g_strcmp0(o->unwind, "fp"))
		return xp_refuse(err, -EINVAL,
				 "--unwind fp copies no stack, so it takes no --stack-size");
	if (!o->flat)
		request->stacks = g_strcmp0(o->unwind, "fp") ? XP_STACKS_CFI : XP_STACKS_CHAIN;

	if (o->frequency)
		result = xp_option_number("-F", o->frequency, 1, 1000000000, &request->frequency,
					  err);
	if (o->period)
		result = xp_option_number("-c", o->period, 1, 1000000000000000, &request->period,
					  err);
	if (!result && o->stack_size) {
		result = xp_option_size("--stack-size", o->stack_size, 64, XP_LARGEST_BPF_COPY,
					&request->stack_copy, err);
		request->stack_copy -= request->stack_copy % 8;
	}
	if (!result && o->cache_size)
		result = xp_option_size("--cache-size", o->cache_size, 1 << 20, 1ULL << 50,
					&request->cache_bytes, err);
	return result;
}

static int read_pause(const struct xp_options *o, struct xp_request *request, struct xp_error *err)
{
	request->runtimes = XP_RUNTIMES_PAUSE;
	if (request->settings->is_daemon || xp_request_is_wide(request))
		return xp_refuse(
			err, -EINVAL,
			"--runtimes=pause would slow every program, so it is only for 'xprof record' with a command, -p or -t; as root, Python's functions are named without it");
	if (o->flat || !g_strcmp0(o->unwind, "fp"))
		return xp_refuse(err, -EINVAL,
				 "--runtimes=pause takes copies of the stacks; leave out %s",
				 o->flat ? "--flat" : "--unwind fp");
	return 0;
}

static int read_runtimes(const struct xp_options *o, struct xp_request *request,
			 struct xp_error *err)
{
	const char *word = o->runtimes;

	if (!g_strcmp0(word, "pause"))
		return read_pause(o, request, err);
	if (!g_strcmp0(word, "off"))
		request->runtimes = XP_RUNTIMES_OFF;
	else if (word && strcmp(word, "auto") != 0)
		return xp_refuse(err, -EINVAL, "--runtimes takes auto, pause or off, not '%s'",
				 word);
	return 0;
}

static int read_scope(const struct xp_options *o, struct xp_request *request, struct xp_error *err)
{
	g_autoptr(GArray) online = o->cpus ? xp_host_cpus() : NULL;
	g_autoptr(GArray) listed = o->cpus ? xp_cpu_list_parse(o->cpus) : NULL;
	bool any = false;

	if (o->cgroups && o->cgroups[1])
		return xp_refuse(
			err, -EINVAL,
			"-G takes one cgroup; name their parent, or sample the system and report --by cgroup");
	if (o->cpus && !listed)
		return xp_refuse(err, -EINVAL, "--cpus takes " XP_CPU_LIST_FORM ", not '%s'",
				 o->cpus);
	for (guint i = 0; online && i < online->len; i++)
		any |= xp_cpu_list_allows(o->cpus, g_array_index(online, int, i));
	if (o->cpus && !any)
		return xp_refuse(err, -EINVAL, "no CPU of --cpus %s is online", o->cpus);
	request->cpus = o->cpus ? o->cpus : "";
	request->cgroup = o->cgroups ? *o->cgroups : NULL;
	if (o->system || o->cpus || o->cgroups)
		request->target = o->cgroups ? XP_TARGET_CGROUP : XP_TARGET_SYSTEM;
	return 0;
}

/* A default must not delete the history that the last daemon was told to keep. */
static void keep_higher_limits(struct xp_request *request)
{
	g_autoptr(GStringChunk) strings = g_string_chunk_new(1 << 10);
	struct xp_daemon_status last;

	if (!xp_status_file_read(request->dir, strings, &last))
		return;
	request->max_bytes = MAX(request->max_bytes, last.max_bytes);
	request->cache_bytes = MAX(request->cache_bytes, last.max_cache_bytes);
}

static int read_limits(const struct xp_options *o, struct xp_request *request, struct xp_error *err)
{
	int result = o->duration ? xp_option_duration("--duration", o->duration,
						      &request->duration_ns, err) :
				   0;

	if (!result && o->max_size)
		result = xp_option_size("--max-size", o->max_size, 256 << 10, 1ULL << 50,
					&request->max_bytes, err);
	if (!result && o->max_age)
		result = xp_option_duration("--max-age", o->max_age, &request->max_age_ns, err);
	/* A bare 7 may well mean days, and would delete them. */
	if (!result && o->max_age && !o->max_age[strspn(o->max_age, " .eE+-" G_CSET_DIGITS)])
		return xp_refuse(err, -EINVAL, "--max-age needs a unit, as in %sh or %sd",
				 o->max_age, o->max_age);
	if (!result && o->max_age && request->max_age_ns < XP_SECOND)
		return xp_refuse(err, -EINVAL, "--max-age must be 1s at least");
	return result;
}

int xp_options_read(const struct xp_options *o, struct xp_request *request, struct xp_error *err)
{
	int result = read_scope(o, request, err);

	request->dir = o->dir ? o->dir : request->dir;
	if (!*request->dir)
		return xp_refuse(err, -EINVAL, "-d needs the name of a directory");
	request->dir = xp_layout_resolve(request->dir);
	request->append = o->append;
	request->cache_bytes = XP_CACHE_DEFAULT_BYTES;
	if (request->settings->is_daemon)
		keep_higher_limits(request);
	request->events = o->events;
	request->wall = o->wall;
	request->no_bpf = o->no_bpf;
	request->no_wakers = o->no_wakers;
	request->data = o->data;
	request->branches = o->branches;
	request->allow_undocumented = o->allow_undocumented;
	if (!result)
		result = read_limits(o, request, err);
	if (!result)
		result = read_runtimes(o, request, err);
	return result ? result : read_sampling(o, request, err);
}
