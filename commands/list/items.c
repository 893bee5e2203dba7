#include "commands/list/items.h"

#include <fnmatch.h>
#include <inttypes.h>
#include <string.h>

#include "libevents/pfm.h"
#include "libevents/word.h"

enum {
	LONGEST_SWEEP = 1 << 16
};

struct search {
	struct xp_items *items;
	char *const *patterns;
	bool *matched;
};

const char *xp_category_name(enum xp_event_category category)
{
	static const char *const names[XP_CATEGORY_COUNT] = {
		[XP_CATEGORY_HARDWARE] = "hardware",
		[XP_CATEGORY_SOFTWARE] = "software",
		[XP_CATEGORY_CACHE] = "cache",
		[XP_CATEGORY_METRIC] = "metric",
		[XP_CATEGORY_CPU] = "cpu",
		[XP_CATEGORY_PMU] = "pmu",
		[XP_CATEGORY_TRACEPOINT] = "tracepoint",
		[XP_CATEGORY_GIVEN] = "given",
	};

	return names[category];
}

const char *xp_items_cpu(const struct xp_items *items)
{
	const struct xp_cpu_model *cpu = xp_catalog_cpu(items->catalog);
	const char *name = cpu ? cpu->name : xp_pfm_core(items->catalog->pfm_pmu).name;

	return name ? name : "this";
}

static struct xp_item *item_new(struct xp_items *items, enum xp_event_category category,
				const char *name, const char *description,
				struct xp_verdict verdict)
{
	struct xp_item *item = g_new0(struct xp_item, 1);

	item->category = category;
	item->name = g_strdup(name);
	item->description = g_strdup(description);
	item->masks = g_ptr_array_new();
	item->verdict = verdict;
	if (items->probe)
		item->probe = xp_probe_run(items->catalog, &item->verdict);
	return item;
}

static bool is_shown(const struct xp_items *items, const struct xp_verdict *verdict)
{
	return items->all || !verdict->fault || verdict->fault == XP_NO_TABLE;
}

/* An event that must have a mask is as good as the best of them. */
static void add_masks(struct xp_items *items, struct xp_item *item, const GArray *masks)
{
	bool needs_mask = item->verdict.fault == XP_BAD_SYNTAX;

	for (guint i = 0; i < masks->len; i++) {
		const struct xp_unit_mask *mask = &g_array_index(masks, struct xp_unit_mask, i);
		g_autofree char *text = g_strconcat(item->name, ":", mask->name, NULL);
		struct xp_verdict verdict = xp_judge(items->catalog, text,
						     item->category == XP_CATEGORY_TRACEPOINT);
		struct xp_item *masked;

		if (needs_mask && (!i || (item->verdict.fault && !verdict.fault))) {
			g_free(item->verdict.reason);
			item->verdict.reason = g_strdup(verdict.reason);
			item->verdict.fault = verdict.fault;
		}
		if (!is_shown(items, &verdict)) {
			xp_verdict_clear(&verdict);
			continue;
		}
		masked = item_new(items, item->category, mask->name, mask->description, verdict);
		masked->is_default = mask->is_default;
		g_ptr_array_add(item->masks, masked);
	}
}

static bool holds(const char *text, const char *pattern)
{
	g_autofree char *folded = xp_word_fold(text);

	return strpbrk(pattern, "*?[") ? !fnmatch(pattern, folded, 0) :
					 strstr(folded, pattern) != NULL;
}

static bool matches(enum xp_event_category category, const struct xp_named_event *event,
		    const char *typed)
{
	g_autofree char *pattern = xp_word_fold(typed);
	uint64_t code;
	bool any = holds(event->name, pattern) || !strcmp(pattern, xp_category_name(category)) ||
		   (!strpbrk(pattern, "*?[") && holds(event->description, pattern));

	if (g_str_has_prefix(pattern, "0x") && xp_word_number(pattern, &code))
		any |= category == XP_CATEGORY_CPU && code && event->config == code;
	for (char **alias = event->aliases; alias && *alias; alias++)
		any |= holds(*alias, pattern);
	for (guint i = 0; i < event->masks->len; i++)
		any |= holds(XP_MASK_AT(event, i)->name, pattern);
	return any;
}

