#include "daemon/run/recorder.h"

#include <inttypes.h>
#include <malloc.h>
#include <poll.h>
#include <stdlib.h>
#include <sys/utsname.h>

#include "daemon/run/daemon_status.h"
#include "daemon/run/priority.h"
#include "daemon/run/privilege.h"
#include "daemon/run/totals.h"
#include "daemon/source/perf/hotplug.h"
#include "daemon/source/perf/idle.h"
#include "daemon/source/perf/poller.h"
#include "daemon/source/perf/standby.h"
#include "daemon/source/perf/target.h"
#include "daemon/store/retention.h"
#include "daemon/store/writer_thread.h"
#include "libbase/clock.h"
#include "libbase/file.h"
#include "libbase/io_job.h"
#include "libprocess/signals.h"
#include "libsession/status_file.h"

/* A smaller step of the wall clock is left to the next segment to make up. */
#define CLOCK_STEP_NS XP_SECOND
/* With the drain and the write after it, a sample is on disk within twice this. */
#define FLUSH_NS (500 * XP_MS)
#define SERVICE_FLUSH_NS XP_SECOND
#define JIT_REST_NS (4 * XP_MS)
#define SERVICE_JIT_REST_NS (200 * XP_MS)

enum {
	COUNTER_READS_PER_FLUSH = 1024,
	FLUSHES_PER_TIDYING = 60
};

struct xp_recorder {
	const struct xp_request *request;
	struct xp_original_state original_state;
	struct xp_witness witness;
	struct xp_plan plan;
	struct xp_store *store;
	struct xp_cache *cache;
	struct xp_kernel *kernel;
	struct xp_pipeline *pipeline;
	struct xp_rings rings;
	struct xp_counters *counters;
	struct xp_sampler *sampler;
	struct xp_standby standby;
	struct xp_target target;
	struct xp_writer_thread *writer_thread;
	struct xp_hotplug hotplug;
	struct xp_idle idle;
	struct xp_priority priority;
	struct utsname host;
	int daemon_status_fd;
	int interruption; /* a signal that asked for the end, which a command may have survived */
	char *daemon_status_events;

	uint64_t start_ns, start_unix_ns;
	uint64_t segment_unix_ns;
	uint64_t patience_ns; /* with a file system */
	uint64_t stolen_before_ns;
	uint64_t flushes;
	struct xp_totals totals, at_segment_start;
};

static void on_image(void *user, uint32_t id, struct xp_image *image)
{
	xp_writer_thread_add_image(((struct xp_recorder *)user)->writer_thread, id, image);
}

static int open_rings(struct xp_recorder *recorder, struct xp_error *err)
{
	struct xp_plan *plan = &recorder->plan;
	struct xp_demand demand = { .rate_hz = plan->rate_hz,
				    .stack_copy = plan->stack_copy,
				    .patient = recorder->request->service,
				    .bursty = plan->bursty };
	int result = xp_rings_open(&recorder->rings, &demand, err);
	uint64_t ring_bytes = recorder->rings.sizes.samples, copy;
	bool locked_out;

	if (result)
		return result;
	recorder->patience_ns = xp_budget_patience_ns(&demand, ring_bytes);
	plan->light_copy = xp_budget_light_copy(&demand, ring_bytes);
	/* A size that the user chose yields only to a ring that could hardly hold it. */
	copy = recorder->request->stack_copy ? MIN(plan->stack_copy, ring_bytes / 4) :
					       xp_budget_stack_copy(&demand, ring_bytes);
	if (copy == plan->stack_copy)
		return 0;
	locked_out = ring_bytes < xp_budget_rings(&demand).samples;
	xp_plan_set_stack_copy(plan, copy);
	xp_notice(recorder->request,
		  "copying only %" PRIu64
		  " KiB of each stack, as %s; deeper stacks will be truncated",
		  copy / 1024,
		  locked_out ? "locked memory is short (raise 'ulimit -l', or lower -F)" :
			       "the rings cannot hold more at this rate (lower -F)");
	return 0;
}

