/* The meter that counts everything that its targets do. */
#include <string.h>
#include <sys/ioctl.h>

#include "commands/stat/meter.h"
#include "libbase/file.h"
#include "libperf/host.h"
#include "libperf/refusal.h"

struct counter {
	int fd; /* first, for xp_close() */
	guint event;
	bool leads;
	struct xp_count credited;
};

/* The counters that watch one target, on one CPU or on all. */
struct watch {
	struct xp_subject *subject;
	GArray *counters;
	struct xp_counter_scope scope;
	bool at_exec;

	/*
	 * A task's counter for one CPU is enabled while the task runs on others too. This one never
	 * shares, so its running time is how long they all should have run.
	 */
	int clock_fd;
};

struct totals {
	struct xp_meter meter;
	const struct xp_stat_request *request;
	const struct xp_choice *choice;
	struct xp_count_set *set;
	GArray *cpus;
	GPtrArray *watches;
	bool by_cpu; /* tasks get counters for each CPU */
	bool started;
};

static void watch_free(void *data)
{
	struct watch *watch = data;

	g_array_unref(watch->counters);
	xp_close(&watch->clock_fd);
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

static int open_counters(const struct totals *totals, struct watch *watch,
			 const struct xp_task *task, struct xp_error *err)
{
	const GArray *events = totals->choice->selection.events;
	bool only_packages = !task && !totals->request->whole_cpus;
	uint32_t group = 0;
	struct perf_event_attr leader = { 0 };
	int leader_fd = -1;

	for (guint i = 0; i < events->len; i++) {
		const struct xp_event *event = XP_EVENT_AT(events, i);
		struct counter counter = { -1, g_array_index(totals->choice->event_of, guint, i),
					   .leads = !event->group || event->group != group };
		struct perf_event_attr attr = attr_for(totals, event->attr, task, counter.leads);

		if ((event->system_only ? task != NULL : only_packages) ||
		    !xp_cpu_list_allows(event->cpus, watch->scope.cpu))
			continue;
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

/* `task` is NULL for a whole CPU. */
static int add_watch(struct totals *totals, const struct xp_task *task, int cpu,
		     struct xp_subject *subject, struct xp_error *err)
{
	struct perf_event_attr clock = { .type = PERF_TYPE_SOFTWARE,
					 .config = PERF_COUNT_SW_DUMMY,
					 .exclude_kernel = 1 };
	struct watch *watch = g_new(struct watch, 1);

	*watch = (struct watch){ subject,
				 g_array_new(FALSE, FALSE, sizeof(struct counter)),
				 { task ? (int)task->tid : -1, cpu, 0 },
				 task && task->at_exec,
				 -1 };
	g_array_set_clear_func(watch->counters, (GDestroyNotify)xp_close);
	g_ptr_array_add(totals->watches, watch);
	if (task && cpu >= 0) {
		clock = attr_for(totals, clock, task, true);
		watch->clock_fd = xp_counter_open(&clock, watch->scope);
		if (watch->clock_fd < 0)
			return xp_refusal(watch->clock_fd, "events", &clock, watch->scope, err);
	}
	return open_counters(totals, watch, task, err);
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

static void control(const struct totals *totals, unsigned long request)
{
	for (guint i = 0; i < totals->watches->len; i++) {
		const struct watch *watch = totals->watches->pdata[i];

		if (watch->at_exec && request == PERF_EVENT_IOC_ENABLE)
			continue;
		for (guint k = 0; k < watch->counters->len; k++)
			if (g_array_index(watch->counters, struct counter, k).leads)
				ioctl(g_array_index(watch->counters, struct counter, k).fd, request,
				      0);
		if (watch->clock_fd >= 0)
			ioctl(watch->clock_fd, request, 0);
	}
}

static void read_watch(struct watch *watch)
{
	struct xp_subject *subject = watch->subject;
	struct xp_counter_value clock = { .running_ns = UINT64_MAX }, value;

	if (watch->clock_fd >= 0)
		xp_counter_read(watch->clock_fd, &clock);
	for (guint i = 0; i < watch->counters->len; i++) {
		struct counter *counter = &g_array_index(watch->counters, struct counter, i);
		struct xp_count now, *sum = &subject->counts[counter->event];

		/* A pinned event that lost its counter reads as nothing. */
		if (xp_counter_read(counter->fd, &value) ||
		    value.enabled_ns < counter->credited.due_ns)
			continue;
		now = (struct xp_count){ value.count, MIN(value.enabled_ns, clock.running_ns),
					 value.running_ns };
		sum->raw += now.raw - counter->credited.raw;
		sum->due_ns += now.due_ns - counter->credited.due_ns;
		sum->running_ns += now.running_ns - counter->credited.running_ns;
		counter->credited = now;
	}
	if (subject->tid)
		xp_procfs_comm(subject->pid, (uint32_t)watch->scope.pid, subject->comm);
}

static void start(struct xp_meter *meter)
{
	struct totals *totals = (struct totals *)meter;

	for (guint i = 0; totals->request->pids->len && i < totals->watches->len; i++) {
		struct watch *watch = totals->watches->pdata[i];

		read_watch(watch);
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
		read_watch(totals->watches->pdata[i]);
}

static void end_task(struct xp_meter *meter, uint32_t tid)
{
	GPtrArray *watches = ((struct totals *)meter)->watches;

	for (guint i = watches->len; i-- > 0;) {
		if (((const struct watch *)watches->pdata[i])->scope.pid != (int)tid)
			continue;
		read_watch(watches->pdata[i]);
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
	g_free(totals);
}

struct xp_meter *xp_total_meter_new(const struct xp_stat_request *request,
				    const struct xp_choice *choice, struct xp_count_set *set)
{
	struct totals *totals = g_new(struct totals, 1);
	const GArray *events = choice->selection.events;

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
	for (guint i = 0; i < events->len; i++)
		totals->by_cpu |= *XP_EVENT_AT(events, i)->cpus &&
				  !XP_EVENT_AT(events, i)->system_only;
	for (guint i = 0; request->per_cpu && i < totals->cpus->len; i++)
		xp_count_set_add(set, g_array_index(totals->cpus, int, i), -1);
	if (!request->per_cpu && !request->per_thread)
		xp_count_set_add(set, -1, -1);
	return &totals->meter;
}
