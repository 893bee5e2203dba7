#include "daemon/sampler.h"

#include <sys/ioctl.h>

#include "libbase/clock.h"
#include "libbase/file.h"
#include "libperf/merge.h"
#include "libperf/refusal.h"

struct counter {
	uint64_t id; /* first: the key of by_id */
	int fd;
	struct xp_source source;
};

struct xp_sampler {
	struct xp_plan *plan;
	struct xp_rings *rings;
	struct xp_pipeline *pipeline;
	struct xp_merge *merge;
	GPtrArray *counters;
	GHashTable *by_id;
	struct xp_counter_value totals[XP_SIDEBAND + 1];
	uint64_t unwatched_ns;
};

static void counter_free(void *data)
{
	struct counter *counter = data;

	xp_close(&counter->fd);
	g_free(counter);
}

struct xp_sampler *xp_sampler_new(struct xp_plan *plan, struct xp_rings *rings,
				  struct xp_pipeline *pipeline)
{
	struct xp_sampler *sampler = g_new0(struct xp_sampler, 1);

	sampler->plan = plan;
	sampler->rings = rings;
	sampler->pipeline = pipeline;
	sampler->merge = xp_merge_new(rings->ring, 2 * (size_t)rings->cpus->len);
	sampler->counters = g_ptr_array_new_with_free_func(counter_free);
	sampler->by_id = g_hash_table_new(g_int64_hash, g_int64_equal);
	return sampler;
}

void xp_sampler_free(struct xp_sampler *sampler)
{
	if (!sampler)
		return;
	g_hash_table_unref(sampler->by_id);
	g_ptr_array_unref(sampler->counters);
	xp_merge_free(sampler->merge);
	g_free(sampler);
}

static int open_counter(struct xp_sampler *sampler, enum xp_watch_kind kind, int id, uint32_t event,
			guint cpu_index, struct xp_error *err)
{
	struct xp_plan *plan = sampler->plan;
	const struct xp_rings *rings = sampler->rings;
	bool sideband = event == XP_SIDEBAND;
	struct perf_event_attr *attr = sideband ? &plan->sideband : &plan->events[event].attr;
	const char *name = plan->events[sideband ? 0 : event].name;
	struct xp_counter_scope scope = {
		.pid = kind == XP_WATCH_SYSTEM ? -1 : id,
		.cpu = g_array_index(rings->cpus, int, cpu_index),
		.flags = kind == XP_WATCH_CGROUP ? PERF_FLAG_PID_CGROUP : 0,
	};
	struct counter *counter = g_new0(struct counter, 1);

	attr->inherit = kind == XP_WATCH_CHILD || kind == XP_WATCH_THREAD;
	attr->enable_on_exec = kind == XP_WATCH_CHILD;
	counter->source = (struct xp_source){ attr, event,
					      kind == XP_WATCH_THREAD ? (uint32_t)id : 0 };
	counter->fd = xp_counter_open(attr, scope);
	g_ptr_array_add(sampler->counters, counter);
	if (counter->fd < 0)
		return xp_refusal(counter->fd, name, attr, scope, err);
	if (ioctl(counter->fd, PERF_EVENT_IOC_ID, &counter->id) ||
	    ioctl(counter->fd, PERF_EVENT_IOC_SET_OUTPUT,
		  rings->fd[cpu_index + (sideband ? rings->cpus->len : 0)]))
		return xp_fail(err, -errno, "cannot connect %s to the ring of CPU %d", name,
			       scope.cpu);
	return 0;
}

int xp_sampler_watch(struct xp_sampler *sampler, enum xp_watch_kind kind, int id,
		     struct xp_error *err)
{
	guint first = sampler->counters->len;
	int result = 0;

	for (guint cpu = 0; cpu < sampler->rings->cpus->len && !result; cpu++) {
		result = open_counter(sampler, kind, id, XP_SIDEBAND, cpu, err);
		for (uint32_t event = 0; event < sampler->plan->count && !result; event++)
			result = open_counter(sampler, kind, id, event, cpu, err);
	}
	if (result)
		g_ptr_array_set_size(sampler->counters, (int)first);
	for (guint i = first; i < sampler->counters->len; i++)
		g_hash_table_add(sampler->by_id, sampler->counters->pdata[i]);
	return result;
}

