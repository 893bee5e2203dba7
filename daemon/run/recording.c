#include "daemon/run/recording.h"

#include <malloc.h>
#include <stdlib.h>

#include "libbase/clock.h"
#include "libbase/io_job.h"
#include "libbase/text.h"

/* A smaller step of the wall clock is left to the next segment to make up. */
#define CLOCK_STEP_NS XP_SECOND

enum {
	FLUSHES_PER_TIDYING = 60,
	CLOCK_READINGS = 3
};

static struct xp_source *source_at(const struct xp_recorder *recorder, guint index)
{
	return recorder->sources->pdata[index];
}

static const struct xp_daemon_status *fresh_status(struct xp_recorder *recorder)
{
	xp_daemon_status_update(&recorder->status, &recorder->flusher.totals,
				&recorder->sampler->rings, recorder->cache);
	return &recorder->status;
}

static void pass_on_warnings(struct xp_recorder *recorder)
{
	for (char *warning;
	     (warning = xp_writer_thread_next_warning(recorder->flusher.writer_thread));
	     g_free(warning))
		xp_notice(recorder->request, "%s: %s", recorder->request->dir, warning);
}

static void drain(struct xp_recorder *recorder)
{
	struct xp_error err;

	xp_live_images_poll(recorder->live->images);
	for (guint i = 0; i < recorder->sources->len; i++)
		if (source_at(recorder, i)->drain(source_at(recorder, i), &err))
			xp_notice(recorder->request, "%s", err.message);
}

static void tally(struct xp_recorder *recorder, bool last)
{
	const struct xp_target *target = &recorder->target;
	struct xp_totals *totals = &recorder->flusher.totals;
	int status = !target->child.status && target->interruption ? 128 + target->interruption :
								     target->child.status;

	for (guint i = 0; i < recorder->sources->len; i++)
		source_at(recorder, i)->tally(source_at(recorder, i), totals);
	/* The counters miss a program that turns setuid; wait4() does not. */
	if (recorder->request->target == XP_TARGET_COMMAND)
		totals->progress.cpu_ns = MAX(
			totals->progress.cpu_ns,
			target->child.cpu_ns - MIN(target->child.cpu_ns, recorder->delay_cpu_ns));
	totals->progress.ending = last ? 1 + (uint64_t)status : 0;
}

/* From the monotonic clock to the wall's. Being preempted between the two makes it smaller. */
static uint64_t clock_offset_ns(void)
{
	int64_t best = INT64_MIN;

	for (int i = 0; i < CLOCK_READINGS; i++) {
		uint64_t unix_ns = xp_clock_ns(CLOCK_REALTIME);
		int64_t offset = (int64_t)(unix_ns - xp_now_ns());

		best = MAX(best, offset);
	}
	return (uint64_t)best;
}

static void tidy_now_and_then(struct xp_recorder *recorder)
{
	if (++recorder->flushes % FLUSHES_PER_TIDYING)
		return;
	xp_live_images_close_unused(recorder->live->images);
	malloc_trim(0);
}

/* Comes once the sources have read their counts. It reaches to the start of its drain. */
static void flush(struct xp_recorder *recorder, bool last)
{
	uint64_t drained_ns = xp_now_ns(), offset_ns;
	enum xp_flush_kind kind = last ? XP_FLUSH_END : XP_FLUSH_GO_ON;

	drain(recorder);
	xp_runtimes_poll(recorder->pipeline->runtimes, 0);
	if (last) {
		xp_io_settle(XP_SECOND);
		xp_live_images_poll(recorder->live->images);
	}
	xp_pipeline_flush(recorder->pipeline, drained_ns);
	if (last && recorder->pipeline->heaps)
		xp_heaps_end(recorder->pipeline->heaps, drained_ns,
			     recorder->request->delay_ns ? 0 :
							   recorder->target.child.resident_bytes);
	tally(recorder, last);
	offset_ns = clock_offset_ns();
	/* A segment runs on the monotonic clock, so a step of the wall clock needs a new one. */
	if (!last &&
	    (uint64_t)llabs((int64_t)(offset_ns - recorder->clock_offset_ns)) > CLOCK_STEP_NS)
		kind = XP_FLUSH_NEW_SEGMENT;
	if (xp_flusher_flush(&recorder->flusher, kind, drained_ns, drained_ns + offset_ns))
		recorder->clock_offset_ns = offset_ns;
	if (recorder->settings->is_daemon)
		xp_writer_thread_add_daemon_status(recorder->flusher.writer_thread,
						   fresh_status(recorder));
	if (!last)
		tidy_now_and_then(recorder);
}

