#include "daemon/source/perf/plan.h"

#include <inttypes.h>
#include <sched.h>
#include <string.h>

#include "daemon/source/perf/details.h"
#include "daemon/source/perf/split_clock.h"
#include "daemon/source/perf_event.h"
#include "libbase/clock.h"
#include "libbase/file.h"
#include "libperf/counter.h"
#include "libperf/host.h"
#include "libperf/pulse.h"
#include "libperf/record.h"
#include "libperf/refusal.h"

enum {
	WAKER_COPY = 32 << 10 /* each takes all this room in the ring, and they come in floods */
};

static void set_common(struct perf_event_attr *attr)
{
	attr->sample_type = XP_SAMPLE_BASE;
	attr->sample_id_all = 1;
	attr->use_clockid = 1;
	attr->clockid = CLOCK_MONOTONIC;
	attr->disabled = 1;
}

struct perf_event_attr xp_plan_silent_event(void)
{
	struct perf_event_attr attr = { .type = PERF_TYPE_SOFTWARE,
					.config = PERF_COUNT_SW_DUMMY,
					.exclude_kernel = 1,
					.exclude_hv = 1 };

	set_common(&attr);
	return attr;
}

static bool opens(struct perf_event_attr *attr, struct xp_counter_scope scope)
{
	XP_AUTO_FD fd = xp_counter_open(attr, scope);

	return fd >= 0;
}

bool xp_plan_may_watch_cpus(void)
{
	struct perf_event_attr attr = xp_plan_silent_event();

	return opens(&attr, (struct xp_counter_scope){ -1, sched_getcpu(), 0 });
}

/* These happen in bursts, which a changing period follows badly, and are cheap to count. */
static bool is_sampled_whole(const struct xp_event *event)
{
	return event->attr.type == PERF_TYPE_TRACEPOINT || event->attr.type == PERF_TYPE_BREAKPOINT;
}

static uint64_t rate_limit(void)
{
	return (uint64_t)xp_host_sysctl("perf_event_max_sample_rate", INT64_MAX);
}

/* An event's own rate comes before -F and -c. */
static void set_rate(const struct xp_request *request, struct xp_event *event)
{
	struct perf_event_attr *attr = &event->attr;
	uint64_t limit = rate_limit();

	if (event->off_cpu) {
		attr->freq = 0;
		attr->sample_period = attr->context_switch = 1;
	} else if (!attr->sample_period && !request->period && !request->frequency) {
		attr->freq = !is_sampled_whole(event);
		attr->sample_period = attr->freq ? MIN(request->settings->default_hz, limit) : 1;
	} else if (!attr->sample_period) {
		attr->freq = !request->period;
		attr->sample_period = attr->freq ? request->frequency : request->period;
	}
	/*
	 * With a fixed period, this bit makes software events sample every time. At a period of 1
	 * that is right, and lets a tracepoint weigh more than 1.
	 */
	if (attr->freq || (attr->sample_period == 1 && attr->type == PERF_TYPE_TRACEPOINT))
		attr->sample_type |= PERF_SAMPLE_PERIOD;
	if (!xp_event_is_clock(attr))
		return;
	if (!attr->freq)
		attr->sample_period = MAX(attr->sample_period, XP_SHORTEST_CLOCK_PERIOD_NS);
	else if (limit > XP_SECOND / XP_SHORTEST_CLOCK_PERIOD_NS)
		attr->sample_freq = MIN(attr->sample_freq, XP_SECOND / XP_SHORTEST_CLOCK_PERIOD_NS);
}

