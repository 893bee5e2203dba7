#include "libevents/suggest.h"

#include <string.h>

#include "libevents/listing.h"
#include "libevents/pfm.h"
#include "libevents/word.h"

enum {
	OWNERS_SHOWN = 6
};

/* Returns whether one of the owners is of this CPU's family. */
static bool find_owners(struct xp_catalog *catalog, const char *name, GPtrArray *owners)
{
	const struct xp_cpu_model *own = xp_catalog_cpu(catalog);
	const GArray *cpus = catalog->generic->cpus;
	bool related = false;

	for (guint i = 0; i < cpus->len; i++) {
		const struct xp_cpu_model *cpu = &g_array_index(cpus, struct xp_cpu_model, i);
		struct xp_table *model;

		if (xp_catalog_read_model(catalog, cpu, &model, NULL))
			continue;
		if (xp_table_event(model, name)) {
			g_ptr_array_add(owners, (char *)cpu->name);
			related |= own && !strcmp(own->family, cpu->family);
		}
		xp_table_free(model);
	}
	if (!owners->len)
		xp_pfm_owners(name, owners);
	return related;
}

static int refuse_foreign(struct xp_catalog *catalog, const char *name, const GPtrArray *owners,
			  bool related, struct xp_error *err)
{
	g_autoptr(GString) list = g_string_new(NULL);

	for (guint i = 0; i < MIN(owners->len, OWNERS_SHOWN); i++)
		g_string_append_printf(list, "%s%s", i ? ", " : "", (const char *)owners->pdata[i]);
	return xp_refuse(err, related ? XP_NOT_ON_MODEL : XP_FOREIGN_NAME,
			 "%s is not on this model: %s has no event of that name; it is one of %s%s",
			 name, xp_catalog_subject(catalog), list->str,
			 owners->len > OWNERS_SHOWN ? " and others" : "");
}

struct search {
	struct xp_nearest whole, name; /* with and without what follows a colon */
};

static void offer(void *user, enum xp_event_category category, const struct xp_named_event *event)
{
	struct search *search = user;

	xp_nearest_offer(category == XP_CATEGORY_TRACEPOINT ? &search->whole : &search->name,
			 event->name);
}

int xp_suggest(struct xp_catalog *catalog, const char *text, struct xp_error *err)
{
	const char *unprefixed = strstr(text, "::") ? strstr(text, "::") + 2 : text;
	g_autofree char *name = g_strndup(unprefixed, strcspn(unprefixed, ":."));
	g_autoptr(GPtrArray) owners = g_ptr_array_new();
	struct search search = { { .typed = text }, { .typed = name } };
	bool like_tracepoint = catalog->live && unprefixed == text && strchr(text, ':');
	const struct xp_named_metric *metric;
	bool related;

	/* The search is slow, and a caller without `err` only wants to know. */
	if (!err)
		return XP_UNKNOWN_NAME;
	metric = xp_catalog_metric(catalog, name);
	if (metric)
		return xp_refuse(err, XP_UNKNOWN_NAME, "%s is no event, but the metric %s",
				 metric->name, metric->expression);
	related = find_owners(catalog, name, owners);
	if (owners->len && unprefixed == text)
		return refuse_foreign(catalog, name, owners, related, err);
	xp_listing_each(catalog, like_tracepoint, offer, &search, NULL);
	if (*search.whole.name && search.whole.distance <= 2 * search.name.distance + 2)
		search.name = search.whole;
	if (like_tracepoint && (!*search.name.name || search.name.distance > 2) &&
	    (xp_catalog_tracefs(catalog) == -EPERM || xp_catalog_tracefs(catalog) == -EACCES))
		return xp_refuse(err, XP_NO_PERMISSION,
				 "no permission to look for the tracepoint %s; use sudo", text);
	if (*search.name.name && unprefixed == text)
		return xp_refuse(err, XP_UNKNOWN_NAME, "unknown event '%s'; did you mean '%s'?",
				 text, search.name.name);
	return xp_refuse(err, XP_UNKNOWN_NAME,
			 "unknown event '%s'; 'xprof list' shows the names, and rNNN is a raw code "
			 "in hex",
			 text);
}
