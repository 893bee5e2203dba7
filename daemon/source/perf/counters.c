#include "daemon/source/perf/counters.h"

#include <sys/ioctl.h>
#include <sys/resource.h>

#include "daemon/source/perf/split_clock.h"
#include "libbase/clock.h"
#include "libbase/file.h"
#include "libperf/host.h"
#include "libperf/refusal.h"

/* Each thread takes several counters on every CPU, which cost time and descriptors. */
enum {
	MANY_COUNTERS = 1 << 14
};

struct counter {
	struct xp_counter_role role; /* first, and its id too: the key of by_id */
	struct perf_event_attr attr;
	int fd;
	int cpu;
	enum xp_watch_kind kind;
	bool may_yield; /* it may have to share the hardware */
	bool stalled;
	struct xp_counter_value value; /* as last read; it stays when the counter is closed */
	/* Of a clock: its running time before the events started, and while standby ones ran. */
	uint64_t lead_ns, paused_ns, paused_at_ns;
	uint64_t lead_count; /* of a clock: its count before the events started */
};

struct watch {
	enum xp_watch_kind kind;
	int id;
	bool shared;
};

struct xp_counters {
	const struct xp_plan *plan;
	struct xp_rings *rings;
	const char *cpus;
	GPtrArray *all;
	GHashTable *by_id;
	GMutex lock; /* for changes to that, and for other threads */
	bool serves_pauses;
	size_t closed;
	uint64_t threads_counters, many;
	struct watch wide[3]; /* to repeat on a new CPU: the tasks', the target's, the wakings' */
	size_t wide_count;
	bool delayed; /* the events are yet to start, though the target may run */
	bool started; /* by xp_counters_enable_events() */
	bool standby;
	uint64_t changed_ns; /* when that last changed */
	struct xp_counter_value totals[XP_SIDEBAND + 1];
};

static void counter_free(void *data)
{
	struct counter *counter = data;

	xp_close(&counter->fd);
	g_free(counter);
}

static struct counter *counter_at(const struct xp_counters *counters, guint index)
{
	return counters->all->pdata[index];
}

struct xp_counters *xp_counters_new(const struct xp_plan *plan, struct xp_rings *rings,
				    const char *cpus, bool delayed)
{
	struct xp_counters *counters = g_new(struct xp_counters, 1);
	struct rlimit files = { 0 };

	getrlimit(RLIMIT_NOFILE, &files);
	*counters = (struct xp_counters){ .plan = plan,
					  .rings = rings,
					  .cpus = cpus,
					  .delayed = delayed,
					  .many = MIN(MANY_COUNTERS, files.rlim_cur / 4),
					  .all = g_ptr_array_new_with_free_func(counter_free),
					  .by_id = g_hash_table_new(g_int64_hash, g_int64_equal) };
	return counters;
}

void xp_counters_free(struct xp_counters *counters)
{
	if (!counters)
		return;
	g_hash_table_unref(counters->by_id);
	g_ptr_array_unref(counters->all);
	g_free(counters);
}

void xp_counters_serve_pauses(struct xp_counters *counters)
{
	counters->serves_pauses = true;
}

static bool has_events(enum xp_watch_kind kind)
{
	return kind != XP_WATCH_THREAD_TASKS && kind < XP_WATCH_TASKS;
}

static bool is_inherited_from_thread(enum xp_watch_kind kind)
{
	return kind == XP_WATCH_THREAD || kind == XP_WATCH_THREAD_TASKS;
}

/* One target on one CPU. */
struct placement {
	struct watch watch;
	guint cpu_index;
	int cpu;
	uint32_t group; /* of the last event */
	int leader_fd;
};

