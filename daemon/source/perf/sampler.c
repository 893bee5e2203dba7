#include "daemon/source/perf/sampler.h"

#include <inttypes.h>
#include <limits.h>

#include "daemon/source/perf/hotplug.h"
#include "daemon/source/perf/idle.h"
#include "daemon/source/perf/split_clock.h"
#include "daemon/source/perf_event.h"
#include "libbase/clock.h"
#include "libperf/merge.h"

enum {
	LARGEST_SIDEBAND_RECORD = PATH_MAX + 256,
	COUNTER_READS_PER_FLUSH = 1024
};

/* What the records have said of one event, since the start. */
struct event_counts {
	uint64_t overruns;   /* from LOST records, which a counter's own figure includes */
	uint64_t lost;	     /* other loss */
	uint64_t late_ticks; /* the part of the counters' loss that was no sample */
	uint64_t throttles;
	uint64_t shared_weight;	 /* the target's part of the shared counters */
	uint64_t ignored_weight; /* counted, but not taken */
};

struct sampler {
	struct xp_sampler base;
	const struct xp_request *request;
	const struct xp_plan *plan;
	struct xp_sample_sink *sink;
	struct xp_merge *merge;
	guint merged_cpus;
	struct xp_hotplug hotplug;
	GArray *sample_fds;
	int pausers_bell; /* -1 without pausers */
	struct event_counts events[XP_SIDEBAND + 1];
	bool may_have_overflowed;
	uint64_t flushes;
	uint64_t lost_in_delay; /* records of the sideband */
	struct xp_idle idle;
	uint64_t idle_ns, stolen_ns, stolen_before_ns;
};

static void take_sample(struct sampler *sampler, const struct xp_counter_role *role,
			const struct xp_record *record)
{
	struct event_counts *counts = &sampler->events[role->event];
	uint64_t weight = xp_split_clock_part(record->sample.period, role->share);
	const struct xp_rings *rings = &sampler->base.rings;
	enum xp_sample_fate fate;
	struct xp_sample sample;

	xp_perf_sample(role->attr, record, sampler->plan->unwinder.machine, &sample);
	sample.event = role->event;
	sample.observer = role->observer;
	sample.weight = (int64_t)MIN(weight, INT64_MAX);
	sample.idle = !sample.pid;
	if (role->of_wakings &&
	    !xp_wakings_decode(&sampler->plan->wakings, &record->sample, &sample))
		return;
	if (role->reduced && sample.stack_end == XP_WALK_SHORT_COPY)
		sample.stack_end = XP_WALK_REDUCED_COPY;
	if (role->bpf_copies)
		xp_bpf_stacks_take(rings->stacks, rings->ring[role->ring].tail, &sample);
	if (sampler->pausers_bell >= 0 && !role->of_wakings)
		xp_pausers_take(role->ring, &sample);
	fate = sampler->sink->sample(sampler->sink, &sample);
	if (role->bpf_copies)
		xp_bpf_stacks_release(rings->stacks, sample.cpu);
	if (role->observer.sees_others && fate != XP_SAMPLE_OF_OTHER)
		counts->shared_weight += weight;
	if (fate == XP_SAMPLE_IGNORED)
		counts->ignored_weight += weight;
}

static void take_record(void *user, uint64_t id, const void *bytes, size_t size)
{
	struct sampler *sampler = user;
	const struct xp_counters *counters = sampler->base.counters;
	const struct xp_counter_role *role = xp_counters_find(counters, id);
	struct event_counts *counts = role ? &sampler->events[role->event] : NULL;
	struct xp_record record;

	if (!role)
		return;
	if (!xp_record_decode(bytes, size, role->attr, &record)) {
		counts->lost++;
	} else if (record.type == PERF_RECORD_SAMPLE) {
		if (role->event != XP_SIDEBAND &&
		    xp_counters_set_is_active(counters, role->set, record.time_ns))
			take_sample(sampler, role, &record);
	} else if (record.type == PERF_RECORD_LOST_SAMPLES) {
		counts->lost += record.lost;
	} else if (record.type == PERF_RECORD_THROTTLE) {
		counts->throttles++;
	} else if (record.type == PERF_RECORD_LOST) {
		counts->overruns += record.lost;
		/*
		 * The merge has told of lost mappings when their ring was full. This record may
		 * come much later, and must not put in doubt what has been read from /proc since.
		 */
		if (role->event != XP_SIDEBAND)
			sampler->base.overruns += record.lost;
	} else if (!xp_record_is_switch(&record) ||
		   (!role->for_pauses &&
		    xp_counters_set_is_active(counters, role->set, record.time_ns) &&
		    !(role->only_arrivals && record.task_switch.out))) {
		sampler->sink->record(sampler->sink, &record, role->observer);
	}
}

