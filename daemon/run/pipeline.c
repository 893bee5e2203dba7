#include "daemon/run/pipeline.h"

struct xp_pipeline *xp_pipeline_new(struct xp_kernel *kernel, xp_image_sink *sink, void *user)
{
	struct xp_pipeline *pipeline = g_new0(struct xp_pipeline, 1);

	pipeline->tasks = xp_tasks_new();
	pipeline->aggregate = xp_aggregate_new(&pipeline->cgroups, sink, user);
	pipeline->kernel = kernel;
	xp_stacks_init(&pipeline->stacks, kernel);
	return pipeline;
}

void xp_pipeline_replay(struct xp_pipeline *pipeline, struct xp_files *files)
{
	pipeline->replaying = pipeline->stacks.replaying = pipeline->cgroups.replaying = true;
	xp_tasks_replay(pipeline->tasks, files);
}

void xp_pipeline_set_archs(struct xp_pipeline *pipeline, const struct xp_arch *narrow,
			   const struct xp_arch *wide)
{
	pipeline->stacks.archs[PERF_SAMPLE_REGS_ABI_32] = narrow;
	pipeline->stacks.archs[PERF_SAMPLE_REGS_ABI_64] = wide;
}

void xp_pipeline_free(struct xp_pipeline *pipeline)
{
	if (!pipeline)
		return;
	xp_stacks_clear(&pipeline->stacks);
	xp_aggregate_free(pipeline->aggregate);
	xp_cgroup_names_clear(&pipeline->cgroups);
	xp_tasks_free(pipeline->tasks);
	xp_switches_free(pipeline->switches);
	g_free(pipeline);
}

void xp_pipeline_doubt(struct xp_pipeline *pipeline, uint64_t from_ns, uint64_t until_ns)
{
	if (!pipeline->doubt_until_ns || from_ns < pipeline->doubt_from_ns)
		pipeline->doubt_from_ns = from_ns;
	pipeline->doubt_until_ns = until_ns;
}

static enum xp_walk_end gather_frames(struct xp_pipeline *pipeline, const struct xp_record *record,
				      const struct perf_event_attr *attr,
				      const struct xp_thread *thread)
{
	bool doubted = (pipeline->doubt_until_ns && record->time_ns > pipeline->doubt_from_ns) ||
		       record->time_ns < thread->process->read_ns;
	struct xp_frames *frames = &pipeline->stacks.frames;
	enum xp_walk_end end;

	if (thread->process->forked_jit)
		xp_tasks_own_jit(pipeline->tasks, thread);
	end = xp_stacks_gather(&pipeline->stacks, record, attr, thread, doubted);
	for (struct xp_frame *frame = frames->frame; frame < frames->frame + frames->count; frame++)
		if (record->time_ns > frame->image->intact_ns)
			frame->image = xp_image_as_of(frame->image, record->time_ns);
	return end;
}

/*
 * A thread that appears while -p attaches may inherit counters and be given its own as well.
 * Only one set may speak for it.
 */
static bool is_double(struct xp_thread *thread, const struct xp_source *source)
{
	if (!thread->attachment)
		thread->attachment = source->attachment;
	return source->attachment && thread->attachment != source->attachment;
}

static void observe(void *user, const struct xp_observation *seen)
{
	struct xp_pipeline *pipeline = user;
	struct xp_intake *intake = &pipeline->intake[seen->event];

	xp_aggregate_add(pipeline->aggregate, seen);
	pipeline->ends[seen->end]++;
	intake->samples++;
	intake->weight += (uint64_t)seen->weight;
}

void xp_pipeline_expect_waits(struct xp_pipeline *pipeline, uint32_t event, bool stacks)
{
	pipeline->switches = xp_switches_new(pipeline->tasks, &pipeline->stacks.rules, event,
					     stacks, observe, pipeline);
}

static void note_cgroup(struct xp_thread *thread, const struct xp_sample *sample)
{
	/* A task that exits is moved to the root, but its work belongs where it was. */
	if (thread->cgroup == sample->cgroup || (thread->exited_ns && thread->cgroup))
		return;
	thread->cgroup = sample->cgroup;
	thread->segment = 0;
}

