#include "commands/stat/group.h"

#include <string.h>
#include <sys/ioctl.h>
#include <time.h>

#include "libbase/file.h"
#include "libperf/record.h"
#include "libperf/refusal.h"

/* The stack pointer, as perf numbers registers; and whether a return pops its address. */
#if defined(__x86_64__) || defined(__i386__)
#define SP_BIT (1ULL << 7)
#define RETURN_POPS true
#elif defined(__aarch64__)
#define SP_BIT (1ULL << 31)
#elif defined(__powerpc__)
#define SP_BIT (1ULL << 1)
#else
#define SP_BIT 0
#endif
#ifndef RETURN_POPS
#define RETURN_POPS false
#endif

static const struct perf_event_attr sampling = {
	.type = PERF_TYPE_TRACEPOINT,
	.sample_period = 1,
	.sample_type = XP_SAMPLE_BASE | PERF_SAMPLE_READ |
		       (SP_BIT != 0 ? PERF_SAMPLE_REGS_USER : 0),
	.read_format = PERF_FORMAT_GROUP,
	.sample_regs_user = SP_BIT,
};

static int add_member(struct xp_group *group, const char *name, struct perf_event_attr attr,
		      struct xp_counter_scope scope, struct xp_error *err)
{
	bool leads = !group->fds->len;
	int fd;

	attr.read_format = PERF_FORMAT_GROUP;
	attr.sample_id_all = attr.use_clockid = 1;
	attr.clockid = CLOCK_MONOTONIC;
	attr.pinned = leads;
	fd = xp_counter_open_in(&attr, scope, leads ? -1 : xp_group_fd(group));
	if (fd == -EINVAL && !leads && attr.type != PERF_TYPE_TRACEPOINT)
		return xp_refuse(
			err, XP_GROUP_TOO_LARGE,
			"the group is too large at %s: --function reads all events at once, so "
			"they must fit the counters of one PMU; choose fewer with -e",
			name);
	if (fd < 0)
		return xp_refusal(fd, name, &attr, scope, err);
	g_array_append_val(group->fds, fd);
	if (attr.sample_period && (ioctl(fd, PERF_EVENT_IOC_ID, &group->ids[group->fds->len - 1]) ||
				   ioctl(fd, PERF_EVENT_IOC_SET_OUTPUT, xp_group_fd(group))))
		return xp_fail(err, -errno, "cannot connect %s to its ring", name);
	return 0;
}

int xp_group_open(struct xp_group *group, const struct xp_group_plan *plan,
		  struct xp_counter_scope scope, struct perf_event_attr wanted,
		  struct xp_ring *ring, size_t ring_bytes, struct xp_error *err)
{
	struct perf_event_attr attr = sampling;
	int result;

	group->events = plan->choice->firsts->len;
	group->members = 1 + group->events + 2 * plan->functions + (scope.pid < 0);
	group->fds = g_array_new(FALSE, FALSE, sizeof(int));
	group->ids = g_new0(uint64_t, 3 * (size_t)group->members);
	group->values = group->ids + group->members;
	group->changes = group->values + group->members;
	wanted.type = PERF_TYPE_SOFTWARE;
	wanted.config = PERF_COUNT_SW_DUMMY;
	wanted.sample_type = XP_SAMPLE_BASE;
	wanted.watermark = 1;
	wanted.wakeup_watermark = (uint32_t)(ring_bytes / 8);
	result = add_member(group, "events", wanted, scope, err);
	if (!result && (result = xp_ring_map(ring, xp_group_fd(group), ring_bytes)))
		return xp_fail(err, result, "cannot map a ring for the probes");
	for (guint i = 0; i < group->events && !result; i++)
		result = add_member(group, xp_choice_event(plan->choice, i)->name,
				    xp_choice_event(plan->choice, i)->attr, scope, err);
	for (guint i = 0; i < 2 * plan->functions && !result; i++) {
		attr.config = i % 2 ? plan->pairs[i / 2].return_id : plan->pairs[i / 2].entry_id;
		result = add_member(group, "a probe", attr, scope, err);
	}
	/* On a CPU, each thread's share of the counts ends where it leaves. */
	attr.type = PERF_TYPE_SOFTWARE;
	attr.config = PERF_COUNT_SW_CONTEXT_SWITCHES;
	return result || scope.pid >= 0 ? result :
					  add_member(group, "context-switches", attr, scope, err);
}

/* The leader goes last: its members would otherwise count on by themselves. */
void xp_group_close(struct xp_group *group)
{
	for (guint i = group->fds ? group->fds->len : 0; i-- > 0;)
		close(g_array_index(group->fds, int, i));
	g_clear_pointer(&group->fds, g_array_unref);
	g_clear_pointer(&group->ids, g_free);
}

static void take_values(struct xp_group *group, const uint8_t *values)
{
	for (size_t i = 1; i < group->members; i++) {
		uint64_t value;

		memcpy(&value, values + i * sizeof(value), sizeof(value));
		group->changes[i - 1] = value - MIN(value, group->values[i]);
		group->values[i] += group->changes[i - 1];
	}
}

bool xp_group_take(struct xp_group *group, uint64_t id, const void *bytes, size_t size,
		   struct xp_group_hit *hit)
{
	guint first = 1 + group->events, member = first;
	struct xp_record record;
	const struct xp_sample_record *sample = &record.sample;

	while (member < group->members && group->ids[member] != id)
		member++;
	if (member == group->members || !xp_record_decode(bytes, size, &sampling, &record) ||
	    record.type != PERF_RECORD_SAMPLE || sample->value_count != group->members)
		return false;
	take_values(group, sample->values);
	*hit = (struct xp_group_hit){ record.pid, record.tid, member - first,
				      sample->in_user && sample->regs, 0 };
	if (hit->has_sp)
		memcpy(&hit->sp, sample->regs, sizeof(hit->sp));
	if (RETURN_POPS && hit->probe % 2)
		hit->sp -= sample->regs_abi == PERF_SAMPLE_REGS_ABI_32 ? 4 : 8;
	return true;
}

bool xp_group_read(struct xp_group *group)
{
	size_t size = (1 + (size_t)group->members) * sizeof(uint64_t);
	g_autofree uint8_t *bytes = g_malloc(size);

	if (read(xp_group_fd(group), bytes, size) != (ssize_t)size)
		return false;
	take_values(group, bytes + sizeof(uint64_t));
	return true;
}
