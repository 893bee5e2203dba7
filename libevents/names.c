#include "libevents/names.h"

#include <inttypes.h>
#include <string.h>

#include "libevents/pfm.h"
#include "libevents/suggest.h"
#include "libevents/terms.h"
#include "libevents/tracefs.h"
#include "libevents/word.h"

/* Reads the longest word for one part of a cache event's name. */
static bool read_cache_word(const struct xp_table *generic, unsigned shift, const char **at,
			    uint64_t *code)
{
	const struct xp_cache_word *best = NULL;

	for (guint i = 0; i < generic->cache_words->len; i++) {
		const struct xp_cache_word *word = &g_array_index(generic->cache_words,
								  struct xp_cache_word, i);
		size_t length = strlen(word->word);

		if (word->shift == shift && !g_ascii_strncasecmp(*at, word->word, length) &&
		    strchr("-", (*at)[length]) && (!best || length > strlen(best->word)))
			best = word;
	}
	if (!best)
		return false;
	*at += strlen(best->word);
	*at += **at == '-' && (*at)[1];
	*code |= (uint64_t)best->value << shift;
	return true;
}

static const struct xp_named_event *find_cache_event(const struct xp_table *generic,
						     const char *name)
{
	g_autofree char *folded = xp_word_fold(name);
	const char *at = folded;
	uint64_t code = 0;

	if (!read_cache_word(generic, 0, &at, &code) || !*at)
		return NULL;
	read_cache_word(generic, 8, &at, &code);
	read_cache_word(generic, 16, &at, &code);
	for (guint i = 0; !*at && i < generic->events->len; i++) {
		const struct xp_named_event *event = generic->events->pdata[i];

		if (event->type == PERF_TYPE_HW_CACHE && event->config == code)
			return event;
	}
	return NULL;
}

const struct xp_named_event *xp_name_generic(const struct xp_catalog *catalog, const char *name)
{
	const struct xp_named_event *event = xp_table_event(catalog->generic, name);

	return event ? event : find_cache_event(catalog->generic, name);
}

static int refuse_mask(const struct xp_named_event *named, const char *typed, struct xp_error *err)
{
	g_autoptr(GString) masks = g_string_new(NULL);

	if (!named->masks->len)
		return xp_refuse(
			err, XP_BAD_SYNTAX,
			"%s has no unit masks, and '%s' is no modifier; the modifiers are :u "
			"(user mode), :k (kernel mode), :h, :p, :P, :G, :H, :I and :D",
			named->name, typed);
	for (guint i = 0; i < named->masks->len; i++)
		g_string_append_printf(masks, "%s%s", i ? ", " : "", XP_MASK_AT(named, i)->name);
	if (!typed)
		return xp_refuse(err, XP_BAD_SYNTAX, "%s needs a unit mask after a colon: %s",
				 named->name, masks->str);
	return xp_refuse(err, XP_BAD_SYNTAX, "%s has no unit mask '%s'; its masks are %s",
			 named->name, typed, masks->str);
}

static int add_mask(const struct xp_table *model, const struct xp_named_event *named,
		    const char *typed, struct xp_event *event, struct xp_error *err)
{
	const struct xp_named_field *umask = model ? xp_table_field(model, "umask") : NULL;
	size_t length = strlen(event->name);
	uint64_t number;

	for (guint i = 0; i < named->masks->len; i++) {
		const struct xp_unit_mask *mask = XP_MASK_AT(named, i);

		if (xp_word_is(mask->name, typed)) {
			event->attr.config |= mask->bits;
			g_snprintf(event->name + length, sizeof(event->name) - length, ":%s",
				   mask->name);
			return 0;
		}
	}
	if (!umask || !xp_word_number(typed, &number))
		return refuse_mask(named, typed, err);
	if (!xp_field_set(umask->field, event, number))
		return xp_refuse(err, XP_BAD_SYNTAX, "%s: the unit mask %s is too large",
				 named->name, typed);
	/* As OProfile's form has it, with no count. */
	g_snprintf(event->name + length, sizeof(event->name) - length, ":0:0x%" PRIx64, number);
	return 0;
}

static int encode_named(struct xp_catalog *catalog, const struct xp_table *model,
			const struct xp_named_event *named, char *const *masks, GArray *events,
			struct xp_error *err)
{
	struct xp_event event = xp_event_blank(named->name, named->type, named->config);
	bool masked = *masks || !named->masks->len;
	int result = 0;

