#include "report/browse/browser.h"

void *xp_pane_new(struct xp_browser *browser, const struct xp_pane_type *type, size_t size)
{
	struct xp_pane *pane = g_malloc0(size);

	*pane = (struct xp_pane){ type, browser, .subject = &browser->subject };
	return pane;
}

static void drop(struct xp_pane *pane)
{
	if (pane->is_built)
		pane->type->drop(pane);
	pane->is_built = false;
}

static void free_pane(void *data)
{
	struct xp_pane *pane = data;

	drop(pane);
	if (pane->type->free)
		pane->type->free(pane);
	g_free(pane->title);
	g_free(pane->search);
	g_free(pane);
}

static guint opened_count(const struct xp_browser *browser)
{
	return browser->opened ? browser->opened->len : 0;
}

struct xp_pane *xp_browser_pane(const struct xp_browser *browser)
{
	return opened_count(browser) ? browser->opened->pdata[browser->opened->len - 1] :
				       browser->tabs[browser->tab];
}

void xp_browser_open(struct xp_browser *browser, struct xp_pane *pane)
{
	if (!browser->opened)
		browser->opened = g_ptr_array_new_with_free_func(free_pane);
	g_ptr_array_add(browser->opened, pane);
}

void xp_browser_bind_filters(struct xp_browser *browser, const struct xp_pane *pane, guint count)
{
	GArray *filters = browser->subject.filters;

	for (guint i = filters->len - count; i < filters->len; i++)
		XP_CHOSEN(filters, i)->owner = pane;
	browser->subject.changed = true;
}

void xp_browser_back(struct xp_browser *browser)
{
	GArray *filters = browser->subject.filters;

	if (!opened_count(browser))
		return;
	for (guint i = filters->len; i-- > 0;) {
		if (XP_CHOSEN(filters, i)->owner != xp_browser_pane(browser))
			continue;
		g_array_remove_index(filters, i);
		browser->subject.changed = true;
	}
	g_ptr_array_remove_index(browser->opened, browser->opened->len - 1);
}

void xp_browser_show_tab(struct xp_browser *browser, enum xp_tab tab)
{
	for (guint i = 0; i < browser->subject.filters->len; i++)
		XP_CHOSEN(browser->subject.filters, i)->owner = NULL;
	while (opened_count(browser))
		xp_browser_back(browser);
	browser->tab = tab;
}

void xp_browser_ask(struct xp_browser *browser, struct xp_prompt prompt, const char *start)
{
	browser->prompt = prompt;
	browser->prompt.text = g_string_new(start);
}

void xp_browser_prepare(struct xp_browser *browser)
{
	struct xp_subject *subject = &browser->subject;
	struct xp_pane *pane = xp_browser_pane(browser);

	if (!xp_subject_meets(subject, pane->demand)) {
		for (int tab = 0; tab < XP_TABS; tab++)
			drop(browser->tabs[tab]);
		for (guint i = 0; i < opened_count(browser); i++)
			drop(browser->opened->pdata[i]);
		if (!(browser->interval_ns && subject->outdated) &&
		    xp_subject_must_load(subject, pane->demand))
			xp_screen_say("Reading the samples...", true);
		xp_subject_update(subject, pane->demand);
	}
	if (!pane->is_built && (!subject->problem || pane->type->is_standalone)) {
		pane->type->build(pane);
		pane->is_built = true;
	}
}
