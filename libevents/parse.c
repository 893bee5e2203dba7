/* The syntax of a list of events: groups, and the forms of perf, libpfm4 and OProfile. */
#include <inttypes.h>
#include <linux/hw_breakpoint.h>
#include <string.h>

#include "libevents/modifiers.h"
#include "libevents/names.h"
#include "libevents/terms.h"
#include "libevents/word.h"

enum {
	LONGEST_EVENT = 240, /* leaves room in its name for modifiers */
	OPROFILE_FIELDS = 4
};

struct parser {
	struct xp_catalog *catalog;
	GArray *events;
	GString *modifiers; /* of the event being read */
	uint32_t groups;
	struct xp_error *err;
};

/* Moves the trailing modifiers of `text` to the parser. Returns whether there were any. */
static bool take_modifiers(struct parser *parser, char *text, bool surely)
{
	bool any = false;

	for (char *colon; (colon = strrchr(text, ':')) && colon > text && colon[-1] != ':' &&
			  xp_is_modifiers(colon + 1, surely);
	     any = true) {
		g_string_append(parser->modifiers, colon + 1);
		*colon = '\0';
	}
	return any;
}

/* mem:ADDRESS[/LENGTH][:rwx] */
static int parse_breakpoint(struct parser *parser, char *text)
{
	g_auto(GStrv) parts = NULL;
	g_auto(GStrv) place = NULL;
	struct xp_event event = xp_event_blank("", PERF_TYPE_BREAKPOINT, 0);
	uint64_t address, length = 0;
	const char *access;

	take_modifiers(parser, text, false);
	g_strdelimit(g_strdelimit(g_strdelimit(text, "R", 'r'), "W", 'w'), "X", 'x');
	parts = g_strsplit(text, ":", 3);
	place = g_strsplit(parts[1] ? parts[1] : "", "/", 2);
	access = parts[1] && parts[2] ? parts[2] : "rw";
	if (!*place || !xp_word_number(place[0], &address) ||
	    (place[1] && (!xp_word_number(place[1], &length) || !length || length > 8)) ||
	    !*access || (access[strspn(access, "rw")] && strcmp(access, "x") != 0))
		return xp_refuse(
			parser->err, XP_BAD_SYNTAX,
			"a breakpoint is mem:ADDRESS[/LENGTH][:ACCESS], with a length of up to "
			"8 and an access of r, w, rw or x; not '%s'",
			text);
	event.attr.bp_type = (strchr(access, 'r') ? HW_BREAKPOINT_R : 0) |
			     (strchr(access, 'w') ? HW_BREAKPOINT_W : 0) |
			     (strchr(access, 'x') ? HW_BREAKPOINT_X : 0);
	event.attr.bp_addr = address;
	event.attr.bp_len = length ? length : *access == 'x' ? sizeof(long) : HW_BREAKPOINT_LEN_4;
	g_snprintf(event.name, sizeof(event.name), "mem:0x%" PRIx64 "%s%s:%s", address,
		   length ? "/" : "", length ? place[1] : "", access);
	g_array_append_val(parser->events, event);
	return 0;
}

static int refuse_pmu(const struct parser *parser, const char *name)
{
	g_autoptr(GString) all = g_string_new(
		parser->catalog->live || xp_catalog_core_pmus(parser->catalog) ? NULL : "cpu");

	for (const struct xp_pmu *pmu = xp_catalog_pmus(parser->catalog); pmu->name; pmu++)
		g_string_append_printf(all, "%s%s", all->len ? ", " : "", pmu->name);
	if (g_str_has_prefix(name, "cpu") && !xp_catalog_core_pmus(parser->catalog) &&
	    parser->catalog->live)
		return xp_refuse(
			parser->err, XP_NO_PMU,
			"cannot use %s/.../: this machine has no hardware counters (no PMU), "
			"as is usual in a virtual machine",
			name);
	return xp_refuse(parser->err, XP_UNKNOWN_NAME, "'%s' is no PMU or event; the PMUs are %s",
			 name, all->str);
}

static int parse_name(struct parser *parser, char *text);

