#include "commands/stat/run.h"

#include <poll.h>

#include "commands/stat/scope.h"
#include "libbase/clock.h"
#include "libbase/text.h"
#include "libperf/pulse.h"
#include "libperf/refusal.h"

#define NOTABLE_MISSED_NS (50 * XP_MS)
#define THREAD_CHECK_NS (10 * XP_MS)

enum {
	ATTEMPTS = 8,
	READER_NICE = -15,
	NOTABLE_STOPS = 100
};

/* From the counting thread to the caller's. */
struct news {
	enum {
		STARTED,
		INTERVAL,
		ENDED
	} kind;
	struct xp_count_set change;
	uint64_t time_ns;
};

struct run {
	const struct xp_runner *runner;
	const struct xp_stat_request *request; /* the runner's, as is the target */
	struct xp_target *target;
	GAsyncQueue *news;
	int unwanted; /* atomic: nobody reads the intervals any more */

	/* The counting thread's, until it ends. */
	struct xp_count_set *set, told;
	struct xp_meter *meter;
	struct xp_follower follower;
	uint64_t start_ns;
	pid_t thread;
	int result;
	struct xp_error *err;
};

static void tell(const struct run *run, struct news news)
{
	g_async_queue_push(run->news, g_memdup2(&news, sizeof(news)));
}

/* Otherwise counters are inherited, and -p's future threads count with their creators. */
static bool follows(const struct xp_stat_request *request)
{
	return !request->whole_cpus &&
	       (request->functions || (request->per_thread && !request->pids->len));
}

static void new_meter(struct run *run)
{
	const struct xp_choice *choice = &run->runner->choice;
	const struct xp_functions *functions = &run->runner->functions;

	xp_count_set_init(run->set, choice->firsts->len);
	if (run->request->functions)
		run->meter = xp_tracer_new(
			(struct xp_group_plan){ choice, functions->pairs, functions->sites->len },
			run->request->per_thread, run->set);
	else
		run->meter = xp_total_meter_new(run->request, choice, run->set);
	run->follower.meter = run->meter;
}

/* Returns 1 if it is followed already. */
static int watch_task(struct run *run, struct xp_task task, struct xp_error *err)
{
	bool followed = follows(run->request);
	int result = 0;

	task.inherit = !followed && !run->request->tids;
	if (followed)
		result = xp_follower_seize(&run->follower, task.tid, err);
	return result ? result : run->meter->watch_task(run->meter, task, err);
}

/* Returns how many threads were not in `seen`, and adds them. Watches them if asked to. */
static int scan_threads(struct run *run, GHashTable *seen, bool watch, struct xp_error *err)
{
	const GArray *pids = run->request->pids;
	int fresh = 0;

	for (guint i = 0; i < pids->len; i++) {
		struct xp_task task = { .pid = g_array_index(pids, uint32_t, i) };
		g_autoptr(GArray) tids = xp_procfs_ids(task.pid);

		for (guint k = 0; k < tids->len; k++) {
			int result = 0;

			task.tid = g_array_index(tids, uint32_t, k);
			if (!xp_stat_wants_thread(run->request, task.tid) ||
			    !g_hash_table_add(seen, GUINT_TO_POINTER(task.tid)))
				continue;
			if (watch)
				result = watch_task(run, task, err);
			if (result < 0 && result != -ESRCH)
				return result;
			fresh += !result;
		}
	}
	return fresh;
}

/*
 * A thread that appears meanwhile may have inherited counters or not, so giving it its own could
 * count it twice. The only safe way is to start again. The follower has no such doubt.
 */
static int watch_processes(struct run *run, struct xp_error *err)
{
	g_autoptr(GHashTable) seen = g_hash_table_new(NULL, NULL);
	bool followed = follows(run->request);
	int fresh = scan_threads(run, seen, true, err);

	for (int attempt = 1; fresh > 0; attempt++) {
		fresh = scan_threads(run, seen, followed, err);
		if (followed || !fresh)
			continue;
		if (attempt == ATTEMPTS) {
			xp_texts_add(run->runner->notes,
				     "%d thread%s that started while xprof was attaching may "
				     "be missing.",
				     fresh, xp_plural((uint64_t)fresh));
			return 0;
		}
		run->meter->close(run->meter);
		xp_count_set_clear(run->set);
		new_meter(run);
		g_hash_table_remove_all(seen);
		fresh = scan_threads(run, seen, true, err);
	}
	return fresh;
}

