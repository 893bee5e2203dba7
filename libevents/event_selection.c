#include "libevents/event_selection.h"

#include <string.h>

#include "libevents/modifiers.h"
#include "libevents/word.h"

enum {
	MAX_SET_DEPTH = 2 /* a hybrid CPU's set holds one for each kind of core */
};

void xp_event_selection_init(struct xp_event_selection *selection, struct xp_catalog *catalog,
			     bool counting)
{
	*selection = (struct xp_event_selection){
		.catalog = catalog,
		.counting = counting,
		.events = g_array_new(FALSE, FALSE, sizeof(struct xp_event)),
		.metrics = g_ptr_array_new_with_free_func((GDestroyNotify)xp_metric_free),
	};
}

void xp_event_selection_clear(struct xp_event_selection *selection)
{
	g_clear_pointer(&selection->events, g_array_unref);
	g_clear_pointer(&selection->metrics, g_ptr_array_unref);
}

int xp_event_selection_find(const struct xp_event_selection *selection, const char *name)
{
	for (guint i = 0; i < selection->events->len; i++)
		if (!strcmp(XP_EVENT_AT(selection->events, i)->name, name))
			return (int)i;
	return -1;
}

bool xp_event_selection_has_term(const struct xp_event_selection *selection, const char *name)
{
	for (guint i = 0; i < selection->metrics->len; i++) {
		const struct xp_metric *metric = selection->metrics->pdata[i];

		for (guint k = 0; k < metric->terms->len; k++)
			if (!strcmp(XP_TERM(metric, k)->event, name))
				return true;
	}
	return false;
}

static bool differ(struct perf_event_attr a, struct perf_event_attr b)
{
	if (!a.sample_period || !b.sample_period) {
		a.sample_period = b.sample_period = 0;
		a.freq = b.freq = 0;
	}
	a.pinned = b.pinned = a.exclusive = b.exclusive = 0;
	return memcmp(&a, &b, sizeof(a)) != 0;
}

/* An event that is there already gives way to the same one in a group, or with a period. */
static int add_event(struct xp_event_selection *selection, const struct xp_event *parts,
		     guint count, bool for_metric, struct xp_error *err)
{
	int index = xp_event_selection_find(selection, parts->name);
	struct xp_event *old = index < 0 ? NULL : XP_EVENT_AT(selection->events, index);

	if (old && differ(old->attr, parts->attr))
		return xp_refuse(err, XP_BAD_SYNTAX,
				 "two different events are called %s; name one, as in "
				 "EVENT/period=N,name=NAME/",
				 parts->name);
	/* What is asked for twice is counted twice. */
	if (selection->counting && !for_metric &&
	    !xp_event_selection_has_term(selection, parts->name))
		old = NULL;
	if (old && !parts->group) {
		for (guint i = 0; i < count && !old->attr.sample_period; i++)
			old[count - 1 - i].attr.sample_period = parts->attr.sample_period;
		return 0;
	}
	if (old && !old->group)
		g_array_remove_range(selection->events, (guint)index, count);
	g_array_append_vals(selection->events, parts, count);
	return 0;
}

static int add_events(struct xp_event_selection *selection, const char *text, bool for_metric,
		      struct xp_error *err)
{
	g_autofree struct xp_event *events = NULL;
	size_t count = 0;
	int result = xp_events_parse(selection->catalog, text, &events, &count, err);

	selection->groups += count && events->group;
	for (size_t i = 0; i < count; i++)
		events[i].group = events[i].group ? selection->groups : 0;
	for (size_t first = 0, next = 1; first < count && !result; first = next++) {
		while (next < count && events[next].part)
			next++;
		result = add_event(selection, events + first, (guint)(next - first), for_metric,
				   err);
	}
	return result;
}

static int spell(void *user, const char *text, char **name, struct xp_error *err)
{
	const struct xp_event_selection *selection = user;
	g_autofree struct xp_event *events = NULL;
	size_t count;
	int result;

	if (selection->counting &&
	    (g_str_has_prefix(text, XP_ELAPSED ":") || xp_word_is(text, XP_ELAPSED) ||
	     xp_word_is(text, "duration_time"))) {
		*name = g_strdup(XP_ELAPSED);
		return 0;
	}
	/* One that a name= term has named. */
	if (xp_event_selection_find(selection, text) >= 0) {
		*name = g_strdup(text);
		return 0;
	}
	/* A metric's parser tries each stretch of a sum as a name, and a lookup reads sysfs. */
	if (!err && (strstr(text, " / ") ||
		     (!strchr(text, '/') && (strstr(text, " +") || strstr(text, " -")))))
		return XP_UNKNOWN_NAME;
	result = xp_events_parse(selection->catalog, text, &events, &count, err);
	if (result) {
		int fault = err ? xp_catalog_explain_metric(selection->catalog, text, err) : 0;

		return fault ? fault : result;
	}
	if (events->group || events[count - 1].part != count - 1 ||
	    (events->attr.type == PERF_TYPE_TRACEPOINT && strpbrk(text, "*?")))
		return xp_refuse(err, XP_BAD_SYNTAX, "in a metric, '%s' must be one event", text);
	*name = g_strdup(events->name);
	return 0;
}

