#include "daemon/source/perf/sampler.h"

#include <limits.h>

#include "daemon/source/perf/split_clock.h"
#include "libbase/clock.h"
#include "libperf/merge.h"

enum {
	LARGEST_SIDEBAND_RECORD = PATH_MAX + 256
};

struct xp_sampler {
	const struct xp_plan *plan;
	struct xp_rings *rings;
	struct xp_counters *counters;
	struct xp_pipeline *pipeline;
	struct xp_merge *merge;
	guint merged_cpus;
	bool standby;
	uint64_t changed_ns;			 /* when that last changed */
	uint64_t shared_weight[XP_SIDEBAND + 1]; /* the target's part of the shared counters */
	uint64_t late_ticks[XP_SIDEBAND + 1]; /* the part of each total's loss that was no sample */
	bool may_have_overflowed;
};

struct xp_sampler *xp_sampler_new(const struct xp_plan *plan, struct xp_rings *rings,
				  struct xp_counters *counters, struct xp_pipeline *pipeline)
{
	struct xp_sampler *sampler = g_new(struct xp_sampler, 1);

	*sampler = (struct xp_sampler){
		.plan = plan, .rings = rings, .counters = counters, .pipeline = pipeline
	};
	for (uint32_t event = 0; event < plan->count; event++)
		if (xp_event_kind(&plan->info[event])->pairing == XP_PAIRED_WITH_SWITCH)
			xp_pipeline_expect_waits(pipeline, event, plan->stacks != XP_STACKS_NONE);
	return sampler;
}

void xp_sampler_free(struct xp_sampler *sampler)
{
	if (!sampler)
		return;
	xp_merge_free(sampler->merge);
	g_free(sampler);
}

void xp_sampler_set_standby(struct xp_sampler *sampler, bool standby)
{
	uint64_t now_ns = xp_counters_set_standby(sampler->counters, standby);

	if (standby != sampler->standby)
		sampler->changed_ns = now_ns;
	sampler->standby = standby;
}

/* At a change both sets run for a moment, and only one may speak. */
static bool is_on_duty(const struct xp_sampler *sampler, enum xp_duty duty, uint64_t time_ns)
{
	bool standby = sampler->standby == (time_ns >= sampler->changed_ns);

	return duty == XP_DUTY_ALWAYS || standby == (duty == XP_DUTY_STANDBY);
}

/*
 * Only the target's tasks have records of their own, so they are the ones that are known. One that
 * has exited runs on in the kernel for a while; a sample in user mode is of a stranger with its id.
 */
static bool is_targets(const struct xp_sampler *sampler, const struct xp_record *record)
{
	const struct xp_thread *thread = xp_tasks_known(sampler->pipeline->tasks, record->tid);

	return thread && record->pid && record->pid < XP_FOREIGN_ID &&
	       thread->process->pid == record->pid &&
	       (!thread->exited_ns ||
		(record->type == PERF_RECORD_SAMPLE && record->sample.in_kernel));
}

static bool tells_of_a_task(const struct xp_record *record)
{
	return record->type == PERF_RECORD_SAMPLE || record->type == PERF_RECORD_SWITCH ||
	       record->type == PERF_RECORD_SWITCH_CPU_WIDE;
}

static void deliver(void *user, uint64_t id, const void *bytes, size_t size)
{
	struct xp_sampler *sampler = user;
	const struct xp_counter_role *role = xp_counters_find(sampler->counters, id);
	struct xp_record record;

	if (!role)
		return;
	if (!xp_record_decode(bytes, size, role->source.attr, &record)) {
		sampler->pipeline->intake[role->source.event].lost++;
		return;
	}
	if (tells_of_a_task(&record) && (!is_on_duty(sampler, role->duty, record.time_ns) ||
					 (role->shared && !is_targets(sampler, &record))))
		return;
	if (record.type == PERF_RECORD_SAMPLE) {
		record.sample.period = xp_split_clock_part(record.sample.period, role->share);
		if (role->shared)
			sampler->shared_weight[role->source.event] += record.sample.period;
	}
	xp_pipeline_take(sampler->pipeline, &role->source, &record);
}

static void doubt_mappings(void *user, uint64_t since_ns)
{
	const struct xp_sampler *sampler = user;

	xp_pipeline_doubt(sampler->pipeline, since_ns, xp_now_ns());
}

static void merge_rings(struct xp_sampler *sampler)
{
	size_t cpus = sampler->merged_cpus = sampler->rings->cpus->len;

	xp_merge_free(sampler->merge);
	sampler->merge = xp_merge_new(sampler->rings->ring, 2 * cpus);
	xp_merge_watch(sampler->merge, cpus, LARGEST_SIDEBAND_RECORD, doubt_mappings);
}

/*
 * Some kernels count as lost the ticks that a clock skips when its interrupt comes late, as under
 * a hypervisor, although the sample that follows has their weight. They can be told from real
 * losses for as long as no ring has been short of room.
 */
static void note_late_ticks(struct xp_sampler *sampler)
{
	const struct xp_plan *plan = sampler->plan;

	for (uint32_t event = 0; event < plan->count; event++)
		sampler->may_have_overflowed |= sampler->pipeline->intake[event].overruns > 0;
	for (uint32_t event = 0; event < plan->count && !sampler->may_have_overflowed; event++)
		if (xp_event_is(&plan->info[event], XP_KIND_CPU_TIME))
			sampler->late_ticks[event] =
				xp_counters_total(sampler->counters, event).lost;
}

void xp_sampler_drain(struct xp_sampler *sampler)
{
	if (sampler->merged_cpus != sampler->rings->cpus->len)
		merge_rings(sampler);
	sampler->may_have_overflowed |= xp_rings_are_crowded(sampler->rings);
	xp_merge_drain(sampler->merge, deliver, sampler);
	note_late_ticks(sampler);
}

struct xp_tally xp_sampler_tally(const struct xp_sampler *sampler, uint32_t event)
{
	const struct xp_intake *intake = &sampler->pipeline->intake[event];
	struct xp_counter_value total = xp_counters_total(sampler->counters, event);
	uint64_t counted = total.count + sampler->shared_weight[event];
	/* A LOST record names whichever event wrote next, and the last loss gets none at all. */
	bool exact = xp_counters_know_loss(sampler->counters);

	return (struct xp_tally){
		.event = event,
		.stored = intake->samples,
		.lost = intake->lost +
			(exact ? total.lost - sampler->late_ticks[event] : intake->overruns),
		.throttles = intake->throttles,
		.weight = intake->weight,
		.counted = counted - MIN(counted, intake->ignored_weight),
		.running_ns = total.running_ns,
		.enabled_ns = total.enabled_ns,
	};
}

uint64_t xp_sampler_cpu_ns(const struct xp_sampler *sampler)
{
	uint64_t all_ns = xp_counters_cpu_ns(sampler->counters), others_ns = 0;

	if (xp_event_is_time(&sampler->plan->info[0]))
		others_ns = sampler->pipeline->intake[0].ignored_weight;
	return all_ns - MIN(all_ns, others_ns);
}