static void set_stacks(const struct xp_plan *plan, struct perf_event_attr *attr)
{
	if (plan->stacks == XP_STACKS_NONE)
		return;
	if (plan->stacks == XP_STACKS_CHAIN || plan->unwinder.frame_pointers ||
	    !attr->exclude_kernel) {
		attr->sample_type |= PERF_SAMPLE_CALLCHAIN;
		attr->sample_max_stack = (uint16_t)MIN(xp_host_sysctl("perf_event_max_stack", 127),
						       1024);
		attr->exclude_callchain_kernel = attr->exclude_kernel;
	}
	if (plan->stacks == XP_STACKS_CFI) {
		attr->sample_type |= PERF_SAMPLE_REGS_USER | PERF_SAMPLE_STACK_USER;
		attr->sample_regs_user = plan->unwinder.regs;
		attr->sample_stack_user = (uint32_t)plan->stack_copy;
		attr->exclude_callchain_user = !plan->unwinder.frame_pointers;
	}
}

static int try_counter(const struct xp_request *request, struct xp_plan *plan,
		       struct xp_event *event, uint64_t *flags, struct xp_error *err)
{
	int result;

	if (event->off_cpu && event->modes_chosen)
		return xp_refuse(err, XP_BAD_SYNTAX,
				 "%s: a wait has no mode; leave out the modifier", event->name);
	set_common(&event->attr);
	result = xp_trial_count(&plan->trial, event, err);
	/* The records of switches need no privilege. */
	if (result == XP_NO_PERMISSION && event->off_cpu) {
		event->attr.config = PERF_COUNT_SW_DUMMY;
		result = xp_trial_count(&plan->trial, event, err);
	}
	if (result)
		return result;
	*flags |= plan->trial.kernel_denied ? XP_EVENT_KERNEL_DENIED : 0;
	set_rate(request, event);
	if (event->attr.context_switch && event->attr.exclude_kernel)
		return 0;
	set_stacks(plan, &event->attr);
	event->attr.sample_type |= plan->sideband.cgroup ? PERF_SAMPLE_CGROUP : 0;
	result = xp_trial_sample(&plan->trial, event, err);
	if (!result)
		xp_details_ask(request, &plan->trial, plan->unwinder.regs, event);
	return result;
}

static struct xp_event clock_for(const struct xp_event *cycles)
{
	const struct perf_event_attr *attr = &cycles->attr;
	struct xp_event clock = xp_event_blank(attr->exclude_kernel ? "cpu-clock:u" :
					       attr->exclude_user   ? "cpu-clock:k" :
								      "cpu-clock",
					       PERF_TYPE_SOFTWARE, PERF_COUNT_SW_CPU_CLOCK);

	clock.attr.exclude_user = attr->exclude_user;
	clock.attr.exclude_kernel = attr->exclude_kernel;
	clock.attr.freq = attr->freq;
	clock.attr.sample_period = attr->sample_period;
	clock.modes_chosen = cycles->modes_chosen;
	clock.group = cycles->group;
	return clock;
}

static guint parts_at(const GArray *counters, guint first)
{
	guint count = 1;

	while (first + count < counters->len && XP_EVENT_AT(counters, first + count)->part)
		count++;
	return count;
}

/* The clock stands in for the default whatever the matter is; for a named event, where no PMU can.
 */
static bool may_use_clock(const struct xp_request *request, const struct xp_plan *plan,
			  const struct xp_event *asked, int fault)
{
	/* In a metric, nanoseconds cannot stand in for cycles. */
	if (!xp_event_is_cycles(&asked->attr) ||
	    xp_event_selection_has_term(&plan->selection, asked->name))
		return false;
	return fault == XP_NO_PMU || fault == XP_NOT_ON_MODEL ||
	       (!request->events && !request->branches);
}

static int try_pulse(const struct xp_request *request, const struct xp_event *event,
		     struct xp_error *err)
{
	int fault = xp_event_is_cycles(&event->attr) ? xp_pulse_cycles(event, true) : 0;

	/* The counters may be free later, or on the target's CPUs. */
	if (fault == XP_COUNTERS_BUSY && request->events)
		xp_notice(request, "%s gets no counter at present: %s", event->name,
			  xp_pulse_fault_text(fault));
	else if (fault)
		return xp_refuse(err, fault, "cannot sample %s: %s; use '-e cpu-clock'",
				 event->name, xp_pulse_fault_text(fault));
	return 0;
}

