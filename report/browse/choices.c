#include "report/browse/choices.h"

#include <string.h>

#include "libbase/command.h"
#include "libbase/text.h"
#include "report/browse/panes.h"
#include "report/browse/picker.h"
#include "report/model/weigh.h"

int xp_choose_keys(struct xp_browser *browser, const char *names, struct xp_error *err)
{
	g_auto(GStrv) split = xp_option_split((char *[]){ (char *)names, NULL });
	unsigned keys = 0;
	int result = xp_keys_parse(split, &keys, err);

	if (result || !keys)
		return result;
	if (keys & XP_KEY(XP_BY_EVENT))
		return xp_refuse(err, -EINVAL, "One event is shown at a time; e chooses it.");
	while (xp_browser_pane(browser) != browser->tabs[browser->tab])
		xp_browser_back(browser);
	browser->tab = XP_TAB_TABLE;
	xp_table_pane_group(browser->tabs[XP_TAB_TABLE], keys);
	return 0;
}

void xp_choose_undo(struct xp_browser *browser, guint index)
{
	g_array_remove_index(browser->subject.filters, index);
	browser->subject.changed = true;
}

static void remove_kind(struct xp_browser *browser, enum xp_filter_kind kind)
{
	for (guint i = browser->subject.filters->len; i-- > 0;)
		if (XP_CHOSEN(browser->subject.filters, i)->kind == kind)
			xp_choose_undo(browser, i);
}

/* "SINCE..UNTIL", of which either may be missing; nothing for all the time. */
static int choose_range(struct xp_browser *browser, const char *text, struct xp_error *err)
{
	g_auto(GStrv) ends = g_regex_split_simple("\\.\\.| to | (?=[+-]\\d+[.a-z])", text, 0, 0);
	const char *since = *ends && *g_strstrip(*ends) ? *ends : NULL;
	const char *until = *ends && ends[1] && *g_strstrip(ends[1]) ? ends[1] : NULL;

	if (g_strv_length(ends) > 2)
		return xp_refuse(err, -EINVAL, "A range has two ends, as in +1.5s..+2s.");
	if (since || until)
		return xp_subject_choose_range(&browser->subject, since, until, err);
	remove_kind(browser, XP_FILTER_RANGE);
	return 0;
}

static int choose_event(struct xp_subject *subject, const char *name, struct xp_error *err)
{
	const struct xp_profile *profile = xp_subject_last(subject)->profile;

	for (guint i = 0; profile && i < profile->events->len; i++)
		if (!strcmp(XP_EVENT(profile, i)->info.name, name))
			return xp_subject_choose_measure(
				subject, name, xp_event_is_heap(&XP_EVENT(profile, i)->info), err);
	if (profile && xp_weigh_stored(profile, name))
		return xp_subject_choose_measure(subject, name, true, err);
	return xp_refuse(err, -ENOENT, "There is no event %s; e lists them.", name);
}

static int choose_filter(struct xp_subject *subject, enum xp_filter_kind kind, const char *value,
			 struct xp_error *err)
{
	g_autoptr(GArray) pids = g_array_new(FALSE, FALSE, sizeof(uint32_t));
	int result = kind == XP_FILTER_PID ?
			     xp_option_pids("--pid", (char *[]){ (char *)value, NULL }, pids, err) :
			     0;

	if (result)
		return result;
	xp_filters_add(subject->filters, kind, value);
	subject->changed = true;
	return 0;
}

/* Without the quotes that a shell would need. Free it with g_free(). */
static char *value_of(const char *text)
{
	char *unquoted = *text == '\'' || *text == '"' ? g_shell_unquote(text, NULL) : NULL;

	return unquoted ? unquoted : g_strdup(text);
}

int xp_choose_option(struct xp_browser *browser, const char *text, struct xp_error *err)
{
	const char *start = text + strspn(text, " -"), *end = start + strcspn(start, " =");
	g_autofree char *name = g_strndup(start, (gsize)(end - start));
	g_autofree char *value = value_of(end + strspn(end, " ="));
	enum xp_filter_kind kind = xp_filter_kind_named(name);
	struct xp_subject *subject = &browser->subject;

	if (!*name)
		return 0;
	if (kind < XP_FILTER_KINDS && !*value) {
		remove_kind(browser, kind);
		return 0;
	}
	if (kind < XP_FILTER_KINDS)
		return choose_filter(subject, kind, value, err);
	if (!strcmp(name, "since") || !strcmp(name, "until"))
		return xp_subject_choose_range(subject, *name == 's' ? value : NULL,
					       *name == 's' ? NULL : value, err);
	if (!strcmp(name, "metric"))
		return xp_subject_choose_measure(subject, value, true, err);
	if (!strcmp(name, "event"))
		return choose_event(subject, value, err);
	if (!strcmp(name, "by"))
		return xp_choose_keys(browser, value, err);
	return xp_refuse(
		err, -EINVAL,
		"There is no option %s; there are focus, ignore, hide, thread, pid, command, image, symbol, cgroup, since, until, event, metric and by.",
		name);
}

void xp_ask_option(struct xp_browser *browser)
{
	xp_browser_ask(browser, (struct xp_prompt){ "--", .accept = xp_choose_option }, "");
}

void xp_ask_range(struct xp_browser *browser)
{
	xp_browser_ask(browser,
		       (struct xp_prompt){ "Range (as +1.5s..+2s): ", .accept = choose_range }, "");
}

