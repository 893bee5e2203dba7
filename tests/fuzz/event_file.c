/*
 * The input is a CPU's file of events, or if it starts with '[' one of pmu-events. What it defines
 * is then listed, encoded and checked.
 */
#include "libevents/event_selection.h"
#include "libevents/listing.h"
#include "tests/fuzz/files.h"
#include "tests/fuzz/target.h"

enum {
	MOST_USED = 4
};

static void use(struct xp_catalog *catalog, const char *text)
{
	struct xp_event_selection selection;
	struct xp_error err;

	xp_event_selection_init(&selection, catalog, true);
	if (!xp_event_selection_add(&selection, text, &err) && selection.events->len)
		xp_events_check(catalog, (const struct xp_event *)selection.events->data,
				selection.events->len, &err);
	xp_event_selection_clear(&selection);
}

static void visit(void *user G_GNUC_UNUSED, enum xp_event_category category G_GNUC_UNUSED,
		  const struct xp_named_event *event)
{
	g_assert_true(event->name);
}

static void use_all(struct xp_catalog *catalog, const struct xp_table *table)
{
	struct xp_error err;

	xp_listing_each(catalog, false, visit, NULL, &err);
	use(catalog, "{cycles,r1,r2},L1-dcache-loads");
	for (guint i = 0; i < MIN(table->events->len, MOST_USED); i++) {
		const struct xp_named_event *event = table->events->pdata[i];
		const struct xp_unit_mask *mask = (const void *)event->masks->data;
		g_autofree char *text = g_strdup_printf("{%s,%s:%s}", event->name, event->name,
							event->masks->len ? mask->name : "u");

		g_assert_true(xp_table_event(table, event->name));
		use(catalog, text);
	}
	for (guint i = 0; i < MIN(table->fields->len, MOST_USED); i++) {
		g_autofree char *text = g_strdup_printf(
			"cpu/%s=1/", g_array_index(table->fields, struct xp_named_field, i).name);

		use(catalog, text);
	}
	for (guint i = 0; i < MIN(table->metrics->len, MOST_USED); i++)
		use(catalog, g_array_index(table->metrics, struct xp_named_metric, i).name);
}

/* Whatever the converter accepts must be lines that a table accepts. */
static bool read_json(struct xp_table *table, const char *text)
{
	g_autofree char *dir = fuzz_path("pmu-events");
	g_autoptr(GHashTable) lines = NULL;
	struct xp_error err = { "" };
	const GString *own;

	fuzz_write("pmu-events/all.json", text, strlen(text));
	if (xp_pmu_events_convert(&(struct xp_pmu_folder){ .path = dir, .arch_path = dir }, &lines,
				  &err)) {
		g_assert_true(*err.message);
		return false;
	}
	own = g_hash_table_lookup(lines, "cpu");
	if (xp_table_load(table, "x86", &err) ||
	    (own && xp_table_read(table, "input", own->str, &err)))
		g_error("%s", err.message);
	return true;
}

bool fuzz_event_file(const uint8_t *data, size_t size)
{
	static struct xp_catalog *catalog;
	g_autofree char *text = fuzz_text(data, size);
	struct xp_error err = { "" };

	/* As xp_table_load() demands of a file. */
	if (!g_utf8_validate(text, -1, NULL))
		return false;
	if (!catalog && xp_catalog_open("k7", XP_ALLOW_UNDOCUMENTED, &catalog, &err))
		g_error("%s", err.message);
	xp_table_free(catalog->model);
	catalog->model = xp_table_new(catalog->generic);
	if (*text == '[' && !read_json(catalog->model, text))
		return false;
	if (*text != '[' && xp_table_read(catalog->model, "input", text, &err)) {
		g_assert_true(g_str_has_prefix(err.message, "input:"));
		return false;
	}
	use_all(catalog, catalog->model);
	return true;
}