static int negotiate(const struct xp_request *request, struct xp_plan *plan, guint first,
		     uint64_t *flags, struct xp_error *err)
{
	GArray *counters = plan->selection.events;
	const struct xp_event asked = *XP_EVENT_AT(counters, first);
	guint parts = parts_at(counters, first);
	int result = 0;

	for (guint i = first; i < first + parts && !result; i++) {
		result = try_counter(request, plan, XP_EVENT_AT(counters, i), flags, err);
		if (!result)
			result = try_pulse(request, XP_EVENT_AT(counters, i), err);
	}
	if (!result || !may_use_clock(request, plan, &asked, result))
		return result;
	if (result == XP_NO_PMU || result == XP_NOT_ON_MODEL)
		xp_refuse(&plan->no_cycles, result, "no PMU here can sample cycles");
	else
		xp_refuse(&plan->no_cycles, result, "%s",
			  xp_pulse_fault_text(result) ? xp_pulse_fault_text(result) : err->message);
	g_array_remove_range(counters, first + 1, parts - 1);
	*XP_EVENT_AT(counters, first) = clock_for(&asked);
	*flags = XP_EVENT_REPLACES_CYCLES;
	return try_counter(request, plan, XP_EVENT_AT(counters, first), flags, err);
}

static void keep_event(struct xp_plan *plan, guint first, uint64_t flags)
{
	const struct xp_event *event = XP_EVENT_AT(plan->selection.events, first);
	const struct perf_event_attr *attr = &event->attr;
	struct xp_event_info *info = &plan->info[plan->count];
	bool clock = xp_event_is_clock(attr);

	plan->first_counter[plan->count] = first;
	*info = xp_perf_event_info(attr, event->off_cpu ? &xp_event_kinds[XP_KIND_OFF_CPU] : NULL);
	info->id = plan->count++;
	info->flags |= flags;
	info->name = event->name;
	if (attr->freq)
		plan->rate_hz += attr->sample_freq;
	else
		plan->rate_hz += clock ? XP_SECOND / attr->sample_period :
					 xp_record_settings.default_hz;
	if (!clock && (!attr->freq || !xp_counter_is_hardware(attr)))
		plan->bursty = XP_BURSTS_ANY_TIME;
	else if (!clock && !plan->bursty)
		plan->bursty = XP_BURSTS_AT_STARTS;
}

static void announce_rate(const struct xp_request *request, const struct xp_event *asked,
			  const struct xp_event *settled)
{
	const struct perf_event_attr *attr = &settled->attr;
	uint64_t wanted = asked->attr.sample_period ? asked->attr.sample_period :
			  request->period	    ? request->period :
			  request->frequency	    ? request->frequency :
						      request->settings->default_hz;

	if (!attr->freq && attr->sample_period > wanted)
		xp_notice(request, "%s runs at its shortest period, %" PRIu64 " ns", settled->name,
			  (uint64_t)attr->sample_period);
	else if (attr->freq && attr->sample_freq < wanted)
		xp_notice(request, "%s runs at %" PRIu64 " Hz, the most that this kernel allows",
			  settled->name, (uint64_t)attr->sample_freq);
}

