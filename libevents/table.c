#include "libevents/table.h"

#include <string.h>

#include "libevents/word.h"

GArray *xp_table_array(struct xp_table *table, guint size)
{
	GArray *array = g_array_new(FALSE, TRUE, size);

	g_ptr_array_add(table->arrays, array);
	return array;
}

struct xp_table *xp_table_new(const struct xp_table *generic)
{
	struct xp_table *table = g_new0(struct xp_table, 1);

	table->strings = g_string_chunk_new(1 << 13);
	table->arrays = g_ptr_array_new_with_free_func((GDestroyNotify)g_array_unref);
	table->lists = g_ptr_array_new_with_free_func((GDestroyNotify)g_strfreev);
	table->generic = generic ? generic : table;
	table->events = g_ptr_array_new_with_free_func(g_free);
	table->by_name = g_hash_table_new_full(g_str_hash, g_str_equal, g_free, NULL);
	table->fields = xp_table_array(table, sizeof(struct xp_named_field));
	table->metrics = xp_table_array(table, sizeof(struct xp_named_metric));
	table->rules = xp_table_array(table, sizeof(struct xp_code_rule));
	table->cache_words = xp_table_array(table, sizeof(struct xp_cache_word));
	table->cpus = xp_table_array(table, sizeof(struct xp_cpu_model));
	table->folders = xp_table_array(table, sizeof(struct xp_pmu_folder));
	table->fixed = g_ptr_array_new_with_free_func((GDestroyNotify)g_strfreev);
	return table;
}

void xp_table_free(struct xp_table *table)
{
	if (!table)
		return;
	xp_table_free(table->next);
	g_ptr_array_unref(table->events);
	g_hash_table_unref(table->by_name);
	g_ptr_array_unref(table->fixed);
	g_ptr_array_unref(table->lists);
	g_ptr_array_unref(table->arrays);
	g_string_chunk_free(table->strings);
	g_free(table);
}

const struct xp_named_event *xp_table_event(const struct xp_table *table, const char *name)
{
	g_autofree char *folded = xp_word_fold(name);

	return g_hash_table_lookup(table->by_name, folded);
}

/* In an array of structs that start with their name. */
static const void *last_named(GArray *array, const char *name)
{
	for (size_t i = array->len; i-- > 0;) {
		const void *item = array->data + i * g_array_get_element_size(array);

		if (xp_word_is(*(const char *const *)item, name))
			return item;
	}
	return NULL;
}

const struct xp_named_field *xp_table_field(const struct xp_table *table, const char *name)
{
	return last_named(table->fields, name);
}

const struct xp_named_metric *xp_table_metric(const struct xp_table *table, const char *name)
{
	return last_named(table->metrics, name);
}

const struct xp_cache_word *xp_table_cache_word(const struct xp_table *table, const char *name)
{
	return last_named(table->cache_words, name);
}

const struct xp_named_event *xp_table_by_code(const struct xp_table *table,
					      const struct perf_event_attr *attr)
{
	const struct xp_named_event *best = NULL;
	int best_score = 0;

	for (guint i = 0; attr->type == PERF_TYPE_RAW && i < table->events->len; i++) {
		const struct xp_named_event *event = table->events->pdata[i];
		bool same = event->config == attr->config && event->config1 == attr->config1;
		/* Of several names for a code, only one may be marked as precise. */
		int score = same ? 2 + (event->precision != XP_PRECISION_UNMARKED) :
				   (uint16_t)event->config == (uint16_t)attr->config;

		if (score > best_score) {
			best = event;
			best_score = score;
		}
	}
	return best;
}

const struct xp_table *xp_table_of_pmu(const struct xp_table *first, const char *pmu)
{
	for (const struct xp_table *table = first; table; table = table->next)
		if (!g_strcmp0(table->pmu, pmu))
			return table;
	return first;
}