/* PMU/TERMS/ or EVENT/TERMS/ */
static int parse_terms(struct parser *parser, char *text)
{
	char *terms = strchr(text, '/'), *end = strchr(terms + 1, '/');
	const char *letters = end ? end + 1 + (end[1] == ':') : "";
	guint first = parser->events->len;
	int result;

	if (!end || (*letters && !xp_is_modifiers(letters, false)))
		return xp_refuse(parser->err, XP_BAD_SYNTAX,
				 "'%s' is not of the form PMU/TERM=VALUE,.../MODIFIERS", text);
	g_string_append(parser->modifiers, letters);
	*terms++ = *end = '\0';
	result = xp_terms_encode(parser->catalog, text, terms, parser->events, parser->err);
	if (result <= 0)
		return result;
	result = parse_name(parser, text);
	/* Unless a name was suggested, a PMU is the likelier thing to have been meant. */
	if (result == XP_UNKNOWN_NAME && parser->err &&
	    (!strstr(parser->err->message, "did you mean") || g_str_has_prefix(text, "cpu") ||
	     strlen(text) <= 3))
		return refuse_pmu(parser, text);
	for (guint i = first; i < parser->events->len && !result; i++)
		result = xp_terms_apply(parser->catalog, terms, XP_EVENT_AT(parser->events, i),
					parser->err);
	return result;
}

/* NAME:COUNT[:MASK[:KERNEL[:USER]]]. An empty field has its default, and so has a count of 0. */
static int parse_oprofile(struct parser *parser, const char *text, char **parts)
{
	uint64_t field[OPROFILE_FIELDS] = { 0, 0, 1, 1 };
	guint count = g_strv_length(parts) - 1, first = parser->events->len;
	g_autofree char *name = NULL;
	bool good = count <= OPROFILE_FIELDS, named_mask = false;
	int result;

	for (guint i = 0; i < count && good; i++) {
		bool is_number = !*parts[i + 1] || xp_word_number(parts[i + 1], &field[i]);

		/* OProfile has C's octal too. */
		if (is_number && *parts[i + 1] == '0' &&
		    !parts[i + 1][strspn(parts[i + 1], "01234567")])
			field[i] = g_ascii_strtoull(parts[i + 1], NULL, 8);
		named_mask |= !is_number;
		good = is_number || i == 1;
	}
	if (!good || field[0] > INT64_MAX || field[2] > 1 || field[3] > 1)
		return xp_refuse(
			parser->err, XP_BAD_SYNTAX,
			"'%s' is not of the form NAME:COUNT[:MASK[:KERNEL[:USER]]], where the "
			"last two are 0 or 1",
			text);
	if (!field[2] && !field[3])
		return xp_refuse(parser->err, XP_BAD_SYNTAX,
				 "'%s' counts neither in kernel mode nor in user mode", text);
	if (field[2] != field[3])
		g_string_append(parser->modifiers, field[3] ? "u" : "k");
	name = named_mask ? g_strconcat(parts[0], ":", parts[2], NULL) :
	       field[1]	  ? g_strdup_printf("%s:0x%" PRIx64, parts[0], field[1]) :
			    g_strdup(parts[0]);
	result = xp_name_encode(parser->catalog, name, parser->events, parser->err);
	for (guint i = first; i < parser->events->len; i++)
		XP_EVENT_AT(parser->events, i)->attr.sample_period = field[0];
	return result;
}

static int parse_name(struct parser *parser, char *text)
{
	g_auto(GStrv) parts = NULL;
	uint64_t count;

	take_modifiers(parser, text, true);
	parts = g_strsplit(text, ":", -1);
	if (*parts && parts[1] && xp_word_number(parts[1], &count))
		return parse_oprofile(parser, text, parts);
	if (strchr(text, ':') && xp_is_modifiers(strrchr(text, ':') + 1, false)) {
		if (!xp_name_encode(parser->catalog, text, parser->events, NULL))
			return 0;
		take_modifiers(parser, text, false);
	}
	return xp_name_encode(parser->catalog, text, parser->events, parser->err);
}

