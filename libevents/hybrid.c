#include "libevents/hybrid.h"

#include <string.h>

/* With each name that is not a function's as "PMU/NAME/". */
static const char *on_pmu(struct xp_table *owner, const char *pmu, const char *expression)
{
	g_autoptr(GRegex) name = g_regex_new("(?<![\\w.])[A-Za-z][\\w.-]*+(?!\\()", 0, 0, NULL);
	g_autofree char *form = g_strconcat(pmu, "/\\0/", NULL);
	g_autofree char *text = expression ?
					g_regex_replace(name, expression, -1, 0, form, 0, NULL) :
					NULL;

	return text ? g_string_chunk_insert(owner->strings, text) : NULL;
}

/* Counts of the kinds add up, and ratios do not. One may also be a sum of other ratios. */
static bool divides(const struct xp_table *table, const char *expression)
{
	g_auto(GStrv) words = g_strsplit_set(expression ? expression : "", " ()", -1);

	for (char **word = words; *word; word++) {
		const struct xp_named_metric *part = xp_table_metric(table, *word);

		if (strchr(part && part->expression ? part->expression : *word, '/'))
			return true;
	}
	return false;
}

static struct xp_named_metric join(struct xp_table *first, struct xp_named_metric metric)
{
	g_autoptr(GString) names = g_string_new(NULL);
	g_autofree char *reason = NULL;
	const char *lacking = NULL;
	bool alike = true, is_ratio = !metric.is_set && divides(first, metric.expression);

	for (const struct xp_table *table = first; table; table = table->next) {
		const struct xp_named_metric *own = xp_table_metric(table, metric.name);

		alike &= own && !g_strcmp0(own->expression, metric.expression);
		if (!own || !own->expression) {
			lacking = table->pmu;
			continue;
		}
		if (names->len)
			g_string_append(names, own->is_set ? "," : is_ratio ? " or " : " + ");
		g_string_append_printf(names, "%s/%s/", table->pmu, metric.name);
	}
	if (metric.is_set ? !names->len : alike && !is_ratio)
		return metric;
	if (!lacking && !is_ratio) {
		metric.expression = g_string_chunk_insert(first->strings, names->str);
		return metric;
	}
	reason = lacking ? g_strdup_printf("%s has no events for it; there is %s", lacking,
					   names->str) :
			   g_strdup_printf("each kind of core has its own; use %s", names->str);
	return (struct xp_named_metric){ metric.name, .description = g_string_chunk_insert(
							      first->strings, reason) };
}

void xp_hybrid_join_metrics(struct xp_table *first)
{
	g_autoptr(GArray) made = g_array_new(FALSE, FALSE, sizeof(struct xp_named_metric));

	if (!first || !first->next)
		return;
	for (const struct xp_table *table = first; table; table = table->next) {
		for (guint i = 0; i < table->metrics->len; i++) {
			struct xp_named_metric metric = *XP_METRIC_AT(table, i);

			if (xp_table_metric(table, metric.name) != XP_METRIC_AT(table, i))
				continue;
			g_array_append_vals(made, (struct xp_named_metric[]){ join(first, metric) },
					    1);
			metric.name = on_pmu(first, table->pmu, metric.name);
			metric.expression = on_pmu(first, table->pmu, metric.expression);
			if (metric.name)
				g_array_append_val(made, metric);
		}
	}
	g_array_append_vals(first->metrics, made->data, made->len);
}
