/* The meter that counts everything that its targets do. */
#include <string.h>
#include <sys/ioctl.h>

#include "commands/stat/meter.h"
#include "libbase/clock.h"
#include "libbase/file.h"
#include "libevents/catalog.h"
#include "libperf/host.h"
#include "libperf/refusal.h"

/* Any core has room for so many events at once, beside the NMI watchdog's. */
enum {
	SURE_COUNTERS = 4
};

/* Counters are read one after another. */
#define CLOCKS_APART_NS (5 * XP_MS)

struct counter {
	int fd; /* first, for xp_close() */
	guint event;
	bool leads, is_hardware;
	const char *cpus; /* the kind of core to which it or its group is tied; "" for none */
	bool is_further;  /* its event has an earlier counter in the watch, for another kind */
	struct xp_count credited;
};

/*
 * A count is scaled by how long its counter should have run, and the kernel's time_enabled does
 * not always tell that. For a counter that is tied to some CPUs, it includes the task's time on
 * others. And if a child exits while the counter is waiting for its turn, many kernels leave that
 * wait out. A software clock never waits, so its running time on the same CPUs is used.
 */
struct clock {
	int fd; /* first, likewise */
	int cpu;
	uint64_t running_ns;
};

/* The counters that watch one target, on one CPU or on all. */
struct watch {
	struct xp_subject *subject;
	GArray *counters, *clocks;
	struct xp_counter_scope scope;
	bool at_exec;
};

struct totals {
	struct xp_meter meter;
	const struct xp_stat_request *request;
	const struct xp_choice *choice;
	struct xp_count_set *set;
	GArray *cpus;
	GPtrArray *watches;
	bool by_cpu;	   /* tasks get counters for each CPU */
	bool has_hardware; /* tasks get a clock */
	bool needs_clocks; /* tasks get a clock for each CPU, at least */
	GPtrArray *kinds;  /* of core: "", and then the lists of CPUs to which events are tied */
	bool started;
};

static void watch_free(void *data)
{
	struct watch *watch = data;

	g_array_unref(watch->counters);
	g_array_unref(watch->clocks);
	g_free(watch);
}

/*
 * A thread that is being created just as a counter is enabled may inherit it disabled, and pass
 * that on. So those of a running task count from their opening, and start() sets the excess aside.
 */
static struct perf_event_attr attr_for(const struct totals *totals, struct perf_event_attr attr,
				       const struct xp_task *task, bool leads)
{
	attr.inherit = task && task->inherit;
	attr.disabled = leads && ((!totals->started && !attr.inherit) || (task && task->at_exec));
	attr.enable_on_exec = leads && task && task->at_exec;
	return attr;
}

/*
 * A member that joins a running group may lie idle until the task is next scheduled. One more
 * counter like the leader makes the kernel schedule the group anew.
 */
static void reschedule(struct perf_event_attr leader, struct xp_counter_scope scope)
{
	int fd = leader.disabled ? -1 : xp_counter_open(&leader, scope);

	xp_close(&fd);
}

/*
 * Whether a task's event goes with those of one kind of core, or for "" with the rest. A group
 * stays on one PMU, so its software events are opened once for each.
 */
static bool is_of_kind(const GArray *events, const struct xp_event *event, const char *cpus)
{
	bool tied = false;

	if (*event->cpus || !event->group)
		return !strcmp(event->cpus, cpus);
	for (guint i = 0; i < events->len; i++) {
		const struct xp_event *member = XP_EVENT_AT(events, i);

		if (member->group == event->group && *member->cpus && !strcmp(member->cpus, cpus))
			return true;
		tied |= member->group == event->group && *member->cpus;
	}
	return !tied && !*cpus;
}

static bool has_counter(const struct watch *watch, guint event)
{
	for (guint i = 0; i < watch->counters->len; i++)
		if (g_array_index(watch->counters, struct counter, i).event == event)
			return true;
	return false;
}

