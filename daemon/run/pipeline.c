#include "daemon/run/pipeline.h"

#include "daemon/measure/details.h"
#include "libsession/event_kind.h"

/* The whole of it, of which callers see the first member. */
struct pipeline {
	struct xp_pipeline base;
	struct xp_system *system;
	const struct xp_settings *settings;
	struct xp_waits *waits; /* or NULL */
	uint64_t wait_event;
	uint64_t missed_from_ns, missed_until_ns; /* the second is 0 if there is none */
	struct xp_details details;
	struct xp_stacks stacks;
};

static void on_missed_mappings(struct xp_sample_sink *sink, uint64_t from_ns, uint64_t until_ns)
{
	struct pipeline *pipeline = (struct pipeline *)sink;

	if (!pipeline->missed_until_ns || from_ns < pipeline->missed_from_ns)
		pipeline->missed_from_ns = from_ns;
	pipeline->missed_until_ns = until_ns;
}

/* After a time of missed mappings, what it may have hidden is read anew, as after any loss. */
static void recover(struct pipeline *pipeline, uint64_t time_ns)
{
	if (!pipeline->missed_until_ns || time_ns <= pipeline->missed_until_ns)
		return;
	pipeline->missed_until_ns = 0;
	pipeline->base.sink.record(&pipeline->base.sink,
				   &(struct xp_record){ .type = PERF_RECORD_LOST },
				   (struct xp_observer){ 0 });
}

/*
 * Only the target's tasks have records of their own, so they are the ones that are known. One that
 * has exited runs on in the kernel for a while; anything else with its id is of a stranger.
 */
static bool is_targets(const struct xp_tasks *tasks, uint32_t pid, uint32_t tid, bool in_kernel)
{
	const struct xp_thread *thread = xp_tasks_known(tasks, tid);

	return thread && pid && pid < XP_FOREIGN_ID && thread->process->pid == pid &&
	       (!thread->exited_ns || in_kernel);
}

/*
 * A thread that appears while -p attaches may inherit counters and be given its own as well.
 * Only the first observer that tells of it counts.
 */
static bool is_ignored(struct xp_thread *thread, struct xp_observer observer)
{
	if (!thread->attached_tid)
		thread->attached_tid = observer.attached_tid;
	return thread->process->hidden ||
	       (observer.attached_tid && thread->attached_tid != observer.attached_tid);
}

static void note_state(struct pipeline *pipeline, struct xp_thread *thread,
		       const struct xp_sample *sample)
{
	if (sample->mode == XP_MODE_USER)
		thread->process->exec = XP_EXEC_OVER;
	if (thread->process->forked)
		xp_runtimes_inherit(pipeline->base.runtimes, thread);
	/* A task that exits is moved to the root, but its work belongs where it was. */
	if (thread->cgroup != sample->cgroup && !(thread->exited_ns && thread->cgroup)) {
		thread->cgroup = sample->cgroup;
		thread->segment = 0;
	}
}

static void add_branches(struct pipeline *pipeline, const struct xp_sample *sample,
			 const struct xp_observation *seen, bool unverified)
{
	struct xp_observation branch = { seen->thread,	   .event = seen->event,
					 .cpu = seen->cpu, .time_ns = seen->time_ns,
					 .weight = 1,	   .idle = seen->idle };

	for (size_t i = 0; i < sample->branches.count; i++)
		if (xp_details_place_branch(&pipeline->stacks, sample, i, unverified, &branch))
			xp_aggregate_add(pipeline->base.aggregate, &branch);
}

/* Returns whether its process's mappings were in doubt. */
static bool gather(struct pipeline *pipeline, const struct xp_sample *sample,
		   struct xp_observation *seen)
{
	bool unverified = (pipeline->missed_until_ns &&
			   sample->time_ns > pipeline->missed_from_ns) ||
			  sample->time_ns < seen->thread->process->read_ns;

	note_state(pipeline, seen->thread, sample);
	seen->end = xp_stacks_gather(&pipeline->stacks, sample, seen->thread, unverified);
	seen->frame_count = pipeline->stacks.frames.count;
	return unverified;
}

/* Nothing of a stranger's is kept. A thread that has waited is the target's, even under -G. */
static enum xp_sample_fate on_waking(struct pipeline *pipeline, const struct xp_sample *sample,
				     struct xp_observation *seen)
{
	struct xp_tasks *tasks = pipeline->base.tasks;
	bool is_known = !sample->waking.in_interrupt &&
			is_targets(tasks, sample->pid, sample->tid, true);