/* `wanted` has the attributes, and the event, share and set of its role. */
static int open_counter(struct xp_counters *counters, struct placement *placement,
			const struct counter *wanted, uint32_t group, struct xp_error *err)
{
	const struct xp_rings *rings = counters->rings;
	struct counter *counter = g_memdup2(wanted, sizeof(*wanted));
	struct perf_event_attr *attr = &counter->attr;
	enum xp_watch_kind kind = placement->watch.kind;
	bool sideband = counter->role.event == XP_SIDEBAND;
	bool follows = group && group == placement->group;
	size_t first_ring = sideband		     ? xp_rings_first_sideband(rings) :
			    counter->role.of_wakings ? rings->cpus->len :
						       0;
	const char *name = counters->plan->info[sideband ? 0 : counter->role.event].name;
	struct xp_counter_scope scope = {
		.pid = kind >= XP_WATCH_SYSTEM ? -1 : placement->watch.id,
		.cpu = placement->cpu,
		.flags = kind == XP_WATCH_CGROUP ? PERF_FLAG_PID_CGROUP : 0,
	};

	attr->inherit = kind == XP_WATCH_CHILD || is_inherited_from_thread(kind);
	attr->enable_on_exec = kind == XP_WATCH_CHILD && counter->role.set != XP_SET_STANDBY &&
			       (sideband || !counters->delayed);
	attr->exclude_idle |= placement->watch.shared && attr->type == PERF_TYPE_SOFTWARE;
	attr->disabled = !follows && kind < XP_WATCH_KERNEL;
	attr->wakeup_events = counters->serves_pauses && !sideband && !counter->role.of_wakings;
	counter->role.bpf_copies = xp_bpf_stacks_cover(rings->stacks, scope.cpu) &&
				   xp_bpf_stacks_suit(attr);
	if (counter->role.bpf_copies) {
		attr->sample_type &= ~(uint64_t)PERF_SAMPLE_STACK_USER;
		attr->sample_stack_user = 0;
		attr->exclude_callchain_user = true;
	}
	counter->role.ring = placement->cpu_index;
	counter->role.attr = attr;
	counter->role.observer.attached_tid = kind == XP_WATCH_THREAD ? (uint32_t)scope.pid : 0;
	counter->role.observer.sees_others = placement->watch.shared;
	counter->cpu = scope.cpu;
	counter->kind = kind;
	counter->may_yield = group || (attr->type != PERF_TYPE_SOFTWARE &&
				       attr->type != PERF_TYPE_TRACEPOINT);
	counter->fd = xp_counter_open_in(attr, scope, follows ? placement->leader_fd : -1);
	g_ptr_array_add(counters->all, counter);
	if (counter->fd < 0)
		return xp_refusal(counter->fd, name, attr, scope, err);
	if (!follows) {
		placement->group = group;
		placement->leader_fd = counter->fd;
	}
	if (ioctl(counter->fd, PERF_EVENT_IOC_ID, &counter->role.id) ||
	    ioctl(counter->fd, PERF_EVENT_IOC_SET_OUTPUT,
		  rings->fd[placement->cpu_index + first_ring]))
		return xp_fail(err, -errno, "cannot connect %s to the ring of CPU %d", name,
			       scope.cpu);
	if (counter->role.bpf_copies && xp_bpf_stacks_attach(rings->stacks, counter->fd))
		return xp_fail(err, -errno, "cannot attach the BPF program to %s (try --no-bpf)",
			       name);
	return 0;
}

static int open_sideband(struct xp_counters *counters, struct placement *placement,
			 struct xp_error *err)
{
	const struct watch *watch = &placement->watch;
	bool has_task_watch = watch->kind == XP_WATCH_LONE_THREAD ||
			      (counters->wide[0].kind == XP_WATCH_TASKS &&
			       watch->kind != XP_WATCH_TASKS);
	struct counter wanted = {
		.role = { .event = XP_SIDEBAND,
			  .share = 1,
			  .set = watch->shared ? XP_SET_STANDBY : XP_SET_ALWAYS },
		.attr = has_task_watch || watch->shared ? counters->plan->clock :
							  counters->plan->sideband,
	};
	int result;

	if (watch->kind == XP_WATCH_KERNEL) {
		wanted.attr = xp_plan_silent_event();
		wanted.attr.ksymbol = 1;
	} else if (watch->kind == XP_WATCH_THREAD_TASKS) {
		/* A clock would cost the thread time at each switch. */
		wanted.attr.config = PERF_COUNT_SW_DUMMY;
	}
	result = open_counter(counters, placement, &wanted, 0, err);
	if (result || !wanted.attr.mmap || !counters->rings->has_bells)
		return result;
	return xp_mapping_bells_open(&counters->rings->bells, placement->cpu_index, placement->cpu,
				     err);
}