static void sum_up(struct xp_recorder *recorder, struct xp_outcome *outcome)
{
	const struct xp_totals *totals = &recorder->flusher.totals;
	struct xp_coverage *coverage = &outcome->coverage;

	*outcome = xp_flusher_outcome(&recorder->flusher);
	pass_on_warnings(recorder);
	outcome->cgroup_gone = xp_attacher_lost_cgroup(&recorder->attacher);
	coverage->stack_copy = recorder->stack_copy;
	coverage->left_out = recorder->attacher.left_out;
	coverage->followed_ns = xp_request_is_wide(recorder->request) ? 0 : outcome->elapsed_ns;
	coverage->per_task = xp_recorder_is_per_task(recorder);
	coverage->event_count = recorder->plan.all_count;
	for (size_t i = 0; i < recorder->plan.all_count; i++)
		coverage->events[i] = (struct xp_event_coverage){ recorder->plan.info[i],
								  totals->tallies[i],
								  totals->progress.cpu_ns };
}

static bool has_ended(struct xp_recorder *recorder, bool signalled)
{
	struct xp_target *target = &recorder->target;

	if (signalled && (xp_target_take_signals(target) ||
			  (*recorder->request->command && xp_child_has_ended(&target->child))))
		return true;
	return xp_attacher_lost_tasks(&recorder->attacher);
}

static int run_command(struct xp_recorder *recorder, struct xp_error *err)
{
	const char *name = *recorder->request->command;

	return name ? xp_child_exec(&recorder->target.child, name, err) : 0;
}

static int explain_early_end(const struct xp_recorder *recorder, uint64_t after_ns,
			     struct xp_error *err)
{
	const struct xp_request *request = recorder->request;
	const char *what = "the target ended";

	if (*request->command && !recorder->target.child.pid)
		what = "the command ended";
	else if (recorder->target.interruption)
		what = "interrupted";
	return xp_refuse(
		err, -ECANCELED,
		"%s after %s, within the delay of %s; nothing was sampled, and %s is unchanged",
		what, xp_text_duration(after_ns).text, xp_text_duration(request->delay_ns).text,
		request->dir);
}

/* Runs the command, and follows only tasks, mappings and generated code until the delay is over. */
static int wait_out_delay(struct xp_recorder *recorder, struct xp_error *err)
{
	const struct xp_settings *settings = recorder->settings;
	uint64_t began_ns = xp_now_ns(), now = began_ns, flush_ns = now + settings->flush_ns;
	uint64_t end_ns = began_ns + recorder->request->delay_ns;
	int result = run_command(recorder, err);

	while (!result && now < end_ns) {
		bool signalled = xp_poller_sleep(&recorder->poller, settings->drain_ns, end_ns);

		now = xp_now_ns();
		if (has_ended(recorder, signalled) || xp_attacher_lost_cgroup(&recorder->attacher))
			return explain_early_end(recorder, now - began_ns, err);
		drain(recorder);
		if (now < MIN(flush_ns, end_ns))
			continue;
		flush_ns = now + settings->flush_ns;
		xp_pipeline_refresh(recorder->pipeline, xp_now_ns());
		xp_runtimes_poll(recorder->pipeline->runtimes, 0);
		xp_runtimes_flush(recorder->pipeline->runtimes);
		xp_writer_thread_skip_batch(recorder->flusher.writer_thread);
		tidy_now_and_then(recorder);
	}
	return result;
}

/* All that wait4() could tell of the time until now, but for zombies. */
static uint64_t most_cpu_ns(const struct xp_child *child)
{
	g_autoptr(GArray) root = g_array_new(FALSE, FALSE, sizeof(uint32_t));
	g_autoptr(GArray) below = xp_procfs_descendants(g_array_append_val(root, child->pid));
	uint64_t cpu_ns = xp_procfs_most_cpu_ns((uint32_t)child->pid);

	for (guint i = 0; i < below->len; i++)
		cpu_ns += xp_procfs_most_cpu_ns(g_array_index(below, uint32_t, i));
	return cpu_ns;
}

/* Starts the clock and the events; but those of a command that is still held wait for its exec. */
static void begin_sampling(struct xp_recorder *recorder)
{
	const struct xp_request *request = recorder->request;
	bool is_command = request->target == XP_TARGET_COMMAND;

	if (is_command && request->delay_ns)
		recorder->delay_cpu_ns = most_cpu_ns(&recorder->target.child);
	xp_flusher_start(&recorder->flusher, xp_now_ns());
	if (!is_command || request->delay_ns) {
		uint64_t before_ns = xp_counters_enable_events(recorder->sampler->counters);

		recorder->delay_cpu_ns = MAX(recorder->delay_cpu_ns, before_ns);
		if (!xp_request_is_wide(request))
			xp_standby_start(&recorder->standby, xp_now_ns());
	}
	xp_pipeline_start(recorder->pipeline, xp_now_ns(),
			  (struct xp_thread_scope){ xp_attacher_samples, &recorder->attacher,
						    request->cpus });
	for (guint i = 0; i < recorder->sources->len; i++)
		source_at(recorder, i)->start(source_at(recorder, i));
	recorder->clock_offset_ns = clock_offset_ns();
	recorder->status.started_unix_ns = recorder->flusher.origin_ns + recorder->clock_offset_ns;
}