static void on_sideband_overflow(void *user, uint64_t since_ns)
{
	const struct sampler *sampler = user;

	sampler->sink->missed_mappings(sampler->sink, since_ns, xp_now_ns());
}

static void merge_rings(struct sampler *sampler)
{
	const struct xp_rings *rings = &sampler->base.rings;

	sampler->merged_cpus = rings->cpus->len;
	xp_merge_free(sampler->merge);
	sampler->merge = xp_merge_new(rings->ring, xp_rings_count(rings));
	xp_merge_watch(sampler->merge, xp_rings_first_sideband(rings), LARGEST_SIDEBAND_RECORD,
		       on_sideband_overflow);
}

/*
 * Some kernels count as lost the ticks that a clock skips when its interrupt comes late, as under
 * a hypervisor, although the sample that follows has their weight. They can be told from real
 * losses for as long as no ring has been short of room.
 */
static void note_late_ticks(struct sampler *sampler)
{
	const struct xp_plan *plan = sampler->plan;

	sampler->may_have_overflowed |= sampler->base.overruns > 0;
	for (uint32_t event = 0; event < plan->count && !sampler->may_have_overflowed; event++)
		if (xp_event_is(&plan->info[event], XP_KIND_CPU_TIME))
			sampler->events[event].late_ticks =
				xp_counters_total(sampler->base.counters, event).lost;
}

static int drain(struct xp_source *source, struct xp_error *err G_GNUC_UNUSED)
{
	struct sampler *sampler = (struct sampler *)source;

	xp_hotplug_look(&sampler->hotplug);
	xp_mapping_bells_hush(&sampler->base.rings.bells);
	if (sampler->base.rings.stacks)
		xp_bpf_stacks_hush(sampler->base.rings.stacks);
	if (sampler->pausers_bell >= 0)
		xp_pausers_hush();
	if (sampler->merged_cpus != sampler->base.rings.cpus->len)
		merge_rings(sampler);
	sampler->may_have_overflowed |= xp_rings_are_crowded(&sampler->base.rings);
	xp_merge_drain(sampler->merge, take_record, sampler);
	note_late_ticks(sampler);
	return 0;
}

/* A LOST record names whichever event wrote next, and the last loss gets none at all. */
static uint64_t lost_of(const struct sampler *sampler, uint32_t event)
{
	const struct xp_counters *counters = sampler->base.counters;
	const struct event_counts *counts = &sampler->events[event];

	return counts->lost +
	       (xp_counters_know_loss(counters) ?
			xp_counters_total(counters, event).lost - counts->late_ticks :
			counts->overruns);
}

static void tally(struct xp_source *source, struct xp_totals *totals)
{
	const struct sampler *sampler = (struct sampler *)source;
	struct xp_progress *progress = &totals->progress;
	uint64_t cpu_ns = xp_counters_cpu_ns(sampler->base.counters);

	for (uint32_t event = 0; event < sampler->plan->count; event++) {
		const struct event_counts *counts = &sampler->events[event];
		struct xp_counter_value total = xp_counters_total(sampler->base.counters, event);
		uint64_t counted = total.count + counts->shared_weight;

		totals->tallies[event] = (struct xp_tally){
			.lost = lost_of(sampler, event),
			.throttles = counts->throttles,
			.counted = counted - MIN(counted, counts->ignored_weight),
			.running_ns = total.running_ns,
			.enabled_ns = total.enabled_ns,
		};
	}
	if (xp_event_is_time(&sampler->plan->info[0]))
		cpu_ns -= MIN(cpu_ns, sampler->events[0].ignored_weight);
	progress->cpu_ns = MAX(progress->cpu_ns, cpu_ns);
	progress->lost_records = lost_of(sampler, XP_SIDEBAND) - sampler->lost_in_delay;
	progress->cpus_added = sampler->hotplug.added;
	progress->idle_ns = sampler->idle_ns;
	progress->stolen_ns = sampler->stolen_ns;
	totals->stolen_rounding_ns = sampler->plan->standby == XP_STANDBY_SHARED ? 10 * XP_MS : 0;
}