/* Whether tasks that are briefer than a sampling period are missed. */
static bool is_per_task(const struct xp_recorder *recorder)
{
	return !xp_request_is_wide(recorder->request) &&
	       recorder->plan.standby != XP_STANDBY_SHARED;
}

static struct xp_timing timing_of(const struct xp_request *request)
{
	return request->service ? XP_COARSE_TIMING : XP_FINE_TIMING;
}

static int open_writer_thread(struct xp_recorder *recorder, struct xp_error *err)
{
	const struct xp_request *request = recorder->request;
	struct xp_writer_thread_setup setup = {
		.store = recorder->store,
		.kernel = recorder->kernel,
		.priority = recorder->priority,
		.run = { .started_unix_ns = recorder->segment_unix_ns,
			 .slice_ns = timing_of(request).slice_ns,
			 .resolution_ns = timing_of(request).resolution_ns,
			 .target = request->target,
			 .stack_mode = recorder->plan.stacks,
			 .stack_copy = recorder->plan.stack_copy,
			 .per_task = is_per_task(recorder),
			 .description = recorder->target.description,
			 .host = recorder->host.nodename,
			 .kernel = recorder->host.release,
			 .machine = recorder->host.machine,
			 .repeat = request->repeat,
			 .repeats = request->repeats,
			 .left_out = recorder->target.left_out },
		.events = recorder->plan.info,
		.event_count = recorder->plan.count,
		.metrics = recorder->plan.metrics,
		.notes = request->notes,
		.cache = recorder->cache,
		.max_bytes = request->max_bytes,
		.max_age_ns = request->max_age_ns,
		.daemon_status_fd = recorder->daemon_status_fd,
	};

	return xp_writer_thread_new(&setup, &recorder->writer_thread, err);
}

static int open_store(struct xp_recorder *recorder, struct xp_error *err)
{
	const struct xp_request *request = recorder->request;

	if (request->service)
		return xp_store_open_guarded(request->dir, &recorder->store, err);
	return xp_store_open(request->dir, request->append, &recorder->store, err);
}

/* Late, so that a start that fails changes nobody's access. */
static int publish_store(struct xp_recorder *recorder, struct xp_error *err)
{
	const struct xp_request *request = recorder->request;
	int result = xp_store_share(recorder->store, request->group, err);

	if (result)
		return result;
	recorder->daemon_status_events = xp_daemon_status_events(&recorder->plan);
	recorder->daemon_status_fd = xp_status_file_create(xp_store_fd(recorder->store),
							   request->group != XP_NO_GROUP, err);
	return MIN(recorder->daemon_status_fd, 0);
}

/*
 * The draining thread sleeps nearly always, and must not wait its turn: a ring fills within one
 * tick in a burst of events, or while a thousand threads have theirs. But not where its own events
 * could keep it awake; nor as the daemon, which reads anyone's files.
 */
static bool deserves_real_time(const struct xp_recorder *recorder)
{
	const struct xp_request *request = recorder->request;

	return !request->service && !(recorder->plan.bursty && xp_request_is_wide(request));
}

/* All that needs more privilege than sampling does. */
static int settle_in(struct xp_recorder *recorder, struct xp_error *err)
{
	const struct xp_request *request = recorder->request;
	int result = request->service ? publish_store(recorder, err) : 0;

	if (result)
		return result;
	if (request->service ?
		    xp_cache_open_guarded(request->dir, request->cache_bytes, request->group,
					  &recorder->cache, err) :
		    xp_cache_open(request->dir, request->cache_bytes, &recorder->cache, err))
		xp_notice(request, "%s", err->message);
	xp_kernel_list_code(recorder->kernel);
	xp_priority_raise(&recorder->priority, deserves_real_time(recorder));
	return request->service ? xp_privilege_drop(err) : 0;
}

