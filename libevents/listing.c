#include "libevents/listing.h"

#include "libevents/pfm.h"
#include "libevents/tracefs.h"

struct walk {
	xp_listing_visitor *visit;
	void *user;
	const struct xp_table *model;
	GArray *no_masks;
};

static void visit_name(const struct walk *walk, enum xp_event_category category, const char *name,
		       const char *description)
{
	const struct xp_named_event event = { name, description, .masks = walk->no_masks };

	walk->visit(walk->user, category, &event);
}

static void visit_table(const struct walk *walk, const struct xp_table *table, uint32_t type,
			enum xp_event_category category)
{
	for (guint i = 0; i < table->events->len; i++) {
		const struct xp_named_event *event = table->events->pdata[i];

		if (event->type == type)
			walk->visit(walk->user, category, event);
	}
}

static int by_name(const void *a, const void *b)
{
	return g_ascii_strcasecmp((*(const struct xp_named_event *const *)a)->name,
				  (*(const struct xp_named_event *const *)b)->name);
}

/* In the order of the alphabet, and once each, whichever kinds of core have them. */
static void visit_vendor(const struct walk *walk)
{
	g_autoptr(GPtrArray) all = g_ptr_array_new();

	for (const struct xp_table *table = walk->model; table; table = table->next)
		g_ptr_array_extend(all, table->events, NULL, NULL);
	g_ptr_array_sort(all, by_name);
	for (guint i = 0; i < all->len; i++)
		if (!i || by_name(&all->pdata[i - 1], &all->pdata[i]))
			walk->visit(walk->user, XP_CATEGORY_CPU, all->pdata[i]);
}

static void visit_metrics(const struct walk *walk, struct xp_catalog *catalog,
			  const struct xp_table *table)
{
	for (guint i = 0; i < table->metrics->len; i++) {
		const struct xp_named_metric *metric = XP_METRIC_AT(table, i);

		if (xp_catalog_metric(catalog, metric->name) == metric)
			visit_name(walk, XP_CATEGORY_METRIC, metric->name,
				   metric->expression ? metric->description : "");
	}
}

static void visit_pfm(void *user, const struct xp_named_event *event)
{
	const struct walk *walk = user;
	const struct xp_named_event *generic = xp_table_event(walk->model->generic, event->name);

	if (!xp_table_event(walk->model, event->name) &&
	    (!generic || generic->type == PERF_TYPE_HW_CACHE))
		walk->visit(walk->user, XP_CATEGORY_CPU, event);
}

static void visit_pmu(const struct walk *walk, const struct xp_pmu *pmu)
{
	g_autoptr(GPtrArray) aliases = xp_pmu_names(pmu, "events");

	for (guint i = 0; i < aliases->len; i++) {
		g_autofree char *name = g_strconcat(pmu->name, "/", aliases->pdata[i], "/", NULL);
		g_autofree char *terms = xp_pmu_text(pmu, "events", aliases->pdata[i], "");

		visit_name(walk, XP_CATEGORY_PMU, name, terms ? terms : "");
	}
}

int xp_listing_each(struct xp_catalog *catalog, bool tracepoints, xp_listing_visitor *visit,
		    void *user, struct xp_error *err)
{
	g_autoptr(GArray) no_masks = g_array_new(FALSE, FALSE, sizeof(struct xp_unit_mask));
	g_autoptr(GPtrArray) names = NULL;
	const struct xp_cpu_model *cpu = xp_catalog_cpu(catalog);
	struct walk walk = { visit, user, NULL, no_masks };
	int result = xp_catalog_model(catalog, &walk.model, err);

	if (result)
		return result;
	visit_table(&walk, catalog->generic, PERF_TYPE_HARDWARE, XP_CATEGORY_HARDWARE);
	visit_table(&walk, catalog->generic, PERF_TYPE_SOFTWARE, XP_CATEGORY_SOFTWARE);
	visit_table(&walk, catalog->generic, PERF_TYPE_HW_CACHE, XP_CATEGORY_CACHE);
	visit_metrics(&walk, catalog, catalog->generic);
	visit_metrics(&walk, catalog, walk.model);
	visit_table(&walk, catalog->generic, PERF_TYPE_RAW, XP_CATEGORY_CPU);
	if (cpu && cpu->folder) {
		visit_vendor(&walk);
	} else {
		visit_table(&walk, walk.model, PERF_TYPE_RAW, XP_CATEGORY_CPU);
		if (catalog->live || catalog->pfm_pmu)
			xp_pfm_each(catalog->pfm_pmu, visit_pfm, &walk);
	}
	for (const struct xp_pmu *pmu = xp_catalog_pmus(catalog); pmu->name; pmu++)
		visit_pmu(&walk, pmu);
	if (tracepoints)
		names = xp_tracefs_match(xp_catalog_tracefs(catalog), "*", "*");
	for (guint i = 0; names && i < names->len; i++)
		visit_name(&walk, XP_CATEGORY_TRACEPOINT, names->pdata[i], "");
	return 0;
}