static void control(struct xp_sampler *sampler, bool sideband, unsigned long request)
{
	for (guint i = 0; i < sampler->counters->len; i++) {
		const struct counter *counter = sampler->counters->pdata[i];

		if ((counter->source.event == XP_SIDEBAND) == sideband)
			ioctl(counter->fd, request, 0);
	}
}

void xp_sampler_enable_sideband(struct xp_sampler *sampler)
{
	control(sampler, true, PERF_EVENT_IOC_ENABLE);
}

void xp_sampler_enable_events(struct xp_sampler *sampler)
{
	/* The sideband's time stands for the targets' CPU time, of which only the rest matters. */
	xp_sampler_read(sampler);
	sampler->unwatched_ns = sampler->totals[XP_SIDEBAND].running_ns;
	control(sampler, false, PERF_EVENT_IOC_ENABLE);
}

void xp_sampler_disable(struct xp_sampler *sampler)
{
	control(sampler, false, PERF_EVENT_IOC_DISABLE);
	control(sampler, true, PERF_EVENT_IOC_DISABLE);
}

static void deliver(void *user, uint64_t id, const void *record, size_t size)
{
	struct xp_sampler *sampler = user;
	const struct counter *counter = g_hash_table_lookup(sampler->by_id, &id);

	if (counter)
		xp_pipeline_feed(sampler->pipeline, &counter->source, record, size);
}

void xp_sampler_drain(struct xp_sampler *sampler)
{
	/* The kernel owns up to a loss only after there is room again, which is too late. */
	uint64_t full_since_ns = xp_rings_sideband_full_since(sampler->rings);

	if (full_since_ns)
		xp_pipeline_doubt(sampler->pipeline, full_since_ns, xp_now_ns());
	xp_merge_drain(sampler->merge, deliver, sampler);
}

size_t xp_sampler_counter_count(const struct xp_sampler *sampler)
{
	return sampler->counters->len;
}

/*
 * One target on one CPU: its sideband counter, then its events. For a cgroup the kernel's running
 * times can be far too long, so they serve only as a ratio, and the sideband's clock gives the
 * time.
 */
static void read_set(struct xp_sampler *sampler, struct counter *const *set)
{
	struct xp_counter_value clock = { 0 };

	xp_counter_read(set[0]->fd, &clock);
	for (size_t i = 0; i <= sampler->plan->count; i++) {
		struct xp_counter_value value = clock,
					*total = &sampler->totals[set[i]->source.event];
		bool shares_hardware = set[i]->source.attr->type != PERF_TYPE_SOFTWARE;

		if (i && xp_counter_read(set[i]->fd, &value))
			continue;
		total->count += value.count;
		total->lost += value.lost;
		if (shares_hardware && value.running_ns < clock.running_ns)
			total->running_ns += (uint64_t)((double)clock.count *
							(double)value.running_ns /
							(double)clock.running_ns);
		else
			total->running_ns += clock.count;
	}
}

void xp_sampler_read(struct xp_sampler *sampler)
{
	memset(sampler->totals, 0, sizeof(sampler->totals));
	for (guint i = 0; i < sampler->counters->len; i += 1 + sampler->plan->count)
		read_set(sampler, (struct counter **)sampler->counters->pdata + i);
}

struct xp_tally xp_sampler_tally(const struct xp_sampler *sampler, uint32_t event)
{
	const struct xp_intake *intake = &sampler->pipeline->intake[event];
	const struct xp_counter_value *total = &sampler->totals[event];
	/* A LOST record names whichever event wrote next, and the last loss gets none at all. */
	bool exact = sampler->plan->sideband.read_format & XP_FORMAT_LOST;

	return (struct xp_tally){
		.event = event,
		.stored = intake->samples,
		.lost = intake->lost + (exact ? total->lost : intake->overruns),
		.throttles = intake->throttles,
		.weight = intake->weight,
		.counted = total->count - MIN(total->count, intake->ignored_weight),
		.running_ns = total->running_ns,
	};
}

uint64_t xp_sampler_cpu_ns(const struct xp_sampler *sampler)
{
	uint64_t running_ns = sampler->totals[XP_SIDEBAND].running_ns;
	uint64_t others_ns = sampler->unwatched_ns;

	if (sampler->plan->info[0].flags & XP_EVENT_NANOSECONDS)
		others_ns += sampler->pipeline->intake[0].ignored_weight;
	return running_ns - MIN(running_ns, others_ns);
}
