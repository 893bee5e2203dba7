/* Pages of text: the keys, and all that a report says before its rows. */
#include "report/browse/panes.h"
#include "report/browse/sheet.h"

enum {
	KEY_WIDTH = 14
};

/* An entry without a text is a heading. */
static const struct {
	const char *keys, *text;
} help[] = {
	{ "Views", NULL },
	{ "1 2 3 4, Tab", "The table, the tree, the flame graph, the threads over time" },
	{ "s p t i c, b", "Group by symbol, process, thread, image, cgroup; by other keys" },
	{ "!", "What was recorded, and every caveat" },
	{ "Esc, Left", "Clear the search, or go back" },
	{ "/, n, N", "Search; the next and the previous match" },
	{ "Space, R, q", "Pause top; read the session again; quit" },
	{ "The selected function", NULL },
	{ "<, >", "Its callers; its callees" },
	{ "a, w", "Its source and assembly; when it ran" },
	{ "F, I, H", "Focus on it; ignore its stacks; hide its frames" },
	{ "Filters", NULL },
	{ "T, e", "Choose a thread; an event or a metric" },
	{ "r", "Type a range: +1.5s..+2s, 03:00..03:10, -5m.." },
	{ ":", "Type an option: thread worker*, hide std::*, metric a/b, by line" },
	{ "u, U", "Take back the last filter; choose one to take back" },
	{ "L", "Show inlined calls as frames, or not" },
	{ "f", "Frames of Python, Java and JavaScript: mixed, runtime or native" },
	{ "Moving", NULL },
	{ "Arrows, hjkl", "Also Page Up, Page Down, Home or g, and End or G" },
	{ "In the table", NULL },
	{ "Enter, Right", "The row's symbols; or for a symbol, its callers" },
	{ "o", "Sort by Self, Total or name; in a diff, compare Self or Total" },
	{ "In the tree", NULL },
	{ "Enter, Arrows", "Open or close a call" },
	{ "+, -, v", "Open what is hot below it; close all below it; the flame graph" },
	{ "In the flame graph", NULL },
	{ "Enter, -, Esc", "Zoom to a call; out by a step; out to the whole" },
	{ "[name+++]", "It gained or grew. - lost or shrank, * matches, and ::: is too narrow" },
	{ "Over time", NULL },
	{ "n, N", "The next burst, from the most unusual; or the next match" },
	{ "+, -, [, ]", "Zoom in, down to 1 ms; zoom out; leap left; leap right" },
	{ "m, Enter", "Mark one end; choose the marked time, the burst or the column" },
	{ "a A * - ?", "A function; a burst of it; one without a letter; a wait; lost time" },
	{ "In the code", NULL },
	{ "n, N", "The next line with samples, from the hottest" },
	{ "a, Enter", "Source or assembly; follow a jump or a call" },
	{ "Right, Left", "Scroll sideways" },
	{ "Figures", NULL },
	{ "Self, Total", "A function's own code; with its callees" },
	{ "+/-", "The sampling error (95%)" },
	{ ">=, ?",
	  "The Total may be larger, or off either way, by stacks that are truncated or were not seen" },
	{ "~, n/a", "It cannot be told from zero; its denominator is zero" },
	{ "[lost]", "What is in it, or in [unsampled], may belong to any other row" },
};

struct text_pane {
	struct xp_pane pane;
	void (*print)(const struct xp_pane *pane, const struct xp_terminal *terminal);
	char **lines; /* made for each picture */
};

static void print_help(const struct xp_pane *pane G_GNUC_UNUSED, const struct xp_terminal *terminal)
{
	for (size_t i = 0; i < G_N_ELEMENTS(help); i++) {
		g_autofree char *keys = g_strdup_printf("  %-*s", KEY_WIDTH, help[i].keys);

		if (help[i].text)
			xp_terminal_paragraph(terminal, XP_PLAIN, keys, help[i].text);
		else
			xp_terminal_paragraph(terminal, XP_BOLD, "", help[i].keys);
	}
}

static void print_each(const struct xp_terminal *terminal, enum xp_style style, const char *mark,
		       const GPtrArray *texts)
{
	for (guint i = 0; texts && i < texts->len; i++)
		xp_terminal_paragraph(terminal, style, mark, texts->pdata[i]);
}

static void print_notes(const struct xp_pane *pane, const struct xp_terminal *terminal)
{
	const struct xp_subject *subject = pane->subject;

	if (subject->problem)
		xp_terminal_paragraph(terminal, XP_WARNING, "! ", subject->problem);
	print_each(terminal, XP_PLAIN, "", subject->facts);
	print_each(terminal, XP_WARNING, "! ", subject->caveats);
	for (int side = 0; side < subject->side_count; side++)
		if (subject->sides[side].profile)
			print_each(terminal, XP_WARNING, "! ",
				   subject->sides[side].profile->warnings);
}

static void leave_alone(struct xp_pane *pane G_GNUC_UNUSED)
{
}

static void free_text(struct xp_pane *pane)
{
	g_strfreev(((struct text_pane *)pane)->lines);
}

static void draw(struct xp_pane *pane, struct xp_area area)
{
	struct text_pane *text = (void *)pane;
	struct xp_sheet sheet;

	xp_sheet_open(&sheet, area.width);
	text->print(pane, &sheet.terminal);
	g_strfreev(text->lines);
	text->lines = xp_sheet_close(&sheet);
	pane->list.count = (int)g_strv_length(text->lines);
	xp_list_draw(&pane->list, area, text->lines);
}

static bool press(struct xp_pane *pane, int key)
{
	return xp_list_press(&pane->list, key);
}

static bool find(struct xp_pane *pane, int step)
{
	return pane->search &&
	       xp_list_find(&pane->list, ((struct text_pane *)pane)->lines, pane->search, step);
}

static const struct xp_pane_type type = {
	"Page Down more  / search  Esc back  q quit",
	.is_standalone = true,
	.build = leave_alone,
	.drop = leave_alone,
	.free = free_text,
	.draw = draw,
	.press = press,
	.find = find,
};

static struct xp_pane *text_pane_new(struct xp_browser *browser, const char *title,
				     void (*print)(const struct xp_pane *pane,
						   const struct xp_terminal *terminal))
{
	struct text_pane *text = xp_pane_new(browser, &type, sizeof(*text));

	text->pane.title = g_strdup(title);
	text->print = print;
	return &text->pane;
}

struct xp_pane *xp_help_pane_new(struct xp_browser *browser)
{
	return text_pane_new(browser, "Keys", print_help);
}

struct xp_pane *xp_notes_pane_new(struct xp_browser *browser)
{
	return text_pane_new(browser, "About the recording", print_notes);
}
