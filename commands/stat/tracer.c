/* The meter that counts events between the entry and the return of functions. */
#include <sys/epoll.h>
#include <sys/ioctl.h>

#include "commands/stat/calls.h"
#include "commands/stat/meter.h"
#include "libbase/file.h"
#include "libperf/host.h"
#include "libperf/merge.h"
#include "libperf/record.h"

enum {
	READY_AT_ONCE = 64,
};

struct thread {
	uint32_t pid, tid;
	struct xp_subject **subjects; /* by function */
	struct xp_calls *calls;
};

/* Groups whose records must be read in one order: a thread's own, or those of all CPUs. */
struct merged_groups {
	struct tracer *tracer;
	struct thread *thread; /* NULL for CPUs */
	bool at_exec;
	guint count;
	struct xp_group *groups;
	struct xp_ring *rings;
	struct xp_merge *merge;
};

struct tracer {
	struct xp_meter meter;
	struct xp_group_plan plan;
	struct xp_count_set *set;
	bool per_thread, started;
	GHashTable *groups_of; /* a tid; those of the CPUs are under 0 */
	GHashTable *threads; /* that have hit a probe on a CPU, by tid; an idle task by its group */
};

static struct thread *thread_new(struct tracer *tracer, uint32_t pid, uint32_t tid)
{
	struct thread *thread = g_new(struct thread, 1);
	guint functions = tracer->plan.functions;

	*thread = (struct thread){ pid, tid, g_new(struct xp_subject *, functions), NULL };
	for (guint i = 0; i < functions; i++) {
		struct xp_subject *subject = tracer->per_thread ?
						     xp_count_set_add(tracer->set, -1, (int)i) :
						     tracer->set->subjects->pdata[i];

		thread->subjects[i] = subject;
		if (tracer->per_thread) {
			subject->pid = pid;
			subject->tid = tid;
			xp_procfs_comm(pid, tid, subject->comm);
		}
	}
	thread->calls = xp_calls_new(thread->subjects, functions, tracer->set->events);
	return thread;
}

static void thread_free(void *data)
{
	struct thread *thread = data;

	xp_calls_free(thread->calls);
	g_free(thread->subjects);
	g_free(thread);
}

static void merged_free(void *data)
{
	struct merged_groups *merged = data;

	for (guint i = 0; i < merged->count; i++) {
		xp_ring_unmap(&merged->rings[i]);
		xp_group_close(&merged->groups[i]);
	}
	g_clear_pointer(&merged->thread, thread_free);
	xp_merge_free(merged->merge);
	g_free(merged->groups);
	g_free(merged->rings);
	g_free(merged);
}

/* A busy thread writes up to 200 MB a second. Many threads cannot all be busy at once. */
static size_t ring_size(guint others)
{
	if (others < 64)
		return others < 2 ? 8 << 20 : 2 << 20;
	return others < 512 ? 512 << 10 : 128 << 10;
}

/* `cpus` is NULL for the task. */
static int open_groups(struct tracer *tracer, struct xp_task task, const GArray *cpus,
		       struct xp_error *err)
{
	guint count = cpus ? cpus->len : 1;
	size_t ring_bytes = ring_size(g_hash_table_size(tracer->groups_of) + count - 1);
	struct perf_event_attr leader = { .disabled = 1, .enable_on_exec = task.at_exec };
	struct merged_groups *merged = g_new(struct merged_groups, 1);

	*merged = (struct merged_groups){ tracer, .at_exec = task.at_exec, .count = count,
					  .groups = g_new0(struct xp_group, count),
					  .rings = g_new0(struct xp_ring, count) };
	for (guint i = 0; i < count; i++) {
		struct xp_counter_scope scope = { cpus ? -1 : (int)task.tid,
						  cpus ? g_array_index(cpus, int, i) : -1, 0 };
		struct epoll_event ready = { .events = EPOLLIN };
		int result = xp_group_open(&merged->groups[i], &tracer->plan, scope, leader,
					   &merged->rings[i], ring_bytes, err);

		if (result) {
			merged_free(merged);
			return result;
		}
		ready.data.fd = xp_group_fd(&merged->groups[i]);
		epoll_ctl(tracer->meter.fd, EPOLL_CTL_ADD, ready.data.fd, &ready);
		if (tracer->started)
			ioctl(ready.data.fd, PERF_EVENT_IOC_ENABLE, 0);
	}
	merged->thread = cpus ? NULL : thread_new(tracer, task.pid, task.tid);
	merged->merge = xp_merge_new(merged->rings, count);
	g_hash_table_insert(tracer->groups_of, GUINT_TO_POINTER(task.tid), merged);
	return 0;
}