static int open_targets(struct run *run, struct xp_error *err)
{
	const GArray *pids = run->request->pids;
	uint32_t child = (uint32_t)run->target->child.pid;
	int result = 0;

	new_meter(run);
	g_array_set_size(run->target->pidfds, 0);
	for (guint i = 0; i < pids->len && result >= 0; i++)
		result = xp_target_watch(run->target, g_array_index(pids, uint32_t, i), err);
	result = MIN(result, 0);
	if (!result && pids->len)
		result = watch_processes(run, err);
	if (!result && xp_stat_counts_command(run->request))
		result = watch_task(run, (struct xp_task){ child, child, .at_exec = true }, err);
	return result ? result : run->meter->watch_cpus(run->meter, err);
}

/* Returns whether to stop counting. */
static bool take_signals(struct run *run)
{
	bool stop = xp_target_take_signals(run->target);

	if (run->follower.tasks)
		xp_follower_serve(&run->follower, &run->target->child);
	else
		xp_child_has_ended(&run->target->child);
	return stop || (*run->request->command && !run->target->child.pid);
}

/* Until its exec, a signal may stop a command that is followed. */
static int start_command(struct run *run)
{
	struct pollfd fds[] = { { run->target->child.channel, POLLIN, 0 },
				{ run->target->original.signal_fd, POLLIN, 0 } };

	xp_child_release(&run->target->child);
	while (poll(fds, G_N_ELEMENTS(fds), -1) < 0 || !fds[0].revents)
		take_signals(run);
	return xp_child_exec(&run->target->child, *run->request->command, run->err);
}

/* Returns whether to go on. */
static bool read_meter(struct run *run, bool last)
{
	struct news news = { INTERVAL, .time_ns = xp_now_ns() - run->start_ns };

	run->set->elapsed_ns = news.time_ns;
	run->meter->read(run->meter, last);
	if (run->request->interval_ns) {
		xp_count_set_change(run->set, &run->told, &news.change);
		tell(run, news);
	}
	return !g_atomic_int_get(&run->unwanted);
}

static void count_until_end(struct run *run)
{
	const struct xp_stat_request *request = run->request;
	struct xp_target *target = run->target;
	struct pollfd fds[] = { { target->original.signal_fd, POLLIN, 0 },
				{ run->meter->fd, POLLIN, 0 },
				{ xp_target_living_fd(target), POLLIN, 0 } };
	uint64_t end_ns = request->duration_ns ? run->start_ns + request->duration_ns : UINT64_MAX;
	uint64_t tick_ns = request->interval_ns ? run->start_ns + request->interval_ns : UINT64_MAX;
	uint64_t ticks = 0, most_wait_ns = request->tids ? THREAD_CHECK_NS : XP_SECOND;

	for (uint64_t now = xp_now_ns(); now < end_ns; now = xp_now_ns()) {
		uint64_t wait_ns = MIN(MIN(tick_ns, end_ns) - MIN(now, tick_ns), most_wait_ns);
		struct timespec wait = { (time_t)(wait_ns / XP_SECOND),
					 (long)(wait_ns % XP_SECOND) };

		if ((*request->command && !target->child.pid) ||
		    (request->pids->len && fds[2].fd < 0) ||
		    (request->tids && !xp_target_has_living_thread(request->tids)))
			return;
		/* The last interval is read with the counters stopped. */
		if (now >= tick_ns && (++ticks == request->intervals || !read_meter(run, false)))
			return;
		while (tick_ns <= now)
			tick_ns += request->interval_ns;
		if (ppoll(fds, G_N_ELEMENTS(fds), &wait, NULL) <= 0)
			continue;
		if (fds[1].revents)
			run->meter->serve(run->meter);
		if (fds[0].revents && take_signals(run))
			return;
		if (fds[2].revents)
			fds[2].fd = xp_target_living_fd(target);
	}
}