/* An item's value is an option. One that ends in a space is left for the user to finish. */
static int obey_item(struct xp_browser *browser, const char *value, struct xp_error *err)
{
	if (!g_str_has_suffix(value, " "))
		return xp_choose_option(browser, value, err);
	xp_browser_ask(browser, (struct xp_prompt){ "--", .accept = xp_choose_option }, value);
	return 0;
}

static void add_option(struct xp_picker *picker, const char *name, const char *value,
		       const char *figure, const char *label)
{
	g_autofree char *quoted = g_shell_quote(value);
	g_autofree char *option = g_strconcat(name, " ", quoted, NULL);

	xp_picker_add(picker, option, "%12s  %s", figure, label);
}

static void list_keys(struct xp_picker *picker, const struct xp_subject *subject G_GNUC_UNUSED)
{
	for (int by = XP_BY_COUNT; by-- > XP_BY_HOST;)
		if (!(XP_KEY(by) & XP_DETAIL_KEYS))
			add_option(picker, "by", xp_key_name(by), "", xp_key_name(by));
	xp_picker_add(picker, "by ", "%14sSeveral, as in thread,symbol...", "");
}

void xp_pick_keys(struct xp_browser *browser)
{
	xp_picker_open(browser, "Group by", list_keys, obey_item);
}

static void list_measures(struct xp_picker *picker, const struct xp_subject *subject)
{
	const struct xp_profile *profile = xp_subject_last(subject)->profile;

	for (guint i = 0; profile && i < profile->events->len; i++) {
		const struct xp_profile_event *event = XP_EVENT(profile, i);

		add_option(picker, "event", event->info.name,
			   xp_event_kind(&event->info)
				   ->unit->format((double)event->grand_total.all.weight)
				   .text,
			   event->info.name);
	}
	for (guint i = 0; profile && i < profile->metrics->len; i++) {
		const struct xp_metric_info *metric = XP_AT(profile->metrics, xp_metric_info, i);
		g_autofree char *label = g_strconcat(metric->name, " = ", metric->expression, NULL);

		add_option(picker, "metric", metric->name, "", label);
	}
	xp_picker_add(picker, "metric ", "%14sAnother metric, as in a - 2*b or a / b...", "");
}

void xp_pick_measure(struct xp_browser *browser)
{
	xp_picker_open(browser, "Events and metrics", list_measures, obey_item);
}

/* A name that several threads have is an item too. In a comparison only names mean the same. */
static void add_threads(struct xp_picker *picker, const struct xp_view *view, bool by_id)
{
	g_autoptr(GHashTable) counts = g_hash_table_new(g_str_hash, g_str_equal);
	const struct xp_selection *selection = view->selection;

	for (guint i = 0; i < view->lines->len; i++) {
		const struct xp_line *line = XP_AT(view->lines, xp_line, i);
		const struct xp_context_info *thread = XP_CONTEXT(selection, line->context);
		guint count = GPOINTER_TO_UINT(g_hash_table_lookup(counts, thread->thread_name)) +
			      1;
		g_autofree char *tid = g_strdup_printf("%d", (int32_t)thread->tid);
		g_autofree char *one = g_strdup_printf("%s %s, of %s", tid, thread->thread_name,
						       thread->command);
		g_autofree char *all = g_strconcat("All named ", thread->thread_name, NULL);
		double share = xp_share(&xp_selection_measure(selection, line->event)->grand_total,
					&line->self);

		if (line->unseen)
			continue;
		g_hash_table_insert(counts, (char *)thread->thread_name, GUINT_TO_POINTER(count));
		if (by_id)
			add_option(picker, "thread", tid, xp_text_percent(share).text, one);
		if (count == 1U + by_id)
			add_option(picker, "thread", thread->thread_name, "", all);
	}
}

static void list_threads(struct xp_picker *picker, const struct xp_subject *subject)
{
	const struct xp_subject_side *side = xp_subject_last(subject);
	struct xp_selection_options options = xp_subject_options(subject, subject->side_count - 1);
	g_autoptr(xp_selection_t) selection = NULL;
	struct xp_view view;

	if (subject->problem)
		return;
	options.patterns.threads = NULL;
	selection = xp_select(side->profile, &options);
	memcpy(selection->filter.event, side->selection->filter.event,
	       selection->events->len * sizeof(bool));
	xp_view_build(
		&view, selection,
		&(struct xp_view_options){ .keys = XP_KEY(XP_BY_THREAD) | XP_KEY(XP_BY_PID) });
	xp_picker_add(picker, "thread", "%14sAll threads", "");
	add_threads(picker, &view, !xp_subject_is_diff(subject));
	xp_view_clear(&view);
}

void xp_pick_thread(struct xp_browser *browser)
{
	xp_picker_open(browser, "Threads", list_threads, obey_item)->demand.tasks = true;
}

static void list_filters(struct xp_picker *picker, const struct xp_subject *subject)
{
	for (guint i = 0; i < subject->filters->len; i++) {
		g_autofree char *text = xp_filters_text(subject->filters, i);

		if (text)
			xp_picker_add(picker, text, "%s", text);
	}
}

/* By its text, since others may have come or gone while the picker was open. */
static int remove_filter(struct xp_browser *browser, const char *value,
			 struct xp_error *err G_GNUC_UNUSED)
{
	for (guint i = browser->subject.filters->len; i-- > 0;) {
		g_autofree char *text = xp_filters_text(browser->subject.filters, i);

		if (!g_strcmp0(text, value)) {
			xp_choose_undo(browser, i);
			break;
		}
	}
	return 0;
}

void xp_pick_filter(struct xp_browser *browser)
{
	xp_picker_open(browser, "Filters to take back", list_filters, remove_filter);
}
