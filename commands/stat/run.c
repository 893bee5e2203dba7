#include "commands/stat/run.h"

#include <poll.h>

#include "commands/stat/scope.h"
#include "commands/stat/tracer.h"
#include "libbase/clock.h"
#include "libbase/text.h"

#define NOTABLE_MISSED_NS (50 * XP_MS)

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
	struct xp_runner *runner;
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
	const struct xp_runner *runner = run->runner;
	const struct xp_functions *functions = runner->functions;

	xp_count_set_init(run->set, runner->choice->firsts->len);
	if (runner->request->functions)
		run->meter = xp_tracer_new((struct xp_group_plan){ runner->choice, functions->pairs,
								   functions->sites->len },
					   runner->request->per_thread, run->set);
	else
		run->meter = xp_total_meter_new(runner->request, runner->choice, run->set);
	run->follower.meter = run->meter;
}

/* Returns 1 if it is followed already. */
static int watch_task(struct run *run, struct xp_task task, struct xp_error *err)
{
	bool followed = follows(run->runner->request);
	int result = 0;

	task.inherit = !followed && !run->runner->request->tids;
	if (followed)
		result = xp_follower_seize(&run->follower, task.tid, err);
	return result ? result : run->meter->watch_task(run->meter, task, err);
}

/* Returns how many threads were not in `seen`, and adds them. Watches them if asked to. */
static int scan_threads(struct run *run, GHashTable *seen, bool watch, struct xp_error *err)
{
	const GArray *pids = run->runner->request->pids;
	int fresh = 0;

	for (guint i = 0; i < pids->len; i++) {
		struct xp_task task = { .pid = g_array_index(pids, uint32_t, i) };
		g_autoptr(GArray) tids = xp_procfs_ids(task.pid);

		for (guint k = 0; k < tids->len; k++) {
			int result = 0;

			task.tid = g_array_index(tids, uint32_t, k);
			if (!xp_stat_wants_thread(run->runner->request, task.tid) ||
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
	bool followed = follows(run->runner->request);
	int fresh = scan_threads(run, seen, true, err);

	for (int attempt = 1; fresh > 0; attempt++) {
		fresh = scan_threads(run, seen, followed, err);
		if (followed || !fresh)
			continue;
		if (attempt == ATTEMPTS) {
			g_ptr_array_add(
				run->runner->notes,
				g_strdup_printf(
					"%d thread%s that started while xprof was attaching may "
					"be missing.",
					fresh, xp_plural((uint64_t)fresh)));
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
	struct xp_runner *runner = run->runner;
	const struct xp_stat_request *request = runner->request;
	int result = 0;

	new_meter(run);
	g_array_set_size(runner->target->pidfds, 0);
	for (guint i = 0; i < request->pids->len && result >= 0; i++)
		result = xp_target_watch(runner->target, g_array_index(request->pids, uint32_t, i),
					 err);
	result = MIN(result, 0);
	if (!result && request->pids->len)
		result = watch_processes(run, err);
	if (!result && xp_stat_counts_command(request))
		result = watch_task(run,
				    (struct xp_task){ (uint32_t)runner->target->child.pid,
						      (uint32_t)runner->target->child.pid,
						      .at_exec = true },
				    err);
	return result ? result : run->meter->watch_cpus(run->meter, err);
}

/* Returns whether to stop counting. */
static bool take_signals(struct xp_runner *runner, struct xp_follower *follower)
{
	bool stop = xp_target_take_signals(runner->target);

	if (follower->tasks)
		xp_follower_serve(follower, &runner->target->child);
	else
		xp_child_has_ended(&runner->target->child);
	return stop || (*runner->request->command && !runner->target->child.pid);
}

/* Until its exec, a signal may stop a command that is followed. */
static int start_command(struct xp_runner *runner, struct xp_follower *follower,
			 struct xp_error *err)
{
	struct pollfd fds[] = { { runner->target->child.channel, POLLIN, 0 },
				{ runner->target->original.signal_fd, POLLIN, 0 } };

	xp_child_release(&runner->target->child);
	while (poll(fds, G_N_ELEMENTS(fds), -1) < 0 || !fds[0].revents)
		take_signals(runner, follower);
	return xp_child_exec(&runner->target->child, *runner->request->command, err);
}

/* Returns whether to go on. */
static bool read_meter(struct run *run, bool last)
{
	struct news news = { INTERVAL, .time_ns = xp_now_ns() - run->start_ns };

	run->set->elapsed_ns = news.time_ns;
	run->meter->read(run->meter, last);
	if (run->runner->request->interval_ns) {
		xp_count_set_change(run->set, &run->told, &news.change);
		tell(run, news);
	}
	return !g_atomic_int_get(&run->unwanted);
}

static void count_until_end(struct run *run)
{
	const struct xp_stat_request *request = run->runner->request;
	struct xp_target *target = run->runner->target;
	struct pollfd fds[] = { { target->original.signal_fd, POLLIN, 0 },
				{ run->meter->fd, POLLIN, 0 },
				{ xp_target_living_fd(target), POLLIN, 0 } };
	uint64_t end_ns = request->duration_ns ? run->start_ns + request->duration_ns : UINT64_MAX;
	uint64_t tick_ns = request->interval_ns ? run->start_ns + request->interval_ns : UINT64_MAX;
	uint64_t ticks = 0;

	for (uint64_t now = xp_now_ns(); now < end_ns; now = xp_now_ns()) {
		uint64_t wait_ns = MIN(MIN(tick_ns, end_ns) - MIN(now, tick_ns), XP_SECOND);

		if ((*request->command && !target->child.pid) ||
		    (request->pids->len && fds[2].fd < 0))
			return;
		/* The last interval is read with the counters stopped. */
		if (now >= tick_ns && (++ticks == request->intervals || !read_meter(run, false)))
			return;
		while (tick_ns <= now)
			tick_ns += request->interval_ns;
		if (ppoll(fds, G_N_ELEMENTS(fds),
			  &(struct timespec){ (time_t)(wait_ns / XP_SECOND),
					      (long)(wait_ns % XP_SECOND) },
			  NULL) <= 0)
			continue;
		if (fds[1].revents)
			run->meter->serve(run->meter);
		if (fds[0].revents && take_signals(run->runner, &run->follower))
			return;
		if (fds[2].revents)
			fds[2].fd = xp_target_living_fd(target);
	}
}

static void *count(void *data)
{
	struct run *run = data;
	struct xp_runner *runner = run->runner;

	run->thread = gettid();
	run->result = open_targets(run, run->err);
	/* Busy threads must not outrun their rings. This needs privilege, and is for one thread. */
	if (runner->request->functions)
		setpriority(PRIO_PROCESS, 0, READER_NICE);
	if (!run->result) {
		run->meter->start(run->meter);
		run->start_ns = xp_now_ns();
	}
	if (!run->result && runner->target->child.pid)
		run->result = start_command(runner, &run->follower, run->err);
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

/* wait4() knows of CPU time that the counters do not. */
static bool missed_much(const struct run *run)
{
	const struct xp_runner *runner = run->runner;
	const struct xp_stat_request *request = runner->request;
	const GPtrArray *subjects = run->set->subjects;
	uint64_t used_ns = runner->target->child.cpu_ns, counted_ns = 0;

	if (!xp_stat_counts_command(request) || request->functions || request->cpus ||
	    run->follower.missed)
		return false;
	for (guint event = 0; event < run->set->events; event++) {
		uint64_t due_ns = 0;

		for (guint i = 0; i < subjects->len; i++)
			due_ns += ((const struct xp_subject *)subjects->pdata[i])
					  ->counts[event]
					  .due_ns;
		counted_ns = MAX(counted_ns, due_ns);
	}
	return used_ns > counted_ns + MAX(used_ns / 4, NOTABLE_MISSED_NS);
}

static void add_notes(const struct run *run)
{
	const struct xp_follower *follower = &run->follower;

	if (missed_much(run))
		g_ptr_array_add(
			run->runner->notes,
			g_strdup(
				"Over a quarter of the command's CPU time went uncounted. The kernel "
				"stops counting at a setuid program, and before a process has freed its memory."));
	if (follower->missed)
		g_ptr_array_add(run->runner->notes,
				g_strdup_printf("%s thread%s went uncounted: %s.",
						xp_text_count(follower->missed).text,
						xp_plural(follower->missed),
						follower->why_missed.message));
	if (follower->stops >= NOTABLE_STOPS)
		g_ptr_array_add(
			run->runner->notes,
			g_strdup_printf(
				"xprof held the target %s times, at signals and new threads; "
				"each added a context switch and some microseconds.",
				xp_text_count(follower->stops).text));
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

int xp_run(struct xp_runner *runner, struct xp_count_set *set, struct xp_error *err)
{
	g_autoptr(GAsyncQueue) news = g_async_queue_new();
	struct run run = { runner, news, .set = set, .err = err };
	char *const *command = runner->request->command;
	int result;

	*set = (struct xp_count_set){ 0 };
	runner->target->child = (struct xp_child){ 0 };
	runner->target->ends_on_signal = runner->request->ends_on_signal;
	xp_count_set_init(&run.told, runner->choice->firsts->len);
	xp_follower_defer_suspension(follows(runner->request));
	result = *command ? xp_child_fork(&runner->target->child, command,
					  &runner->target->original, err) :
			    0;
	if (!result)
		result = count_in_thread(&run);
	if (result && !runner->target->child.released) {
		xp_child_cancel(&runner->target->child);
		runner->target->child.status = 0;
	}
	xp_follower_defer_suspension(false);
	xp_follower_clear(&run.follower);
	xp_count_set_clear(&run.told);
	return result;
}