bool xp_counters_need_shared(const struct xp_counters *counters)
{
	return counters->plan->standby == XP_STANDBY_SHARED &&
	       counters->threads_counters > counters->many;
}

static int open_wakings(struct xp_counters *counters, struct placement *placement, uint32_t event,
			const struct perf_event_attr *attr, struct xp_error *err)
{
	const struct counter wanted = { .role = { .event = event, .of_wakings = true },
					.attr = *attr };

	return open_counter(counters, placement, &wanted, 0, err);
}

static int open_event(struct xp_counters *counters, struct placement *placement, uint32_t event,
		      struct xp_error *err)
{
	const struct xp_plan *plan = counters->plan;
	const struct xp_event *planned = xp_plan_counter(plan, event, placement->cpu);
	bool shared = placement->watch.shared, has_standby = xp_plan_has_standby(plan, event);
	struct counter wanted = { .role.event = event };
	int result = 0;

	if (!planned || (shared ? !has_standby : has_standby && xp_counters_need_shared(counters)))
		return 0;
	wanted.role.set = shared ? XP_SET_STANDBY : has_standby ? XP_SET_USUAL : XP_SET_ALWAYS;
	for (unsigned twin = 0; twin < xp_split_clock_count(plan->split[event]) && !result;
	     twin++) {
		wanted.attr = planned->attr;
		wanted.role.share = xp_split_clock_tune(&wanted.attr, plan->split[event], twin);
		result = open_counter(counters, placement, &wanted, planned->group, err);
	}
	if (!result && (plan->info[event].flags & XP_EVENT_WAKERS))
		result = open_wakings(counters, placement, event, &plan->wakings.attr, err);
	if (result || !has_standby || plan->standby != XP_STANDBY_LIGHT)
		return result;
	/* The last counter again. Even if that was one of two twins, it has all the weight. */
	wanted.attr.sample_stack_user = (uint32_t)plan->light_copy;
	wanted.role.share = 1;
	wanted.role.set = XP_SET_STANDBY;
	wanted.role.reduced = true;
	return open_counter(counters, placement, &wanted, 0, err);
}

/* A wait that begins on a CPU that is sampled may end on one that is not. */
static int open_arrivals(struct xp_counters *counters, struct placement *placement,
			 struct xp_error *err)
{
	struct counter wanted = { .role = { .share = 1, .only_arrivals = true },
				  .attr = xp_plan_silent_event() };

	wanted.attr.context_switch = 1;
	for (; wanted.role.event < counters->plan->count; wanted.role.event++)
		if (xp_event_is(&counters->plan->info[wanted.role.event], XP_KIND_OFF_CPU))
			return open_counter(counters, placement, &wanted, 0, err);
	return 0;
}

static int open_switches(struct xp_counters *counters, struct placement *placement,
			 struct xp_error *err)
{
	struct counter wanted = { .role.for_pauses = true, .attr = xp_plan_silent_event() };

	wanted.attr.context_switch = 1;
	return open_counter(counters, placement, &wanted, 0, err);
}

static int open_on_cpu(struct xp_counters *counters, struct watch watch, guint cpu_index,
		       struct xp_error *err)
{
	int cpu = g_array_index(counters->rings->cpus, int, cpu_index), result;
	struct placement placement = { watch, cpu_index, cpu, 0, -1 };
	size_t events = has_events(watch.kind) ? counters->plan->count : 0;
	bool sampled = xp_cpu_list_allows(counters->cpus, cpu);

	if (events && !sampled)
		return 0;
	if (watch.kind == XP_WATCH_WAKINGS)
		return open_wakings(counters, &placement, (uint32_t)watch.id,
				    &counters->plan->wakings.of_cpus, err);
	result = open_sideband(counters, &placement, err);
	if (!result && !sampled && watch.kind == XP_WATCH_TASKS)
		result = open_arrivals(counters, &placement, err);
	if (!result && events && counters->serves_pauses && !watch.shared)
		result = open_switches(counters, &placement, err);
	for (uint32_t event = 0; event < events && !result; event++)
		result = open_event(counters, &placement, event, err);
	return result;
}

