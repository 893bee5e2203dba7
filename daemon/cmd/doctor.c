/* Tries what `xprof record` would do, and shows each limit with the command that lifts it. */
#include <inttypes.h>
#include <sched.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/capability.h>
#include <sys/utsname.h>

#include "daemon/cmd/commands.h"
#include "daemon/cmd/self_test.h"
#include "daemon/source/perf/plan.h"
#include "daemon/source/perf/rings.h"
#include "daemon/stack/joins.h"
#include "daemon/stack/runtime/runtime.h"
#include "daemon/system/live/stack_watcher.h"
#include "libbase/command.h"
#include "libbase/file.h"
#include "libbase/text.h"
#include "libbinary/kallsyms.h"
#include "libevents/tracefs.h"
#include "libperf/host.h"
#include "libperf/pulse.h"
#include "libperf/refusal.h"
#include "libprocess/original_state.h"
#include "libsession/cache.h"

enum {
	SUBJECT_WIDTH = 18,
	TEXT_COLUMN = 9 + SUBJECT_WIDTH
};

/* Each check describes in `why` what it found, good or bad. */
typedef int check(struct xp_error *why);

static int try_event(const char *name, struct xp_counter_scope scope, struct xp_error *why)
{
	struct xp_event event;
	int result = xp_event_parse(name, &event, why);
	XP_AUTO_FD fd = -1;

	if (result)
		return result;
	event.attr.sample_period = 1000000;
	event.attr.disabled = 1;
	fd = xp_counter_open(&event.attr, scope);
	return fd < 0 ? xp_refusal(fd, event.name, &event.attr, scope, why) : 0;
}

static int found(struct xp_error *why, const char *text)
{
	return xp_refuse(why, 0, "%s", text);
}

static const struct xp_counter_scope itself = { .pid = 0, .cpu = -1 };

static int check_own(struct xp_error *why)
{
	found(why, "commands and processes of this user can be sampled");
	return try_event("cpu-clock:u", itself, why);
}

static int check_kernel(struct xp_error *why)
{
	found(why, "time in the kernel is sampled too");
	return try_event("cpu-clock", itself, why);
}

static int check_system(struct xp_error *why)
{
	found(why, "-a can sample every process");
	return try_event("cpu-clock:u", (struct xp_counter_scope){ -1, sched_getcpu(), 0 }, why);
}

static int check_others(struct xp_error *why)
{
	found(why, "-p can sample any process (tried on process 1)");
	return try_event("cpu-clock:u", (struct xp_counter_scope){ 1, -1, 0 }, why);
}

static int try_cycles(struct xp_trial *trial, struct xp_event *cycles, struct xp_error *why)
{
	int result;

	g_strlcpy(cycles->name, "cycles", sizeof(cycles->name));
	result = xp_trial_count(trial, cycles, why);
	if (!result)
		result = xp_trial_sample(trial, cycles, why);
	if (!result && (result = xp_pulse_cycles(cycles, true)))
		xp_refuse(why, result, "%s; record uses cpu-clock instead",
			  xp_pulse_fault_text(result));
	return result;
}

static int check_hardware(struct xp_error *why)
{
	g_autoptr(xp_catalog_t) catalog = NULL;
	g_autofree struct xp_event *parts = NULL;
	struct xp_trial trial = { 0 };
	size_t count = 0;
	int result = xp_catalog_open(NULL, 0, &catalog, why);

	trial.catalog = catalog;
	if (!result)
		result = xp_events_parse(catalog, "cycles/period=1000000/u", &parts, &count, why);
	for (size_t i = 0; i < count && !result; i++)
		result = try_cycles(&trial, &parts[i], why);
	return result ? result :
			xp_refuse(why, 0, "cycles can be sampled%s",
				  xp_host_has_watchdog() ?
					  "; the NMI watchdog holds a counter, which 'sudo sysctl "
					  "kernel.nmi_watchdog=0' frees" :
					  "");
}

static int check_tracing(struct xp_error *why)
{
	XP_AUTO_FD tracefs = xp_tracefs_open();

	if (tracefs == -ENODEV)
		return xp_refuse(why, tracefs, "this kernel was built without CONFIG_FTRACE");
	if (tracefs < 0 || faccessat(tracefs, "uprobe_events", W_OK, 0))
		return xp_refuse(
			why, -EACCES,
			"tracepoints and 'stat --function' need tracefs and uprobes; use sudo");
	return found(why, "tracepoints and 'stat --function' can be used");
}

static int check_brief_tasks(struct xp_error *why)
{
	struct xp_error cause;
	int result = check_system(&cause);

	if (result)
		return xp_refuse(why, result,
				 "those briefer than a sampling period are missed; use sudo");
	return found(why, "sampled, by counters on the CPUs while any are about");
}

