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

/* One target on one CPU, or on all. */
struct station {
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
	GPtrArray *stations;
	bool by_cpu; /* tasks get counters for each CPU */
	bool started;
};

static void station_free(void *data)
{
	struct station *station = data;

	g_array_unref(station->counters);
	xp_close(&station->clock_fd);
	g_free(station);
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

static int open_counters(const struct totals *totals, struct station *station,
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
		    !xp_cpu_list_allows(event->cpus, station->scope.cpu))
			continue;
		counter.fd = xp_counter_open_in(&attr, station->scope,
						counter.leads ? -1 : leader_fd);
		if (counter.fd < 0)
			return xp_refusal(counter.fd, event->name, &attr, station->scope, err);
		g_array_append_val(station->counters, counter);
		if (counter.leads) {
			group = event->group;
			leader = attr;
			leader_fd = counter.fd;
		} else {
			reschedule(leader, station->scope);
		}
	}
	return 0;
}

/* `task` is NULL for a whole CPU. */
static int add_station(struct totals *totals, const struct xp_task *task, int cpu,
		       struct xp_subject *subject, struct xp_error *err)
{
	struct perf_event_attr clock = { .type = PERF_TYPE_SOFTWARE,
					 .config = PERF_COUNT_SW_DUMMY,
					 .exclude_kernel = 1 };
	struct station *station = g_new(struct station, 1);

	*station = (struct station){ subject,
				     g_array_new(FALSE, FALSE, sizeof(struct counter)),
				     { task ? (int)task->tid : -1, cpu, 0 },
				     task && task->at_exec,
				     -1 };
	g_array_set_clear_func(station->counters, (GDestroyNotify)xp_close);
	g_ptr_array_add(totals->stations, station);
	if (task && cpu >= 0) {
		clock = attr_for(totals, clock, task, true);
		station->clock_fd = xp_counter_open(&clock, station->scope);
		if (station->clock_fd < 0)
			return xp_refusal(station->clock_fd, "events", &clock, station->scope, err);
	}
	return open_counters(totals, station, task, err);
}

static struct xp_subject *subject_of_cpu(const struct totals *totals, guint index)
{
	return totals->set->subjects->pdata[totals->request->per_cpu ? index : 0];
}

static int watch_task(struct xp_meter *meter, struct xp_task task, struct xp_error *err)
{
	struct totals *totals = (struct totals *)meter;
	struct xp_subject *own = NULL;
	guint first = totals->stations->len;
	int result = 0;

	if (totals->request->per_thread) {
		own = xp_count_set_add(totals->set, -1, -1);
		own->pid = task.pid;
		own->tid = task.tid;
		xp_procfs_comm(task.pid, task.tid, own->comm);
	}
	for (guint i = 0; i < (totals->by_cpu ? totals->cpus->len : 1) && !result; i++)
		result = add_station(totals, &task,
				     totals->by_cpu ? g_array_index(totals->cpus, int, i) : -1,
				     own ? own : subject_of_cpu(totals, i), err);
	if (result)
		g_ptr_array_set_size(totals->stations, (int)first);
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
		result = add_station(totals, NULL, g_array_index(totals->cpus, int, i),
				     subject_of_cpu(totals, i), err);
	return result;
}

static void control(const struct totals *totals, unsigned long request)
{
	for (guint i = 0; i < totals->stations->len; i++) {
		const struct station *station = totals->stations->pdata[i];

		if (station->at_exec && request == PERF_EVENT_IOC_ENABLE)
			continue;
		for (guint k = 0; k < station->counters->len; k++)
			if (g_array_index(station->counters, struct counter, k).leads)
				ioctl(g_array_index(station->counters, struct counter, k).fd,
				      request, 0);
		if (station->clock_fd >= 0)
			ioctl(station->clock_fd, request, 0);
	}
}

static void read_station(struct station *station)
{
	struct xp_subject *subject = station->subject;
	struct xp_counter_value clock = { .running_ns = UINT64_MAX }, value;

	if (station->clock_fd >= 0)
		xp_counter_read(station->clock_fd, &clock);
	for (guint i = 0; i < station->counters->len; i++) {
		struct counter *counter = &g_array_index(station->counters, struct counter, i);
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
		xp_procfs_comm(subject->pid, (uint32_t)station->scope.pid, subject->comm);
}

static void start(struct xp_meter *meter)
{
	struct totals *totals = (struct totals *)meter;

	for (guint i = 0; totals->request->pids->len && i < totals->stations->len; i++) {
		struct station *station = totals->stations->pdata[i];

		read_station(station);
		memset(station->subject->counts, 0,
		       totals->set->events * sizeof(*station->subject->counts));
	}
	control(totals, PERF_EVENT_IOC_ENABLE);
	totals->started = true;
}

static void read_all(struct xp_meter *meter, bool last)
{
	struct totals *totals = (struct totals *)meter;

	if (last)
		control(totals, PERF_EVENT_IOC_DISABLE);
	for (guint i = 0; i < totals->stations->len; i++)
		read_station(totals->stations->pdata[i]);
}

static void end_task(struct xp_meter *meter, uint32_t tid)
{
	GPtrArray *stations = ((struct totals *)meter)->stations;

	for (guint i = stations->len; i-- > 0;) {
		if (((const struct station *)stations->pdata[i])->scope.pid != (int)tid)
			continue;
		read_station(stations->pdata[i]);
		g_ptr_array_remove_index_fast(stations, i);
	}
}

static void exec_task(struct xp_meter *meter, uint32_t former_tid, uint32_t tid)
{
	GPtrArray *stations = ((struct totals *)meter)->stations;

	for (guint i = 0; i < stations->len; i++) {
		struct station *station = stations->pdata[i];

		if (station->scope.pid == (int)former_tid)
			station->scope.pid = (int)tid;
	}
}

static void close_all(struct xp_meter *meter)
{
	struct totals *totals = (struct totals *)meter;

	g_ptr_array_unref(totals->stations);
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
		.stations = g_ptr_array_new_with_free_func(station_free),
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