/* Keeps the counters from `first` on, or after a failure closes them. */
static int keep_new(struct xp_counters *counters, guint first, int result)
{
	G_GNUC_UNUSED g_autoptr(GMutexLocker) locker = g_mutex_locker_new(&counters->lock);

	if (result)
		g_ptr_array_set_size(counters->all, (int)first);
	for (guint i = first; i < counters->all->len; i++)
		g_hash_table_add(counters->by_id, counter_at(counters, i));
	return result;
}

static int open_on_all_cpus(struct xp_counters *counters, struct watch watch, struct xp_error *err)
{
	guint first = counters->all->len;
	int result = 0;

	for (guint cpu = 0; cpu < counters->rings->cpus->len && !result; cpu++)
		result = open_on_cpu(counters, watch, cpu, err);
	return keep_new(counters, first, result);
}

int xp_counters_watch(struct xp_counters *counters, enum xp_watch_kind kind, int id,
		      struct xp_error *err)
{
	struct watch watch = { kind, id, false };
	guint first = counters->all->len;
	int result = open_on_all_cpus(counters, watch, err);

	if (kind == XP_WATCH_THREAD)
		counters->threads_counters += counters->all->len - first;
	for (guint i = first; is_inherited_from_thread(kind) && i < counters->all->len; i++)
		if (counter_at(counters, i)->role.event == XP_SIDEBAND)
			ioctl(counter_at(counters, i)->fd, PERF_EVENT_IOC_ENABLE, 0);
	if (!result && kind >= XP_WATCH_CGROUP && kind != XP_WATCH_KERNEL)
		counters->wide[counters->wide_count++] = watch;
	return result;
}

static void retire(struct xp_counters *counters, struct counter *counter)
{
	if (counter->fd < 0)
		return;
	xp_counter_read(counter->fd, &counter->value);
	xp_close(&counter->fd);
	counter->stalled = true;
	counters->closed++;
}

int xp_counters_share(struct xp_counters *counters, int cgroup_fd, struct xp_error *err)
{
	struct watch watch = { cgroup_fd < 0 ? XP_WATCH_SYSTEM : XP_WATCH_CGROUP, cgroup_fd, true };
	guint earlier = counters->all->len;
	int result = open_on_all_cpus(counters, watch, err);

	for (guint i = 0; i < earlier && !result; i++)
		if (counter_at(counters, i)->role.observer.sees_others)
			retire(counters, counter_at(counters, i));
	return result;
}

bool xp_counters_cover(const struct xp_counters *counters, int cpu)
{
	for (guint i = counters->all->len; i-- > 0;) {
		const struct counter *counter = counter_at(counters, i);

		/* Only these clocks never pause. */
		if (counter->cpu == cpu && counter->role.event == XP_SIDEBAND &&
		    counter->kind >= XP_WATCH_SYSTEM)
			return !counter->stalled;
	}
	return false;
}

int xp_counters_join(struct xp_counters *counters, int cpu, struct xp_error *err)
{
	struct xp_rings *rings = counters->rings;
	guint index = 0, first = counters->all->len;
	int result = 0;

	for (guint i = 0; i < first; i++)
		if (counter_at(counters, i)->cpu == cpu)
			retire(counters, counter_at(counters, i));
	while (index < rings->cpus->len && g_array_index(rings->cpus, int, index) != cpu)
		index++;
	if (index == rings->cpus->len)
		result = xp_rings_add(rings, cpu, err);
	for (size_t i = 0; i < counters->wide_count && !result; i++)
		result = open_on_cpu(counters, counters->wide[i], index, err);
	result = keep_new(counters, first, result);
	for (guint i = first; i < counters->all->len; i++)
		if (counters->started || counter_at(counters, i)->role.event == XP_SIDEBAND)
			ioctl(counter_at(counters, i)->fd, PERF_EVENT_IOC_ENABLE, 0);
	return result;
}