static int open_parts(struct xp_recorder *recorder, struct xp_error *err)
{
	const struct xp_request *request = recorder->request;
	int result = xp_original_state_take(&recorder->original_state, err);

	if (!result && *request->command)
		xp_witness_start(&recorder->witness);
	if (!result)
		result = xp_plan_make(request, &recorder->plan, err);
	if (!result)
		result = open_store(recorder, err);
	if (!result)
		result = open_rings(recorder, err);
	if (result)
		return result;
	uname(&recorder->host);
	recorder->kernel = xp_kernel_new();
	recorder->pipeline = xp_pipeline_new(recorder->kernel, on_image, recorder);
	recorder->counters = xp_counters_new(&recorder->plan, &recorder->rings, request->cpus);
	recorder->sampler = xp_sampler_new(&recorder->plan, &recorder->rings, recorder->counters,
					   recorder->pipeline);
	recorder->standby = (struct xp_standby){ .request = request,
						 .plan = &recorder->plan,
						 .counters = recorder->counters,
						 .sampler = recorder->sampler,
						 .pipeline = recorder->pipeline };
	recorder->target = (struct xp_target){ .request = request,
					       .counters = recorder->counters,
					       .sampler = recorder->sampler,
					       .tasks = recorder->pipeline->tasks };
	result = xp_target_open(&recorder->target, &recorder->original_state, err);
	/* A task's own counters hear only of the BPF programs that it loads itself. */
	if (!result && !recorder->plan.sideband.ksymbol)
		result = xp_counters_watch(recorder->counters, XP_WATCH_KERNEL, 0, err);
	if (result)
		return result;
	if (*request->command)
		xp_original_state_close_streams();
	result = settle_in(recorder, err);
	xp_io_set_patience(recorder->patience_ns);
	recorder->segment_unix_ns = xp_clock_ns(CLOCK_REALTIME);
	return result ? result : open_writer_thread(recorder, err);
}

int xp_recorder_open(const struct xp_request *request, struct xp_recorder **result,
		     struct xp_error *err)
{
	struct xp_recorder *recorder = g_new0(struct xp_recorder, 1);
	int status;

	recorder->request = request;
	recorder->original_state.signal_fd = recorder->daemon_status_fd = -1;
	status = open_parts(recorder, err);
	if (status)
		xp_recorder_close(recorder);
	else
		*result = recorder;
	return status;
}

static struct xp_daemon_status take_daemon_status(const struct xp_recorder *recorder)
{
	const struct xp_totals *totals = &recorder->totals;
	struct xp_daemon_status daemon_status = { .started_unix_ns = recorder->start_unix_ns,
						  .uptime_ns = totals->progress.elapsed_ns,
						  .lost_records = totals->progress.lost_records,
						  .events = recorder->daemon_status_events,
						  .target = recorder->target.description };

	for (size_t i = 0; i < recorder->plan.count; i++) {
		daemon_status.samples += totals->tallies[i].stored;
		daemon_status.lost += totals->tallies[i].lost;
		daemon_status.throttles += totals->tallies[i].throttles;
	}
	if (recorder->cache)
		xp_cache_describe(recorder->cache, &daemon_status);
	xp_daemon_status_take(&daemon_status, recorder->request, &recorder->rings);
	return daemon_status;
}

static void read_idle(struct xp_recorder *recorder)
{
	if (recorder->request->target == XP_TARGET_SYSTEM &&
	    !xp_event_is(&recorder->plan.info[0], XP_KIND_CPU_TIME))
		recorder->totals.progress.idle_ns = xp_idle_read_ns(&recorder->idle,
								    recorder->request->cpus);
	if (recorder->plan.standby == XP_STANDBY_SHARED)
		recorder->totals.progress.stolen_ns = xp_idle_stolen_ns() -
						      recorder->stolen_before_ns;
}

/* What to add to stolen time, which the kernel rounds down; 0 where that is not measured. */
static uint64_t rounding_ns(const struct xp_recorder *recorder)
{
	return recorder->plan.standby == XP_STANDBY_SHARED ? 10 * XP_MS : 0;
}

static void pass_on_warnings(struct xp_recorder *recorder)
{
	for (char *warning; (warning = xp_writer_thread_next_warning(recorder->writer_thread));
	     g_free(warning))
		xp_notice(recorder->request, "%s: %s", recorder->request->dir, warning);
}

