#include "libevents/catalog.h"

#include <fnmatch.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "libbase/file.h"
#include "libevents/pfm.h"
#include "libevents/tracefs.h"
#include "libevents/word.h"

static const struct xp_cpu_model *cpu_at(const struct xp_catalog *catalog, guint index)
{
	return &g_array_index(catalog->generic->cpus, struct xp_cpu_model, index);
}

static int choose_cpu(struct xp_catalog *catalog, const char *name, struct xp_error *err)
{
	g_autoptr(GString) all = g_string_new(NULL);
	const struct xp_table *model;

	for (guint i = 0; i < catalog->generic->cpus->len; i++) {
		const struct xp_cpu_model *cpu = cpu_at(catalog, i);

		if (xp_word_is(cpu->name, name) || xp_word_in(cpu->aliases, name) ||
		    (cpu->pfm_names && xp_word_is(*cpu->pfm_names, name)))
			catalog->cpu = cpu;
		g_string_append_printf(all, "%s, ", cpu->name);
	}
	catalog->pfm_pmu = catalog->cpu ? NULL : xp_pfm_core(name).name;
	if (catalog->cpu || catalog->pfm_pmu)
		return xp_catalog_model(catalog, &model, err);
	return xp_refuse(err, XP_UNKNOWN_NAME,
			 "unknown CPU '%s'; the models are %sand libpfm4's for this architecture, "
			 "such as skl or amd64_fam19h_zen3",
			 name, all->str);
}

int xp_catalog_open(const char *cpu, unsigned flags, struct xp_catalog **result,
		    struct xp_error *err)
{
	static const char *const files[] = { "generic", "metrics", "cpus" };
	g_autoptr(xp_catalog_t) catalog = g_new0(struct xp_catalog, 1);
	int status = 0;

	catalog->live = !cpu;
	catalog->flags = flags;
	catalog->tracefs_fd = -ENODEV;
	catalog->generic = xp_table_new(NULL);
	for (size_t i = 0; i < G_N_ELEMENTS(files) && !status; i++)
		status = xp_table_load(catalog->generic, files[i], err);
	if (!status && cpu)
		status = choose_cpu(catalog, cpu, err);
	if (!status)
		*result = g_steal_pointer(&catalog);
	return status;
}

void xp_catalog_close(struct xp_catalog *catalog)
{
	if (!catalog)
		return;
	xp_table_free(catalog->model);
	xp_table_free(catalog->generic);
	g_free(catalog->pmus);
	xp_close(&catalog->tracefs_fd);
	g_free(catalog);
}

/* The first CPU's lines, as "key:value". The whole file takes long on a large machine. */
static GPtrArray *read_cpuinfo(void)
{
	GPtrArray *facts = g_ptr_array_new_with_free_func(g_free);
	FILE *file = fopen("/proc/cpuinfo", "re");
	char *line = NULL;
	size_t room;

	while (file && getline(&line, &room, file) > 1) {
		char *value = strchr(line, ':');

		if (!value)
			continue;
		*value++ = '\0';
		g_ptr_array_add(facts, g_strconcat(g_strdelimit(g_strstrip(line), " ", '_'), ":",
						   g_strstrip(value), NULL));
	}
	free(line);
	if (file)
		fclose(file);
	return facts;
}

char *xp_cpuinfo_value(const char *key)
{
	g_autoptr(GPtrArray) facts = read_cpuinfo();
	g_autofree char *prefix = g_strconcat(key, ":", NULL);

	for (guint i = 0; i < facts->len; i++)
		if (g_str_has_prefix(facts->pdata[i], prefix))
			return g_strdup((const char *)facts->pdata[i] + strlen(prefix));
	return NULL;
}

static gboolean matches(const void *fact, const void *pattern)
{
	return !fnmatch(pattern, fact, FNM_CASEFOLD);
}

static const struct xp_cpu_model *recognize(const struct xp_catalog *catalog)
{
	g_autoptr(GPtrArray) facts = read_cpuinfo();

	for (guint i = catalog->generic->cpus->len; i-- > 0;) {
		char *const *pattern = cpu_at(catalog, i)->when;

		while (pattern && *pattern &&
		       g_ptr_array_find_with_equal_func(facts, *pattern, matches, NULL))
			pattern++;
		if (pattern && !*pattern)
			return cpu_at(catalog, i);
	}
	return NULL;
}

const struct xp_cpu_model *xp_catalog_cpu(struct xp_catalog *catalog)
{
	if (catalog->live && !catalog->cpu && !catalog->model)
		catalog->cpu = recognize(catalog);
	return catalog->cpu;
}

int xp_catalog_read_model(const struct xp_catalog *catalog, const struct xp_cpu_model *cpu,
			  struct xp_table **model, struct xp_error *err)
{
	struct xp_table *table = xp_table_new(catalog->generic);
	int result = 0;

	for (char *const *file = cpu ? cpu->files : NULL; file && *file && !result; file++)
		result = xp_table_load(table, *file, err);
#if defined(__x86_64__) || defined(__i386__)
	if (!cpu && catalog->pfm_pmu)
		result = xp_table_load(table, "x86", err);
#endif
	if (result)
		xp_table_free(table);
	else
		*model = table;
	return result;
}

int xp_catalog_model(struct xp_catalog *catalog, const struct xp_table **model,
		     struct xp_error *err)
{
	int result = catalog->model ? 0 :
				      xp_catalog_read_model(catalog, xp_catalog_cpu(catalog),
							    &catalog->model, err);

	*model = catalog->model;
	return result;
}

const char *xp_catalog_subject(struct xp_catalog *catalog)
{
	const struct xp_cpu_model *cpu = xp_catalog_cpu(catalog);
	g_autofree char *text = NULL;

	if (!cpu && catalog->live)
		return "this CPU";
	text = g_strconcat("the ", cpu ? cpu->title : xp_pfm_core(catalog->pfm_pmu).title, NULL);
	return g_intern_string(text);
}

const struct xp_pmu *xp_catalog_pmus(struct xp_catalog *catalog)
{
	if (!catalog->pmus)
		catalog->pmus = catalog->live ? xp_pmus_read() : g_new0(struct xp_pmu, 1);
	return catalog->pmus;
}

const struct xp_pmu *xp_catalog_pmu(struct xp_catalog *catalog, uint32_t type)
{
	for (const struct xp_pmu *pmu = xp_catalog_pmus(catalog); pmu->name; pmu++)
		if (pmu->type == type)
			return pmu;
	return NULL;
}

unsigned xp_catalog_core_pmus(struct xp_catalog *catalog)
{
	unsigned count = 0;

	for (const struct xp_pmu *pmu = xp_catalog_pmus(catalog); pmu->name; pmu++)
		count += pmu->core;
	return count;
}

int xp_catalog_tracefs(struct xp_catalog *catalog)
{
	if (catalog->live && !catalog->tracefs_tried)
		catalog->tracefs_fd = xp_tracefs_open();
	catalog->tracefs_tried = true;
	return catalog->tracefs_fd;
}

const struct xp_named_metric *xp_catalog_metric(struct xp_catalog *catalog, const char *name)
{
	const struct xp_named_metric *metric = xp_table_metric(catalog->generic, name);
	const struct xp_table *model;

	return metric || xp_catalog_model(catalog, &model, NULL) ? metric :
								   xp_table_metric(model, name);
}