static bool is_sideband(const struct counter *counter)
{
	return counter->role.event == XP_SIDEBAND && !counter->role.observer.sees_others;
}

/* Whether its time stands for the targets' CPU time. */
static bool is_clock(const struct counter *counter)
{
	return is_sideband(counter) && has_events(counter->kind);
}

static void control(struct xp_counters *counters, bool sideband, enum xp_counter_set set,
		    unsigned long request)
{
	for (guint i = 0; i < counters->all->len; i++) {
		const struct counter *counter = counter_at(counters, i);

		if (is_sideband(counter) == sideband && counter->role.set == set)
			ioctl(counter->fd, request, 0);
	}
}

void xp_counters_enable_sideband(struct xp_counters *counters)
{
	control(counters, true, XP_SET_ALWAYS, PERF_EVENT_IOC_ENABLE);
}

uint64_t xp_counters_enable_events(struct xp_counters *counters)
{
	uint64_t before_ns = 0;

	/* Of the targets' CPU time, only the rest matters. */
	for (guint i = 0; i < counters->all->len; i++) {
		struct counter *counter = counter_at(counters, i);
		struct xp_counter_value value = counter->value;

		if (!is_clock(counter))
			continue;
		if (counter->fd >= 0)
			xp_counter_read(counter->fd, &value);
		counter->lead_ns = value.running_ns;
		counter->lead_count = value.count;
		before_ns += value.count;
	}
	counters->delayed = false;
	counters->started = true;
	control(counters, false, XP_SET_ALWAYS, PERF_EVENT_IOC_ENABLE);
	control(counters, false, XP_SET_USUAL, PERF_EVENT_IOC_ENABLE);
	return before_ns;
}

/* A counter that shares the hardware is judged by the time in which it was on. */
static void note_pause(struct xp_counters *counters, bool begins)
{
	for (guint i = 0; i < counters->all->len; i++) {
		struct counter *counter = counter_at(counters, i);
		struct xp_counter_value value;

		if (!is_clock(counter) || xp_counter_read(counter->fd, &value))
			continue;
		if (begins)
			counter->paused_at_ns = value.running_ns;
		else
			counter->paused_ns += value.running_ns - counter->paused_at_ns;
	}
}

void xp_counters_set_standby(struct xp_counters *counters, bool standby)
{
	if (standby != counters->standby)
		note_pause(counters, standby);
	xp_counters_enable_sideband(counters);
	control(counters, false, XP_SET_ALWAYS, PERF_EVENT_IOC_ENABLE);
	control(counters, false, standby ? XP_SET_STANDBY : XP_SET_USUAL, PERF_EVENT_IOC_ENABLE);
	if (standby != counters->standby)
		counters->changed_ns = xp_now_ns();
	control(counters, false, standby ? XP_SET_USUAL : XP_SET_STANDBY, PERF_EVENT_IOC_DISABLE);
	counters->standby = standby;
}

bool xp_counters_are_on_standby(const struct xp_counters *counters)
{
	return counters->standby;
}

bool xp_counters_set_is_active(const struct xp_counters *counters, enum xp_counter_set set,
			       uint64_t time_ns)
{
	bool standby = counters->standby == (time_ns >= counters->changed_ns);

	return set == XP_SET_ALWAYS || standby == (set == XP_SET_STANDBY);
}

void xp_counters_disable(struct xp_counters *counters)
{
	for (int set = XP_SET_ALWAYS; set <= XP_SET_STANDBY; set++)
		control(counters, false, set, PERF_EVENT_IOC_DISABLE);
	control(counters, true, XP_SET_ALWAYS, PERF_EVENT_IOC_DISABLE);
}

const struct xp_counter_role *xp_counters_find(const struct xp_counters *counters, uint64_t id)
{
	return g_hash_table_lookup(counters->by_id, &id);
}

const struct xp_counter_role *xp_counters_find_locked(struct xp_counters *counters, uint64_t id)
{
	G_GNUC_UNUSED g_autoptr(GMutexLocker) locker = g_mutex_locker_new(&counters->lock);

	return xp_counters_find(counters, id);
}