	xp_event_take_code(named, &event);
	if (named->undocumented && !named->trusted && !(catalog->flags & XP_ALLOW_UNDOCUMENTED))
		return xp_refuse(err, XP_UNDOCUMENTED,
				 "%s is undocumented on %s, and may count something else; "
				 "--allow-undocumented permits it",
				 named->name, xp_catalog_subject(catalog));
	for (guint i = 0; !*masks && i < named->masks->len; i++) {
		const struct xp_unit_mask *mask = XP_MASK_AT(named, i);

		event.attr.config |= mask->is_default ? mask->bits : 0;
		masked |= mask->is_default;
	}
	if (!masked)
		return refuse_mask(named, NULL, err);
	for (; *masks && !result; masks++)
		result = add_mask(model, named, *masks, &event, err);
	event.off_cpu = named->waits;
	if (named->waits)
		event.unit = "ns";
	if (!result)
		xp_event_spread(catalog, &event, events);
	return result;
}

/* With --cpu, a prefix must be one of libpfm4's names for that CPU. */
static bool may_ask_pfm(struct xp_catalog *catalog, const char *text, const char **pmu)
{
	const struct xp_cpu_model *cpu = catalog->live ? NULL : xp_catalog_cpu(catalog);
	const char *colons = strstr(text, "::");
	g_autofree char *prefix = colons ? g_strndup(text, (size_t)(colons - text)) : NULL;

	*pmu = cpu && cpu->pfm_names ? *cpu->pfm_names : catalog->pfm_pmu;
	if (catalog->live || !prefix)
		return catalog->live || *pmu;
	return xp_word_is(prefix, "perf") ||
	       (cpu ? xp_word_in(cpu->pfm_names, prefix) : xp_word_is(prefix, *pmu));
}

static int encode_pfm(struct xp_catalog *catalog, const char *text, GArray *events,
		      struct xp_error *err)
{
	struct xp_event event = xp_event_blank("", 0, 0);
	const struct xp_pmu *owner;
	const char *pmu;
	int result = may_ask_pfm(catalog, text, &pmu) ? xp_pfm_encode(pmu, text, &event, err) :
							XP_UNKNOWN_NAME;

	if (result)
		return result;
	if (xp_event_is_clock(&event.attr))
		event.unit = "ns";
	/* The code belongs to the PMU of its type alone. */
	owner = xp_catalog_pmu(catalog, event.attr.type);
	if (owner) {
		xp_event_bind(catalog, owner, &event);
		g_array_append_val(events, event);
	} else {
		xp_event_spread(catalog, &event, events);
	}
	return 0;
}

static int encode_tracepoints(struct xp_catalog *catalog, char *const *parts, GArray *events,
			      struct xp_error *err)
{
	int tracefs = xp_catalog_tracefs(catalog);
	g_autoptr(GPtrArray) names = xp_tracefs_match(tracefs, parts[0], parts[1]);

	for (guint i = 0; i < names->len; i++) {
		int64_t id = xp_tracefs_id(tracefs, names->pdata[i]);
		struct xp_event event = xp_event_blank(names->pdata[i], PERF_TYPE_TRACEPOINT,
						       (uint64_t)id);

		if (id < 0)
			return xp_refuse(err, XP_NO_PERMISSION,
					 "no permission to read the tracepoint %s; use sudo",
					 event.name);
		g_array_append_val(events, event);
	}
	return names->len ? 0 : XP_UNKNOWN_NAME;
}

void xp_name_drop_group(char *name)
{
	char *suffix = strrchr(name, '_');

	if (suffix && !g_ascii_strncasecmp(suffix, "_GRP", 4) && suffix[4] &&
	    !suffix[4 + strspn(suffix + 4, G_CSET_DIGITS)])
		*suffix = '\0';
}

static int encode_own(struct xp_catalog *catalog, char *const *parts, GArray *events,
		      struct xp_error *err)
{
	g_autofree char *text = g_strjoinv(":", (char **)parts);
	const struct xp_named_event *named;
	const struct xp_table *model;
	int result = xp_catalog_model(catalog, &model, err);

	if (result)
		return result;
	named = xp_table_event(model, parts[0]);
	if (!named)
		return encode_pfm(catalog, text, events, err);
	result = encode_named(catalog, model, named, parts + 1, events, err);
	/* libpfm4 knows more qualifiers, such as c=1. */
	return result == XP_BAD_SYNTAX && !encode_pfm(catalog, text, events, NULL) ? 0 : result;
}

/* A counter for one of perf's names on one kind of core. It keeps the colons that were typed. */
static struct xp_event vendor_counter(struct xp_catalog *catalog, const struct xp_table *table,
				      const struct xp_named_event *named, const char *typed)
{
	struct xp_event event = xp_event_blank(named->name, named->type, 0);

	xp_event_take_code(named, &event);
	for (size_t i = 0; event.name[i] && typed[i]; i++)
		if (event.name[i] == '.' && typed[i] == ':')
			event.name[i] = ':';
	for (const struct xp_pmu *pmu = xp_catalog_pmus(catalog); pmu->name; pmu++)
		if (!g_strcmp0(pmu->name, table->pmu))
			xp_event_bind(catalog, pmu, &event);
	return event;
}

