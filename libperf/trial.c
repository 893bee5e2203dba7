#include "libperf/trial.h"

#include <sched.h>
#include <string.h>

#include "libbase/file.h"
#include "libperf/host.h"
#include "libperf/pulse.h"
#include "libperf/refusal.h"

void xp_trial_clear(struct xp_trial *trial)
{
	g_clear_pointer(&trial->kept, g_array_unref);
}

/* Arm's PMUs list their offline CPUs too. Returns -1 if there are no others. */
static int online_cpu_of(const struct xp_event *event)
{
	g_autoptr(GArray) online = NULL;

	if (!*event->cpus)
		return sched_getcpu();
	online = xp_host_cpus();
	for (guint i = 0; online && i < online->len; i++)
		if (xp_cpu_list_allows(event->cpus, g_array_index(online, int, i)))
			return g_array_index(online, int, i);
	return -1;
}

struct xp_counter_scope xp_trial_scope(const struct xp_trial *trial, const struct xp_event *event)
{
	int cpu = trial->whole_cpus || event->system_only ? online_cpu_of(event) : -1;

	return (struct xp_counter_scope){ .pid = cpu < 0 ? 0 : -1, .cpu = cpu };
}

static GArray *descriptors_new(void)
{
	GArray *fds = g_array_new(FALSE, FALSE, sizeof(int));

	g_array_set_clear_func(fds, (GDestroyNotify)xp_close);
	return fds;
}

static struct perf_event_attr for_counting(const struct xp_event *event)
{
	struct perf_event_attr attr = event->attr;

	attr.disabled = 1;
	attr.precise_ip = attr.freq = 0;
	attr.sample_period = 0;
	return attr;
}

static int try_open(struct xp_trial *trial, const struct xp_event *event,
		    struct perf_event_attr attr)
{
	int fd = xp_counter_open(&attr, xp_trial_scope(trial, event));

	if (fd < 0 || attr.type != PERF_TYPE_TRACEPOINT)
		return fd < 0 ? fd : close(fd);
	if (!trial->kept)
		trial->kept = descriptors_new();
	g_array_append_val(trial->kept, fd);
	return 0;
}

/*
 * A core's event that includes guests is refused while a virtual machine has the PMU to itself,
 * and keeps such a machine from starting. But some PMUs refuse every exclusion, and AMD's hands a
 * precise event to one of those.
 */
int xp_trial_open(struct xp_trial *trial, const struct xp_event *event,
		  struct perf_event_attr *attr)
{
	int code;

	attr->exclude_guest |= trial->any_guests;
	code = try_open(trial, event, *attr);
	if (!trial->any_guests || (code != -EINVAL && code != -EOPNOTSUPP))
		return code;
	attr->exclude_guest = 0;
	attr->exclude_guest = try_open(trial, event, *attr) != 0;
	return attr->exclude_guest ? code : 0;
}

static int try_counting(struct xp_trial *trial, struct xp_event *event)
{
	struct perf_event_attr attr = for_counting(event);
	int code = xp_trial_open(trial, event, &attr);

	event->attr.exclude_guest = attr.exclude_guest;
	return code;
}

/* Whether it would count nothing with kernel mode excluded. */
static bool needs_kernel(const struct xp_event *event)
{
	const struct perf_event_attr *attr = &event->attr;

	if (attr->type != PERF_TYPE_SOFTWARE)
		return attr->type == PERF_TYPE_TRACEPOINT || event->system_only;
	/* The last is PERF_COUNT_SW_CGROUP_SWITCHES, which headers before Linux 5.13 lack. */
	return attr->config == PERF_COUNT_SW_CONTEXT_SWITCHES ||
	       attr->config == PERF_COUNT_SW_CPU_MIGRATIONS || attr->config == 11;
}

static bool is_denial(int code)
{
	return code == -EACCES || code == -EPERM;
}

static bool is_about_the_event(int code)
{
	return code == -EINVAL || code == -ENOENT || code == -EOPNOTSUPP || code == -ENODEV;
}