int xp_recording_start(struct xp_recorder *recorder, struct xp_error *err)
{
	struct xp_writer_thread *writer_thread = recorder->flusher.writer_thread;
	bool delayed = recorder->request->delay_ns;
	int result;

	if (recorder->plan.sideband.cgroup)
		xp_cgroup_names_walk(&recorder->live->system.cgroups, 0);
	xp_attacher_follow(&recorder->attacher);
	xp_runtimes_poll(recorder->pipeline->runtimes, recorder->settings->runtime_poll_ns);
	if (delayed && (result = wait_out_delay(recorder, err)))
		return result;
	begin_sampling(recorder);
	if (!delayed && (result = run_command(recorder, err)))
		return result;
	if (!recorder->settings->is_daemon) {
		xp_writer_thread_commit(writer_thread, recorder->status.started_unix_ns);
		return 0;
	}
	result = xp_writer_thread_commit_now(writer_thread, fresh_status(recorder), err);
	pass_on_warnings(recorder);
	return result;
}

/* Returns when the next drain is wanted. Only perf's copies of stacks need an early one. */
static uint64_t update_joins(struct xp_recorder *recorder)
{
	uint64_t drain_ns = xp_pipeline_update(recorder->pipeline, xp_now_ns());

	return recorder->plan.stacks == XP_STACKS_CFI && !recorder->sampler->rings.stacks ?
		       drain_ns :
		       UINT64_MAX;
}

static void sample_until_end(struct xp_recorder *recorder, xp_progress_hook *progress)
{
	const struct xp_settings *settings = recorder->settings;
	uint64_t now = recorder->flusher.origin_ns, duration_ns = recorder->request->duration_ns;
	uint64_t end_ns = duration_ns ? now + duration_ns : UINT64_MAX;
	uint64_t flush_ns = now + settings->flush_ns;
	struct xp_outcome so_far = { 0 };

	while (now < end_ns && !so_far.orphaned && !so_far.cgroup_gone) {
		bool watching = xp_runtimes_poll(recorder->pipeline->runtimes,
						 settings->runtime_poll_ns);
		uint64_t recheck_ns = xp_standby_update(&recorder->standby);
		uint64_t join_ns = update_joins(recorder);
		uint64_t read_ns = xp_pipeline_read_waits(recorder->pipeline, xp_now_ns());
		bool signalled = xp_poller_sleep(
			&recorder->poller,
			watching ? settings->watching_drain_ns : settings->drain_ns,
			MIN(MIN(flush_ns, end_ns), MIN(recheck_ns, MIN(join_ns, read_ns))));

		if (has_ended(recorder, signalled))
			return;
		now = xp_now_ns();
		if (now < flush_ns && !xp_aggregate_is_full(recorder->pipeline->aggregate)) {
			drain(recorder);
			continue;
		}
		flush_ns = now + settings->flush_ns;
		for (guint i = 0; i < recorder->sources->len; i++)
			source_at(recorder, i)->read_counts(source_at(recorder, i));
		flush(recorder, false);
		sum_up(recorder, &so_far);
		if (progress)
			progress(&so_far);
	}
}

/* An EXIT may have been lost, so /proc is asked too. */
static void add_survivor(void *processes, struct xp_thread *thread)
{
	if (thread->process->pid && xp_procfs_pid_of(thread->process->pid))
		g_hash_table_add(processes, GUINT_TO_POINTER(thread->process->pid));
}

void xp_recording_run(struct xp_recorder *recorder, xp_progress_hook *progress,
		      struct xp_outcome *outcome)
{
	g_autoptr(GHashTable) survivors = g_hash_table_new(NULL, NULL);

	sample_until_end(recorder, progress);
	for (guint i = 0; i < recorder->sources->len; i++)
		source_at(recorder, i)->stop(source_at(recorder, i));
	xp_priority_restore(&recorder->priority);
	xp_io_set_patience(XP_SECOND);
	flush(recorder, true);
	/* Closing the counters takes time, in which the writing thread can work. */
	g_ptr_array_set_size(recorder->sources, 0);
	xp_writer_thread_finish(recorder->flusher.writer_thread);
	sum_up(recorder, outcome);
	if (recorder->request->target == XP_TARGET_COMMAND && !recorder->target.child.pid)
		xp_tasks_each(recorder->pipeline->tasks, add_survivor, survivors);
	outcome->survivors = g_hash_table_size(survivors);
	g_clear_pointer(&recorder->store, xp_store_close);
}

int xp_recording_wait(struct xp_recorder *recorder)
{
	if (!*recorder->request->command && !recorder->flusher.origin_ns &&
	    recorder->target.interruption)
		return 128 + recorder->target.interruption;
	if (!xp_child_has_ended(&recorder->target.child))
		xp_notice(recorder->request, "sampling is over; waiting for %s to end",
			  *recorder->request->command);
	return xp_target_wait(&recorder->target);
}