static const int *fds(struct xp_source *source, enum xp_wakeup wakeup, size_t *count)
{
	const struct sampler *sampler = (struct sampler *)source;
	const struct xp_rings *rings = &sampler->base.rings;
	GArray *all = sampler->sample_fds;
	guint cpus = rings->cpus->len, sideband = (guint)xp_rings_first_sideband(rings);

	if (wakeup == XP_WAKE_FOR_MAPPINGS) {
		*count = rings->has_bells ? rings->bells.count : cpus;
		return rings->has_bells ? rings->bells.fd : rings->fd + sideband;
	}
	g_array_set_size(all, 0);
	if (sampler->pausers_bell >= 0)
		g_array_append_val(all, sampler->pausers_bell);
	else
		g_array_append_vals(all, rings->fd, cpus);
	g_array_append_vals(all, rings->fd + cpus, sideband - cpus + (rings->has_bells ? cpus : 0));
	if (rings->stacks)
		g_array_append_vals(all, (int[]){ xp_bpf_stacks_bell(rings->stacks) }, 1);
	*count = all->len;
	return &g_array_index(all, int, 0);
}

static void read_idle(struct sampler *sampler)
{
	if (sampler->request->target == XP_TARGET_SYSTEM &&
	    !xp_event_is(&sampler->plan->info[0], XP_KIND_CPU_TIME))
		sampler->idle_ns = xp_idle_read_ns(&sampler->idle, sampler->request->cpus);
}

static void start(struct xp_source *source)
{
	struct sampler *sampler = (struct sampler *)source;

	if (sampler->request->delay_ns) {
		xp_counters_read(sampler->base.counters);
		sampler->lost_in_delay = lost_of(sampler, XP_SIDEBAND);
		sampler->hotplug.added = 0;
	}
	read_idle(sampler);
	if (sampler->plan->standby == XP_STANDBY_SHARED)
		sampler->stolen_before_ns = xp_idle_stolen_ns();
}

static void read_now(struct sampler *sampler)
{
	xp_counters_read(sampler->base.counters);
	read_idle(sampler);
	if (sampler->plan->standby == XP_STANDBY_SHARED)
		sampler->stolen_ns = xp_idle_stolen_ns() - sampler->stolen_before_ns;
	xp_hotplug_check(&sampler->hotplug);
}

static void read_counts(struct xp_source *source)
{
	struct sampler *sampler = (struct sampler *)source;
	size_t open = xp_counters_open_count(sampler->base.counters);

	if (++sampler->flushes % (open / COUNTER_READS_PER_FLUSH + 1) == 0)
		read_now(sampler);
}

static void stop(struct xp_source *source)
{
	struct sampler *sampler = (struct sampler *)source;

	xp_hotplug_clear(&sampler->hotplug);
	xp_counters_disable(sampler->base.counters);
	read_now(sampler);
}

static void free_sampler(struct xp_source *source)
{
	struct sampler *sampler = (struct sampler *)source;

	xp_pausers_close();
	xp_merge_free(sampler->merge);
	xp_counters_free(sampler->base.counters);
	xp_rings_close(&sampler->base.rings);
	xp_hotplug_clear(&sampler->hotplug);
	xp_idle_clear(&sampler->idle);
	g_array_unref(sampler->sample_fds);
	g_free(sampler);
}

