#include "daemon/run/recorder.h"

#include "daemon/source/heap/heap_source.h"
#include "daemon/source/heap/layout.h"
#include "daemon/stack/pause/paused_vms.h"
#include "libbase/clock.h"
#include "libbase/file.h"
#include "libbase/io_job.h"
#include "libsession/status_file.h"

static void source_free(void *source)
{
	((struct xp_source *)source)->free(source);
}

/*
 * Only some runtimes need them beside perf's copy, and following them makes a sample 1 to 5%
 * dearer. A command such as env or timeout runs a program that is among its first words.
 */
static bool may_need_frame_pointers(const struct xp_request *request)
{
	const size_t most_words = 16;

	for (size_t i = 0;
	     request->target == XP_TARGET_COMMAND && i < most_words && request->command[i]; i++) {
		g_autofree char *program = g_find_program_in_path(request->command[i]);

		if (program && xp_runtimes_need_frame_pointers(program, 0))
			return true;
	}
	for (guint i = 0; request->target == XP_TARGET_PIDS && i < request->pids->len; i++) {
		g_autofree char *exe = g_strdup_printf("/proc/%u/exe",
						       g_array_index(request->pids, uint32_t, i));

		/* No thread may start before a command is forked. */
		if (*request->command || xp_runtimes_need_frame_pointers(exe, XP_SECOND))
			return true;
	}
	return xp_request_is_wide(request);
}

static struct xp_unwinder_needs unwinder_needs(const struct xp_request *request)
{
	const struct xp_arch *arch = xp_arch_native();
	bool unwinds = request->stacks == XP_STACKS_CFI;

	/* With --data, the stack pointer tells a thread's stack from other memory. */
	if (!arch || !(unwinds || request->data))
		return (struct xp_unwinder_needs){ 0 };
	return (struct xp_unwinder_needs){ arch->elf_machine, arch->perf_regs,
					   unwinds && may_need_frame_pointers(request) };
}

bool xp_recorder_is_per_task(const struct xp_recorder *recorder)
{
	return !xp_request_is_wide(recorder->request) &&
	       recorder->plan.standby != XP_STANDBY_SHARED;
}

static int open_flusher(struct xp_recorder *recorder, struct xp_error *err)
{
	const struct xp_request *request = recorder->request;
	struct xp_writer_thread_setup setup = {
		.store = recorder->store,
		.settings = recorder->settings,
		.priority = recorder->priority,
		.run = { .target = request->target,
			 .stack_mode = recorder->plan.stacks,
			 .stack_copy = recorder->stack_copy,
			 .per_task = xp_recorder_is_per_task(recorder),
			 .description = recorder->attacher.description,
			 .host = recorder->host.nodename,
			 .kernel = recorder->host.release,
			 .machine = recorder->host.machine,
			 .repeat = request->repeat,
			 .repeats = request->repeats,
			 .left_out = recorder->attacher.left_out },
		.events = recorder->plan.info,
		.event_count = recorder->plan.all_count,
		.metrics = recorder->plan.metrics,
		.notes = request->notes,
		.cache = recorder->cache,
		.max_bytes = request->max_bytes,
		.max_age_ns = request->max_age_ns,
		.status_fd = recorder->status_fd,
	};

	uname(&recorder->host);
	return xp_flusher_open(&recorder->flusher, recorder->pipeline, setup, err);
}

static int open_store(struct xp_recorder *recorder, struct xp_error *err)
{
	const struct xp_request *request = recorder->request;

	if (recorder->settings->is_daemon)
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
	recorder->status =
		(struct xp_daemon_status){ .max_bytes = request->max_bytes,
					   .max_age_ns = request->max_age_ns,
					   .events = xp_daemon_status_events(&recorder->plan),
					   .target = recorder->attacher.description };
	recorder->status_fd = xp_status_file_create(xp_store_fd(recorder->store),
						    request->group != XP_NO_GROUP, err);
	return MIN(recorder->status_fd, 0);
}