static void announce(const struct xp_request *request, const struct xp_plan *plan, uint64_t flags)
{
	const GArray *counters = plan->selection.events;
	const struct xp_event *stuck = xp_pulse_stuck_group(XP_EVENT_AT(counters, 0),
							    counters->len);

	if (flags & XP_EVENT_REPLACES_CYCLES)
		xp_notice(request, "%s; using cpu-clock instead", plan->no_cycles.message);
	if (stuck)
		xp_notice(request, "the group of %s opens, but does not run. %s", stuck->name,
			  xp_refusal_of_counters());
	if (flags & XP_EVENT_KERNEL_DENIED)
		xp_notice(request, "sampling user mode only; kernel mode needs root or "
				   "kernel.perf_event_paranoid=1");
	for (size_t i = 0; i < plan->count && !request->frequency; i++) {
		const struct xp_event_info *info = &plan->info[i];

		if (info->type != PERF_TYPE_SOFTWARE || !info->frequency ||
		    !xp_event_is(info, XP_KIND_OCCURRENCES) ||
		    !xp_event_selection_has_term(&plan->selection, info->name))
			continue;
		xp_notice(
			request,
			"%s comes in bursts, which a fixed frequency follows only roughly; for close differences give a period, such as -c 10",
			info->name);
		break;
	}
	if (plan->stacks != request->stacks)
		xp_notice(request, "on this architecture, stacks come from frame pointers");
}

static int select_events(const struct xp_request *request, struct xp_plan *plan,
			 struct xp_error *err)
{
	int result = xp_catalog_open(NULL, request->allow_undocumented ? XP_ALLOW_UNDOCUMENTED : 0,
				     &plan->trial.catalog, err);

	if (result)
		return result;
	plan->trial.whole_cpus = xp_request_is_wide(request);
	xp_event_selection_init(&plan->selection, plan->trial.catalog, false);
	if (request->wall || !(request->events || request->heap_bytes))
		result = xp_event_selection_add(
			&plan->selection,
			request->wall ? "wall" : xp_details_default_events(request, &plan->trial),
			err);
	for (char *const *list = request->events; list && *list && !result; list++)
		result = xp_event_selection_add(&plan->selection, *list, err);

	plan->metrics = g_array_new(FALSE, FALSE, sizeof(struct xp_metric_info));
	if (request->heap_bytes)
		g_array_append_vals(plan->metrics,
				    &(struct xp_metric_info){ XP_HEAP_LIVE, XP_HEAP_ALLOCATED
							      " - " XP_HEAP_FREED },
				    1);
	for (guint i = 0; i < plan->selection.metrics->len; i++) {
		const struct xp_metric *metric = plan->selection.metrics->pdata[i];

		g_array_append_vals(plan->metrics,
				    &(struct xp_metric_info){ metric->name, metric->expression },
				    1);
	}
	return result;
}

static int keep_distinct(struct xp_plan *plan, const GArray *all_flags, struct xp_error *err)
{
	GArray *counters = plan->selection.events;
	bool waits = false;

	for (guint first = 0, i = 0; first < counters->len; i++) {
		const struct xp_event *event = XP_EVENT_AT(counters, first);
		bool repeats = xp_event_selection_find(&plan->selection, event->name) < (int)first;

		if (repeats && event->group && !xp_event_is_clock(&event->attr))
			return xp_refuse(
				err, XP_BAD_SYNTAX,
				"%s is in the groups twice; name each, as in EVENT/name=NAME/",
				event->name);
		/* The clock may have stood in for cycles. */
		if (repeats) {
			g_array_remove_range(counters, first, parts_at(counters, first));
			continue;
		}
		if (plan->count == XP_MAX_EVENTS)
			return xp_refuse(err, -E2BIG, "at most %d events can be sampled at once",
					 XP_MAX_EVENTS);
		if (waits && event->off_cpu)
			return xp_refuse(err, XP_BAD_SYNTAX, "off-cpu can be recorded only once");
		waits |= event->off_cpu;
		keep_event(plan, first, g_array_index(all_flags, uint64_t, i));
		first += parts_at(counters, first);
	}
	return 0;
}

static int settle_events(const struct xp_request *request, struct xp_plan *plan,
			 struct xp_error *err)
{
	g_autoptr(GArray) all_flags = g_array_new(FALSE, FALSE, sizeof(uint64_t));
	GArray *counters = plan->selection.events;
	uint64_t any_flags = 0;
	int result = 0;