static int explain_circumstances(const struct xp_trial *trial, const struct xp_event *event,
				 int code, struct xp_error *err)
{
	struct xp_error why;

	xp_refusal(code, event->name, &event->attr, xp_trial_scope(trial, event), &why);
	if (is_denial(code) && needs_kernel(event))
		return xp_refuse(err, XP_NO_PERMISSION, "%s needs privilege: %s", event->name,
				 why.message);
	return xp_refuse(err,
			 is_denial(code)		   ? XP_NO_PERMISSION :
			 code == -EBUSY || code == -ENOSPC ? XP_COUNTERS_BUSY :
							     XP_REFUSED,
			 "%s", why.message);
}

static bool opens_on_the_host_alone(struct xp_trial *trial, const struct xp_event *event)
{
	struct perf_event_attr attr = for_counting(event);

	attr.exclude_host = 0;
	attr.exclude_guest = 1;
	return !try_open(trial, event, attr);
}

static int explain(struct xp_trial *trial, const struct xp_event *event, int code,
		   struct xp_error *err)
{
	struct perf_event_attr all_modes = for_counting(event);
	struct xp_event alone = *event;
	int other = code;

	if (!is_about_the_event(code) &&
	    (code != -ENOSPC || all_modes.type != PERF_TYPE_BREAKPOINT))
		return explain_circumstances(trial, event, code, err);
	if (code == -EOPNOTSUPP && !event->attr.exclude_guest &&
	    opens_on_the_host_alone(trial, event))
		return xp_refuse(
			err, XP_REFUSED,
			"the kernel refuses to count %s in guests: a virtual machine has the PMU to "
			"itself (a mediated PMU), or this CPU cannot; leave out the modifier G",
			event->name);
	all_modes.exclude_user = all_modes.exclude_kernel = all_modes.exclude_hv = 0;
	all_modes.exclude_idle = all_modes.exclude_host = all_modes.exclude_guest = 0;
	if (memcmp(&all_modes, &(struct perf_event_attr[]){ for_counting(event) },
		   sizeof(all_modes)) != 0)
		other = try_open(trial, event, all_modes);
	if (!other)
		return xp_refuse(
			err, XP_REFUSED,
			"the kernel refuses %s: its PMU cannot tell the modes apart; leave out "
			"the modifiers",
			event->name);
	/* A PMU with neither cores nor generic events, such as msr, has no user mode to fall to. */
	if (trial->kernel_denied && is_denial(other) && all_modes.type > PERF_TYPE_BREAKPOINT &&
	    !*event->cpus)
		return xp_refuse(
			err, XP_NO_PERMISSION,
			"%s needs privilege, or is refused: the kernel will not count it in "
			"user mode alone; use sudo",
			event->name);
	alone.attr = for_counting(event);
	alone.group = 0;
	return xp_event_explain(trial->catalog, &alone, -code, err);
}

/* Some POWER9 events open only beside another. */
static bool needs_its_group(const struct xp_event *event, int code)
{
	return code == -EINVAL && event->group && event->attr.type == PERF_TYPE_RAW;
}

/* Never refuses on the strength of a sysctl: root may do what it forbids. */
int xp_trial_count(struct xp_trial *trial, struct xp_event *event, struct xp_error *err)
{
	int code;

	trial->kernel_denied = false;
	trial->any_guests = xp_counter_is_hardware(&event->attr) && !event->system_only &&
			    !event->guests_chosen;
	if (event->attr.size > sizeof(event->attr))
		return xp_refuse(
			err, XP_REFUSED,
			"%s needs config3; build xprof with the headers of Linux 6.3 or later",
			event->name);
	code = try_counting(trial, event);
	if (is_denial(code) && !event->modes_chosen && !needs_kernel(event)) {
		event->attr.exclude_kernel = event->attr.exclude_hv = 1;
		trial->kernel_denied = true;
		code = try_counting(trial, event);
	}
	return code && !needs_its_group(event, code) ? explain(trial, event, code, err) : 0;
}