static int check_kernel_names(struct xp_error *why)
{
	struct xp_kallsyms *table = xp_kallsyms_read(XP_KALLSYMS, XP_KALLSYMS_CORE);
	int64_t restriction = xp_host_sysctl("kptr_restrict", 0);

	if (table) {
		xp_kallsyms_free(table);
		return found(why, "/proc/kallsyms shows addresses");
	}
	return xp_refuse(why, -EACCES, "/proc/kallsyms hides its addresses; %s",
			 restriction > 1 ?
				 "run 'sudo sysctl kernel.kptr_restrict=1', and use sudo" :
				 "use sudo, or run 'sudo sysctl kernel.kptr_restrict=0 "
				 "kernel.perf_event_paranoid=1'");
}

/* How the rings of a default recording turned out. */
struct ring_trial {
	int result;
	struct xp_error failure, no_bpf;
	struct xp_demand demand;
	uint64_t ring_bytes;
	bool reads_python;
};

/* Only the first call maps them, for a moment, since loading BPF takes time. */
static const struct ring_trial *try_rings(void)
{
	static struct ring_trial trial;
	struct xp_rings rings;

	if (trial.demand.settings)
		return &trial;
	trial.demand = (struct xp_demand){ &xp_record_settings, xp_record_settings.default_hz,
					   XP_LARGEST_STACK_COPY, .bpf_copies = true,
					   .only_bpf_copies = true };
	trial.result = xp_rings_open(&rings, &trial.demand,
				     (struct xp_bpf_setup){ .most_bytes = XP_LARGEST_BPF_COPY },
				     &trial.failure);
	trial.ring_bytes = rings.sizes.samples;
	trial.no_bpf = rings.no_bpf;
	trial.reads_python = !trial.result && rings.stacks &&
			     xp_bpf_stacks_add_reader(rings.stacks, xp_runtime_python.reader, 1);
	xp_rings_close(&rings);
	return &trial;
}

static int check_bpf(struct xp_error *why)
{
	const struct ring_trial *trial = try_rings();

	if (!trial->demand.bpf_copies)
		return xp_refuse(
			why, -ENOTSUP,
			"perf copies the stacks, which costs more and reaches less far: %s",
			trial->no_bpf.message);
	return found(why, "copies just the stack in use, past missing pages and signal stacks");
}

static int check_stacks(struct xp_error *why)
{
	const struct ring_trial *trial = try_rings();
	uint64_t copy = xp_budget_stack_copy(&trial->demand, trial->ring_bytes);

	if (!xp_arch_native())
		return xp_refuse(why, -ENOTSUP,
				 "on this architecture they come from frame pointers; build with "
				 "-fno-omit-frame-pointer");
	if (trial->result)
		return xp_refuse(why, trial->result, "%s", trial->failure.message);
	if (trial->demand.bpf_copies)
		return found(why, "unwound without frame pointers, from up to 1 MiB of the stack");
	if (copy < trial->demand.stack_copy)
		return xp_refuse(why, -ENOMEM,
				 "locked memory allows only %" PRIu64
				 " KiB of each stack to be copied; "
				 "use sudo, or run 'sudo sysctl kernel.perf_event_mlock_kb=4096'",
				 copy / 1024);
	return found(why, "unwound without frame pointers, from the top 64 KiB of the stack");
}

static int check_joins(struct xp_error *why)
{
	struct xp_error cause;
	int result = xp_joins_are_possible(xp_arch_native()) ?
			     xp_live_stack_watcher_probe(&cause) :
			     xp_refuse(&cause, -ENOTSUP, "they are joined only on x86");

	if (result)
		return xp_refuse(why, result,
				 "without BPF, stacks beyond the copy stay truncated: %s",
				 cause.message);
	return xp_refuse(why, 0, "without BPF, a breakpoint completes stacks beyond the copy%s",
			 geteuid() && xp_host_sysctl("yama/ptrace_scope", 0) ?
				 "; for -p, run 'sudo sysctl kernel.yama.ptrace_scope=0'" :
				 "");
}

static int check_python(struct xp_error *why)
{
	const struct ring_trial *trial = try_rings();

	if (trial->reads_python)
		return found(why, "its functions are read at each sample, by BPF");
	return xp_refuse(why, -ENOTSUP, "its functions need 'record --runtimes=pause', or else %s",
			 trial->demand.bpf_copies ? "a kernel that accepts their BPF program" :
						    "BPF");
}

static bool may_trace_any(void)
{
	cap_t own = cap_get_proc();
	cap_flag_value_t value = CAP_CLEAR;

	cap_get_flag(own, CAP_SYS_PTRACE, CAP_EFFECTIVE, &value);
	cap_free(own);
	return value == CAP_SET;
}

