#include "report/browse/filters.h"

#include <string.h>

#include "libbase/command.h"
#include "libbase/text.h"

static const char *const options[XP_FILTER_KINDS] = { "image",	"symbol", "command", "thread",
						      "cgroup", "focus",  "ignore",  "hide",
						      "pid",	"cgroup" };

/* For the kinds before XP_FILTER_PID. */
static char ***list_of(struct xp_patterns *patterns, int kind)
{
	return (char ***[]){ &patterns->images,	 &patterns->symbols, &patterns->commands,
			     &patterns->threads, &patterns->cgroups, &patterns->focus,
			     &patterns->ignore,	 &patterns->hide }[kind];
}

static void clear_filter(void *filter)
{
	g_strfreev(((struct xp_chosen_filter *)filter)->values);
}

static void add(GArray *filters, enum xp_filter_kind kind, char *const *values)
{
	struct xp_chosen_filter filter = { kind, .values = g_strdupv((char **)values) };

	if (values)
		g_array_append_val(filters, filter);
}

GArray *xp_filters_new(const struct xp_patterns *patterns, char *const *pids)
{
	GArray *filters = g_array_new(FALSE, FALSE, sizeof(struct xp_chosen_filter));

	g_array_set_clear_func(filters, clear_filter);
	for (int kind = 0; kind < XP_FILTER_PID; kind++)
		add(filters, kind, *list_of((struct xp_patterns *)patterns, kind));
	add(filters, XP_FILTER_PID, pids);
	return filters;
}

void xp_filters_add(GArray *filters, enum xp_filter_kind kind, const char *value)
{
	add(filters, kind, (char *[]){ (char *)value, NULL });
}

/* "" for an open end. */
static struct xp_figure clock_of(uint64_t unix_ns)
{
	return unix_ns ? xp_text_clock(unix_ns) : (struct xp_figure){ "" };
}

void xp_filters_add_range(GArray *filters, const char *since, const char *until,
			  const struct xp_window *windows, const struct xp_window *widened)
{
	g_autoptr(GString) text = g_string_new(since || until ? "" : " a window for each side");

	for (int end = 0; end < 2; end++) {
		const char *time = end ? until : since;
		g_autofree char *word = time ? xp_text_shell_word(time) : NULL;

		if (word)
			g_string_append_printf(text, " --%s %s", end ? "until" : "since", word);
	}
	if (widened)
		g_string_append_printf(text, " (widened to %s..%s)", clock_of(widened->since).text,
				       clock_of(widened->until).text);
	xp_filters_add(filters, XP_FILTER_RANGE, text->str + 1);
	memcpy(XP_CHOSEN(filters, filters->len - 1)->windows, windows, XP_SIDES * sizeof(*windows));
}

enum xp_filter_kind xp_filter_kind_named(const char *option)
{
	int kind = 0;

	while (kind < XP_FILTER_KINDS && g_strcmp0(options[kind], option) != 0)
		kind++;
	return kind;
}

static bool holds(const GArray *filters, guint index)
{
	enum xp_filter_kind kind = XP_CHOSEN(filters, index)->kind;

	while (++index < filters->len && kind != XP_FILTER_IGNORE && kind != XP_FILTER_HIDE)
		if (!g_strcmp0(options[XP_CHOSEN(filters, index)->kind], options[kind]))
			return false;
	return true;
}

char *xp_filters_text(const GArray *filters, guint index)
{
	const struct xp_chosen_filter *filter = XP_CHOSEN(filters, index);
	g_autofree char *list = g_strjoinv(",", filter->values);
	g_autofree char *word = xp_text_shell_word(list);

	if (!holds(filters, index))
		return NULL;
	if (filter->kind == XP_FILTER_RANGE)
		return g_steal_pointer(&list);
	return g_strdup_printf("--%s %s%s", options[filter->kind], word,
			       filter->kind == XP_FILTER_EXACT_CGROUP ? " (alone)" : "");
}

struct xp_window xp_filters_window(const GArray *filters, int side)
{
	for (guint i = filters->len; i-- > 0;)
		if (XP_CHOSEN(filters, i)->kind == XP_FILTER_RANGE)
			return XP_CHOSEN(filters, i)->windows[side];
	return (struct xp_window){ 0 };
}

static void extend(char ***list, char **values)
{
	size_t had = *list ? g_strv_length(*list) : 0, more = g_strv_length(values) + 1;

	*list = g_renew(char *, *list, had + more);
	memcpy(*list + had, values, more * sizeof(*values));
}

struct xp_patterns xp_filters_patterns(const GArray *filters)
{
	struct xp_patterns patterns = { 0 };

	for (guint i = 0; i < filters->len; i++) {
		const struct xp_chosen_filter *filter = XP_CHOSEN(filters, i);

		if (!holds(filters, i))
			continue;
		if (filter->kind < XP_FILTER_PID) {
			extend(list_of(&patterns, filter->kind), filter->values);
		} else if (filter->kind == XP_FILTER_EXACT_CGROUP) {
			patterns.exact_cgroup = *filter->values;
		} else if (filter->kind == XP_FILTER_PID) {
			patterns.pids = g_array_new(FALSE, FALSE, sizeof(uint32_t));
			xp_option_pids("--pid", filter->values, patterns.pids, NULL);
		}
	}
	return patterns;
}

void xp_filters_patterns_clear(struct xp_patterns *patterns)
{
	for (int kind = 0; kind < XP_FILTER_PID; kind++)
		g_free(*list_of(patterns, kind));
	g_clear_pointer(&patterns->pids, g_array_unref);
	*patterns = (struct xp_patterns){ 0 };
}
