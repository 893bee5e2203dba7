#include "libevents/terms.h"

#include <fnmatch.h>
#include <string.h>

#include "libevents/pfm.h"
#include "libevents/word.h"

struct encoding {
	struct xp_catalog *catalog;
	const struct xp_pmu *pmu; /* NULL: the fields are those of the CPU's tables */
	struct xp_event *event;
	const char *text;  /* for messages */
	GString *spelling; /* of the terms so far */
	GPtrArray *unset;  /* the terms that an alias leaves to the user */
	char given_name[256];
	bool has_code; /* from a name before the terms */
	struct xp_error *err;
};

static bool find_field(const struct encoding *enc, const char *name, struct xp_field *field)
{
	const struct xp_pmu *pmu = enc->pmu;
	g_autofree char *file = pmu ? xp_pmu_find(pmu, "format", name) : NULL;
	g_autofree char *format = file ? xp_pmu_text(pmu, "format", file, "") : NULL;
	const struct xp_named_field *named;
	const struct xp_table *model;

	if (format)
		return xp_field_parse(format, field);
	if (g_ascii_isalpha(*name) && !strchr(name, ':') && xp_field_parse(name, field))
		return true;
	if ((pmu && pmu->dir) || xp_catalog_model(enc->catalog, &model, NULL))
		return false;
	named = xp_table_field(model, name);
	if (named)
		*field = named->field;
	return named;
}

/* The table of the PMU's kind of core; NULL if it has none. */
static const struct xp_table *own_table(const struct encoding *enc)
{
	const struct xp_table *model;

	if ((enc->pmu && !enc->pmu->core) || xp_catalog_model(enc->catalog, &model, NULL))
		return NULL;
	if (!enc->pmu || xp_catalog_core_pmus(enc->catalog) == 1)
		return model;
	model = xp_table_of_pmu(model, enc->pmu->name);
	return g_strcmp0(model->pmu, enc->pmu->name) ? NULL : model;
}

static int refuse_term(const struct encoding *enc, const char *name)
{
	g_autoptr(GString) terms = g_string_new(NULL);
	struct xp_nearest nearest = { .typed = name };
	const struct xp_table *model;

	if (enc->pmu && enc->pmu->dir) {
		g_autoptr(GPtrArray) formats = xp_pmu_names(enc->pmu, "format");
		g_autoptr(GPtrArray) aliases = xp_pmu_names(enc->pmu, "events");

		for (guint i = 0; i < formats->len; i++) {
			g_string_append_printf(terms, "%s, ", (const char *)formats->pdata[i]);
			xp_nearest_offer(&nearest, formats->pdata[i]);
		}
		for (guint i = 0; i < aliases->len; i++)
			xp_nearest_offer(&nearest, aliases->pdata[i]);
	} else if (!xp_catalog_model(enc->catalog, &model, NULL)) {
		for (guint i = 0; i < model->fields->len; i++)
			g_string_append_printf(
				terms, "%s, ",
				g_array_index(model->fields, struct xp_named_field, i).name);
	}
	if (own_table(enc))
		for (guint i = 0; i < own_table(enc)->events->len; i++)
			xp_nearest_offer(
				&nearest,
				((const struct xp_named_event *)own_table(enc)->events->pdata[i])
					->name);
	if (*nearest.name)
		return xp_refuse(enc->err, XP_UNKNOWN_NAME,
				 "%s: unknown term or event '%s'; did you mean '%s'?", enc->text,
				 name, nearest.name);
	return xp_refuse(
		enc->err, XP_UNKNOWN_NAME,
		"%s: unknown term or event '%s'; the terms are %sconfig, config1, config2, "
		"period, freq and name",
		enc->text, name, terms->str);
}

static int set_term(struct encoding *enc, const char *name, const char *text)
{
	struct perf_event_attr *attr = &enc->event->attr;
	bool is_rate = xp_word_is(name, "period") || xp_word_is(name, "freq");
	struct xp_field field;
	uint64_t value;

	if (!is_rate && !find_field(enc, name, &field))
		return refuse_term(enc, name);
	if (!xp_word_number(text, &value) || (is_rate && (!value || value > INT64_MAX)))
		return xp_refuse(enc->err, XP_BAD_SYNTAX,
				 "%s: %s takes a %snumber, such as 60 or 0x3c, not '%s'", enc->text,
				 name, is_rate ? "positive " : "", text);
	if (!is_rate && !field.word &&
	    (attr->type == PERF_TYPE_HARDWARE || attr->type == PERF_TYPE_HW_CACHE))
		return xp_refuse(enc->err, XP_BAD_SYNTAX,
				 "%s: a generic event has no %s; give the CPU's own code",
				 enc->text, name);
	if (is_rate) {
		attr->freq = xp_word_is(name, "freq");
		attr->sample_period = value;
	} else if (!xp_field_set(field, enc->event, value)) {
		return xp_refuse(enc->err, XP_BAD_SYNTAX,
				 "%s: %s is too large for %s, which has %d bit%s", enc->text, text,
				 name, __builtin_popcountll(field.bits),
				 field.bits & (field.bits - 1) ? "s" : "");
	}
	for (guint i = enc->unset->len; i-- > 0;)
		if (xp_word_is(enc->unset->pdata[i], name))
			g_ptr_array_remove_index(enc->unset, i);
	return 0;
}