static int check_runtimes(struct xp_error *why)
{
	enum {
		OF_DESCENDANTS = 1,
		WITH_CAPABILITY,
		NEVER
	};
	int64_t scope = xp_host_sysctl("yama/ptrace_scope", 0);

	if (scope >= NEVER)
		return xp_refuse(
			why, -EPERM,
			"kernel.yama.ptrace_scope = 3 forbids reading the names of Python, "
			"Java and JavaScript from memory, until a reboot");
	if (!scope || may_trace_any())
		return found(why, "names of Python, Java and JavaScript can be read from memory");
	return xp_refuse(why, -EPERM,
			 "names of Python, Java and JavaScript can%s; use sudo, or run "
			 "'sudo sysctl kernel.yama.ptrace_scope=0'",
			 scope == OF_DESCENDANTS ?
				 " be read from a command's memory, but not with -p" :
				 "not be read from memory");
}

static int check_rate(struct xp_error *why)
{
	int64_t limit = xp_host_sysctl("perf_event_max_sample_rate", 0);

	return xp_refuse(why, limit < (int64_t)xp_record_settings.default_hz ? -ERANGE : 0,
			 "up to %" PRId64 " Hz; 'sudo sysctl kernel.perf_event_max_sample_rate=N' "
			 "raises that",
			 limit);
}

static int check_descriptors(struct xp_error *why)
{
	enum {
		ENOUGH_THREADS = 100,
		COUNTERS_PER_CPU = 4 /* of a thread: the sideband, two clocks and a standby */
	};
	struct rlimit files = { 0 };
	uint64_t threads;

	getrlimit(RLIMIT_NOFILE, &files);
	threads = files.rlim_cur / COUNTERS_PER_CPU / (uint64_t)sysconf(_SC_NPROCESSORS_ONLN);
	return xp_refuse(why, threads < ENOUGH_THREADS ? -EMFILE : 0,
			 "enough for -p on about %s threads; 'ulimit -Hn N' as root raises that",
			 xp_text_count(threads).text);
}

static const struct {
	const char *subject;
	check *run;
} checks[] = {
	{ "own programs", check_own },
	{ "kernel mode", check_kernel },
	{ "kernel names", check_kernel_names },
	{ "hardware events", check_hardware },
	{ "tracing", check_tracing },
	{ "stacks", check_stacks },
	{ "BPF", check_bpf },
	{ "joins", check_joins },
	{ "runtimes", check_runtimes },
	{ "Python", check_python },
	{ "brief tasks", check_brief_tasks },
	{ "other users", check_others },
	{ "whole system", check_system },
	{ "sampling rate", check_rate },
	{ "descriptors", check_descriptors },
	{ "cache", xp_cache_probe },
};

static void print_line(const char *verdict, const char *subject, const char *message)
{
	g_autofree char *printable = xp_text_printable(message);
	g_autofree char *text = xp_text_wrap(printable, TEXT_COLUMN, xp_stdout_width());

	printf("%-8s %-*s%s\n", verdict, SUBJECT_WIDTH, subject, text);
	fflush(stdout);
}

static int run_checks(void)
{
	int status = EXIT_SUCCESS;

	for (size_t i = 0; i < G_N_ELEMENTS(checks); i++) {
		struct xp_error why;
		int result = checks[i].run(&why);

		print_line(result ? "LIMITED" : "ok", checks[i].subject, why.message);
		if (result && checks[i].run == check_own)
			status = XP_EXIT_FAILURE;
	}
	return status;
}

int xp_doctor_main(int argc, char **argv)
{
	int self_test = 0;
	const struct poptOption options[] = {
		{ "self-test", 0, POPT_ARG_NONE, &self_test, 0,
		  "Instead, count and sample work whose events are known", NULL },
		POPT_TABLEEND,
	};
	const struct xp_usage usage = {
		.name = "doctor",
		.synopsis = "[--self-test]",
		.about =
			"Shows what this user can profile on this machine, and how to lift each limit.\n"
			"The exit status is 1 if nothing can be profiled, or if the self-test fails.",
		.examples = "  xprof doctor\n"
			    "  xprof doctor --self-test\n",
		.options = options,
	};
	struct xp_original_state original_state;
	struct utsname host;
	struct xp_error why;

	xp_command_parse(&usage, argc, argv);
	/* The same raised limits as a recording has. */
	if (xp_original_state_take(&original_state, &why))
		return xp_say_error(&why, XP_EXIT_FAILURE);
	uname(&host);
	printf("Linux %s on %s, uid %u, kernel.perf_event_paranoid = %" PRId64 "\n\n", host.release,
	       host.machine, geteuid(), xp_host_sysctl("perf_event_paranoid", -1));
	if (self_test)
		return xp_self_test(print_line) ? EXIT_SUCCESS : XP_EXIT_FAILURE;
	return run_checks();
}