static const struct xp_metric *find_metric(const struct xp_event_selection *selection,
					   const char *name)
{
	for (guint i = 0; i < selection->metrics->len; i++)
		if (xp_word_is(((const struct xp_metric *)selection->metrics->pdata[i])->name,
			       name))
			return selection->metrics->pdata[i];
	return NULL;
}

static const char *define(void *user, const char *text, const char **name)
{
	const struct xp_event_selection *selection = user;
	const struct xp_metric *own = find_metric(selection, text);
	const struct xp_named_metric *known = own ? NULL :
						    xp_catalog_metric(selection->catalog, text);

	if (!own && !known)
		return NULL;
	*name = own ? own->name : known->name;
	return own ? own->expression : known->is_set ? NULL : known->expression;
}

int xp_event_selection_parse_metric(struct xp_event_selection *selection, const char *text,
				    struct xp_metric **metric, struct xp_error *err)
{
	return xp_metric_parse(text, &(struct xp_metric_names){ spell, define, selection }, metric,
			       err);
}

static int add_metric(struct xp_event_selection *selection, const char *text, struct xp_error *err)
{
	g_autoptr(xp_metric_t) metric = NULL;
	g_autofree char *event = NULL;
	const struct xp_metric *old;
	int result = xp_event_selection_parse_metric(selection, text, &metric, err);

	if (result)
		return result;
	old = find_metric(selection, metric->name);
	if (old && !strcmp(old->expression, metric->expression))
		return 0;
	if (old || (xp_metric_is_named(text) && !spell(selection, metric->name, &event, NULL)))
		return xp_refuse(err, XP_BAD_SYNTAX, "'%s' is already the name of %s", metric->name,
				 old ? "another metric" : "an event");
	for (guint i = 0; i < metric->terms->len && !result; i++) {
		const struct xp_metric_term *term = XP_TERM(metric, i);

		if (strcmp(term->event, XP_ELAPSED) != 0 &&
		    xp_event_selection_find(selection, term->typed) < 0)
			result = add_events(selection, term->typed, true, err);
	}
	if (!result)
		g_ptr_array_add(selection->metrics, g_steal_pointer(&metric));
	return result;
}

static bool looks_like_metric(struct xp_event_selection *selection, const char *text)
{
	g_autofree char *bare = g_strndup(text, strcspn(text, ":"));
	const char *slash = strchr(text, '/'), *name;

	if (*text == '{' || !g_ascii_strncasecmp(text, "mem:", strlen("mem:")))
		return false;
	if (slash && slash != strrchr(text, '/'))
		return strpbrk(strrchr(text, '/'), " +()");
	return define(selection, bare, &name) || strpbrk(text, " +()") ||
	       (slash && !strchr(text, '='));
}

static int add_single(struct xp_event_selection *selection, const char *text, struct xp_error *err)
{
	int result;

	if (xp_metric_is_named(text))
		return add_metric(selection, text, err);
	result = add_events(selection, text, false, NULL);
	if (!result || !add_metric(selection, text, NULL))
		return 0;
	/* libpfm4 has an event TOPDOWN, which lacks only its unit mask. */
	result = result == XP_BAD_SYNTAX ? 0 :
					   xp_catalog_explain_metric(selection->catalog, text, err);
	if (result)
		return result;
	return looks_like_metric(selection, text) ? add_metric(selection, text, err) :
						    add_events(selection, text, false, err);
}

/*
 * A set's modifiers go to each of its members. A metric takes them only after a colon, so
 * "PMU/NAME/u" is tried again as a set of one, with that colon.
 */
static int add_item(struct xp_event_selection *selection, const char *text, int depth,
		    struct xp_error *err)
{
	const char *slash = strrchr(text, '/');
	bool after_slash = slash && xp_is_modifiers(slash + 1, false);
	g_autofree char *name = g_strndup(text, after_slash ? (size_t)(slash + 1 - text) :
							      strcspn(text, ":"));
	g_autofree char *modifiers = g_strconcat(after_slash ? ":" : "", text + strlen(name), NULL);
	const struct xp_named_metric *set;
	g_auto(GStrv) members = NULL;
	int result = add_single(selection, text, err);

	set = result && depth < MAX_SET_DEPTH ? xp_catalog_metric(selection->catalog, name) : NULL;
	if (!set || (!set->is_set && !after_slash))
		return result;
	if (set->unsampled && !selection->counting)
		return xp_refuse(
			err, XP_NOT_ON_MODEL,
			"on %s, the events of %s can be counted but not sampled; use 'xprof stat'",
			xp_catalog_subject(selection->catalog), set->name);
	members = xp_word_split(set->is_set ? set->expression : name);
	result = 0;
	for (char **member = members; *member && !result; member++) {
		g_autofree char *modified = g_strconcat(*member, modifiers, NULL);

		result = add_item(selection, modified, depth + 1, err);
	}
	return result;
}

int xp_event_selection_add(struct xp_event_selection *selection, const char *list,
			   struct xp_error *err)
{
	g_auto(GStrv) items = xp_word_split(list);
	int result = *items ? 0 :
			      xp_refuse(err, XP_BAD_SYNTAX,
					"-e needs an event, such as cycles or cpu-clock");

	for (char **item = items; *item && !result; item++)
		result = add_item(selection, *item, 0, err);
	return result;
}