static int watch_task(struct xp_meter *meter, struct xp_task task, struct xp_error *err)
{
	return open_groups((struct tracer *)meter, task, NULL, err);
}

static int watch_cpus(struct xp_meter *meter, struct xp_error *err)
{
	struct tracer *tracer = (struct tracer *)meter;
	g_autoptr(GArray) cpus = xp_host_cpus();

	return tracer->plan.choice->trial.whole_cpus ?
		       open_groups(tracer, (struct xp_task){ 0 }, cpus, err) :
		       0;
}

/*
 * The probes count their own hits, so the calls are right even if records were lost, and the loss
 * shows. `seen` is how many of the hits in this reading have a record.
 */
static void credit_reading(struct tracer *tracer, const struct xp_group *group,
			   struct thread *thread, uint64_t seen)
{
	const uint64_t *hits = group->changes + group->events;
	uint64_t all = 0;

	for (size_t i = 0; i < tracer->plan.functions; i++) {
		all += hits[2 * i] + hits[2 * i + 1];
		if (thread)
			thread->subjects[i]->calls.calls += hits[2 * i];
	}
	tracer->set->lost_hits += all - MIN(all, seen);
	if (thread && all > seen)
		xp_calls_forget(thread->calls);
	if (thread)
		xp_calls_advance(thread->calls, group->changes);
}

static struct thread *thread_on_cpu(struct tracer *tracer, struct xp_group *group,
				    const struct xp_group_hit *hit, bool make)
{
	void *key = hit->tid ? GUINT_TO_POINTER(hit->tid) : group;
	struct thread *thread = g_hash_table_lookup(tracer->threads, key);

	if (!thread && make) {
		thread = thread_new(tracer, hit->pid, hit->tid);
		g_hash_table_insert(tracer->threads, key, thread);
	}
	return thread;
}

static void on_record(void *user, uint64_t id, const void *record, size_t size)
{
	struct merged_groups *merged = user;
	struct tracer *tracer = merged->tracer;
	struct xp_group *group = merged->groups + merged->count - 1;
	struct xp_group_hit hit;
	struct thread *thread;
	bool is_probe;

	/* Ids rise in the order of opening, and a group's last member has one. */
	while (group > merged->groups && id <= group[-1].ids[group->members - 1])
		group--;
	if (!xp_group_take(group, id, record, size, &hit))
		return;
	is_probe = hit.probe < 2 * tracer->plan.functions;
	thread = merged->thread ? merged->thread : thread_on_cpu(tracer, group, &hit, is_probe);
	credit_reading(tracer, group, thread, is_probe);
	if (is_probe)
		xp_calls_hit(thread->calls,
			     (struct xp_hit){ hit.probe / 2, tracer->plan.pairs[hit.probe / 2].kind,
					      hit.probe % 2, hit.has_sp, hit.sp });
}

static void control(const struct merged_groups *merged, unsigned long request)
{
	for (guint i = 0; i < merged->count; i++)
		ioctl(xp_group_fd(&merged->groups[i]), request, 0);
}

static void finish_thread(const struct tracer *tracer, struct thread *thread)
{
	xp_calls_finish(thread->calls);
	for (guint i = 0; tracer->per_thread && i < tracer->plan.functions; i++)
		xp_procfs_comm(thread->pid, thread->tid, thread->subjects[i]->comm);
}

/* No probe can be hit meanwhile. */
static void settle(struct merged_groups *merged)
{
	xp_merge_drain(merged->merge, on_record, merged);
	for (guint i = 0; i < merged->count; i++) {
		if (xp_group_read(&merged->groups[i]))
			credit_reading(merged->tracer, &merged->groups[i], merged->thread, 0);
		else
			merged->tracer->set->evicted = true;
	}
	if (merged->thread)
		finish_thread(merged->tracer, merged->thread);
}

