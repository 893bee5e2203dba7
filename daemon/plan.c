#include "daemon/plan.h"

#include <inttypes.h>
#include <sched.h>
#include <string.h>
#include <unistd.h>

#include "daemon/unwind/arch.h"
#include "libbase/clock.h"
#include "libperf/host.h"
#include "libperf/record.h"
#include "libperf/refusal.h"

/* The kernel runs a shorter period at this one, yet states the period that was asked for. */
enum {
	SHORTEST_CLOCK_PERIOD_NS = 10000
};

static void set_common(struct perf_event_attr *attr)
{
	attr->size = sizeof(*attr);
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

static void set_rate(const struct xp_request *request, struct perf_event_attr *attr)
{
	attr->freq = !request->period;
	if (attr->freq) {
		uint64_t limit = (uint64_t)xp_host_sysctl("perf_event_max_sample_rate", INT64_MAX);

		attr->sample_freq = request->frequency ? request->frequency :
							 MIN(XP_DEFAULT_HZ, limit);
		/* With a fixed period, this bit would make software events sample every time. */
		attr->sample_type |= PERF_SAMPLE_PERIOD;
		if (xp_event_is_clock(attr) && limit > XP_SECOND / SHORTEST_CLOCK_PERIOD_NS)
			attr->sample_freq = MIN(attr->sample_freq,
						XP_SECOND / SHORTEST_CLOCK_PERIOD_NS);
	} else if (xp_event_is_clock(attr)) {
		attr->sample_period = MAX(request->period, SHORTEST_CLOCK_PERIOD_NS);
	} else {
		attr->sample_period = request->period;
	}
}

static void set_stacks(const struct xp_plan *plan, struct perf_event_attr *attr)
{
	if (plan->stacks == XP_STACKS_NONE)
		return;
	if (plan->stacks == XP_STACKS_CHAIN || !attr->exclude_kernel) {
		attr->sample_type |= PERF_SAMPLE_CALLCHAIN;
		attr->sample_max_stack = (uint16_t)MIN(xp_host_sysctl("perf_event_max_stack", 127),
						       1024);
		attr->exclude_callchain_kernel = attr->exclude_kernel;
	}
	if (plan->stacks == XP_STACKS_CFI) {
		attr->sample_type |= PERF_SAMPLE_REGS_USER | PERF_SAMPLE_STACK_USER;
		attr->sample_regs_user = xp_arch_native()->perf_regs;
		attr->sample_stack_user = (uint32_t)plan->stack_copy;
		attr->exclude_callchain_user = 1;
	}
}

static int try_event(const struct xp_request *request, const struct xp_plan *plan,
		     struct perf_event_attr *attr, struct xp_counter_scope scope)
{
	int fd;

	set_common(attr);
	set_rate(request, attr);
	set_stacks(plan, attr);
	fd = xp_counter_open(attr, scope);
	return fd < 0 ? fd : close(fd);
}

static bool happens_only_in_kernel(const struct perf_event_attr *attr)
{
	return attr->type == PERF_TYPE_SOFTWARE &&
	       (attr->config == PERF_COUNT_SW_CONTEXT_SWITCHES ||
		attr->config == PERF_COUNT_SW_CPU_MIGRATIONS);
}

/* Never refuses on the strength of a sysctl: root may do what it forbids. */
static int negotiate(const struct xp_request *request, const struct xp_plan *plan,
		     struct xp_counter_scope scope, struct xp_event *event, uint64_t *flags,
		     struct xp_error *err)
{
	struct perf_event_attr *attr = &event->attr;
	int result = try_event(request, plan, attr, scope);

	if ((result == -EACCES || result == -EPERM) && !event->modes_chosen &&
	    !happens_only_in_kernel(attr)) {
		attr->exclude_kernel = attr->exclude_hv = 1;
		*flags |= XP_EVENT_KERNEL_DENIED;
		result = try_event(request, plan, attr, scope);
	}
	if (xp_event_is_cycles(attr) &&
	    (result == -ENOENT || result == -EOPNOTSUPP || result == -ENODEV)) {
		g_autofree char *name = g_strconcat("cpu-clock", strchr(event->name, ':'), NULL);

		attr->type = PERF_TYPE_SOFTWARE;
		attr->config = PERF_COUNT_SW_CPU_CLOCK;
		g_strlcpy(event->name, name, sizeof(event->name));
		*flags |= XP_EVENT_REPLACES_CYCLES;
		result = try_event(request, plan, attr, scope);
	}
	return result ? xp_refusal(result, event->name, attr, scope, err) : 0;
}

static bool has_event(const struct xp_plan *plan, const char *name)
{
	for (size_t i = 0; i < plan->count; i++)
		if (!strcmp(plan->events[i].name, name))
			return true;
	return false;
}

static void keep_event(struct xp_plan *plan, const struct xp_event *settled, uint64_t flags)
{
	struct xp_event *event = &plan->events[plan->count];
	const struct perf_event_attr *attr = &event->attr;
	bool clock = xp_event_is_clock(&settled->attr);

	*event = *settled;
	plan->info[plan->count] = (struct xp_event_info){
		.id = plan->count,
		.type = attr->type,
		.config = attr->config,
		.flags = flags | (attr->exclude_user ? XP_EVENT_NO_USER : 0) |
			 (attr->exclude_kernel ? XP_EVENT_NO_KERNEL : 0) |
			 (clock ? XP_EVENT_NANOSECONDS : 0),
		.frequency = attr->freq ? attr->sample_freq : 0,
		.period = attr->freq ? 0 : attr->sample_period,
		.name = event->name,
	};
	plan->count++;
	if (attr->freq)
		plan->rate_hz += attr->sample_freq;
	else
		plan->rate_hz += clock ? XP_SECOND / attr->sample_period : XP_DEFAULT_HZ;
	plan->bursty |= !clock && (!attr->freq || attr->type == PERF_TYPE_SOFTWARE);
}

static void announce(const struct xp_request *request, const struct xp_plan *plan, uint64_t flags)
{
	if (flags & XP_EVENT_REPLACES_CYCLES)
		xp_notice(request, "no PMU here can sample cycles; using cpu-clock instead");
	if (flags & XP_EVENT_KERNEL_DENIED)
		xp_notice(request, "sampling user mode only; kernel mode needs root or "
				   "kernel.perf_event_paranoid=1");
	if (plan->stacks != request->stacks)
		xp_notice(request, "on this architecture, stacks come from frame pointers");
	for (size_t i = 0; i < plan->count; i++) {
		const struct xp_event_info *info = &plan->info[i];

		if (info->period > request->period)
			xp_notice(request, "%s runs at its shortest period, %" PRIu64 " ns",
				  info->name, info->period);
		else if (info->frequency &&
			 info->frequency <
				 (request->frequency ? request->frequency : XP_DEFAULT_HZ))
			xp_notice(request,
				  "%s runs at %" PRIu64 " Hz, the most that this kernel allows",
				  info->name, info->frequency);
	}
}

int xp_plan_make(const struct xp_request *request, struct xp_plan *plan, struct xp_error *err)
{
	static char *const default_events[] = { "cycles", NULL };
	char *const *names = *request->events ? request->events : default_events;
	struct xp_counter_scope scope = { .pid = 0, .cpu = -1 };
	uint64_t all_flags = 0;

	if (request->target == XP_TARGET_SYSTEM)
		scope = (struct xp_counter_scope){ .pid = -1, .cpu = sched_getcpu() };
	memset(plan, 0, sizeof(*plan));
	plan->stacks = request->stacks == XP_STACKS_CFI && !xp_arch_native() ? XP_STACKS_CHAIN :
									       request->stacks;
	if (plan->stacks == XP_STACKS_CFI)
		plan->stack_copy = request->stack_copy ? request->stack_copy :
							 XP_LARGEST_STACK_COPY;

	for (; *names; names++) {
		struct xp_event event;
		uint64_t flags = 0;
		int result = xp_event_parse(*names, &event, err);

		if (!result)
			result = negotiate(request, plan, scope, &event, &flags, err);
		if (result)
			return result;
		all_flags |= flags;
		if (has_event(plan, event.name))
			continue;
		if (plan->count == XP_MAX_EVENTS)
			return xp_refuse(err, -E2BIG, "at most %d events can be sampled at once",
					 XP_MAX_EVENTS);
		keep_event(plan, &event, flags);
	}
	announce(request, plan, all_flags);

	plan->sideband = xp_plan_silent_event();
	/* As a clock, it also counts the targets' CPU time. */
	plan->sideband.config = PERF_COUNT_SW_CPU_CLOCK;
	plan->sideband.mmap = plan->sideband.mmap2 = plan->sideband.build_id = 1;
	plan->sideband.comm = plan->sideband.comm_exec = plan->sideband.task = 1;
	return 0;
}

void xp_plan_set_stack_copy(struct xp_plan *plan, uint64_t bytes)
{
	plan->stack_copy = bytes;
	for (size_t i = 0; i < plan->count; i++)
		plan->events[i].attr.sample_stack_user = (uint32_t)bytes;
}
