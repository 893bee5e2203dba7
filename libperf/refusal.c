#include "libperf/refusal.h"

#include <inttypes.h>
#include <linux/capability.h>
#include <string.h>
#include <sys/prctl.h>
#include <sys/resource.h>
#include <sys/syscall.h>
#include <unistd.h>

#include "libbase/file.h"
#include "libperf/host.h"

enum {
	/* Mainline treats any higher value like this one. */
	MAINLINE_PARANOID = 2
};

static bool has_capability(int capability)
{
	struct __user_cap_header_struct header = { .version = _LINUX_CAPABILITY_VERSION_3 };
	struct __user_cap_data_struct sets[_LINUX_CAPABILITY_U32S_3] = { 0 };

	return !syscall(SYS_capget, &header, sets) &&
	       (sets[CAP_TO_INDEX(capability)].effective & CAP_TO_MASK(capability));
}

/* The first one maps all 2^32 - 1 users. */
static bool is_in_user_namespace(void)
{
	g_autofree char *map = xp_file_text("/proc/self/uid_map");

	return map && !strstr(map, " 4294967295");
}

static const char *verb(const struct perf_event_attr *attr)
{
	return attr->sample_period || attr->sample_type ? "sample" : "count";
}

/* The usual filters of containers let the call through with the capability. */
static const char *cure_of_filter(const struct xp_refusal_facts *facts)
{
	if (facts->privileged)
		return "the process has its capabilities, so allow the call in the filter (Docker's "
		       "'--security-opt seccomp=PROFILE', systemd's SystemCallFilter=)";
	if (facts->paranoid > MAINLINE_PARANOID)
		return "give the container '--cap-add PERFMON' and set "
		       "kernel.perf_event_paranoid=2 on the host, or give it '--cap-add SYS_ADMIN'";
	return "give the container the capability with '--cap-add PERFMON'";
}

/* Returns 0 if the sysctl is not the cause. */
static int explain_paranoia(const struct xp_refusal_facts *facts, int code,
			    const struct perf_event_attr *attr, bool by_cpu, struct xp_error *err)
{
	int needed = by_cpu ? 0 : attr->exclude_kernel ? 2 : 1;
	static const char *const what[] = { "the whole system", "kernel mode", "anything" };
	bool beyond_mainline = facts->paranoid > MAINLINE_PARANOID;

	if (facts->paranoid <= needed || facts->perf_missing)
		return 0;
	if (facts->in_user_namespace)
		return xp_refuse(
			err, code,
			"a user namespace may not %s %s while kernel.perf_event_paranoid is "
			"%" PRId64 ", whatever its capabilities; on the host, run xprof as "
			"root or 'sudo sysctl kernel.perf_event_paranoid=%d'",
			verb(attr), what[needed], facts->paranoid, needed);
	if (facts->only_perfmon && beyond_mainline)
		return xp_refuse(err, code,
				 "kernel.perf_event_paranoid is %" PRId64
				 ", and above 2 Debian's and "
				 "Ubuntu's kernels want CAP_SYS_ADMIN; give xprof that, or run "
				 "'sudo sysctl kernel.perf_event_paranoid=2' on the host",
				 facts->paranoid);
	if (facts->privileged)
		return 0;
	if (facts->is_root)
		return xp_refuse(err, code,
				 "root without its capabilities may not %s %s while "
				 "kernel.perf_event_paranoid is %" PRId64
				 "; give it CAP_%s, or run "
				 "'sudo sysctl kernel.perf_event_paranoid=%d' on the host",
				 verb(attr), what[needed], facts->paranoid,
				 beyond_mainline ? "SYS_ADMIN" : "PERFMON", needed);
	return xp_refuse(err, code,
			 "an ordinary user may not %s %s while kernel.perf_event_paranoid "
			 "is %" PRId64 "; use sudo, or allow it with "
			 "'sudo sysctl kernel.perf_event_paranoid=%d'",
			 verb(attr), what[needed], facts->paranoid, needed);
}

/* Filters answer EPERM as a rule, and the kernel's own checks EACCES. */
static int explain_permission(const struct xp_refusal_facts *facts, int code, const char *name,
			      const struct perf_event_attr *attr, struct xp_counter_scope scope,
			      struct xp_error *err)
{
	bool by_cpu = scope.pid == -1 || (scope.flags & PERF_FLAG_PID_CGROUP);