size_t xp_counters_open_count(const struct xp_counters *counters)
{
	return counters->all->len - counters->closed;
}

bool xp_counters_know_loss(const struct xp_counters *counters)
{
	return counters->all->len && (counter_at(counters, 0)->attr.read_format & XP_FORMAT_LOST);
}

/* The time in which a counter was on, by the clock of its placement. */
static uint64_t time_on(const struct xp_counters *counters, const struct counter *counter,
			const struct counter *clock)
{
	uint64_t all_ns = clock->value.running_ns, paused_ns = clock->paused_ns;

	if (counter->role.set == XP_SET_ALWAYS || counter->role.observer.sees_others)
		return all_ns - MIN(all_ns, clock->lead_ns);
	paused_ns += counters->standby ? all_ns - MIN(all_ns, clock->paused_at_ns) : 0;
	return counter->role.set == XP_SET_STANDBY ?
		       paused_ns :
		       all_ns - MIN(all_ns, clock->lead_ns + paused_ns);
}

/* If a child exits while its counter waits for a turn, many kernels omit that from time_enabled. */
static bool may_lack_waits(const struct counter *counter)
{
	return counter->kind == XP_WATCH_CHILD && xp_counter_is_hardware(&counter->attr);
}

/*
 * In `all`, each sideband counter comes before the events of its target and CPU, and is their
 * clock. An event's own times cannot serve: for a cgroup the kernel's can be far too long, and a
 * task's counter is enabled while the task runs on other CPUs too. So they give only the share of
 * the time in which the event had no hardware counter.
 */
void xp_counters_read(struct xp_counters *counters)
{
	double due_ns[XP_SIDEBAND + 1] = { 0 }, missed_ns[XP_SIDEBAND + 1] = { 0 };
	const struct counter *clock = NULL;

	memset(counters->totals, 0, sizeof(counters->totals));
	for (guint i = 0; i < counters->all->len; i++) {
		struct counter *counter = counter_at(counters, i);
		uint32_t event = counter->role.event;
		struct xp_counter_value value = counter->value, *total = &counters->totals[event];
		uint64_t cpu_ns, on_ns, wanted_ns;
		double weight;

		if (counter->role.for_pauses)
			continue;
		if (counter->fd >= 0)
			xp_counter_read(counter->fd, &value);
		counter->stalled = value.count == counter->value.count;
		counter->value = value;
		total->lost += value.lost;
		if (event == XP_SIDEBAND)
			clock = counter;
		if (!clock || !has_events(counter->kind))
			continue;
		cpu_ns = clock->value.count - MIN(clock->value.count, clock->lead_count);
		if (!counter->role.observer.sees_others)
			total->count += xp_split_clock_part(value.count, counter->role.share);
		if (counter->role.set != XP_SET_STANDBY)
			total->enabled_ns += xp_split_clock_part(cpu_ns, counter->role.share);
		on_ns = time_on(counters, counter, clock);
		wanted_ns = may_lack_waits(counter) ? on_ns : MIN(value.enabled_ns, on_ns);
		weight = counter->role.share * (double)MIN(on_ns, cpu_ns);
		due_ns[event] += weight;
		if (counter->may_yield && value.running_ns < wanted_ns)
			missed_ns[event] += weight *
					    (1 - (double)value.running_ns / (double)wanted_ns);
	}
	for (size_t event = 0; event <= XP_SIDEBAND; event++) {
		struct xp_counter_value *total = &counters->totals[event];

		if (xp_counters_need_shared(counters))
			total->enabled_ns = counters->totals[XP_SIDEBAND].enabled_ns;
		total->running_ns = xp_split_clock_part(
			total->enabled_ns,
			missed_ns[event] ? 1 - missed_ns[event] / due_ns[event] : 1);
	}
}

struct xp_counter_value xp_counters_total(const struct xp_counters *counters, uint32_t event)
{
	return counters->totals[event];
}

uint64_t xp_counters_cpu_ns(const struct xp_counters *counters)
{
	return counters->totals[XP_SIDEBAND].running_ns;
}