static void add_constraints(struct xp_item *item, const struct xp_named_event *event)
{
	static const char *const precisions[] = {
		[XP_PRECISION_OPTIONAL] = "optional", [XP_PRECISION_NEEDED] = "needed"
	};
	GString *counters = g_string_new(event->fixed ? "fixed" : "");

	xp_field_write_bits(event->counters, counters);
	item->counters = g_string_free(counters, !counters->len);
	item->precision = precisions[event->precision];
}

static void consider(void *user, enum xp_event_category category,
		     const struct xp_named_event *event)
{
	const struct search *search = user;
	struct xp_items *items = search->items;
	bool wanted = !*search->patterns, by_colon = false;
	struct xp_item *item;

	for (int i = 0; search->patterns[i]; i++) {
		if (!matches(category, event, search->patterns[i]))
			continue;
		wanted = search->matched[i] = true;
		by_colon |= strchr(search->patterns[i], ':') != NULL;
	}
	/* There are thousands, and each takes some 30 ms to close. */
	if (wanted && items->probe && category == XP_CATEGORY_TRACEPOINT && !by_colon) {
		items->unprobed++;
		return;
	}
	if (!wanted)
		return;
	item = item_new(items, category, event->name, event->description,
			xp_judge(items->catalog, event->name, category == XP_CATEGORY_TRACEPOINT));
	item->aliases = g_strdupv(event->aliases);
	item->undocumented = event->undocumented;
	add_constraints(item, event);
	add_masks(items, item, event->masks);
	g_ptr_array_add(is_shown(items, &item->verdict) ? items->items : items->hidden, item);
}

void xp_items_add(struct xp_items *items, const char *text)
{
	g_ptr_array_add(items->items, item_new(items, XP_CATEGORY_GIVEN, text, "",
					       xp_judge(items->catalog, text, false)));
}

/* "r0-rff". Returns 1 if the text is no range. */
static int add_range(struct xp_items *items, const char *text, struct xp_error *err)
{
	g_auto(GStrv) ends = g_strsplit(text, "-", 2);
	g_autofree char *end =
		ends[1] ? g_strconcat(strchr("rR", *ends[1]) ? "" : "r", ends[1], NULL) : NULL;
	uint64_t first, last;

	if (!end || !xp_word_raw_code(ends[0], &first) || !xp_word_raw_code(end, &last))
		return 1;
	if (first > last || last - first >= LONGEST_SWEEP)
		return xp_refuse(err, -EINVAL,
				 "%s: a range of raw codes runs upwards, over at most %d of them",
				 text, LONGEST_SWEEP);
	for (uint64_t step = 0; step <= last - first; step++) {
		g_autofree char *name = g_strdup_printf("r%" PRIx64, first + step);

		xp_items_add(items, name);
	}
	return 0;
}

static bool is_event(struct xp_catalog *catalog, const char *text)
{
	g_autofree struct xp_event *events = NULL;
	size_t count;

	return !xp_events_parse(catalog, text, &events, &count, NULL);
}

int xp_items_search(struct xp_items *items, char *const *patterns, struct xp_error *err)
{
	g_autofree bool *matched = g_new0(bool, g_strv_length((char **)patterns) + 1);
	int result = xp_listing_each(items->catalog, true, consider,
				     &(struct search){ items, patterns, matched }, err);

	for (int i = 0; patterns[i] && result >= 0; i++) {
		result = matched[i] ? 0 : add_range(items, patterns[i], err);
		if (result > 0 && is_event(items->catalog, patterns[i]))
			xp_items_add(items, patterns[i]);
	}
	return MIN(result, 0);
}