int xp_recorder_start(struct xp_recorder *recorder, struct xp_error *err)
{
	const struct xp_request *request = recorder->request;
	struct xp_daemon_status daemon_status;
	int result;

	if (recorder->plan.sideband.cgroup)
		xp_cgroup_names_walk(&recorder->pipeline->cgroups, 0);
	recorder->hotplug = (struct xp_hotplug){ .counters = recorder->counters,
						 .pipeline = recorder->pipeline,
						 .request = request };
	if (xp_request_is_wide(request))
		xp_hotplug_start(&recorder->hotplug);
	xp_target_enable(&recorder->target);
	if (request->target == XP_TARGET_PIDS)
		xp_standby_attached(&recorder->standby);
	if (recorder->pipeline->switches)
		xp_switches_begin(recorder->pipeline->switches, xp_now_ns());
	if (*request->command &&
	    (result = xp_child_exec(&recorder->target.child, *request->command, err)))
		return result;
	recorder->stolen_before_ns = xp_idle_stolen_ns();
	read_idle(recorder);
	recorder->start_ns = xp_now_ns();
	recorder->start_unix_ns = recorder->segment_unix_ns = xp_clock_ns(CLOCK_REALTIME);
	xp_aggregate_start_segment(recorder->pipeline->aggregate, recorder->start_ns,
				   timing_of(recorder->request));
	if (!request->service) {
		xp_writer_thread_commit(recorder->writer_thread);
		return 0;
	}
	daemon_status = take_daemon_status(recorder);
	result = xp_writer_thread_commit_now(recorder->writer_thread, recorder->start_unix_ns,
					     &daemon_status, err);
	pass_on_warnings(recorder);
	return result;
}

static bool is_full(const struct xp_recorder *recorder)
{
	return xp_aggregate_is_full(recorder->pipeline->aggregate, recorder->request->service);
}

/* Within a segment, time is the monotonic clock's; so a step of the wall clock needs a new one. */
static bool needs_segment(struct xp_recorder *recorder, uint64_t elapsed_ns, uint64_t now_unix_ns)
{
	const struct xp_request *request = recorder->request;
	struct xp_writer_thread_status status = xp_writer_thread_status(recorder->writer_thread);

	return is_full(recorder) || status.needs_segment ||
	       elapsed_ns >= xp_retention_segment_ns(request->max_age_ns) ||
	       status.open_bytes >= xp_retention_segment_bytes(request->max_bytes) ||
	       (uint64_t)llabs((int64_t)(now_unix_ns - recorder->segment_unix_ns - elapsed_ns)) >
		       CLOCK_STEP_NS;
}

static void drain(struct xp_recorder *recorder, uint64_t jit_rest_ns)
{
	xp_hotplug_look(&recorder->hotplug);
	xp_tasks_take_answers(recorder->pipeline->tasks);
	xp_sampler_drain(recorder->sampler);
	xp_jit_watches_look(xp_tasks_jit_watches(recorder->pipeline->tasks), jit_rest_ns);
}

static int status_of(const struct xp_recorder *recorder)
{
	int status = recorder->target.child.status;

	return !status && recorder->interruption ? 128 + recorder->interruption : status;
}

