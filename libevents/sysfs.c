#include "libevents/sysfs.h"

#include <fcntl.h>
#include <string.h>

#include "libbase/file.h"
#include "libevents/word.h"

char *xp_pmu_text(const struct xp_pmu *pmu, const char *folder, const char *name,
		  const char *suffix)
{
	g_autofree char *path = g_strconcat(pmu->dir, "/", folder, "/", name, suffix, NULL);
	char *text = xp_file_text(path);

	return text ? g_strstrip(text) : NULL;
}

static void add_pmu(GArray *pmus, const char *devices, const char *name)
{
	g_autofree char *dir = g_build_filename(devices, name, NULL);
	struct xp_pmu pmu = { .name = g_intern_string(name), .dir = g_intern_string(dir) };
	g_autofree char *type = xp_pmu_text(&pmu, ".", "type", "");
	g_autofree char *cpus = xp_pmu_text(&pmu, ".", "cpus", "");
	g_autofree char *cpumask = xp_pmu_text(&pmu, ".", "cpumask", "");
	uint64_t number;

	if (!type || !xp_word_number(type, &number))
		return;
	pmu.type = (uint32_t)number;
	/* Arm's and hybrid core PMUs have a type of their own, and list their CPUs. */
	pmu.core = pmu.type == PERF_TYPE_RAW || cpus;
	pmu.system_only = !pmu.core && cpumask;
	pmu.cpus = g_intern_string(pmu.system_only ? cpumask : cpus ? cpus : "");
	g_array_append_val(pmus, pmu);
}

struct xp_pmu *xp_pmus_read(void)
{
	const char *root = secure_getenv("XPROF_SYSFS");
	g_autofree char *devices = g_build_filename(root && *root ? root : "/sys",
						    "bus/event_source/devices", NULL);
	g_autoptr(GPtrArray) names = xp_file_list(AT_FDCWD, devices);
	GArray *pmus = g_array_new(TRUE, FALSE, sizeof(struct xp_pmu));

	for (guint i = 0; names && i < names->len; i++)
		add_pmu(pmus, devices, names->pdata[i]);
	return (struct xp_pmu *)g_array_free(pmus, FALSE);
}

static bool describes_another(const char *name)
{
	static const char *const suffixes[] = { ".scale", ".unit", ".per-pkg", ".snapshot", NULL };

	return strchr(name, '.') && g_strv_contains(suffixes, strrchr(name, '.'));
}

GPtrArray *xp_pmu_names(const struct xp_pmu *pmu, const char *folder)
{
	g_autofree char *path = pmu->dir ? g_build_filename(pmu->dir, folder, NULL) : NULL;
	GPtrArray *names = path ? xp_file_list(AT_FDCWD, path) : NULL;

	if (!names)
		return g_ptr_array_new();
	for (guint i = names->len; i-- > 0;)
		if (describes_another(names->pdata[i]))
			g_ptr_array_remove_index(names, i);
	return names;
}

char *xp_pmu_find(const struct xp_pmu *pmu, const char *folder, const char *name)
{
	g_autoptr(GPtrArray) names = xp_pmu_names(pmu, folder);

	for (guint i = 0; i < names->len; i++)
		if (xp_word_is(names->pdata[i], name))
			return g_strdup(names->pdata[i]);
	return NULL;
}
