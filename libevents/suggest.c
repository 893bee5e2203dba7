#include "libevents/suggest.h"

#include <string.h>

#include "libevents/listing.h"
#include "libevents/models.h"
#include "libevents/pfm.h"
#include "libevents/word.h"

enum {
	OWNERS_SHOWN = 6
};

static bool has_event(const struct xp_table *model, const char *name)
{
	for (; model; model = model->next)
		if (xp_table_event(model, name))
			return true;
	return false;
}

/* `name` is the start of `whole`. Returns whether one of the owners is of this CPU's family. */
static bool find_owners(struct xp_catalog *catalog, const char *name, const char *whole,
			GPtrArray *owners)
{
	const struct xp_cpu_model *own = xp_catalog_cpu(catalog);
	bool related = false;

	for (guint i = 0; i < catalog->generic->cpus->len; i++) {
		const struct xp_cpu_model *cpu = XP_CPU_AT(catalog->generic, i);
		struct xp_table *model;

		if (xp_models_read(catalog->generic, cpu, XP_WITHOUT_JSON, NULL, &model, NULL))
			continue;
		if (has_event(model, cpu->folder ? whole : name)) {
			g_ptr_array_add(owners, (char *)cpu->name);
			related |= own && !strcmp(own->family, cpu->family);
		}
		xp_table_free(model);
	}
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
	struct xp_nearest whole, name; /* with and without what follows a colon or a dot */
	GString *endings;	       /* of the names that start with `name` and a dot */
};

static void offer(void *user, enum xp_event_category category, const struct xp_named_event *event)
{
	struct search *search = user;
	g_auto(GStrv) parts = g_strsplit(event->name, ".", 2);
	bool dotted = category == XP_CATEGORY_CPU && *parts && parts[1];

	if (dotted && xp_word_is(parts[0], search->name.typed))
		g_string_append_printf(search->endings, "%s%s", search->endings->len ? ", " : "",
				       parts[1]);
	xp_nearest_offer(dotted || category == XP_CATEGORY_TRACEPOINT ? &search->whole :
									&search->name,
			 event->name);
}

int xp_suggest(struct xp_catalog *catalog, const char *text, struct xp_error *err)
{
	const char *unprefixed = strstr(text, "::") ? strstr(text, "::") + 2 : text;
	g_autofree char *name = g_strndup(unprefixed, strcspn(unprefixed, ":."));
	g_autoptr(GPtrArray) owners = g_ptr_array_new();
	g_autofree char *whole = g_strdelimit(g_strdup(unprefixed), ":", '.');
	g_autoptr(GString) endings = g_string_new(NULL);
	struct search search = { { .typed = text }, { .typed = name }, endings };
	bool like_tracepoint = catalog->live && unprefixed == text && strchr(text, ':');
	g_autofree char *stem = g_strndup(text, strcspn(text, ":"));
	const struct xp_named_metric *metric;
	const struct xp_table *model;
	bool related;
	int fault;

	/* The search is slow, and a caller without `err` only wants to know. */
	if (!err)
		return XP_UNKNOWN_NAME;
	fault = xp_catalog_explain_metric(catalog, name, err);
	if (fault)
		return fault;
	metric = xp_catalog_metric(catalog, name);
	if (metric)
		return xp_refuse(err, XP_UNKNOWN_NAME, "%s is no event, but the metric %s",
				 metric->name, metric->expression);
	if (strchr(stem, '.') && text[strlen(stem)] && !xp_catalog_model(catalog, &model, NULL) &&
	    has_event(model, stem))
		return xp_refuse(
			err, XP_BAD_SYNTAX,
			"%s takes no '%s'; a modifier is like :u, and a field is set as in %s/cmask=1/",
			stem, text + strlen(stem), stem);
	related = find_owners(catalog, name, whole, owners);
	xp_listing_each(catalog, like_tracepoint, offer, &search, NULL);
	if (!owners->len && !endings->len)
		xp_pfm_owners(name, owners);
	if (owners->len && unprefixed == text)
		return refuse_foreign(catalog, strchr(text, ':') ? name : text, owners, related,
				      err);
	if (endings->len && (!*search.whole.name || search.whole.distance > 2))
		return xp_refuse(err, XP_BAD_SYNTAX, "unknown event '%s'; after '%s.' come %s",
				 text, name, endings->str);
	if (*search.whole.name &&
	    (endings->len || search.whole.distance <= 2 * search.name.distance + 2))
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