/* Cuts "name=value" in two. A term without a value is 1. */
static const char *cut_value(char *term)
{
	char *value = strchr(term, '=');

	if (value)
		*value++ = '\0';
	g_strstrip(term);
	return value ? g_strstrip(value) : NULL;
}

static int set_alias(struct encoding *enc, const char *alias)
{
	g_autofree char *text = xp_pmu_text(enc->pmu, "events", alias, "");
	g_autofree char *scale = xp_pmu_text(enc->pmu, "events", alias, ".scale");
	g_autofree char *unit = xp_pmu_text(enc->pmu, "events", alias, ".unit");
	g_auto(GStrv) terms = g_strsplit(text ? text : "", ",", -1);
	int result = 0;

	for (char **term = terms; *term && !result; term++) {
		const char *value = cut_value(*term);

		if (!g_strcmp0(value, "?"))
			g_ptr_array_add(enc->unset, g_strdup(*term));
		else
			result = set_term(enc, *term, value ? value : "1");
	}
	if (scale)
		enc->event->scale = g_ascii_strtod(scale, NULL);
	if (unit)
		enc->event->unit = g_intern_string(unit);
	return result;
}

/* An event of the CPU's tables that needs no mask. */
static bool set_listed(const struct encoding *enc, const char *word)
{
	const struct xp_table *table = own_table(enc);
	const struct xp_named_event *named = table ? xp_table_event(table, word) : NULL;

	if (!named || named->masks->len ||
	    (named->undocumented && !named->trusted &&
	     !(enc->catalog->flags & XP_ALLOW_UNDOCUMENTED)))
		return false;
	xp_event_take_code(named, enc->event);
	return true;
}

static bool find_in_pfm(const struct encoding *enc, const char *word, struct xp_event *own)
{
	const struct xp_catalog *catalog = enc->catalog;

	return (catalog->live || catalog->pfm_pmu) &&
	       !xp_pfm_encode(catalog->pfm_pmu, word, own, NULL) &&
	       own->attr.type == (enc->pmu ? enc->pmu->type : PERF_TYPE_RAW);
}

/* A generic event has no fields, so with other terms it must be the PMU's own of that name. */
static int set_generic(struct encoding *enc, const struct xp_named_event *named, bool alone)
{
	for (char **name = named->aliases; enc->pmu && !alone && name && *name; name++) {
		g_autofree char *alias = xp_pmu_find(enc->pmu, "events", *name);

		if (alias)
			return set_alias(enc, alias);
	}
	enc->event->attr.type = named->type;
	enc->event->attr.config = named->config;
	return 0;
}

/* A term that is an event: of the PMU, generic, or a raw code. Returns 1 if it is none. */
static int set_event(struct encoding *enc, const char *word, bool alone)
{
	const struct xp_pmu *pmu = enc->pmu;
	g_autofree char *alias = pmu ? xp_pmu_find(pmu, "events", word) : NULL;
	const struct xp_named_event *named = xp_table_event(enc->catalog->generic, word);
	struct perf_event_attr *attr = &enc->event->attr;
	struct xp_event own = { 0 };
	bool core = !pmu || pmu->core;
	struct xp_field field;
	uint64_t code;

	if (enc->has_code || (!alias && find_field(enc, word, &field)))
		return 1;
	if (alias)
		return set_alias(enc, alias);
	if (core && (!named || strchr(word, '_')) && set_listed(enc, word))
		return 0;
	if (core && named && named->type != PERF_TYPE_SOFTWARE)
		return set_generic(enc, named, alone);
	if (xp_word_raw_code(word, &code)) {
		attr->config = code;
		return 0;
	}
	if (!core || !find_in_pfm(enc, word, &own))
		return 1;
	attr->config = own.attr.config;
	attr->config1 = own.attr.config1;
	return 0;
}

/* An event comes first wherever it stands, so that the other terms change it. */
static int set_terms(struct encoding *enc, const char *text)
{
	g_auto(GStrv) terms = g_strsplit(text, ",", -1);
	guint count = g_strv_length(terms);
	g_autofree const char **values = g_new(const char *, count + 1);
	int result = 0;

	for (guint i = 0; i < count && result >= 0; i++) {
		const char *value = values[i] = cut_value(terms[i]);

		if (value && xp_word_is(terms[i], "name")) {
			g_autofree char *unquoted = g_shell_unquote(value, NULL);

			g_strlcpy(enc->given_name, unquoted ? unquoted : value,
				  sizeof(enc->given_name));
			values[i] = NULL;
		} else if (*terms[i] || value) {
			g_string_append_printf(enc->spelling, "%s%s%s%s",
					       enc->spelling->len ? "," : "", terms[i],
					       value ? "=" : "", value ? value : "");
			result = value ? 0 : set_event(enc, terms[i], count == 1);
			values[i] = result > 0 ? "1" : value;
		}
	}
	for (guint i = 0; i < count && result >= 0; i++)
		result = values[i] ? set_term(enc, terms[i], values[i]) : 0;
	if (result >= 0 && enc->unset->len)
		return xp_refuse(enc->err, XP_BAD_SYNTAX, "%s: the event needs a value for %s",
				 enc->text, (const char *)enc->unset->pdata[0]);
	return MIN(result, 0);
}