static void *count(void *data)
{
	struct run *run = data;

	run->thread = gettid();
	run->result = open_targets(run, run->err);
	/* Busy threads must not outrun their rings. This needs privilege, and is for one thread. */
	if (run->request->functions)
		setpriority(PRIO_PROCESS, 0, READER_NICE);
	if (!run->result) {
		run->meter->start(run->meter);
		run->start_ns = xp_now_ns();
	}
	if (!run->result && run->target->child.pid)
		run->result = start_command(run);
	if (!run->result) {
		tell(run, (struct news){ .kind = STARTED });
		count_until_end(run);
		read_meter(run, true);
	}
	tell(run, (struct news){ .kind = ENDED });
	return NULL;
}

static void pass_on_news(struct run *run)
{
	const struct xp_runner *runner = run->runner;

	for (bool ended = false; !ended;) {
		g_autofree struct news *news = g_async_queue_pop(run->news);

		ended = news->kind == ENDED;
		if (news->kind == STARTED)
			runner->on_start(runner->user);
		if (news->kind == INTERVAL &&
		    !runner->on_interval(runner->user, &news->change, news->time_ns))
			g_atomic_int_set(&run->unwanted, 1);
		xp_count_set_clear(&news->change);
	}
}

static struct xp_count sum_of(const struct xp_count_set *set, guint event)
{
	struct xp_count sum = { 0 };

	for (guint i = 0; i < set->subjects->len; i++) {
		const struct xp_subject *subject = set->subjects->pdata[i];

		sum.raw += subject->counts[event].raw;
		sum.due_ns += subject->counts[event].due_ns;
		sum.running_ns += subject->counts[event].running_ns;
	}
	return sum;
}

/* wait4() knows of CPU time that the counters do not. */
static bool missed_much(const struct run *run)
{
	const struct xp_stat_request *request = run->request;
	uint64_t used_ns = run->target->child.cpu_ns, counted_ns = 0;
	bool knows = false;

	if (!xp_stat_counts_command(request) || request->functions || request->cpus ||
	    run->follower.missed)
		return false;
	for (guint event = 0; event < run->set->events; event++) {
		/* An event of one kind of core is due only for a part of the time. */
		knows |= !*xp_choice_event(&run->runner->choice, event)->cpus;
		counted_ns = MAX(counted_ns, sum_of(run->set, event).due_ns);
	}
	return knows && used_ns > counted_ns + MAX(used_ns / 4, NOTABLE_MISSED_NS);
}

/* No task runs without them. */
static bool always_occurs(const struct perf_event_attr *attr)
{
	uint32_t code = (uint32_t)attr->config;

	return attr->type == PERF_TYPE_HARDWARE && !attr->exclude_user && !attr->exclude_host &&
	       (code == PERF_COUNT_HW_CPU_CYCLES || code == PERF_COUNT_HW_INSTRUCTIONS ||
		code == PERF_COUNT_HW_BRANCH_INSTRUCTIONS);
}

/* A group that runs on one kind of core and never on another shows only as scaled. */
static void note_stuck_core(const struct run *run)
{
	const GArray *counters = run->runner->choice.selection.events;
	const struct xp_event *leader = NULL;
	bool scaled = false;

	for (guint i = 0; i < run->set->events; i++) {
		const struct xp_event *event = xp_choice_event(&run->runner->choice, i);
		struct xp_count sum = sum_of(run->set, i);

		scaled |= event->group && *event->cpus &&
			  sum.running_ns < sum.due_ns - sum.due_ns / 100;
	}
	if (scaled)
		leader = xp_pulse_stuck_group(XP_EVENT_AT(counters, 0), counters->len);
	if (leader)
		xp_texts_add(
			run->runner->notes,
			"The group of %s does not run on %s, and is scaled up from the other cores. %s",
			leader->name, leader->pmu, xp_refusal_of_counters());
}

