#include "libperf/host.h"

#include <fcntl.h>
#include <linux/perf_event.h>

#include "libbase/file.h"

#define PMU_DIR "/sys/bus/event_source/devices"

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
	g_autofree char *text = xp_file_text("/sys/devices/system/cpu/online");

	/* A chroot may have no /sys. */
	if (!text)
		text = g_strdup_printf("0-%ld", sysconf(_SC_NPROCESSORS_ONLN) - 1);
	return xp_cpu_list_parse(text);
}

bool xp_host_has_pmu(void)
{
	g_autoptr(GPtrArray) names = xp_file_list(AT_FDCWD, PMU_DIR);

	for (guint i = 0; names && i < names->len; i++) {
		g_autofree char *type = g_build_filename(PMU_DIR, names->pdata[i], "type", NULL);
		g_autofree char *cpus = g_build_filename(PMU_DIR, names->pdata[i], "cpus", NULL);

		/* Arm's and hybrid core PMUs have a type of their own, and list their CPUs. */
		if (xp_file_number(type, -1) == PERF_TYPE_RAW || !access(cpus, F_OK))
			return true;
	}
	return false;
}