static int parse_event(struct parser *parser, const char *item, const char *group_modifiers)
{
	g_autofree char *text = g_strdup(item);
	guint first = parser->events->len;
	int result;

	if (strlen(text) > LONGEST_EVENT)
		return xp_refuse(parser->err, XP_BAD_SYNTAX,
				 "the event '%.40s...' is longer than %d bytes", text,
				 LONGEST_EVENT);
	if (strpbrk(text, "{}"))
		return xp_refuse(parser->err, XP_BAD_SYNTAX,
				 "'%s' has a stray brace; a group is {a,b}, and holds no group",
				 text);
	g_string_assign(parser->modifiers, group_modifiers);
	if (!g_ascii_strncasecmp(text, "mem:", strlen("mem:")))
		result = parse_breakpoint(parser, text);
	else
		result = strchr(text, '/') ? parse_terms(parser, text) : parse_name(parser, text);
	for (guint i = first; i < parser->events->len && !result; i++) {
		struct xp_event *event = XP_EVENT_AT(parser->events, i);
		size_t length = strlen(event->name);
		bool user_named = event->attr.type != PERF_TYPE_BREAKPOINT && strchr(item, '/') &&
				  !g_str_has_suffix(event->name, "/");

		if (!xp_modifiers_apply(parser->modifiers->str, event))
			return xp_refuse(parser->err, XP_BAD_SYNTAX,
					 "%s: the highest precision is :ppp", item);
		if (user_named)
			event->name[length] = '\0';
	}
	return result;
}

/* {EVENT,...}[:MODIFIERS] */
static int parse_group(struct parser *parser, const char *item)
{
	const char *end = strrchr(item, '}');
	const char *letters = end ? end + 1 + (end[1] == ':') : "";
	g_autofree char *list = end ? g_strndup(item + 1, (size_t)(end - item) - 1) : g_strdup("");
	g_auto(GStrv) members = xp_word_split(list);
	guint first = parser->events->len;
	bool leader = true;
	int result = 0;

	if (!end || !*members || (end[1] && !xp_is_modifiers(letters, false)))
		return xp_refuse(parser->err, XP_BAD_SYNTAX,
				 "'%s' is not of the form {EVENT,...}:MODIFIERS", item);
	for (char **member = members; *member && !result; member++)
		result = parse_event(parser, *member, letters);
	if (!result)
		result = xp_event_narrow_group(parser->catalog, parser->events, first, parser->err);
	parser->groups++;
	for (guint i = first; i < parser->events->len; i++) {
		struct xp_event *event = XP_EVENT_AT(parser->events, i);

		event->group = parser->groups;
		/* The kernel pins a group by its leader, and refuses the bit on the others. */
		leader &= i == first || event->part;
		event->attr.pinned &= leader;
		event->attr.exclusive &= leader;
	}
	return result;
}

int xp_events_parse(struct xp_catalog *catalog, const char *text, struct xp_event **events,
		    size_t *count, struct xp_error *err)
{
	g_autoptr(GArray) made = g_array_new(FALSE, FALSE, sizeof(struct xp_event));
	g_autoptr(GString) modifiers = g_string_new(NULL);
	g_auto(GStrv) items = xp_word_split(text);
	struct parser parser = { catalog, made, modifiers, 0, err };
	int result = *items ? 0 : xp_refuse(err, XP_UNKNOWN_NAME, "no event was named");

	for (char **item = items; *item && !result; item++)
		result = **item == '{' ? parse_group(&parser, *item) :
					 parse_event(&parser, *item, "");
	if (!result)
		*events = g_array_steal(made, count);
	return result;
}

int xp_event_parse(const char *text, struct xp_event *result, struct xp_error *err)
{
	g_autoptr(xp_catalog_t) catalog = NULL;
	g_autofree struct xp_event *events = NULL;
	size_t count = 0;
	int status = xp_catalog_open(NULL, 0, &catalog, err);

	if (!status)
		status = xp_events_parse(catalog, text, &events, &count, err);
	if (status)
		return status;
	if (count > 1 && events[count - 1].part != count - 1)
		return xp_refuse(err, XP_BAD_SYNTAX, "'%s' is more than one event", text);
	*result = *events;
	return 0;
}
