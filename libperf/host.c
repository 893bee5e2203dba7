#include "libperf/host.h"

#include "libbase/file.h"

enum {
	MAX_CPU_NUMBER = 8191
};

int64_t xp_host_sysctl(const char *name, int64_t otherwise)
{
	g_autofree char *path = g_strconcat("/proc/sys/kernel/", name, NULL);

	return xp_file_number(path, otherwise);
}

GArray *xp_cpu_list_parse(const char *text)
{
	g_autoptr(GArray) cpus = g_array_new(FALSE, FALSE, sizeof(int));
	g_auto(GStrv) ranges = g_strsplit(text, ",", -1);

	for (char **range = ranges; *range; range++) {
		g_auto(GStrv) ends = g_strsplit(g_strstrip(*range), "-", 2);
		guint64 first, last;

		if (!ends[0] ||
		    !g_ascii_string_to_unsigned(ends[0], 10, 0, MAX_CPU_NUMBER, &first, NULL) ||
		    !g_ascii_string_to_unsigned(ends[ends[1] != NULL], 10, first, MAX_CPU_NUMBER,
						&last, NULL))
			return NULL;
		for (int cpu = (int)first; cpu <= (int)last; cpu++)
			g_array_append_val(cpus, cpu);
	}
	return cpus->len ? g_steal_pointer(&cpus) : NULL;
}

GArray *xp_host_cpus(void)
{
	g_autofree char *text = xp_file_text(XP_ONLINE_CPUS);

	/* A chroot may have no /sys. */
	if (!text)
		text = g_strdup_printf("0-%ld", sysconf(_SC_NPROCESSORS_ONLN) - 1);
	return xp_cpu_list_parse(text);
}

bool xp_cpu_list_allows(const char *text, int cpu)
{
	g_autoptr(GArray) cpus = *text ? xp_cpu_list_parse(text) : NULL;

	for (guint i = 0; cpus && i < cpus->len; i++)
		if (g_array_index(cpus, int, i) == cpu)
			return true;
	return !*text;
}

bool xp_cpu_list_usable(const char *text, cpu_set_t *set)
{
	if (sched_getaffinity(0, sizeof(*set), set))
		return false;
	for (int cpu = 0; cpu < CPU_SETSIZE; cpu++)
		if (CPU_ISSET(cpu, set) && !xp_cpu_list_allows(text, cpu))
			CPU_CLR(cpu, set);
	return CPU_COUNT(set);
}

bool xp_host_has_watchdog(void)
{
	return xp_host_sysctl("nmi_watchdog", 0);
}
