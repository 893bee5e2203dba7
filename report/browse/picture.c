#include "report/browse/picture.h"

#include <string.h>

#include "libbase/text.h"
#include "report/browse/tabs.h"

enum {
	LEAST_PANE = 3, /* the lines that the head leaves to it */
	LEAST_TEXT = 8,
	WIDTH_FOR_TABS = 60,
	TAB_WIDTH = 9,
};

/* `right` gets its room first, up to half the line. */
static void draw_pair(struct xp_area *area, struct xp_look look, const char *left,
		      const char *right)
{
	g_autofree char *printable_left = xp_text_printable(left);
	g_autofree char *printable_right = xp_text_printable(right);
	int room = MAX(area->width / 2, area->width - xp_text_width(printable_left) - 2);
	g_autofree char *end = xp_text_elide(printable_right, MAX(room, LEAST_TEXT));
	int width = xp_text_width(end), rest = area->width - (width ? width + 2 : 0);
	bool is_cut = xp_text_width(printable_left) > rest;

	if (area->height <= LEAST_PANE)
		return;
	xp_screen_text(area->top, 0, rest, look, printable_left);
	xp_screen_text(area->top, rest - 3, is_cut ? 3 : 0, look, "...");
	xp_screen_text(area->top, area->width - width, width, XP_LOOK(.bold = true), end);
	area->top++;
	area->height--;
}

static void draw_title(const struct xp_browser *browser, struct xp_area *area)
{
	static const char *const names[XP_BROWSER_VIEWS] = { " 1 Table", " 2 Tree", " 3 Flame",
							     " 4 Time" };
	int tabs = area->width >= WIDTH_FOR_TABS ? XP_BROWSER_VIEWS : 0;
	int rest = area->width - tabs * TAB_WIDTH;
	const char *state = browser->paused ? " [paused]" : "";
	g_autofree char *start = g_strdup_printf("xprof %s: ", browser->command);
	g_autofree char *printable = xp_text_printable(browser->source);
	g_autofree char *source = xp_text_elide(
		printable, MAX(rest - (int)(strlen(start) + strlen(state)), LEAST_TEXT));
	g_autofree char *title = g_strconcat(start, source, state, NULL);

	if (area->height <= LEAST_PANE)
		return;
	xp_screen_text(area->top, 0, rest, XP_LOOK(.bold = true), title);
	for (int i = 0; i < tabs; i++)
		xp_screen_text(area->top, rest + i * TAB_WIDTH, TAB_WIDTH,
			       XP_LOOK(.reverse = i == (int)xp_browser_view(browser)), names[i]);
	area->top++;
	area->height--;
}

static void draw_filters(const struct xp_subject *subject, struct xp_area *area)
{
	g_autoptr(GString) line = g_string_new(subject->inlines ? " --inline" : "");

	if (subject->frames)
		g_string_append_printf(line, " --frames %s", xp_frame_view_names[subject->frames]);
	for (guint i = 0; i < subject->filters->len; i++) {
		g_autofree char *text = xp_filters_text(subject->filters, i);

		if (text)
			g_string_append_printf(line, " %s", text);
	}
	if (line->len)
		draw_pair(area, XP_LOOK(.bold = true), line->str + 1,
			  subject->filters->len ? "u undoes" : "");
}

static void draw_caveat(const struct xp_browser *browser, struct xp_area *area)
{
	const struct xp_subject *subject = &browser->subject;
	/* The first says that the session is live, which top need not. */
	guint first = subject->caveats && browser->interval_ns && subject->sides->profile->live;
	guint count = (subject->caveats ? subject->caveats->len - first : 0) +
		      (browser->warning != NULL);
	g_autofree char *line = NULL, *more = NULL;

	if (!count)
		return;
	line = g_strconcat(
		"! ", browser->warning ? browser->warning : subject->caveats->pdata[first], NULL);
	more = count > 1 ? g_strdup_printf("! shows all %u", count) :
			   g_strdup(xp_text_width(line) > area->width ? "! shows it" : "");
	draw_pair(area, XP_LOOK(), line, more);
}

static void draw_foot(const struct xp_browser *browser, int y, int width)
{
	const struct xp_pane *pane = xp_browser_pane(browser);
	const struct xp_prompt *prompt = &browser->prompt;
	g_autofree char *text = NULL;
	const char *shown;

	if (prompt->text)
		text = g_strconcat(prompt->label, prompt->text->str, "_", NULL);
	else if (pane->search)
		text = g_strconcat(xp_search_label(pane), pane->search, "  (",
				   pane->type->search_narrows ? "" : "n finds the next, ",
				   "Esc clears it)", NULL);
	for (shown = text ? text : pane->type->hints; prompt->text && xp_text_width(shown) > width;)
		shown = g_utf8_next_char(shown);
	xp_screen_text(y, 0, width, XP_LOOK(.dim = !text), shown);
	/* The hint that leads to all others is never cut off. */
	if (!text && xp_text_width(shown) > width)
		xp_screen_text(y, width - (int)strlen("  ? keys"), width, XP_LOOK(.dim = true),
			       "  ? keys");
}

void xp_picture_draw(struct xp_browser *browser)
{
	const struct xp_subject *subject = &browser->subject;
	struct xp_pane *pane = xp_browser_pane(browser);
	struct xp_area area = xp_screen_begin();

	if (area.height > 1)
		draw_foot(browser, --area.height, area.width);
	draw_title(browser, &area);
	draw_pair(&area, XP_LOOK(), subject->summary ? subject->summary : "",
		  pane->title ? pane->title : "");
	draw_filters(subject, &area);
	draw_caveat(browser, &area);
	if (pane->is_built)
		pane->type->draw(pane, area);
	else
		xp_screen_paragraph(area, XP_LOOK(.bold = true), subject->problem);
	xp_screen_show();
}
