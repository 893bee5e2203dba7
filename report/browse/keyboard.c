#include "report/browse/keyboard.h"

#include <string.h>

#include "report/browse/choices.h"
#include "report/browse/panes.h"
#include "report/browse/tabs.h"

enum {
	ERASE_LINE = 'U' - '@'
};

static void set_search(struct xp_pane *pane, const char *text)
{
	g_free(pane->search);
	pane->search = *text ? g_strdup(text) : NULL;
	if (pane->is_built)
		pane->type->find(pane, 0);
}

static void find_next(struct xp_pane *pane, int step)
{
	if (pane->is_built && !pane->type->find(pane, step))
		xp_screen_say(pane->search ? "Nothing matches." : "/ starts a search.", false);
}

static void end_prompt(struct xp_browser *browser, bool accepted)
{
	struct xp_prompt prompt = browser->prompt;
	g_autofree char *text = g_string_free(g_steal_pointer(&browser->prompt.text), FALSE);
	struct xp_pane *pane = xp_browser_pane(browser);
	struct xp_error err;

	if (!prompt.accept && !accepted)
		set_search(pane, "");
	else if (!prompt.accept && pane->search)
		find_next(pane, 0);
	else if (prompt.accept && accepted && prompt.accept(browser, g_strstrip(text), &err))
		xp_screen_say(err.message, false);
}

static void type(struct xp_browser *browser, int key)
{
	GString *text = browser->prompt.text;

	if (key == XP_PRESS_ENTER || key == XP_PRESS_DOWN || key == XP_PRESS_ESCAPE) {
		end_prompt(browser, key != XP_PRESS_ESCAPE);
		return;
	}
	if (key == XP_PRESS_BACKSPACE && text->len)
		g_string_truncate(text,
				  (gsize)(g_utf8_prev_char(text->str + text->len) - text->str));
	else if (key == ERASE_LINE)
		g_string_truncate(text, 0);
	else if (key < XP_PRESS_NONE && g_unichar_isprint((gunichar)key))
		g_string_append_unichar(text, (gunichar)key);
	else
		return;
	if (!browser->prompt.accept)
		set_search(xp_browser_pane(browser), text->str);
}

static void act_on_function(struct xp_browser *browser, int key, struct xp_spot spot)
{
	__attribute__((cleanup(xp_function_ref_clear))) struct xp_function_ref function =
		xp_function_ref_at(spot);

	if (key == 'F' || key == 'I' || key == 'H') {
		xp_filters_add(browser->subject.filters,
			       key == 'F' ? XP_FILTER_FOCUS :
			       key == 'I' ? XP_FILTER_IGNORE :
					    XP_FILTER_HIDE,
			       function.name);
		browser->subject.changed = true;
	} else if (key == 'a') {
		xp_browser_open(browser, xp_code_pane_new(browser, spot));
	} else if (key == 'w') {
		xp_browser_open(browser, xp_time_pane_new(browser, &function));
	} else if (!spot.selection->has_callers) {
		xp_screen_say("It was recorded without stacks, and has no callers or callees.",
			      false);
	} else {
		xp_browser_open(browser,
				xp_calls_pane_new(browser,
						  key == '>' ? XP_VIEW_CALLEES : XP_VIEW_CALLERS,
						  &function));
	}
}

static bool press_on_function(struct xp_browser *browser, int key)
{
	struct xp_pane *pane = xp_browser_pane(browser);
	bool enters = key == XP_PRESS_ENTER || key == XP_PRESS_RIGHT;
	struct xp_spot spot = { 0 };

	if (!enters && !(key < 0x80 && strchr("<>awFIH", key)))
		return false;
	if (pane->is_built && pane->type->spot)
		spot = pane->type->spot(pane);
	if (spot.selection)
		act_on_function(browser, key, spot);
	else if (!enters)
		xp_screen_say("No function is selected.", false);
	return true;
}

static void go_back(struct xp_browser *browser)
{
	if (xp_browser_pane(browser)->search)
		set_search(xp_browser_pane(browser), "");
	else
		xp_browser_back(browser);
}