/* A sample of the off-cpu event, or one of its records. */
static void on_switch(struct xp_pipeline *pipeline, const struct xp_source *source,
		      const struct xp_record *record)
{
	struct xp_thread *thread = xp_tasks_find(pipeline->tasks, record->pid, record->tid);

	/* The idle task waits for nothing, and a task's last switch has no end. */
	if (!record->pid || record->tid == XP_DYING_ID || thread->exited_ns ||
	    thread->process->hidden || is_double(thread, source))
		return;
	if (record->type != PERF_RECORD_SAMPLE) {
		xp_switches_turn(pipeline->switches, thread, record);
		return;
	}
	note_cgroup(thread, &record->sample);
	xp_switches_sample(pipeline->switches, thread, &pipeline->stacks.frames,
			   gather_frames(pipeline, record, source->attr, thread));
}

static void on_sample(struct xp_pipeline *pipeline, const struct xp_source *source,
		      const struct xp_record *record)
{
	const struct xp_sample *sample = &record->sample;
	struct xp_intake *intake = &pipeline->intake[source->event];
	struct xp_thread *thread = xp_tasks_find(pipeline->tasks, record->pid, record->tid);
	struct xp_observation seen = {
		.thread = thread,
		.frames = &pipeline->stacks.frames,
		.event = source->event,
		.cpu = sample->cpu,
		.time_ns = record->time_ns,
		.weight = (int64_t)MIN(sample->period, INT64_MAX),
		.idle = !record->pid,
	};

	if (thread->process->hidden || is_double(thread, source)) {
		intake->ignored_weight += sample->period;
		return;
	}
	/* Tasks of other pid namespaces have pid 0 too, but the idle task has no user state. */
	if (seen.idle && (sample->in_user || sample->regs)) {
		seen.thread = thread = xp_tasks_find(pipeline->tasks, XP_FOREIGN_ID, XP_FOREIGN_ID);
		seen.idle = false;
	}
	/* perf counts the idle task like any other, and the same file should give the same sums. */
	seen.idle &= !pipeline->replaying;
	if (sample->in_user)
		thread->process->exec = XP_EXEC_OVER;
	note_cgroup(thread, sample);
	seen.end = gather_frames(pipeline, record, source->attr, thread);
	if (seen.end == XP_WALK_SHORT_COPY && source->reduced)
		seen.end = XP_WALK_REDUCED_COPY;
	thread->samples++;
	observe(pipeline, &seen);
}

static void distrust(struct xp_pipeline *pipeline)
{
	xp_tasks_distrust(pipeline->tasks);
	xp_kernel_distrust(pipeline->kernel);
}

void xp_pipeline_take(struct xp_pipeline *pipeline, const struct xp_source *source,
		      const struct xp_record *record)
{
	struct xp_intake *intake = &pipeline->intake[source->event];

	if (pipeline->doubt_until_ns && record->time_ns > pipeline->doubt_until_ns) {
		pipeline->doubt_until_ns = 0;
		distrust(pipeline);
	}
	switch (record->type) {
	case PERF_RECORD_SAMPLE:
		if (source->attr->context_switch)
			on_switch(pipeline, source, record);
		else if (source->event != XP_SIDEBAND)
			on_sample(pipeline, source, record);
		break;
	case PERF_RECORD_SWITCH:
	case PERF_RECORD_SWITCH_CPU_WIDE:
		on_switch(pipeline, source, record);
		break;
	case PERF_RECORD_LOST:
		intake->overruns += record->lost;
		if (source->event == XP_SIDEBAND)
			distrust(pipeline);
		break;
	case PERF_RECORD_LOST_SAMPLES:
		intake->lost += record->lost;
		break;
	case PERF_RECORD_CGROUP:
		xp_cgroup_names_add(&pipeline->cgroups, record->cgroup.id, record->cgroup.path,
				    record->time_ns);
		break;
	case PERF_RECORD_KSYMBOL:
		xp_kernel_note_code(pipeline->kernel, &record->code);
		break;
	case PERF_RECORD_THROTTLE:
		intake->throttles++;
		break;
	default:
		xp_tasks_apply(pipeline->tasks, record);
		if (record->type == PERF_RECORD_FORK && pipeline->switches)
			xp_switches_fork(pipeline->switches, record);
	}
}
