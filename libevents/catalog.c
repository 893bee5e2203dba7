#include "libevents/catalog.h"

#include <string.h>

#include "libbase/file.h"
#include "libevents/models.h"
#include "libevents/pfm.h"
#include "libevents/tracefs.h"
#include "libevents/word.h"

/* The kernel numbers the PMUs of the smaller cores as it boots. This is a common outcome. */
enum {
	SECOND_CORE_TYPE = 10
};

static int choose_cpu(struct xp_catalog *catalog, const char *name, struct xp_error *err)
{
	g_autoptr(GString) all = g_string_new(NULL);
	const struct xp_table *model;

	catalog->cpu = xp_models_find(catalog->generic, name);
	catalog->pfm_pmu = catalog->cpu ? NULL : xp_pfm_core(name).name;
	if (catalog->cpu || catalog->pfm_pmu)
		return xp_catalog_model(catalog, &model, err);
	for (guint i = 0; i < catalog->generic->cpus->len; i++)
		g_string_append_printf(all, "%s, ", XP_CPU_AT(catalog->generic, i)->name);
	return xp_refuse(
		err, XP_UNKNOWN_NAME,
		"unknown CPU '%s'; the models are %sand libpfm4's for this architecture, "
		"such as skl or amd64_fam19h_zen3; XPROF_EVENTS adds those of Linux's pmu-events",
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
	if (!status)
		status = xp_models_add_given(catalog->generic, err);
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

static const struct xp_cpu_model *recognize(struct xp_catalog *catalog)
{
	const struct xp_cpu_model *cpu = xp_models_recognize(catalog->generic);

	if (!cpu || !cpu->folder)
		return cpu;
	if ((catalog->flags & XP_PREFER_PFM) && xp_pfm_core(NULL).name &&
	    xp_word_in(cpu->pfm_names, xp_pfm_core(NULL).name))
		return NULL;
	/* Where Arm's cores differ, the first one's id says nothing of the others' codes. */
	return xp_catalog_core_pmus(catalog) > 1 && xp_word_in(cpu->files, "arm") ? NULL : cpu;
}

const struct xp_cpu_model *xp_catalog_cpu(struct xp_catalog *catalog)
{
	if (catalog->live && !catalog->recognized)
		catalog->cpu = recognize(catalog);
	catalog->recognized = true;
	return catalog->cpu;
}

/* Linux names these on each Intel core that has them, however new. */
static bool has_slots(struct xp_catalog *catalog)
{
	for (const struct xp_pmu *pmu = xp_catalog_pmus(catalog); pmu->name; pmu++) {
		g_autofree char *slots = pmu->core ? xp_pmu_find(pmu, "events", "slots") : NULL;

		if (slots)
			return true;
	}
	return false;
}

static int read_model(struct xp_catalog *catalog, struct xp_table **table, struct xp_error *err)
{
	const struct xp_cpu_model *cpu = xp_catalog_cpu(catalog);
	int result = 0;

	if (cpu)
		result = xp_models_read(catalog->generic, cpu, XP_WITH_JSON,
					catalog->live ? xp_catalog_pmus(catalog) : NULL, table,
					err);
	else
		*table = xp_table_new(catalog->generic);
#if defined(__x86_64__) || defined(__i386__)
	if (catalog->pfm_pmu)
		result = xp_table_load(*table, "x86", err);
#endif
	if (!result && catalog->live && !xp_table_metric(*table, XP_TOPDOWN) && has_slots(catalog))
		result = xp_table_load(*table, "slots", err);
	return result;
}

int xp_catalog_model(struct xp_catalog *catalog, const struct xp_table **model,
		     struct xp_error *err)
{
	int result = catalog->model ? 0 : read_model(catalog, &catalog->model, err);

	if (result)
		g_clear_pointer(&catalog->model, xp_table_free);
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

/* Another CPU has PMUs only if it is hybrid, so that they can be named. */
static struct xp_pmu *imagine_pmus(const struct xp_table *model)
{
	GArray *pmus = g_array_new(TRUE, FALSE, sizeof(struct xp_pmu));

	for (const struct xp_table *table = model; table && model->next; table = table->next) {
		uint32_t type = pmus->len ? SECOND_CORE_TYPE + pmus->len - 1 : PERF_TYPE_RAW;

		g_array_append_vals(
			pmus, &(struct xp_pmu){ table->pmu, NULL, "", type, .core = true }, 1);
	}
	return (struct xp_pmu *)g_array_free(pmus, FALSE);
}

const struct xp_pmu *xp_catalog_pmus(struct xp_catalog *catalog)
{
	if (!catalog->pmus)
		catalog->pmus = catalog->live ? xp_pmus_read() : imagine_pmus(catalog->model);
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

static bool lacks_pmu(struct xp_catalog *catalog)
{
	return catalog->live && !xp_catalog_core_pmus(catalog);
}

const struct xp_named_metric *xp_catalog_metric(struct xp_catalog *catalog, const char *name)
{
	const struct xp_named_metric *usual = xp_table_metric(catalog->generic, name), *own;
	const struct xp_table *model;

	if ((usual && (!usual->replaceable || lacks_pmu(catalog))) ||
	    xp_catalog_model(catalog, &model, NULL))
		return usual;
	own = xp_table_metric(model, name);
	return own ? own : usual;
}

int xp_catalog_explain_metric(struct xp_catalog *catalog, const char *text, struct xp_error *err)
{
	g_autofree char *name = g_strndup(text, strcspn(text, ":"));
	const struct xp_named_metric *metric = xp_catalog_metric(catalog, name);

	if (lacks_pmu(catalog) && (metric ? !metric->expression : xp_word_is(name, XP_TOPDOWN)))
		return xp_refuse(
			err, XP_NO_PMU,
			"cannot use %s: this machine has no hardware counters (no PMU), as is "
			"usual in a virtual machine",
			name);
	if (metric && !metric->expression)
		return xp_refuse(err, XP_NOT_ON_MODEL, "%s is not on this model: on %s, %s",
				 metric->name, xp_catalog_subject(catalog), metric->description);
	if (metric && metric->is_set)
		return xp_refuse(err, XP_BAD_SYNTAX, "%s is a set; here, name one of %s",
				 metric->name, metric->expression);
	if (!metric && xp_word_is(name, XP_TOPDOWN))
		return xp_refuse(err, XP_NOT_ON_MODEL,
				 "there are no top-down formulas for %s; there are for Intel from "
				 "Skylake on, Zen 4 and 5, and Neoverse from V1 and N2 on%s",
				 xp_catalog_subject(catalog),
				 catalog->pfm_pmu ?
					 ", by names such as --cpu skylake and not by libpfm4's" :
					 "");
	return 0;
}
