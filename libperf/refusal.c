#include "libperf/refusal.h"

#include <inttypes.h>
#include <linux/capability.h>
#include <sys/prctl.h>
#include <sys/resource.h>
#include <sys/syscall.h>
#include <unistd.h>

#include "libperf/host.h"

static bool is_privileged(void)
{
	struct __user_cap_header_struct header = { .version = _LINUX_CAPABILITY_VERSION_3 };
	struct __user_cap_data_struct sets[_LINUX_CAPABILITY_U32S_3] = { 0 };

	return !syscall(SYS_capget, &header, sets) &&
	       ((sets[CAP_TO_INDEX(CAP_PERFMON)].effective & CAP_TO_MASK(CAP_PERFMON)) ||
		(sets[CAP_TO_INDEX(CAP_SYS_ADMIN)].effective & CAP_TO_MASK(CAP_SYS_ADMIN)));
}

static const char *verb(const struct perf_event_attr *attr)
{
	return attr->sample_period || attr->sample_type ? "sample" : "count";
}

static int explain_permission(const struct xp_refusal_facts *facts, int code, const char *name,
			      const struct perf_event_attr *attr, struct xp_counter_scope scope,
			      struct xp_error *err)
{
	bool by_cpu = scope.pid == -1 || (scope.flags & PERF_FLAG_PID_CGROUP);
	int needed = by_cpu ? 0 : attr->exclude_kernel ? 2 : 1;
	static const char *const what[] = { "the whole system", "kernel mode", "anything" };

	if (facts->seccomp && (code == -EPERM || facts->privileged))
		return xp_refuse(err, code,
				 "cannot %s %s: a seccomp filter, such as a container's, forbids "
				 "perf_event_open; give the container the capability with "
				 "'--cap-add PERFMON', or profile it from the host",
				 verb(attr), name);
	if (!facts->privileged && facts->paranoid > needed)
		return xp_refuse(err, code,
				 "an ordinary user may not %s %s while kernel.perf_event_paranoid "
				 "is %" PRId64 "; use sudo, or allow it with "
				 "'sudo sysctl kernel.perf_event_paranoid=%d'",
				 verb(attr), what[needed], facts->paranoid, needed);
	if (!by_cpu && scope.pid > 0)
		return xp_refuse(err, code,
				 "no permission to %s task %d: it is another user's, or it has "
				 "changed its privileges; use sudo",
				 verb(attr), scope.pid);
	return xp_refuse(
		err, code,
		"no permission to %s %s: this is root in a user namespace only, or a "
		"security module (SELinux, AppArmor, lockdown) forbids it; run xprof as root "
		"on the host, and look in the audit log",
		verb(attr), name);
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
		.privileged = is_privileged(),
		.seccomp = prctl(PR_GET_SECCOMP) > 0,
	};
	struct rlimit files = { 0 };

	getrlimit(RLIMIT_NOFILE, &files);
	facts.max_descriptors = files.rlim_cur;
	facts.perf_missing = facts.paranoid == INT64_MAX;
	return xp_refusal_explain(&facts, code, name, attr, scope, err);
}