	if (!xp_waits_want_waker(pipeline->waits, sample))
		return XP_SAMPLE_TAKEN;
	if (is_known && sample->callers != XP_CALLERS_KERNEL_ONLY) {
		seen->thread = xp_tasks_find(tasks, sample->pid, sample->tid);
		gather(pipeline, sample, seen);
	} else {
		xp_stacks_gather_kernel(&pipeline->stacks, sample);
		seen->frame_count = pipeline->stacks.frames.count;
		if (is_known && xp_tasks_known(tasks, sample->tid)->wait)
			seen->thread = xp_tasks_known(tasks, sample->tid);
		seen->end = seen->thread ? XP_WALK_NO_REGISTERS : XP_WALK_ROOT;
	}
	xp_waits_waker(pipeline->waits, sample, seen);
	return XP_SAMPLE_TAKEN;
}

static enum xp_sample_fate on_allocation(struct pipeline *pipeline, const struct xp_sample *sample,
					 struct xp_observation *seen)
{
	seen->thread = xp_heaps_thread_of(pipeline->base.heaps, sample);
	if (!seen->thread)
		return XP_SAMPLE_IGNORED;
	gather(pipeline, sample, seen);
	return xp_heaps_allocate(pipeline->base.heaps, sample, seen) ? XP_SAMPLE_TAKEN :
								       XP_SAMPLE_REFUSED;
}

static bool on_heap(struct xp_sample_sink *sink, const struct xp_heap_news *news)
{
	return xp_heaps_take_news(((struct xp_pipeline *)sink)->heaps, news);
}

static enum xp_sample_fate on_sample(struct xp_sample_sink *sink, const struct xp_sample *sample)
{
	struct pipeline *pipeline = (struct pipeline *)sink;
	struct xp_tasks *tasks = pipeline->base.tasks;
	bool is_wait = pipeline->waits && sample->event == pipeline->wait_event;
	struct xp_observation seen = { .frames = pipeline->stacks.frames.frame,
				       .event = sample->event,
				       .cpu = sample->cpu,
				       .time_ns = sample->time_ns,
				       .length_ns = sample->length_ns,
				       .weight = sample->weight,
				       .idle = sample->idle };
	bool unverified;

	if (sample->observer.sees_others &&
	    !is_targets(tasks, sample->pid, sample->tid, sample->mode == XP_MODE_KERNEL))
		return XP_SAMPLE_OF_OTHER;
	recover(pipeline, sample->time_ns);
	if (sample->waking.tid)
		return on_waking(pipeline, sample, &seen);
	if (sample->block.heap)
		return on_allocation(pipeline, sample, &seen);
	seen.thread = xp_tasks_find(tasks, sample->pid, sample->tid);
	if (is_ignored(seen.thread, sample->observer))
		return XP_SAMPLE_IGNORED;
	if (is_wait && !xp_waits_concern(seen.thread))
		return XP_SAMPLE_TAKEN;
	unverified = gather(pipeline, sample, &seen);
	if (is_wait) {
		xp_waits_sample(pipeline->waits, sample, &seen);
		return XP_SAMPLE_TAKEN;
	}
	seen.thread->samples++;
	xp_details_place_data(&pipeline->details, sample, unverified, &seen);
	xp_aggregate_add(pipeline->base.aggregate, &seen);
	if (sample->branches.count)
		add_branches(pipeline, sample, &seen, unverified);
	return XP_SAMPLE_TAKEN;
}

static void tell_waits(struct pipeline *pipeline, struct xp_thread *thread,
		       const struct xp_record *record)
{
	if (pipeline->waits && xp_waits_concern(thread))
		xp_waits_record(pipeline->waits, thread, record);
}

static void on_switch(struct pipeline *pipeline, const struct xp_record *record,
		      struct xp_observer observer)
{
	struct xp_tasks *tasks = pipeline->base.tasks;
	struct xp_thread *thread;

	if (observer.sees_others && !is_targets(tasks, record->pid, record->tid, false))
		return;
	thread = xp_tasks_find(tasks, record->pid, record->tid);
	if (!is_ignored(thread, observer))
		tell_waits(pipeline, thread, record);
}

static void on_fork(struct pipeline *pipeline, const struct xp_record *record)
{
	struct xp_thread *thread = xp_tasks_known(pipeline->base.tasks, record->tid);

	tell_waits(pipeline, thread, record);
	if (thread && record->pid != record->parent.pid && pipeline->stacks.vms)
		xp_vms_fork(pipeline->stacks.vms, thread->process);
}

static void on_record(struct xp_sample_sink *sink, const struct xp_record *record,
		      struct xp_observer observer)
{
	struct pipeline *pipeline = (struct pipeline *)sink;
	struct xp_tasks *tasks = pipeline->base.tasks;