static void flush(struct xp_recorder *recorder, bool last)
{
	struct xp_totals *now = &recorder->totals;
	struct xp_aggregate *aggregate = recorder->pipeline->aggregate;
	uint64_t read_every = xp_counters_open_count(recorder->counters) / COUNTER_READS_PER_FLUSH +
			      1;
	uint64_t drained_ns, now_unix_ns;
	struct xp_batch *batch;

	if (last || ++recorder->flushes % read_every == 0) {
		xp_counters_read(recorder->counters);
		read_idle(recorder);
		xp_hotplug_check(&recorder->hotplug);
	}
	drained_ns = xp_now_ns();
	drain(recorder, 0);
	if (last) {
		xp_io_settle(XP_SECOND);
		xp_tasks_take_answers(recorder->pipeline->tasks);
	}
	if (recorder->pipeline->switches)
		xp_switches_credit(recorder->pipeline->switches, drained_ns);
	/* The counters miss a program that turns setuid; wait4() does not. */
	xp_totals_update(
		now, recorder->sampler, recorder->plan.count,
		recorder->request->target == XP_TARGET_COMMAND ? recorder->target.child.cpu_ns : 0);
	now->progress.cpus_added = recorder->hotplug.added;
	now->progress.elapsed_ns = xp_now_ns() - recorder->start_ns;
	now_unix_ns = xp_clock_ns(CLOCK_REALTIME);

	batch = xp_aggregate_take(aggregate);
	batch->jit_growth = xp_jit_watches_take(xp_tasks_jit_watches(recorder->pipeline->tasks));
	batch->origin_ns = recorder->start_ns;
	xp_totals_since(now, &recorder->at_segment_start, recorder->plan.count, batch);
	batch->progress.stolen_ns += rounding_ns(recorder);
	batch->progress.state = last ? XP_SEGMENT_CLOSED : XP_SEGMENT_OPEN;
	batch->progress.ending = last ? 1 + (uint64_t)status_of(recorder) : 0;
	if (!last && needs_segment(recorder, batch->progress.elapsed_ns, now_unix_ns)) {
		batch->progress.state = XP_SEGMENT_CLOSED;
		batch->next_segment_unix_ns = recorder->segment_unix_ns = now_unix_ns;
		recorder->at_segment_start = *now;
		xp_aggregate_start_segment(aggregate, recorder->start_ns + now->progress.elapsed_ns,
					   timing_of(recorder->request));
	}
	xp_writer_thread_add_batch(recorder->writer_thread, batch);
	if (recorder->request->service) {
		struct xp_daemon_status daemon_status = take_daemon_status(recorder);

		xp_writer_thread_add_daemon_status(recorder->writer_thread, &daemon_status);
	}
	if (!last && recorder->flushes % FLUSHES_PER_TIDYING == 0) {
		xp_tasks_close_unused_files(recorder->pipeline->tasks);
		malloc_trim(0);
	}
}

static void sum_up(struct xp_recorder *recorder, struct xp_outcome *outcome)
{
	const struct xp_totals *totals = &recorder->totals;
	struct xp_writer_thread_status status = xp_writer_thread_status(recorder->writer_thread);
	struct xp_coverage *coverage = &outcome->coverage;

	pass_on_warnings(recorder);
	*outcome = (struct xp_outcome){
		.coverage = { .event_count = recorder->plan.count,
			      .lost_records = totals->progress.lost_records,
			      .stack_copy = recorder->plan.stack_copy,
			      .cpus_added = totals->progress.cpus_added,
			      .left_out = recorder->target.left_out,
			      .stolen_ns = totals->progress.stolen_ns + rounding_ns(recorder),
			      .followed_ns = xp_request_is_wide(recorder->request) ?
						     0 :
						     totals->progress.elapsed_ns,
			      .per_task = is_per_task(recorder) },
		.elapsed_ns = totals->progress.elapsed_ns,
		.bytes = status.bytes,
		.write_failed = status.failed,
		.orphaned = status.orphaned,
		.cgroup_gone = xp_target_lost_cgroup(&recorder->target),
	};
	for (size_t i = 0; i < recorder->plan.count; i++) {
		coverage->events[i] = (struct xp_event_coverage){ recorder->plan.info[i],
								  totals->tallies[i],
								  totals->progress.cpu_ns };
		xp_tally_add(&coverage->sum, &totals->tallies[i], 1);
	}
	coverage->sum.dropped = status.dropped;
	coverage->sum.stored -= status.dropped;
	for (int end = 0; end < XP_WALK_END_COUNT; end++)
		coverage->ends[end] = recorder->pipeline->ends[end] - status.dropped_ends[end];
}

static bool take_signals(struct xp_recorder *recorder)
{
	xp_signals_note_ending(&recorder->interruption);
	return xp_signals_take(recorder->original_state.signal_fd, &recorder->witness,
			       recorder->target.child.pid) ||
	       (recorder->interruption && recorder->request->ends_on_signal);
}