/* `cpus` is a kind of core, for a watch on all CPUs. */
static int open_counters(const struct totals *totals, struct watch *watch,
			 const struct xp_task *task, const char *cpus, struct xp_error *err)
{
	const GArray *events = totals->choice->selection.events;
	bool only_packages = !task && !totals->request->whole_cpus;
	uint32_t group = 0;
	struct perf_event_attr leader = { 0 };
	int leader_fd = -1;

	for (guint i = 0; i < events->len; i++) {
		const struct xp_event *event = XP_EVENT_AT(events, i);
		struct counter counter = { -1, g_array_index(totals->choice->event_of, guint, i),
					   .leads = !event->group || event->group != group,
					   .is_hardware = xp_counter_is_hardware(&event->attr),
					   .cpus = cpus };
		struct perf_event_attr attr = attr_for(totals, event->attr, task, counter.leads);

		if ((event->system_only ? task != NULL : only_packages) ||
		    !(watch->scope.cpu < 0 ? is_of_kind(events, event, cpus) :
					     xp_cpu_list_allows(event->cpus, watch->scope.cpu)))
			continue;
		counter.is_further = has_counter(watch, counter.event);
		counter.fd = xp_counter_open_in(&attr, watch->scope,
						counter.leads ? -1 : leader_fd);
		if (counter.fd < 0)
			return xp_refusal(counter.fd, event->name, &attr, watch->scope, err);
		g_array_append_val(watch->counters, counter);
		if (counter.leads) {
			group = event->group;
			leader = attr;
			leader_fd = counter.fd;
		} else {
			reschedule(leader, watch->scope);
		}
	}
	return 0;
}

static int open_clock(const struct totals *totals, struct watch *watch, const struct xp_task *task,
		      int cpu, struct xp_error *err)
{
	const struct perf_event_attr dummy = { .type = PERF_TYPE_SOFTWARE,
					       .config = PERF_COUNT_SW_DUMMY,
					       .exclude_kernel = 1 };
	struct perf_event_attr attr = attr_for(totals, dummy, task, true);
	struct xp_counter_scope scope = { watch->scope.pid, cpu, 0 };
	struct clock clock = { xp_counter_open(&attr, scope), cpu, 0 };

	if (clock.fd < 0)
		return xp_refusal(clock.fd, "events", &attr, scope, err);
	g_array_append_val(watch->clocks, clock);
	return 0;
}

/* `task` is NULL for a whole CPU. */
static int add_watch(struct totals *totals, const struct xp_task *task, int cpu,
		     struct xp_subject *subject, struct xp_error *err)
{
	struct watch *watch = g_new(struct watch, 1);
	int result = 0;

	*watch = (struct watch){ subject,
				 g_array_new(FALSE, FALSE, sizeof(struct counter)),
				 g_array_new(FALSE, FALSE, sizeof(struct clock)),
				 { task ? (int)task->tid : -1, cpu, 0 },
				 task && task->at_exec };
	g_array_set_clear_func(watch->counters, (GDestroyNotify)xp_close);
	g_array_set_clear_func(watch->clocks, (GDestroyNotify)xp_close);
	g_ptr_array_add(totals->watches, watch);
	for (guint i = 0; i < (cpu < 0 ? totals->kinds->len : 1) && !result; i++)
		result = open_counters(totals, watch, task, totals->kinds->pdata[i], err);
	if (result || !task || (cpu < 0 && !totals->has_hardware))
		return result;
	if (cpu >= 0 || !totals->needs_clocks)
		return open_clock(totals, watch, task, cpu, err);
	for (guint i = 0; i < totals->cpus->len && !result; i++)
		result = open_clock(totals, watch, task, g_array_index(totals->cpus, int, i), err);
	return result;
}

static struct xp_subject *subject_of_cpu(const struct totals *totals, guint index)
{
	return totals->set->subjects->pdata[totals->request->per_cpu ? index : 0];
}

static int watch_task(struct xp_meter *meter, struct xp_task task, struct xp_error *err)
{
	struct totals *totals = (struct totals *)meter;
	struct xp_subject *own = NULL;
	guint first = totals->watches->len;
	int result = 0;

	if (totals->request->per_thread) {
		own = xp_count_set_add(totals->set, -1, -1);
		own->pid = task.pid;
		own->tid = task.tid;
		xp_procfs_comm(task.pid, task.tid, own->comm);
	}
	for (guint i = 0; i < (totals->by_cpu ? totals->cpus->len : 1) && !result; i++)
		result = add_watch(totals, &task,
				   totals->by_cpu ? g_array_index(totals->cpus, int, i) : -1,
				   own ? own : subject_of_cpu(totals, i), err);
	if (result)
		g_ptr_array_set_size(totals->watches, (int)first);
	if (result && own)
		g_ptr_array_remove(totals->set->subjects, own);
	return result;
}

/* For tasks, that is only the events of whole packages. */
static int watch_cpus(struct xp_meter *meter, struct xp_error *err)
{
	struct totals *totals = (struct totals *)meter;
	int result = 0;

	for (guint i = 0; i < totals->cpus->len && !result && !totals->request->per_thread; i++)
		result = add_watch(totals, NULL, g_array_index(totals->cpus, int, i),
				   subject_of_cpu(totals, i), err);
	return result;
}