/* perf's names are whole: what follows a dot may change the event's number too. */
static int encode_vendor(struct xp_catalog *catalog, const char *text, GArray *events,
			 struct xp_error *err)
{
	g_autofree char *name = g_strdelimit(g_strdup(text), ":", '.');
	const struct xp_cpu_model *cpu = xp_catalog_cpu(catalog);
	const struct xp_named_event *found = NULL;
	const struct xp_table *model = NULL;
	int result = cpu && cpu->folder ? xp_catalog_model(catalog, &model, err) : 0;
	uint32_t parts = 0;

	for (const struct xp_table *table = model; table; table = table->next) {
		const struct xp_named_event *named = xp_table_event(table, name);
		struct xp_event event;

		if (!named || named->masks->len || named->undocumented)
			continue;
		found = named;
		event = vendor_counter(catalog, table, named, text);
		event.part = parts++;
		g_array_append_val(events, event);
	}
	/* Its name must show that the other cores are not counted. */
	if (parts == 1 && model->next) {
		struct xp_event *event = XP_EVENT_AT(events, events->len - 1);

		g_snprintf(event->name, sizeof(event->name), "%s/%s/", event->pmu, found->name);
	}
	return result || parts ? result : XP_UNKNOWN_NAME;
}

static int encode_raw(struct xp_catalog *catalog, uint64_t code, char *const *masks, GArray *events,
		      struct xp_error *err)
{
	g_autofree char *name = g_strdup_printf("r%" PRIx64, code);
	g_autoptr(GArray) none = g_array_new(FALSE, FALSE, 1);

	return encode_named(catalog, NULL,
			    &(struct xp_named_event){ name, .type = PERF_TYPE_RAW, .config = code,
						      .masks = none },
			    masks, events, err);
}

/* "PMU::NAME". libpfm4 has only this architecture's PMUs, and the tables may have the name. */
static int encode_prefixed(struct xp_catalog *catalog, const char *text, GArray *events,
			   struct xp_error *err)
{
	g_autofree char *prefix = g_strndup(text, (size_t)(strstr(text, "::") - text));
	g_auto(GStrv) parts = g_strsplit_set(text + strlen(prefix) + 2, ":.", -1);
	const struct xp_cpu_model *cpu = xp_catalog_cpu(catalog);

	if (cpu && !cpu->folder && *parts && xp_word_in(cpu->pfm_names, prefix))
		return encode_own(catalog, parts, events, err);
	return encode_pfm(catalog, text, events, err);
}

int xp_name_encode(struct xp_catalog *catalog, const char *text, GArray *events,
		   struct xp_error *err)
{
	g_auto(GStrv) parts = g_strsplit_set(text, ":.", -1);
	const struct xp_named_event *named = *parts ? xp_name_generic(catalog, parts[0]) : NULL;
	/*
	 * Written so, CPU_CYCLES and LLC_MISSES are first the CPU's own events. The generic events
	 * and metrics are otherwise found without reading its tables.
	 */
	bool may_be_own = *parts && (strchr(parts[0], '_') ||
				     (!named && !xp_table_metric(catalog->generic, parts[0])));
	guint before = events->len;
	int result = XP_UNKNOWN_NAME;
	uint64_t code;

	if (*parts && !named && xp_word_raw_code(parts[0], &code))
		return encode_raw(catalog, code, parts + 1, events, err);
	if (may_be_own)
		result = encode_vendor(catalog, text, events, err);
	if (result != XP_UNKNOWN_NAME)
		return result;
	if (may_be_own && named && named->type == PERF_TYPE_HW_CACHE)
		result = encode_own(catalog, parts, events, err);
	if (named)
		return result != XP_UNKNOWN_NAME ?
			       result :
			       encode_named(catalog, NULL, named, parts + 1, events, err);
	if (strstr(text, "::")) {
		result = encode_prefixed(catalog, text, events, err);
	} else if (may_be_own) {
		xp_name_drop_group(parts[0]);
		result = encode_own(catalog, parts, events, err);
	}
	if (result == XP_UNKNOWN_NAME || result == XP_NO_PMU) {
		int failed = xp_terms_encode_alias(catalog, text, events, err);

		if (failed || events->len > before)
			return failed;
	}
	if (result == XP_UNKNOWN_NAME && g_strv_length(parts) == 2 && strchr(text, ':'))
		result = encode_tracepoints(catalog, parts, events, err);
	return result == XP_UNKNOWN_NAME ? xp_suggest(catalog, text, err) : result;
}