static void start(struct xp_meter *meter)
{
	struct tracer *tracer = (struct tracer *)meter;
	GHashTableIter all;
	void *merged;

	for (g_hash_table_iter_init(&all, tracer->groups_of);
	     g_hash_table_iter_next(&all, NULL, &merged);)
		if (!((const struct merged_groups *)merged)->at_exec)
			control(merged, PERF_EVENT_IOC_ENABLE);
	tracer->started = true;
}

/* Polling a ring resets it, so the caller's poll has used up the news of which ones are ready. */
static void serve(struct xp_meter *meter)
{
	struct epoll_event ended[READY_AT_ONCE];
	GHashTableIter all;
	void *merged;

	/* The end of a main thread is reported only when its process ends. */
	for (int i = epoll_wait(meter->fd, ended, READY_AT_ONCE, 0); i-- > 0;)
		if (ended[i].events & EPOLLHUP)
			epoll_ctl(meter->fd, EPOLL_CTL_DEL, ended[i].data.fd, NULL);
	for (g_hash_table_iter_init(&all, ((struct tracer *)meter)->groups_of);
	     g_hash_table_iter_next(&all, NULL, &merged);)
		xp_merge_drain(((struct merged_groups *)merged)->merge, on_record, merged);
}

static void end_task(struct xp_meter *meter, uint32_t tid)
{
	struct tracer *tracer = (struct tracer *)meter;
	struct merged_groups *merged = g_hash_table_lookup(tracer->groups_of,
							   GUINT_TO_POINTER(tid));

	if (merged)
		settle(merged);
	/* Closing the last group removes the probes, which is slow and would count as elapsed. */
	if (g_hash_table_size(tracer->groups_of) > 1)
		g_hash_table_remove(tracer->groups_of, GUINT_TO_POINTER(tid));
}

/* The calls that were open have ended with their program. */
static void exec_task(struct xp_meter *meter, uint32_t former_tid, uint32_t tid)
{
	struct tracer *tracer = (struct tracer *)meter;
	void *merged;

	if (!g_hash_table_steal_extended(tracer->groups_of, GUINT_TO_POINTER(former_tid), NULL,
					 &merged))
		return;
	g_hash_table_insert(tracer->groups_of, GUINT_TO_POINTER(tid), merged);
	settle(merged);
}

static void read_all(struct xp_meter *meter, bool last)
{
	struct tracer *tracer = (struct tracer *)meter;
	GHashTableIter all;
	void *value;

	if (!last) {
		serve(meter);
		return;
	}
	for (g_hash_table_iter_init(&all, tracer->groups_of);
	     g_hash_table_iter_next(&all, NULL, &value);)
		control(value, PERF_EVENT_IOC_DISABLE);
	for (g_hash_table_iter_init(&all, tracer->groups_of);
	     g_hash_table_iter_next(&all, NULL, &value);)
		settle(value);
	for (g_hash_table_iter_init(&all, tracer->threads);
	     g_hash_table_iter_next(&all, NULL, &value);)
		finish_thread(tracer, value);
}

static void close_all(struct xp_meter *meter)
{
	struct tracer *tracer = (struct tracer *)meter;

	g_hash_table_unref(tracer->groups_of);
	g_hash_table_unref(tracer->threads);
	xp_close(&meter->fd);
	g_free(tracer);
}

struct xp_meter *xp_tracer_new(struct xp_group_plan plan, bool per_thread, struct xp_count_set *set)
{
	struct tracer *tracer = g_new(struct tracer, 1);

	*tracer = (struct tracer){
		.meter = { epoll_create1(EPOLL_CLOEXEC), watch_task, watch_cpus, start, serve,
			   end_task, exec_task, read_all, close_all },
		.plan = plan,
		.set = set,
		.per_thread = per_thread,
		.groups_of = g_hash_table_new_full(NULL, NULL, NULL, merged_free),
		.threads = g_hash_table_new_full(NULL, NULL, NULL, thread_free),
	};
	for (guint i = 0; !per_thread && i < plan.functions; i++)
		xp_count_set_add(set, -1, (int)i);
	return &tracer->meter;
}