static void add_counter_notes(const struct run *run)
{
	g_autoptr(GString) stuck = g_string_new(NULL);
	g_autoptr(GString) silent = g_string_new(NULL);

	for (guint i = 0; i < run->set->events; i++) {
		const struct xp_event *event = xp_choice_event(&run->runner->choice, i);
		struct xp_count sum = sum_of(run->set, i);
		/* An idle CPU may spend all its time in the kernel. */
		bool ran = sum.running_ns &&
			   !(run->request->whole_cpus && event->attr.exclude_kernel);

		if (sum.due_ns && !sum.running_ns && xp_counter_is_hardware(&event->attr))
			g_string_append_printf(stuck, "%s%s", stuck->len ? ", " : "", event->name);
		else if (ran && !sum.raw && always_occurs(&event->attr))
			g_string_append_printf(silent, "%s%s", silent->len ? ", " : "",
					       event->name);
	}
	if (stuck->len)
		xp_texts_add(run->runner->notes, "%s never had a counter. %s", stuck->str,
			     xp_refusal_of_counters());
	else if (run->set->evicted)
		xp_texts_add(run->runner->notes, "%s", xp_refusal_of_counters());
	else
		note_stuck_core(run);
	if (silent->len)
		xp_texts_add(
			run->runner->notes,
			"The PMU accepts %s but counts nothing, as under some hypervisors; try "
			"'xprof doctor --self-test'.",
			silent->str);
}

static void add_notes(const struct run *run)
{
	const struct xp_follower *follower = &run->follower;

	add_counter_notes(run);
	if (missed_much(run))
		xp_texts_add(
			run->runner->notes,
			"Over a quarter of the command's CPU time went uncounted. The kernel "
			"stops counting at a setuid program, and before a process has freed its memory.");
	if (follower->missed)
		xp_texts_add(run->runner->notes, "%s thread%s went uncounted: %s.",
			     xp_text_count(follower->missed).text, xp_plural(follower->missed),
			     follower->why_missed.message);
	if (follower->stops >= NOTABLE_STOPS)
		xp_texts_add(run->runner->notes,
			     "xprof held the target %s times, at signals and new threads; "
			     "each added a context switch and some microseconds.",
			     xp_text_count(follower->stops).text);
}

static int count_in_thread(struct run *run)
{
	g_autoptr(GError) failure = NULL;
	GThread *thread = g_thread_try_new("xprof", count, run, &failure);

	if (!thread)
		return xp_refuse(run->err, -EAGAIN, "%s; raise the limit with 'ulimit -u'",
				 failure->message);
	pass_on_news(run);
	g_thread_join(thread);
	/* The kernel lets its tasks go a moment after that. */
	while (!tgkill(getpid(), run->thread, 0))
		g_usleep(50);
	run->meter->close(run->meter);
	add_notes(run);
	return run->result;
}

int xp_runner_open(struct xp_runner *runner, struct xp_error *err)
{
	const struct xp_stat_request *request = &runner->request;
	int result = xp_target_open(&runner->target, *request->command, err);

	runner->notes = g_ptr_array_new_with_free_func(g_free);
	if (!result)
		result = xp_choice_make(request, &runner->choice, runner->notes, err);
	if (!result && request->functions)
		result = xp_functions_prepare(&runner->functions, request, &runner->choice,
					      runner->notes, err);
	return result;
}

int xp_run(struct xp_runner *runner, struct xp_count_set *set, struct xp_error *err)
{
	g_autoptr(GAsyncQueue) news = g_async_queue_new();
	struct run run = {
		runner, &runner->request, &runner->target, news, .set = set, .err = err
	};
	struct xp_child *child = &runner->target.child;
	char *const *command = runner->request.command;
	int result;

	*set = (struct xp_count_set){ 0 };
	*child = (struct xp_child){ 0 };
	runner->target.ends_on_signal = runner->request.ends_on_signal;
	xp_count_set_init(&run.told, runner->choice.firsts->len);
	xp_follower_defer_suspension(follows(&runner->request));
	result = *command ? xp_child_fork(child, command, &runner->target.original, err) : 0;
	if (!result)
		result = count_in_thread(&run);
	if (result && !child->released) {
		xp_child_cancel(child);
		child->status = 0;
	}
	xp_follower_defer_suspension(false);
	xp_follower_clear(&run.follower);
	xp_count_set_clear(&run.told);
	return result;
}