	if (facts->seccomp && code == -EPERM)
		return xp_refuse(err, code,
				 "cannot %s %s: a seccomp filter, such as a container's, forbids "
				 "perf_event_open; %s, or profile from the host",
				 verb(attr), name, cure_of_filter(facts));
	if (explain_paranoia(facts, code, attr, by_cpu, err))
		return code;
	if (!by_cpu && scope.pid > 0)
		return xp_refuse(err, code,
				 "no permission to %s task %d: it is another user's, or it has "
				 "changed its privileges; %s",
				 verb(attr), scope.pid,
				 facts->privileged || facts->is_root ?
					 "xprof needs CAP_SYS_PTRACE on the host, and no security "
					 "module against it" :
					 "use sudo");
	return xp_refuse(
		err, code,
		"no permission to %s %s: %s%sa security module (SELinux, AppArmor, "
		"lockdown) forbids it; look in the audit log, or run xprof as root on "
		"the host",
		verb(attr), name,
		facts->in_user_namespace ? "it takes more than a user namespace gives, or " : "",
		facts->seccomp ? "a seccomp filter or " : "");
}

static int explain_absence(int code, const char *name, const struct perf_event_attr *attr,
			   struct xp_error *err)
{
	if (attr->type == PERF_TYPE_SOFTWARE)
		return xp_refuse(err, code,
				 "this kernel cannot %s %s in this way (%s); xprof needs Linux 5.4 "
				 "or later, and a sandbox such as gVisor will not do",
				 verb(attr), name, g_strerror(-code));
	return xp_refuse(err, code, "the kernel refuses to %s %s for this target: %s", verb(attr),
			 name, g_strerror(-code));
}

int xp_refusal_explain(const struct xp_refusal_facts *facts, int code, const char *name,
		       const struct perf_event_attr *attr, struct xp_counter_scope scope,
		       struct xp_error *err)
{
	switch (-code) {
	case EACCES:
	case EPERM:
		return explain_permission(facts, code, name, attr, scope, err);
	case EINVAL:
		if (attr->freq && attr->sample_freq > (uint64_t)facts->max_sample_rate)
			return xp_refuse(
				err, code,
				"%" PRIu64 " Hz is above this kernel's limit of %" PRId64 " Hz; "
				"lower -F, or raise the limit with "
				"'sudo sysctl kernel.perf_event_max_sample_rate=%" PRIu64 "'",
				(uint64_t)attr->sample_freq, facts->max_sample_rate,
				(uint64_t)attr->sample_freq);
		return explain_absence(code, name, attr, err);
	case ENOENT:
	case ENODEV:
	case EOPNOTSUPP:
	case E2BIG:
		return explain_absence(code, name, attr, err);
	case ENOSYS:
		return xp_refuse(
			err, code, "perf_event_open is not available: %s",
			facts->perf_missing ?
				"boot a kernel built with CONFIG_PERF_EVENTS" :
				"a sandbox or an emulator hides it; run xprof outside that");
	case EMFILE:
	case ENFILE:
		return xp_refuse(
			err, code,
			"out of file descriptors (the limit is %" PRIu64 "): each event takes "
			"one for every thread on every CPU; raise the limit with 'ulimit -Hn' "
			"as root, or use -a",
			facts->max_descriptors);
	case EBUSY:
	case ENOSPC:
		return xp_refuse(err, code,
				 "cannot %s %s: another program holds the CPU's counters; stop it, "
				 "or use '-e cpu-clock'",
				 verb(attr), name);
	case ESRCH:
		return xp_refuse(err, code, "there is no process %d; it may have just exited",
				 scope.pid);
	case ENOMEM:
		return xp_refuse(
			err, code,
			"the kernel has no memory for the event %s; free some, or sample fewer "
			"threads",
			name);
	default:
		return xp_refuse(err, code, "the kernel refuses to %s %s: %s; try 'xprof doctor'",
				 verb(attr), name, g_strerror(-code));
	}
}

int xp_refusal(int code, const char *name, const struct perf_event_attr *attr,
	       struct xp_counter_scope scope, struct xp_error *err)
{
	struct xp_refusal_facts facts = {
		.paranoid = xp_host_sysctl("perf_event_paranoid", INT64_MAX),
		.max_sample_rate = xp_host_sysctl("perf_event_max_sample_rate", INT64_MAX),
		.privileged = has_capability(CAP_PERFMON) || has_capability(CAP_SYS_ADMIN),
		.only_perfmon = has_capability(CAP_PERFMON) && !has_capability(CAP_SYS_ADMIN),
		.in_user_namespace = is_in_user_namespace(),
		.is_root = !geteuid(),
		.seccomp = prctl(PR_GET_SECCOMP) > 0,
	};
	struct rlimit files = { 0 };

	getrlimit(RLIMIT_NOFILE, &files);
	facts.max_descriptors = files.rlim_cur;
	facts.perf_missing = facts.paranoid == INT64_MAX;
	return xp_refusal_explain(&facts, code, name, attr, scope, err);
}

const char *xp_refusal_of_counters(void)
{
	return xp_host_has_watchdog() ?
		       "The NMI watchdog holds one of the counters; free it with 'sudo sysctl "
		       "kernel.nmi_watchdog=0', or choose fewer events." :
		       "Other events held the counters, perhaps another program's (the NMI watchdog is "
		       "off); stop that, choose fewer events, or run for longer.";
}