	for (guint first = 0; first < counters->len && !result;
	     first += parts_at(counters, first)) {
		const struct xp_event asked = *XP_EVENT_AT(counters, first);
		uint64_t flags = 0;

		result = negotiate(request, plan, first, &flags, err);
		if (!result)
			announce_rate(request, &asked, XP_EVENT_AT(counters, first));
		g_array_append_val(all_flags, flags);
		any_flags |= flags;
	}
	if (!result)
		result = xp_trial_groups(&plan->trial, XP_EVENT_AT(counters, 0), counters->len,
					 err);
	if (!result)
		result = xp_details_check(request, counters, err);
	if (!result)
		result = keep_distinct(plan, all_flags, err);
	if (!result)
		announce(request, plan, any_flags);
	return result;
}

static const struct xp_event *first_counter_of(const struct xp_plan *plan, size_t event)
{
	return XP_EVENT_AT(plan->selection.events, plan->first_counter[event]);
}

/* A waker is told by its callers, and a lock by the registers that come with a stack copy. */
static void plan_waits(const struct xp_request *request, struct xp_plan *plan, size_t event)
{
	struct xp_event_info *info = &plan->info[event];
	struct xp_error err;

	if (plan->stacks == XP_STACKS_CFI)
		info->flags |= XP_EVENT_LOCKS;
	if (plan->stacks == XP_STACKS_NONE || request->no_wakers ||
	    (info->flags & XP_EVENT_NO_KERNEL))
		return;
	if (xp_wakings_plan(&plan->wakings, first_counter_of(plan, event), &plan->trial, &err)) {
		xp_notice(request, "the waits will have no wakers: %s", err.message);
		return;
	}
	info->flags |= XP_EVENT_WAKERS;
	plan->wakings.watches_cpus = (request->target != XP_TARGET_SYSTEM || *request->cpus) &&
				     !request->no_cgroup && xp_plan_may_watch_cpus();
	if (!request->stack_copy)
		plan->wakings.attr.sample_stack_user = MIN(plan->stack_copy, WAKER_COPY);
}

static int add_heap_events(const struct xp_request *request, struct xp_plan *plan,
			   struct xp_error *err)
{
	static const char *const names[] = { XP_HEAP_ALLOCATED, XP_HEAP_FREED };

	plan->all_count = plan->count;
	for (size_t i = 0; request->heap_bytes && i < G_N_ELEMENTS(names); i++, plan->all_count++) {
		if (plan->all_count == XP_MAX_EVENTS)
			return xp_refuse(err, -E2BIG, "at most %d events can be sampled at once",
					 XP_MAX_EVENTS);
		plan->info[plan->all_count] = (struct xp_event_info){
			plan->all_count,
			PERF_TYPE_SOFTWARE,
			PERF_COUNT_SW_DUMMY,
			xp_event_kinds[XP_KIND_ALLOCATED + i].flags | XP_EVENT_NO_KERNEL,
			.period = request->heap_bytes,
			.name = names[i]
		};
	}
	return 0;
}

static void avoid_lockstep(struct xp_plan *plan)
{
	GArray *counters = plan->selection.events;

	for (size_t i = 0; i < plan->count; i++) {
		const struct perf_event_attr *attr = &first_counter_of(plan, i)->attr;

		if (attr->freq && xp_event_is_clock(attr))
			plan->split[i] = xp_split_clock_draw();
	}
	for (guint i = 0; i < counters->len; i++) {
		struct perf_event_attr *attr = &XP_EVENT_AT(counters, i)->attr;

		if (attr->freq && !xp_event_is_clock(attr))
			attr->sample_freq = xp_split_clock_detune(attr->sample_freq, rate_limit());
	}
}