/*
 * The draining thread sleeps nearly always, and must not wait its turn: a ring fills within one
 * tick in a burst of events, or while a thousand threads have theirs. But not where its own events
 * could keep it awake.
 */
static bool deserves_real_time(const struct xp_recorder *recorder)
{
	return recorder->settings->real_time && !(recorder->plan.bursty == XP_BURSTS_ANY_TIME &&
						  xp_request_is_wide(recorder->request));
}

static bool samples_kernel(const struct xp_plan *plan)
{
	for (size_t i = 0; i < plan->count; i++)
		if (!(plan->info[i].flags & XP_EVENT_NO_KERNEL))
			return true;
	return false;
}

/* All that needs more privilege than sampling does. */
static int do_privileged_work(struct xp_recorder *recorder, struct xp_error *err)
{
	const struct xp_request *request = recorder->request;
	bool guarded = recorder->settings->is_daemon;
	int result = guarded ? publish_store(recorder, err) : 0;

	if (result)
		return result;
	if (guarded ? xp_cache_open_guarded(request->dir, request->cache_bytes, request->group,
					    &recorder->cache, err) :
		      xp_cache_open(request->dir, request->cache_bytes, &recorder->cache, err))
		xp_notice(request, "%s", err->message);
	if (samples_kernel(&recorder->plan))
		xp_live_kernel_list_code(recorder->live->kernel);
	xp_priority_raise(&recorder->priority, deserves_real_time(recorder));
	return recorder->settings->drops_privilege ? xp_privilege_drop(err) : 0;
}

static int follow_vms(struct xp_recorder *recorder, struct xp_error *err)
{
	enum xp_runtimes_mode mode = recorder->request->runtimes;
	struct xp_vms_setup setup = { recorder->live->system.processes,
				      recorder->sampler->rings.stacks,
				      recorder->settings->drops_privilege,
				      .pauses = mode == XP_RUNTIMES_PAUSE };

	for (size_t i = 0; i < recorder->plan.count; i++)
		setup.reads_blocked |= xp_event_is(&recorder->plan.info[i], XP_KIND_OFF_CPU);
	if (setup.pauses && recorder->plan.stacks != XP_STACKS_CFI)
		return xp_refuse(
			err, -ENOTSUP,
			"--runtimes=pause takes copies of the stacks, which cannot be unwound on this architecture");
	if (mode == XP_RUNTIMES_OFF ||
	    !xp_vms_need_pauses(xp_pipeline_follow_vms(recorder->pipeline, setup)))
		return 0;
	return xp_sampler_pause(recorder->sampler, &xp_paused_vms_hooks, err);
}

static int open_heap_source(struct xp_recorder *recorder, struct xp_heap_source **source,
			    struct xp_error *err)
{
	const struct xp_request *request = recorder->request;
	const struct xp_arch *arch = xp_arch_native();
	/* Even the allocator's caller is some frames up, as when `new` has called malloc(). */
	uint64_t stack_bytes = request->stacks == XP_STACKS_NONE ? 2048 :
			       request->stack_copy		 ? request->stack_copy :
								   XP_HEAP_MOST_STACK;
	int result = xp_heap_source_open(
		(struct xp_heap_source_setup){ &recorder->pipeline->sink,
					       (uint32_t)recorder->plan.count, request->heap_bytes,
					       arch && XP_HEAP_REGS ? stack_bytes : 0,
					       arch ? arch->elf_machine : 0 },
		source, err);

	if (result)
		return result;
	g_ptr_array_add(recorder->sources, *source);
	recorder->target.child.environment = (*source)->environment;
	return 0;
}