static void start_search(struct xp_browser *browser)
{
	xp_browser_ask(browser,
		       (struct xp_prompt){ .label = xp_search_label(xp_browser_pane(browser)) },
		       "");
}

static void undo(struct xp_browser *browser)
{
	if (browser->subject.filters->len)
		xp_choose_undo(browser, browser->subject.filters->len - 1);
	else
		xp_screen_say("There is no filter to take back.", false);
}

static void toggle_inlines(struct xp_browser *browser)
{
	browser->subject.inlines = !browser->subject.inlines;
	browser->subject.changed = true;
}

static void next_frames(struct xp_browser *browser)
{
	browser->subject.frames = (browser->subject.frames + 1) % XP_FRAMES_ALL;
	browser->subject.changed = true;
}

static void next_view(struct xp_browser *browser)
{
	xp_browser_show_view(browser, (xp_browser_view(browser) + 1) % XP_BROWSER_VIEWS);
}

static void show_help(struct xp_browser *browser)
{
	xp_browser_open(browser, xp_help_pane_new(browser));
}

static void show_notes(struct xp_browser *browser)
{
	xp_browser_open(browser, xp_notes_pane_new(browser));
}

static void press_anywhere(struct xp_browser *browser, int key)
{
	static const struct {
		int key;
		void (*act)(struct xp_browser *browser);
		const char *keys; /* to group by, without `act` */
	} bindings[] = {
		{ XP_PRESS_ESCAPE, go_back, NULL },
		{ XP_PRESS_LEFT, go_back, NULL },
		{ '\t', next_view, NULL },
		{ '/', start_search, NULL },
		{ '?', show_help, NULL },
		{ '!', show_notes, NULL },
		{ ':', xp_ask_option, NULL },
		{ 'r', xp_ask_range, NULL },
		{ 'b', xp_pick_keys, NULL },
		{ 'T', xp_pick_thread, NULL },
		{ 'e', xp_pick_measure, NULL },
		{ 'U', xp_pick_filter, NULL },
		{ 'u', undo, NULL },
		{ 'L', toggle_inlines, NULL },
		{ 'f', next_frames, NULL },
		{ 's', NULL, "symbol" },
		{ 'p', NULL, "pid" },
		{ 't', NULL, "thread" },
		{ 'i', NULL, "image" },
		{ 'c', NULL, "cgroup" },
	};

	for (size_t i = 0; i < G_N_ELEMENTS(bindings); i++) {
		if (bindings[i].key == key && bindings[i].act)
			bindings[i].act(browser);
		else if (bindings[i].key == key)
			xp_choose_keys(browser, bindings[i].keys, NULL);
	}
	if (key >= '1' && key < '1' + XP_BROWSER_VIEWS)
		xp_browser_show_view(browser, key - '1');
	if (key == 'n' || key == 'N')
		find_next(xp_browser_pane(browser), key == 'n' ? 1 : -1);
	browser->subject.outdated |= key == 'R';
	browser->paused ^= key == ' ' && browser->interval_ns;
	browser->quit |= key == 'q';
}

static int usual_key(int key)
{
	static const int synonyms[][2] = {
		{ 'k', XP_PRESS_UP },	{ 'j', XP_PRESS_DOWN },
		{ 'h', XP_PRESS_LEFT }, { 'l', XP_PRESS_RIGHT },
		{ 'g', XP_PRESS_HOME }, { 'G', XP_PRESS_END },
		{ '=', '+' },		{ XP_PRESS_BACKSPACE, XP_PRESS_ESCAPE },
	};

	for (size_t i = 0; i < G_N_ELEMENTS(synonyms); i++)
		if (synonyms[i][0] == key)
			return synonyms[i][1];
	return key;
}

void xp_keyboard_press(struct xp_browser *browser, int key)
{
	struct xp_pane *pane = xp_browser_pane(browser);

	if (browser->prompt.text) {
		type(browser, key);
		return;
	}
	key = usual_key(key);
	if (!(pane->is_built && pane->type->press(pane, key)) && !press_on_function(browser, key))
		press_anywhere(browser, key);
}