static enum xp_standby_kind choose_standby(const struct xp_request *request,
					   const struct xp_plan *plan)
{
	if (xp_request_is_wide(request) ||
	    (request->heap_bytes && !request->events && !request->wall))
		return XP_STANDBY_NONE;
	if (xp_plan_may_watch_cpus())
		return request->no_cgroup || request->only_threads ? XP_STANDBY_NONE :
								     XP_STANDBY_SHARED;
	return plan->stacks == XP_STACKS_CFI ? XP_STANDBY_LIGHT : XP_STANDBY_NONE;
}

bool xp_plan_has_standby(const struct xp_plan *plan, uint32_t event)
{
	const struct xp_event *counter = first_counter_of(plan, event);
	bool grouped = counter->group;

	if (plan->standby == XP_STANDBY_LIGHT)
		return (plan->split[event] ||
			(counter->attr.freq && xp_event_is_cycles(&counter->attr))) &&
		       !grouped && plan->light_copy < plan->stack_copy;
	/* Where each occurrence is sampled, a brief task loses nothing. A group stays together. */
	return plan->standby == XP_STANDBY_SHARED && (plan->info[event].period != 1 || grouped);
}

/* Linux 5.7, with CONFIG_CGROUP_PERF. */
static bool has_cgroup_ids(void)
{
	struct perf_event_attr attr = xp_plan_silent_event();

	attr.sample_type |= PERF_SAMPLE_CGROUP;
	return opens(&attr, (struct xp_counter_scope){ 0, -1, 0 });
}

int xp_plan_make(const struct xp_request *request, struct xp_unwinder_needs unwinder,
		 struct xp_plan *plan, struct xp_error *err)
{
	int result;

	memset(plan, 0, sizeof(*plan));
	plan->stacks = request->stacks == XP_STACKS_CFI && !unwinder.machine ? XP_STACKS_CHAIN :
									       request->stacks;
	plan->unwinder = unwinder;
	if (plan->stacks == XP_STACKS_CFI)
		plan->stack_copy = MIN(request->stack_copy ? request->stack_copy : UINT64_MAX,
				       XP_LARGEST_STACK_COPY);
	plan->sideband = xp_plan_silent_event();
	/* As a clock, it also counts the targets' CPU time. */
	plan->sideband.config = PERF_COUNT_SW_CPU_CLOCK;
	plan->clock = plan->sideband;
	plan->standby = choose_standby(request, plan);
	plan->sideband.ksymbol = plan->standby != XP_STANDBY_SHARED;
	plan->sideband.cgroup = xp_request_is_wide(request) && has_cgroup_ids();
	plan->sideband.mmap = plan->sideband.mmap2 = plan->sideband.build_id = 1;
	plan->sideband.mmap_data = request->data;
	plan->sideband.comm = plan->sideband.comm_exec = plan->sideband.task = 1;
	result = select_events(request, plan, err);
	if (!result)
		result = settle_events(request, plan, err);
	if (result)
		return result;
	avoid_lockstep(plan);
	for (size_t i = 0; i < plan->count; i++)
		if (xp_event_is(&plan->info[i], XP_KIND_OFF_CPU))
			plan_waits(request, plan, i);
	return add_heap_events(request, plan, err);
}

struct xp_event *xp_plan_counter(const struct xp_plan *plan, uint32_t event, int cpu)
{
	const GArray *counters = plan->selection.events;
	guint first = plan->first_counter[event];

	for (guint i = first; i < first + parts_at(counters, first); i++)
		if (xp_cpu_list_allows(XP_EVENT_AT(counters, i)->cpus, cpu))
			return XP_EVENT_AT(counters, i);
	return NULL;
}

void xp_plan_set_stack_copy(struct xp_plan *plan, uint64_t bytes)
{
	plan->stack_copy = bytes;
	plan->wakings.attr.sample_stack_user = MIN(plan->wakings.attr.sample_stack_user, bytes);
	for (guint i = 0; i < plan->selection.events->len; i++)
		XP_EVENT_AT(plan->selection.events, i)->attr.sample_stack_user = (uint32_t)bytes;
}
