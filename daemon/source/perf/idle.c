#include "daemon/source/perf/idle.h"

#include <stdlib.h>
#include <string.h>

#include "libbase/clock.h"
#include "libbase/file.h"
#include "libperf/host.h"
#include "libsession/format.h"

/* "cpuN user nice system idle iowait ..." */
static void take_line(struct xp_idle *idle, char *at, const char *cpus)
{
	uint64_t cpu = strtoull(at + strlen("cpu"), &at, 10), ticks = 1, *last;

	for (int field = 0; field < 5; field++) {
		uint64_t value = strtoull(at, &at, 10);

		ticks += field >= 3 ? value : 0;
	}
	if (cpu >= XP_MAX_CPUS || !xp_cpu_list_allows(cpus, (int)cpu))
		return;
	g_array_set_size(idle->ticks, MAX(idle->ticks->len, (guint)cpu + 1));
	last = &g_array_index(idle->ticks, uint64_t, cpu);
	idle->total_ticks += *last && ticks > *last ? ticks - *last : 0;
	*last = ticks;
}

uint64_t xp_idle_read_ns(struct xp_idle *idle, const char *cpus)
{
	g_autofree char *text = xp_file_text("/proc/stat");

	if (!idle->ticks)
		idle->ticks = g_array_new(FALSE, TRUE, sizeof(uint64_t));
	for (char *rest = text, *line;
	     (line = strsep(&rest, "\n")) && g_str_has_prefix(line, "cpu");)
		if (g_ascii_isdigit(line[strlen("cpu")]))
			take_line(idle, line, cpus);
	return idle->total_ticks * (XP_SECOND / (uint64_t)sysconf(_SC_CLK_TCK));
}

void xp_idle_clear(struct xp_idle *idle)
{
	g_clear_pointer(&idle->ticks, g_array_unref);
}

/* "cpu user nice system idle iowait irq softirq steal ..." */
uint64_t xp_idle_stolen_ns(void)
{
	g_autofree char *text = xp_file_text("/proc/stat");
	char *at = text ? text + strcspn(text, " ") : NULL;
	uint64_t ticks = 0;

	for (int field = 0; at && field < 8; field++)
		ticks = strtoull(at, &at, 10);
	return ticks * (XP_SECOND / (uint64_t)sysconf(_SC_CLK_TCK));
}