static void control_clocks(const struct watch *watch, unsigned long request)
{
	for (guint i = 0; i < watch->clocks->len; i++)
		ioctl(g_array_index(watch->clocks, struct clock, i).fd, request, 0);
}

/* Clocks start last and stop first, or a counter would seem to have missed the difference. */
static void control(const struct totals *totals, unsigned long request)
{
	for (guint i = 0; i < totals->watches->len; i++) {
		const struct watch *watch = totals->watches->pdata[i];

		if (watch->at_exec && request == PERF_EVENT_IOC_ENABLE)
			continue;
		if (request == PERF_EVENT_IOC_DISABLE)
			control_clocks(watch, request);
		for (guint k = 0; k < watch->counters->len; k++)
			if (g_array_index(watch->counters, struct counter, k).leads)
				ioctl(g_array_index(watch->counters, struct counter, k).fd, request,
				      0);
		if (request == PERF_EVENT_IOC_ENABLE)
			control_clocks(watch, request);
	}
}

/* How long the counter should have run. A clock for all CPUs is credited once to each event. */
static uint64_t due_ns_of(const struct watch *watch, const struct counter *counter,
			  uint64_t enabled_ns)
{
	uint64_t clocks_ns = 0;

	if (!watch->clocks->len)
		return enabled_ns;
	for (guint i = 0; i < watch->clocks->len; i++) {
		const struct clock *clock = &g_array_index(watch->clocks, struct clock, i);

		if (clock->cpu < 0 ? !counter->is_further :
				     xp_cpu_list_allows(counter->cpus, clock->cpu))
			clocks_ns += clock->running_ns;
	}
	if (watch->scope.cpu >= 0)
		return counter->is_hardware ? clocks_ns : MIN(enabled_ns, clocks_ns);
	return *counter->cpus ? clocks_ns : MAX(enabled_ns, clocks_ns);
}

/* What the counters of one event have added since the last reading. */
struct change {
	struct xp_count sum;
	double estimate;   /* their counts, each scaled by its own times */
	uint64_t seen_ns;  /* the due time of those that ran */
	bool times_differ; /* one ran for longer than it was due, so only the sums mean anything */
};

static void read_counter(const struct watch *watch, struct counter *counter, struct change *change)
{
	struct xp_count now, *before = &counter->credited;
	struct xp_counter_value value;
	double due_ns, running_ns;

	if (xp_counter_read(counter->fd, &value))
		return;
	now = (struct xp_count){ value.count, due_ns_of(watch, counter, value.enabled_ns),
				 value.running_ns };
	/* A pinned event that lost its counter reads as nothing. */
	if (now.due_ns < before->due_ns || now.running_ns < before->running_ns)
		return;
	due_ns = (double)(now.due_ns - before->due_ns);
	running_ns = (double)(now.running_ns - before->running_ns);
	change->sum.raw += now.raw - before->raw;
	change->sum.due_ns += now.due_ns - before->due_ns;
	change->sum.running_ns += now.running_ns - before->running_ns;
	if (running_ns > 0) {
		change->estimate += (double)(now.raw - before->raw) * MAX(due_ns / running_ns, 1);
		change->seen_ns += now.due_ns - before->due_ns;
	}
	change->times_differ |= running_ns > due_ns + CLOCKS_APART_NS;
	*before = now;
}

/*
 * Kinds of core differ in their speed and in their number of counters, so each is scaled by itself.
 * This is the running time by which the sum of their counts scales to the same.
 */
static uint64_t running_ns_of(const struct watch *watch, const struct change *change)
{
	if (watch->clocks->len < 2 || change->times_differ || change->estimate == 0)
		return change->sum.running_ns;
	return (uint64_t)((double)change->seen_ns * (double)change->sum.raw / change->estimate);
}