int xp_trial_sample(struct xp_trial *trial, struct xp_event *event, struct xp_error *err)
{
	struct perf_event_attr *attr = &event->attr;
	unsigned wanted = attr->precise_ip;
	int code;

	attr->disabled = 1;
	while ((code = xp_trial_open(trial, event, attr)) && attr->precise_ip)
		attr->precise_ip--;
	if (!code && attr->precise_ip < wanted && !event->most_precise)
		return xp_refuse(
			err, XP_REFUSED,
			"the kernel refuses %s: this CPU samples it with a precision of %u at "
			"most; :P takes the best that there is%s",
			event->name, (unsigned)attr->precise_ip,
			!attr->precise_ip && (attr->exclude_kernel || attr->exclude_user) ?
				". On AMD, more takes privilege and both modes." :
				"");
	if (!code || needs_its_group(event, code))
		return 0;
	if (attr->type == PERF_TYPE_SOFTWARE || !is_about_the_event(code) ||
	    (attr->freq &&
	     attr->sample_freq > (uint64_t)xp_host_sysctl("perf_event_max_sample_rate", INT64_MAX)))
		return explain_circumstances(trial, event, code, err);
	return xp_refuse(
		err, XP_NOT_ON_MODEL,
		"%s can be counted but not sampled here: its PMU has no overflow interrupt, "
		"or not at this period; use 'xprof stat', or '-e cpu-clock'",
		event->name);
}

static int refuse_member(const struct xp_event *leader, const struct xp_event *member, guint taken,
			 int code, struct xp_error *err)
{
	if (member->system_only != leader->system_only ||
	    (*member->pmu && *leader->pmu && member->pmu != leader->pmu))
		return xp_refuse(err, XP_REFUSED,
				 "the kernel refuses the group of %s: %s belongs to another PMU",
				 leader->name, member->name);
	return xp_refuse(
		err, XP_GROUP_TOO_LARGE,
		"the group of %s is too large: the kernel took %u event%s, and has no counter "
		"left that suits %s (%s); split it, or leave out the braces so that the events "
		"take turns",
		leader->name, taken, taken == 1 ? "" : "s", member->name, g_strerror(-code));
}

/* The counters of `events`' group that would share a CPU with `member`. */
static int try_group(struct xp_trial *trial, const struct xp_event *events,
		     const struct xp_event *end, const struct xp_event *member,
		     struct xp_error *err)
{
	g_autoptr(GArray) fds = descriptors_new();
	const struct xp_event *leader = NULL;

	for (const struct xp_event *event = events; event < end; event++) {
		struct perf_event_attr attr = for_counting(event);
		int fd;

		if (*event->cpus && event->pmu != member->pmu &&
		    (event->part || (event + 1 < end && event[1].part)))
			continue;
		/* Arm's driver leaves a disabled member out when it checks that a group fits. */
		attr.disabled = !leader;
		attr.enable_on_exec = !leader;
		fd = xp_counter_open_in(&attr, xp_trial_scope(trial, member),
					leader ? g_array_index(fds, int, 0) : -1);
		if (leader && (fd == -EINVAL || fd == -ENOSPC || fd == -E2BIG) &&
		    !try_open(trial, event, for_counting(event)))
			return refuse_member(leader, event, fds->len, fd, err);
		if (fd < 0)
			return explain(trial, event, fd, err);
		g_array_append_val(fds, fd);
		leader = leader ? leader : event;
	}
	return 0;
}

int xp_trial_groups(struct xp_trial *trial, const struct xp_event *events, size_t count,
		    struct xp_error *err)
{
	int result = 0;

	for (const struct xp_event *first = events, *end; first < events + count && !result;
	     first = end) {
		const struct xp_event *tried = NULL;

		for (end = first + 1; end < events + count && end->group == first->group;)
			end++;
		for (const struct xp_event *member = first; first->group && member < end && !result;
		     member++) {
			/* Once for each PMU of the first member that is tied to some CPUs. */
			if (tried && !member->part)
				break;
			if (*member->cpus || member + 1 == end)
				result = try_group(trial, first, end, tried = member, err);
		}
	}
	return result;
}