static void fit_stack_copy(const struct xp_request *request, struct xp_plan *plan,
			   const struct xp_demand *demand, uint64_t ring_bytes)
{
	/* A size that the user chose yields only to a ring that could hardly hold it. */
	uint64_t copy = request->stack_copy ? MIN(plan->stack_copy, ring_bytes / 4) :
					      xp_budget_stack_copy(demand, ring_bytes);

	plan->light_copy = xp_budget_light_copy(demand, ring_bytes);
	if (copy == plan->stack_copy)
		return;
	xp_plan_set_stack_copy(plan, copy);
	xp_notice(request,
		  "copying only %" PRIu64
		  " KiB of each stack, as %s; deeper stacks will be truncated",
		  copy / 1024,
		  ring_bytes < xp_budget_rings(demand).samples ?
			  "locked memory is short (raise 'ulimit -l', or lower -F)" :
			  "the rings cannot hold more at this rate (lower -F)");
}

/* Returns what the BPF program is to do, and adds it to the demand if any event can use it. */
static struct xp_bpf_setup plan_bpf(const struct xp_request *request, const struct xp_plan *plan,
				    struct xp_demand *demand)
{
	const GArray *events = plan->selection.events;
	struct xp_bpf_setup setup = { .most_bytes = request->stack_copy ? request->stack_copy :
									  XP_LARGEST_BPF_COPY,
				      .only_counted_tasks = plan->standby == XP_STANDBY_SHARED };
	guint suited = 0;

	for (guint i = 0; i < events->len && !request->no_bpf; i++) {
		suited += xp_bpf_stacks_suit(&XP_EVENT_AT(events, i)->attr);
		setup.only_changes |= XP_EVENT_AT(events, i)->off_cpu;
	}
	demand->bpf_copies = suited;
	demand->only_bpf_copies = suited == events->len;
	return setup;
}

int xp_sampler_open(const struct xp_request *request, struct xp_plan *plan,
		    struct xp_sample_sink *sink, struct xp_sampler **result, struct xp_error *err)
{
	struct sampler *sampler = g_new(struct sampler, 1);
	struct xp_sampler *base = &sampler->base;
	struct xp_demand demand = { request->settings,
				    plan->rate_hz,
				    plan->stack_copy,
				    .waker_bytes = plan->wakings.tid_at ?
							   MAX(plan->wakings.attr.sample_stack_user,
							       4096) :
							   0,
				    .bursty = plan->bursty,
				    .branches = request->branches };
	struct xp_bpf_setup bpf = plan_bpf(request, plan, &demand);
	int status;

	*sampler = (struct sampler){ .base.source = { drain, tally, free_sampler, fds, start,
						      read_counts, stop },
				     .request = request,
				     .plan = plan,
				     .sink = sink,
				     .pausers_bell = -1,
				     .sample_fds = g_array_new(FALSE, FALSE, sizeof(int)) };
	status = xp_rings_open(&base->rings, &demand, bpf, err);
	if (status) {
		free_sampler(&base->source);
		return status;
	}
	if (!demand.only_bpf_copies)
		fit_stack_copy(request, plan, &demand, base->rings.sizes.samples);
	base->stack_copy = demand.only_bpf_copies ? bpf.most_bytes : plan->stack_copy;
	if (request->stack_copy > XP_RECORD_MAX_BYTES && !demand.bpf_copies)
		xp_notice(request, "copying 64 KiB of each stack at most, as %s",
			  *base->rings.no_bpf.message ? base->rings.no_bpf.message :
							"more takes BPF");
	base->patience_ns = xp_budget_patience_ns(&demand, base->rings.sizes);
	base->counters = xp_counters_new(plan, &base->rings, request->cpus, request->delay_ns > 0);
	sampler->hotplug = (struct xp_hotplug){ base->counters, sink, .request = request };
	if (xp_request_is_wide(request))
		xp_hotplug_start(&sampler->hotplug);
	*result = base;
	return 0;
}

int xp_sampler_pause(struct xp_sampler *base, const struct xp_pause_hooks *hooks,
		     struct xp_error *err)
{
	struct sampler *sampler = (struct sampler *)base;

	sampler->pausers_bell = xp_pausers_open(&base->rings, base->counters,
						sampler->plan->unwinder.machine, hooks, err);
	return MIN(sampler->pausers_bell, 0);
}