static int open_sources(struct xp_recorder *recorder, struct xp_error *err)
{
	const struct xp_request *request = recorder->request;
	struct xp_pipeline *pipeline = recorder->pipeline;
	struct xp_plan *plan = &recorder->plan;
	struct xp_heap_source *heap = NULL;
	int result = request->heap_bytes ? open_heap_source(recorder, &heap, err) : 0;

	if (!result)
		result = xp_sampler_open(request, plan, heap ? &heap->inlet : &pipeline->sink,
					 &recorder->sampler, err);
	if (result)
		return result;
	g_ptr_array_insert(recorder->sources, 0, recorder->sampler);
	if (heap)
		heap->perf = &recorder->sampler->source;
	recorder->stack_copy = recorder->sampler->stack_copy;
	result = follow_vms(recorder, err);
	if (result)
		return result;
	for (size_t i = 0; i < plan->all_count; i++)
		xp_pipeline_add_event(pipeline, &plan->info[i], plan->stacks != XP_STACKS_NONE);
	recorder->standby = (struct xp_standby){ request, plan, recorder->sampler,
						 .pipeline = pipeline };
	recorder->attacher =
		(struct xp_attacher){ request, &recorder->target, &recorder->sampler->source,
				      recorder->sampler->counters, .tasks = pipeline->tasks };
	result = xp_attacher_open(&recorder->attacher, err);
	/* A task's own counters hear only of the BPF programs that it loads itself. */
	if (!result && !plan->sideband.ksymbol)
		result = xp_counters_watch(recorder->sampler->counters, XP_WATCH_KERNEL, 0, err);
	for (size_t i = 0; i < plan->count && !result && plan->wakings.watches_cpus; i++)
		if (plan->info[i].flags & XP_EVENT_WAKERS)
			result = xp_counters_watch(recorder->sampler->counters, XP_WATCH_WAKINGS,
						   (int)i, err);
	return result;
}

static int open_parts(struct xp_recorder *recorder, struct xp_error *err)
{
	const struct xp_request *request = recorder->request;
	int result = xp_target_open(&recorder->target, *request->command, err);

	if (!result)
		result = xp_plan_make(request, unwinder_needs(request), &recorder->plan, err);
	if (!result)
		result = open_store(recorder, err);
	if (result)
		return result;
	recorder->live = xp_live_system_new();
	recorder->pipeline = xp_pipeline_new(recorder->settings, &recorder->live->system);
	result = open_sources(recorder, err);
	if (result)
		return result;
	if (*request->command)
		xp_original_state_close_streams();
	recorder->poller = (struct xp_poller){ recorder->settings, recorder->sources,
					       recorder->live->images,
					       .signal_fd = recorder->target.original.signal_fd };
	result = do_privileged_work(recorder, err);
	if (!result)
		result = xp_pausers_start(err);
	xp_io_set_patience(recorder->sampler->patience_ns);
	return result ? result : open_flusher(recorder, err);
}

int xp_recorder_open(const struct xp_request *request, struct xp_recorder **result,
		     struct xp_error *err)
{
	static struct xp_recorder only;
	struct xp_recorder *recorder = &only;
	int status;

	recorder->request = request;
	recorder->settings = request->settings;
	recorder->target.ends_on_signal = request->ends_on_signal;
	recorder->sources = g_ptr_array_new_with_free_func(source_free);
	recorder->status_fd = -1;
	status = open_parts(recorder, err);
	if (status)
		xp_recorder_close(recorder);
	else
		*result = recorder;
	return status;
}

void xp_recorder_close(struct xp_recorder *recorder)
{
	if (!recorder)
		return;
	xp_priority_restore(&recorder->priority);
	xp_flusher_close(&recorder->flusher);
	g_ptr_array_unref(recorder->sources);
	xp_pipeline_free(recorder->pipeline);
	xp_system_free((struct xp_system *)recorder->live);
	xp_cache_close(recorder->cache);
	xp_store_close(recorder->store);
	xp_close(&recorder->status_fd);
	xp_target_close(&recorder->target);
	xp_io_set_patience(0);
}