	recover(pipeline, record->time_ns);
	if (pipeline->system->take_record(pipeline->system, record))
		return;
	if (pipeline->base.heaps && !xp_record_is_switch(record))
		xp_heaps_record(pipeline->base.heaps, record);
	if (xp_record_is_switch(record))
		on_switch(pipeline, record, observer);
	else if (record->type == PERF_RECORD_LOST)
		xp_tasks_distrust(tasks);
	else if (record->type == PERF_RECORD_CGROUP)
		xp_cgroup_names_add(&pipeline->system->cgroups, record->cgroup.id,
				    record->cgroup.path, record->time_ns);
	else
		xp_tasks_apply(tasks, record);
	if (record->type == PERF_RECORD_FORK)
		on_fork(pipeline, record);
}

struct xp_pipeline *xp_pipeline_new(const struct xp_settings *settings, struct xp_system *system)
{
	struct pipeline *pipeline = g_new0(struct pipeline, 1);
	struct xp_runtimes *runtimes = xp_runtimes_new(system);

	pipeline->base = (struct xp_pipeline){
		{ on_sample, on_record, on_missed_mappings, on_heap },
		xp_tasks_new(system->processes, xp_runtimes_hooks(runtimes)),
		runtimes,
		.aggregate = xp_aggregate_new(settings, &system->cgroups),
	};
	pipeline->settings = settings;
	pipeline->system = system;
	xp_stacks_init(&pipeline->stacks, system);
	if (settings->joins_stacks && system->watcher && xp_joins_are_possible(xp_arch_native()))
		pipeline->stacks.joins = xp_joins_new(system->watcher);
	return &pipeline->base;
}

void xp_pipeline_free(struct xp_pipeline *pipeline)
{
	struct pipeline *whole = (struct pipeline *)pipeline;

	if (!whole)
		return;
	xp_heaps_free(pipeline->heaps);
	xp_stacks_clear(&whole->stacks);
	xp_details_clear(&whole->details);
	xp_aggregate_free(pipeline->aggregate);
	xp_tasks_free(pipeline->tasks);
	xp_waits_free(whole->waits);
	xp_joins_free(whole->stacks.joins);
	xp_runtimes_free(pipeline->runtimes);
	g_free(whole);
}

struct xp_vms *xp_pipeline_follow_vms(struct xp_pipeline *pipeline, struct xp_vms_setup setup)
{
	return ((struct pipeline *)pipeline)->stacks.vms =
		       xp_runtimes_follow_vms(pipeline->runtimes, setup);
}

static void observe(void *aggregate, const struct xp_observation *observation)
{
	xp_aggregate_add(aggregate, observation);
}

void xp_pipeline_add_event(struct xp_pipeline *pipeline, const struct xp_event_info *event,
			   bool stacks)
{
	struct pipeline *whole = (struct pipeline *)pipeline;
	const struct xp_observation_sink sink = { observe, pipeline->aggregate };

	if (event->flags & XP_EVENT_DATA)
		xp_tasks_follow_data(pipeline->tasks);
	if (xp_event_is(event, XP_KIND_ALLOCATED))
		pipeline->heaps = xp_heaps_new((uint32_t)event->id, whole->settings->slice_ns,
					       stacks, pipeline->tasks, sink);
	if (!xp_event_is(event, XP_KIND_OFF_CPU))
		return;
	whole->waits = xp_waits_new(
		&(struct xp_waits_setup){ event, stacks, pipeline->tasks, &whole->stacks, sink });
	whole->wait_event = event->id;
}

void xp_pipeline_refresh(struct xp_pipeline *pipeline, uint64_t now_ns)
{
	recover((struct pipeline *)pipeline, now_ns);
	xp_tasks_refresh(pipeline->tasks);
}

uint64_t xp_pipeline_update(struct xp_pipeline *pipeline, uint64_t now_ns)
{
	struct xp_joins *joins = ((struct pipeline *)pipeline)->stacks.joins;

	return joins ? xp_joins_update(joins, now_ns) : UINT64_MAX;
}

uint64_t xp_pipeline_read_waits(struct xp_pipeline *pipeline, uint64_t now_ns)
{
	struct xp_waits *waits = ((struct pipeline *)pipeline)->waits;

	return waits ? xp_waits_update(waits, now_ns) : UINT64_MAX;
}

void xp_pipeline_start(struct xp_pipeline *pipeline, uint64_t now_ns, struct xp_thread_scope scope)
{
	struct xp_waits *waits = ((struct pipeline *)pipeline)->waits;

	if (pipeline->heaps)
		xp_heaps_start(pipeline->heaps, now_ns);
	if (waits)
		xp_waits_start(waits, now_ns, scope);
}

void xp_pipeline_flush(struct xp_pipeline *pipeline, uint64_t now_ns)
{
	struct xp_waits *waits = ((struct pipeline *)pipeline)->waits;

	if (pipeline->heaps)
		xp_heaps_flush(pipeline->heaps, now_ns);
	if (waits)
		xp_waits_flush(waits, now_ns);
}
