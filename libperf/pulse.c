#include "libperf/pulse.h"

#include <pthread.h>
#include <string.h>
#include <sys/ioctl.h>

#include "libbase/clock.h"
#include "libbase/file.h"
#include "libperf/counter.h"
#include "libperf/host.h"
#include "libperf/ring.h"

/* Events that share the counters take turns of up to 4 ms. */
#define PATIENCE_NS (10 * XP_MS)

enum {
	PERIOD = 100000,
	SURE_PERIODS = 4, /* so many cannot all be skid */
	SPIN_STEPS = 20000,
	MOST_MEMBERS = 64
};

enum sign {
	RUNS,
	COUNTS,
	SAMPLES
};

struct pulse {
	enum sign wanted;
	struct perf_event_attr members[MOST_MEMBERS];
	size_t count;
	int fault;
};

static void add_member(struct pulse *pulse, const struct perf_event_attr *attr)
{
	bool sampled = pulse->wanted == SAMPLES;

	/* It spins in user mode, whichever modes the event is for. */
	pulse->members[pulse->count] = (struct perf_event_attr){
		.type = attr->type,
		.config = attr->config,
		.config1 = attr->config1,
		.config2 = attr->config2,
		.disabled = !pulse->count,
		.exclude_kernel = attr->exclude_kernel,
		.exclude_hv = attr->exclude_hv,
		.exclude_guest = attr->exclude_guest,
		.precise_ip = sampled ? attr->precise_ip : 0,
		.sample_period = sampled ? PERIOD : 0,
		.sample_type = sampled ? PERF_SAMPLE_IP : 0,
		.wakeup_events = 1, /* or PEBS would gather many samples first */
	};
	pulse->count++;
}

static int look(const struct pulse *pulse, int fd, struct xp_ring *ring)
{
	struct xp_counter_value value;

	if (xp_counter_read(fd, &value))
		return 0;
	if (ring->control)
		xp_ring_refresh(ring);
	if (ring->head)
		return 0;
	if (!value.running_ns)
		return XP_COUNTERS_BUSY;
	if (pulse->wanted != RUNS && !value.count)
		return XP_NOT_COUNTING;
	if (!ring->control)
		return 0;
	/* One that has had so little of a turn is as good as busy. */
	return value.count < (uint64_t)SURE_PERIODS * PERIOD && value.running_ns < PATIENCE_NS / 2 ?
		       XP_COUNTERS_BUSY :
		       XP_NOT_SAMPLING;
}

static int watch(const struct pulse *pulse, int fd)
{
	struct xp_ring ring = { 0 };
	uint64_t end_ns;
	int fault;

	if (pulse->wanted == SAMPLES)
		xp_ring_map(&ring, fd, (size_t)getpagesize());
	ioctl(fd, PERF_EVENT_IOC_ENABLE, 0);
	end_ns = xp_clock_ns(CLOCK_THREAD_CPUTIME_ID) + PATIENCE_NS;
	/* A hypervisor may stretch one step to any length, so a sample gets some more. */
	for (int steps = 0; (fault = look(pulse, fd, &ring)); steps++) {
		if (steps > 4 * SURE_PERIODS * PERIOD / SPIN_STEPS &&
		    xp_clock_ns(CLOCK_THREAD_CPUTIME_ID) > end_ns)
			break;
		for (volatile int step = 0; step < SPIN_STEPS; step++)
			;
	}
	ioctl(fd, PERF_EVENT_IOC_DISABLE, 0);
	xp_ring_unmap(&ring);
	return fault;
}

static void *take_here(void *data)
{
	struct pulse *pulse = data;
	int fds[MOST_MEMBERS] = { -1 };
	size_t open = 0;

	while (open < pulse->count &&
	       (fds[open] = xp_counter_open_in(&pulse->members[open],
					       (struct xp_counter_scope){ .cpu = -1 }, fds[0])) >=
		       0)
		open++;
	if (open == pulse->count)
		pulse->fault = watch(pulse, fds[0]);
	while (open)
		close(fds[--open]);
	return NULL;
}

/* One kind of core is tried by a thread of its own, since a command inherits our affinity. */
static int take(struct pulse *pulse, const char *cpus)
{
	pthread_attr_t attributes;
	pthread_t thread;
	cpu_set_t set;

	if (!*cpus) {
		take_here(pulse);
	} else if (xp_cpu_list_usable(cpus, &set) && !pthread_attr_init(&attributes)) {
		if (!pthread_attr_setaffinity_np(&attributes, sizeof(set), &set) &&
		    !pthread_create(&thread, &attributes, take_here, pulse))
			pthread_join(thread, NULL);
		pthread_attr_destroy(&attributes);
	}
	return pulse->fault;
}

int xp_pulse_cycles(const struct xp_event *cycles, bool sampled)
{
	struct pulse pulse = { .wanted = sampled ? SAMPLES : COUNTS };

	add_member(&pulse, &cycles->attr);
	return take(&pulse, cycles->cpus);
}

const char *xp_pulse_fault_text(int fault)
{
	switch (fault) {
	case XP_COUNTERS_BUSY:
		return "another program holds the CPU's counters";
	case XP_NOT_COUNTING:
		return "the PMU accepts cycles but counts nothing, as under some hypervisors";
	case XP_NOT_SAMPLING:
		return "the PMU counts cycles but delivers no samples, as under some hypervisors";
	default:
		return NULL;
	}
}

static bool shares_counters(const struct xp_event *event, const struct xp_event *other)
{
	return other->group == event->group && !strcmp(other->cpus, event->cpus) &&
	       !other->system_only && xp_counter_is_hardware(&other->attr);
}

const struct xp_event *xp_pulse_stuck_group(const struct xp_event *events, size_t count)
{
	for (const struct xp_event *leader = events; leader < events + count; leader++) {
		struct pulse pulse = { .wanted = RUNS };
		const struct xp_event *member = events;

		while (member <= leader && !shares_counters(leader, member))
			member++;
		if (!leader->group || member != leader)
			continue;
		for (; member < events + count && pulse.count < MOST_MEMBERS; member++)
			if (shares_counters(leader, member))
				add_member(&pulse, &member->attr);
		if (take(&pulse, leader->cpus))
			return leader;
	}
	return NULL;
}
