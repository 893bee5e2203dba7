#include "commands/stat/cost.h"

#include <fcntl.h>
#include <sys/ioctl.h>
#include <sys/syscall.h>
#include <unistd.h>

#include "commands/stat/meter.h"

/* What getpid(2) calls, on every architecture. */
#define KERNEL_FUNCTION "__task_pid_nr_ns"

enum {
	WARMING_CALLS = 50,
	CALLS = 1000,
	RING_BYTES = 2 << 20
};

#ifdef __x86_64__
__attribute__((naked, noinline)) static void stepped(void)
{
	__asm__("mov %eax, %eax; ret");
}

__attribute__((naked, noinline)) static void emulated(void)
{
	__asm__("push %rbx; pop %rbx; ret");
}
#else
static volatile int sink;

__attribute__((noinline)) static void stepped(void)
{
	sink = 0;
}

#define emulated stepped
#endif

static void in_kernel(void)
{
	syscall(SYS_getpid);
}

static void (*const volatile empty[XP_PROBE_KINDS])(void) = {
	[XP_PROBE_STEPPED] = stepped,
	[XP_PROBE_EMULATED] = emulated,
	[XP_PROBE_KERNEL] = in_kernel,
};

static void locate(void *user, uint32_t tid G_GNUC_UNUSED, const struct xp_mapping_record *mapping)
{
	struct xp_sites *sites = user;
	uint64_t offset = (uintptr_t)empty[sites->kind] - mapping->start;
	uint64_t file_off = mapping->file_off + offset;

	if (offset < mapping->length)
		g_array_append_val(sites->file_offs, file_off);
}

static int define(struct xp_probes *probes, enum xp_probe_kind kind, struct xp_probe_pair *pair,
		  struct xp_error *err)
{
	bool kernel = kind == XP_PROBE_KERNEL;
	struct xp_sites *sites = xp_sites_new(kernel ? KERNEL_FUNCTION : "an empty function",
					      kernel ? "the kernel" : "xprof", kind);
	int result;

	if (!kernel) {
		sites->fd = open("/proc/self/exe", O_RDONLY | O_CLOEXEC);
		xp_procfs_mappings((uint32_t)getpid(), locate, sites);
	}
	result = xp_probes_define(probes, sites, pair, err);
	xp_sites_free(sites);
	return result;
}

static void call(enum xp_probe_kind kind, int times)
{
	while (times--)
		empty[kind]();
}

/* The readings of the group before and after the calls give their whole cost. */
static int measure_whole(const struct xp_group_plan *plan, enum xp_probe_kind kind,
			 struct xp_probe_cost *costs, struct xp_group *group, struct xp_error *err)
{
	struct xp_ring ring = { 0 };
	int result = xp_group_open(group, plan, (struct xp_counter_scope){ 0, -1, 0 },
				   (struct perf_event_attr){ .disabled = 1 }, &ring, RING_BYTES,
				   err);

	if (!result) {
		ioctl(xp_group_fd(group), PERF_EVENT_IOC_ENABLE, 0);
		call(kind, WARMING_CALLS);
		xp_group_read(group);
		call(kind, CALLS);
		xp_group_read(group);
		ioctl(xp_group_fd(group), PERF_EVENT_IOC_DISABLE, 0);
	}
	for (guint i = 0; i < group->events && !result; i++)
		costs[i].whole = (double)group->changes[i] / CALLS;
	xp_ring_unmap(&ring);
	return result;
}

static int measure_inside(const struct xp_group_plan *plan, enum xp_probe_kind kind,
			  struct xp_probe_cost *costs, struct xp_error *err)
{
	struct xp_task self = { (uint32_t)getpid(), (uint32_t)getpid(), false, false };
	struct xp_count_set set;
	struct xp_meter *meter;
	const struct xp_subject *subject;
	int result;

	xp_count_set_init(&set, plan->choice->firsts->len);
	meter = xp_tracer_new(*plan, false, &set);
	subject = set.subjects->pdata[0];
	result = meter->watch_task(meter, self, err);
	meter->start(meter);
	call(kind, CALLS);
	meter->read(meter, true);
	meter->close(meter);
	for (guint i = 0; i < set.events; i++)
		costs[i].inside = (double)subject->counts[i].raw / (double)subject->calls.measured;
	xp_count_set_clear(&set);
	return result;
}

int xp_cost_measure(struct xp_probes *probes, const struct xp_choice *choice,
		    enum xp_probe_kind kind, struct xp_probe_cost *costs, struct xp_error *err)
{
	struct xp_probe_pair pair;
	const struct xp_group_plan plan = { choice, &pair, 1 };
	struct xp_group group = { 0 };
	int result = define(probes, kind, &pair, err);

	if (!result)
		result = measure_whole(&plan, kind, costs, &group, err);
	/* With the first group still open, the kernel sets and removes the probes only once. */
	if (!result)
		result = measure_inside(&plan, kind, costs, err);
	xp_group_close(&group);
	return result;
}