static void sample_until_end(struct xp_recorder *recorder, xp_progress_hook *progress)
{
	const struct xp_request *request = recorder->request;
	__attribute__((cleanup(xp_poller_clear))) struct xp_poller poller = {
		.rings = &recorder->rings,
		.tasks = recorder->pipeline->tasks,
		.signal_fd = recorder->original_state.signal_fd,
		.frugal = request->service
	};
	uint64_t now = recorder->start_ns,
		 period_ns = request->service ? SERVICE_FLUSH_NS : FLUSH_NS;
	uint64_t end_ns = request->duration_ns ? now + request->duration_ns : UINT64_MAX;
	uint64_t flush_ns = now + period_ns;
	struct xp_outcome so_far = { 0 };

	while (now < end_ns && !so_far.orphaned && !so_far.cgroup_gone) {
		uint64_t recheck_ns = xp_standby_update(&recorder->standby);
		bool signalled = xp_poller_sleep(&poller, MIN(MIN(flush_ns, end_ns), recheck_ns));

		if (signalled && take_signals(recorder))
			return;
		if ((signalled || request->target == XP_TARGET_PIDS) &&
		    xp_target_has_ended(&recorder->target))
			return;
		now = xp_now_ns();
		if (now < flush_ns && !is_full(recorder)) {
			drain(recorder, request->service ? SERVICE_JIT_REST_NS : JIT_REST_NS);
			continue;
		}
		flush_ns = now + period_ns;
		flush(recorder, false);
		sum_up(recorder, &so_far);
		if (progress)
			progress(&so_far);
	}
}

void xp_recorder_run(struct xp_recorder *recorder, xp_progress_hook *progress,
		     struct xp_outcome *outcome)
{
	sample_until_end(recorder, progress);
	xp_hotplug_clear(&recorder->hotplug);
	xp_counters_disable(recorder->counters);
	xp_priority_restore(&recorder->priority);
	xp_io_set_patience(XP_SECOND);
	flush(recorder, true);
	/* While the writer thread works. */
	g_clear_pointer(&recorder->counters, xp_counters_free);
	xp_rings_close(&recorder->rings);
	xp_writer_thread_finish(recorder->writer_thread);
	sum_up(recorder, outcome);
	if (recorder->request->target == XP_TARGET_COMMAND && !recorder->target.child.pid)
		outcome->survivors = xp_tasks_running(recorder->pipeline->tasks);
	g_clear_pointer(&recorder->store, xp_store_close);
}

int xp_recorder_wait(struct xp_recorder *recorder)
{
	struct xp_child *child = &recorder->target.child;

	if (!xp_child_has_ended(child))
		xp_notice(recorder->request, "sampling is over; waiting for %s to end",
			  *recorder->request->command);
	while (!xp_child_has_ended(child)) {
		poll(&(struct pollfd){ recorder->original_state.signal_fd, POLLIN, 0 }, 1, -1);
		take_signals(recorder);
	}
	return child->status;
}

struct xp_child *xp_recorder_child(struct xp_recorder *recorder)
{
	return &recorder->target.child;
}

void xp_recorder_close(struct xp_recorder *recorder)
{
	if (!recorder)
		return;
	xp_priority_restore(&recorder->priority);
	xp_writer_thread_free(recorder->writer_thread);
	xp_standby_clear(&recorder->standby);
	xp_sampler_free(recorder->sampler);
	xp_counters_free(recorder->counters);
	xp_target_close(&recorder->target);
	xp_rings_close(&recorder->rings);
	xp_pipeline_free(recorder->pipeline);
	xp_kernel_free(recorder->kernel);
	xp_cache_close(recorder->cache);
	xp_store_close(recorder->store);
	xp_close(&recorder->daemon_status_fd);
	g_free(recorder->daemon_status_events);
	xp_hotplug_clear(&recorder->hotplug);
	xp_idle_clear(&recorder->idle);
	xp_plan_clear(&recorder->plan);
	xp_witness_stop(&recorder->witness);
	xp_close(&recorder->original_state.signal_fd);
	xp_io_set_patience(0);
	g_free(recorder);
}