/* Names the event "PREFIX/terms/", unless a term names it. */
static int encode(struct xp_catalog *catalog, const struct xp_pmu *pmu, const char *prefix,
		  const char *terms, struct xp_event *event, struct xp_error *err)
{
	g_autofree char *text = g_strconcat(prefix, "/", terms, "/", NULL);
	g_autofree char *folded = g_ascii_strdown(prefix, -1);
	g_autoptr(GString) spelling = g_string_new(NULL);
	g_autoptr(GPtrArray) unset = g_ptr_array_new_with_free_func(g_free);
	struct encoding enc = {
		catalog,   pmu, event, text, spelling, unset, .has_code = prefix == event->name,
		.err = err
	};
	int result = set_terms(&enc, terms);
	/* A name that only one kind of core has is "PMU/NAME/" already. */
	bool closed = g_str_has_suffix(prefix, "/");
	g_autofree char *name = g_strdup_printf("%.*s%c%s/", (int)strlen(prefix) - closed,
						enc.has_code ? prefix : folded, closed ? ',' : '/',
						spelling->str);

	g_strlcpy(event->name, *enc.given_name ? enc.given_name : name, sizeof(event->name));
	return result;
}

/* "cpu" stands for every core PMU, and "imc" for "uncore_imc_0", "uncore_imc_1"... */
static bool stands_for(const char *name, const struct xp_pmu *pmu)
{
	g_autofree char *stem = g_strdup(pmu->name);
	char *number = strrchr(stem, '_');

	if (number && number[1] && !number[1 + strspn(number + 1, G_CSET_DIGITS)])
		*number = '\0';
	return xp_word_is(name, pmu->name) ||
	       (g_str_has_suffix(name, "_*") && !fnmatch(name, pmu->name, 0)) ||
	       xp_word_is(name, stem) ||
	       (g_str_has_prefix(stem, "uncore_") && xp_word_is(name, stem + strlen("uncore_"))) ||
	       (pmu->core && xp_word_is(name, "cpu"));
}

static int append_counter(struct xp_catalog *catalog, const struct xp_pmu *pmu, const char *prefix,
			  const char *terms, uint32_t part, GArray *events, struct xp_error *err)
{
	struct xp_event event = xp_event_blank("", PERF_TYPE_RAW, 0);
	int result = encode(catalog, pmu, prefix, terms, &event, err);

	if (pmu)
		xp_event_bind(catalog, pmu, &event);
	event.part = part;
	if (!result)
		g_array_append_val(events, event);
	return result;
}

int xp_terms_encode(struct xp_catalog *catalog, const char *pmu_name, const char *terms,
		    GArray *events, struct xp_error *err)
{
	uint32_t part = 0;
	int result = 1;

	/* Arm's PMUs have names such as armv8_pmuv3_0. */
	if (!catalog->live && !xp_catalog_core_pmus(catalog) &&
	    (xp_word_is(pmu_name, "cpu") || (g_str_has_prefix(pmu_name, "armv") && catalog->cpu &&
					     xp_word_in(catalog->cpu->files, "arm"))))
		return append_counter(catalog, NULL, pmu_name, terms, 0, events, err);
	for (const struct xp_pmu *pmu = xp_catalog_pmus(catalog); pmu->name; pmu++) {
		if (!stands_for(pmu_name, pmu))
			continue;
		result = append_counter(catalog, pmu, pmu_name, terms, part, events, err);
		/* One kind of core may lack a term or an event. */
		if (result && result != XP_UNKNOWN_NAME)
			return result;
		part += !result;
	}
	return part ? 0 : result;
}

int xp_terms_apply(struct xp_catalog *catalog, const char *terms, struct xp_event *event,
		   struct xp_error *err)
{
	const struct xp_pmu *owner = xp_catalog_pmu(catalog, event->attr.type);

	return encode(catalog, owner, event->name, terms, event, err);
}

int xp_terms_encode_alias(struct xp_catalog *catalog, const char *name, GArray *events,
			  struct xp_error *err)
{
	uint32_t part = 0;

	for (const struct xp_pmu *pmu = xp_catalog_pmus(catalog); pmu->name; pmu++) {
		g_autofree char *alias = xp_pmu_find(pmu, "events", name);
		int result;

		/* Counts of a core and of a package do not add up. */
		if (!alias ||
		    (part && pmu->system_only != XP_EVENT_AT(events, events->len - 1)->system_only))
			continue;
		result = append_counter(catalog, pmu, pmu->name, alias, part++, events, err);
		if (result)
			return result;
		g_strlcpy(XP_EVENT_AT(events, events->len - 1)->name, alias,
			  sizeof(XP_EVENT_AT(events, 0)->name));
	}
	return 0;
}
