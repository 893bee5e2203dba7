#include "daemon/source/perf/hotplug.h"

#include <fcntl.h>
#include <string.h>

#include "libbase/clock.h"
#include "libbase/file.h"
#include "libperf/host.h"

enum {
	LIST_BYTES = 4096
};

void xp_hotplug_start(struct xp_hotplug *hotplug)
{
	hotplug->fd = open(XP_ONLINE_CPUS, O_RDONLY | O_CLOEXEC);
	hotplug->online = hotplug->fd < 0 ? NULL : g_strdup("");
	hotplug->looked_ns = hotplug->checked_ns = xp_now_ns();
}

static void join(struct xp_hotplug *hotplug, int cpu, uint64_t since_ns)
{
	struct xp_error err;
	int result = xp_counters_join(hotplug->counters, cpu, &err);

	if (result == -ENODEV) /* it is still starting, or has gone again */
		return;
	if (result && !hotplug->failing)
		xp_notice(hotplug->request, "CPU %d came online, and is not sampled: %s", cpu,
			  err.message);
	hotplug->added += !result || !hotplug->failing;
	hotplug->failing = result;
	hotplug->sink->missed_mappings(hotplug->sink, since_ns, xp_now_ns());
}

/* A CPU that was not in `before` is new, even if its old counters do not look dead yet. */
static void join_uncovered(struct xp_hotplug *hotplug, const char *before, uint64_t since_ns)
{
	g_autoptr(GArray) cpus = xp_cpu_list_parse(hotplug->online);

	for (guint i = 0; cpus && i < cpus->len; i++) {
		int cpu = g_array_index(cpus, int, i);

		if (!xp_cpu_list_allows(before, cpu) || !xp_counters_cover(hotplug->counters, cpu))
			join(hotplug, cpu, since_ns);
	}
}

void xp_hotplug_look(struct xp_hotplug *hotplug)
{
	uint64_t since_ns = hotplug->looked_ns;
	g_autofree char *before = NULL;
	char list[LIST_BYTES];
	ssize_t length;

	if (!hotplug->online)
		return;
	hotplug->looked_ns = xp_now_ns();
	length = pread(hotplug->fd, list, sizeof(list) - 1, 0);
	list[MAX(length, 0)] = '\0';
	if (length <= 0 || !strcmp(list, hotplug->online))
		return;
	before = hotplug->online;
	hotplug->online = g_strdup(list);
	join_uncovered(hotplug, before, since_ns);
}

void xp_hotplug_check(struct xp_hotplug *hotplug)
{
	if (!hotplug->online)
		return;
	join_uncovered(hotplug, "", hotplug->checked_ns);
	hotplug->checked_ns = xp_now_ns();
}

void xp_hotplug_clear(struct xp_hotplug *hotplug)
{
	if (hotplug->online)
		close(hotplug->fd);
	g_clear_pointer(&hotplug->online, g_free);
}