static void read_watch(const struct totals *totals, struct watch *watch)
{
	g_autofree struct change *changes = g_new0(struct change, totals->set->events);
	struct xp_subject *subject = watch->subject;
	struct xp_counter_value value;

	for (guint i = 0; i < watch->clocks->len; i++) {
		struct clock *clock = &g_array_index(watch->clocks, struct clock, i);

		if (!xp_counter_read(clock->fd, &value))
			clock->running_ns = value.running_ns;
	}
	for (guint i = 0; i < watch->counters->len; i++) {
		struct counter *counter = &g_array_index(watch->counters, struct counter, i);

		read_counter(watch, counter, &changes[counter->event]);
	}
	for (guint event = 0; event < totals->set->events; event++) {
		subject->counts[event].raw += changes[event].sum.raw;
		subject->counts[event].due_ns += changes[event].sum.due_ns;
		subject->counts[event].running_ns += running_ns_of(watch, &changes[event]);
	}
	if (subject->tid)
		xp_procfs_comm(subject->pid, (uint32_t)watch->scope.pid, subject->comm);
}

static void start(struct xp_meter *meter)
{
	struct totals *totals = (struct totals *)meter;

	for (guint i = 0; totals->request->pids->len && i < totals->watches->len; i++) {
		struct watch *watch = totals->watches->pdata[i];

		read_watch(totals, watch);
		memset(watch->subject->counts, 0,
		       totals->set->events * sizeof(*watch->subject->counts));
	}
	control(totals, PERF_EVENT_IOC_ENABLE);
	totals->started = true;
}

static void read_all(struct xp_meter *meter, bool last)
{
	struct totals *totals = (struct totals *)meter;

	if (last)
		control(totals, PERF_EVENT_IOC_DISABLE);
	for (guint i = 0; i < totals->watches->len; i++)
		read_watch(totals, totals->watches->pdata[i]);
}

static void end_task(struct xp_meter *meter, uint32_t tid)
{
	GPtrArray *watches = ((struct totals *)meter)->watches;

	for (guint i = watches->len; i-- > 0;) {
		if (((const struct watch *)watches->pdata[i])->scope.pid != (int)tid)
			continue;
		read_watch((struct totals *)meter, watches->pdata[i]);
		g_ptr_array_remove_index_fast(watches, i);
	}
}

static void exec_task(struct xp_meter *meter, uint32_t former_tid, uint32_t tid)
{
	GPtrArray *watches = ((struct totals *)meter)->watches;

	for (guint i = 0; i < watches->len; i++) {
		struct watch *watch = watches->pdata[i];

		if (watch->scope.pid == (int)former_tid)
			watch->scope.pid = (int)tid;
	}
}

static void close_all(struct xp_meter *meter)
{
	struct totals *totals = (struct totals *)meter;

	g_ptr_array_unref(totals->watches);
	g_array_unref(totals->cpus);
	g_ptr_array_unref(totals->kinds);
	g_free(totals);
}

/*
 * Where each event has a counter on every CPU, and none takes turns, the counts just add up.
 * Otherwise it matters how long a task ran on each kind of core.
 */
static void find_kinds(struct totals *totals)
{
	const GArray *events = totals->choice->selection.events;
	guint tied = 0, counters = 0;

	totals->kinds = g_ptr_array_new();
	g_ptr_array_add(totals->kinds, "");
	for (guint i = 0; i < events->len; i++) {
		const struct xp_event *event = XP_EVENT_AT(events, i);

		totals->has_hardware |= xp_counter_is_hardware(&event->attr) && !event->system_only;
		if (!*event->cpus || event->system_only)
			continue;
		tied += !event->part;
		counters++;
		if (!g_ptr_array_find_with_equal_func(totals->kinds, event->cpus, g_str_equal,
						      NULL))
			g_ptr_array_add(totals->kinds, (void *)event->cpus);
	}
	totals->needs_clocks = tied > SURE_COUNTERS ||
			       counters <
				       tied * xp_catalog_core_pmus(totals->choice->trial.catalog);
}

struct xp_meter *xp_total_meter_new(const struct xp_stat_request *request,
				    const struct xp_choice *choice, struct xp_count_set *set)
{
	struct totals *totals = g_new(struct totals, 1);

	*totals = (struct totals){
		.meter = { -1, watch_task, watch_cpus, start, NULL, end_task, exec_task, read_all,
			   close_all },
		.request = request,
		.choice = choice,
		.set = set,
		.cpus = request->cpus ? g_array_ref(request->cpus) : xp_host_cpus(),
		.watches = g_ptr_array_new_with_free_func(watch_free),
		.by_cpu = request->per_cpu || request->cpus,
	};
	find_kinds(totals);
	for (guint i = 0; request->per_cpu && i < totals->cpus->len; i++)
		xp_count_set_add(set, g_array_index(totals->cpus, int, i), -1);
	if (!request->per_cpu && !request->per_thread)
		xp_count_set_add(set, -1, -1);
	return &totals->meter;
}
