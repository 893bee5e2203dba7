#include "report/browse/screen.h"

#define NCURSES_WIDECHAR 1
#include <curses.h>
#include <math.h>
#include <poll.h>
#include <string.h>
#include <unistd.h>

#include "libbase/table.h"
#include "libbase/text.h"
#include "report/views/header.h"
#include "report/views/label.h"

enum {
	ESCAPE = 27,
	DELETE = 127,
	ESCAPE_MS = 50,
	CAVEATS_SHOWN = 2,
	FIGURES_WIDTH = 17,
	WIDEST_DETAIL = 24
};

static SCREEN *terminal;

bool xp_top_screen_open(void)
{
	terminal = newterm(NULL, stdout, stdin);
	if (!terminal)
		return false;
	cbreak();
	noecho();
	nonl();
	keypad(stdscr, TRUE);
	set_escdelay(ESCAPE_MS);
	curs_set(0);
	return true;
}

/* One whole line, cut to fit. */
static void put(int y, attr_t style, const char *text)
{
	g_autofree char *printable = xp_text_printable(text);
	g_autofree char *fitted = xp_text_elide(printable, MAX(COLS, 4));

	attrset(style);
	mvhline(y, 0, ' ' | style, COLS);
	mvaddstr(y, 0, fitted);
}

/* Returns the number of lines. */
static int draw_head(const struct xp_top_screen *screen)
{
	const struct xp_profile *profile = screen->top_view->profile;
	g_autofree char *title = g_strconcat("xprof top: ", screen->source,
					     screen->paused ? "  [paused]" : "", NULL);
	g_autoptr(xp_selection_t)
		all = profile && profile->events->len ?
			      xp_select(profile, &(struct xp_selection_options){ 0 }) :
			      NULL;
	g_autoptr(GPtrArray) facts = all ? xp_header_facts(all) : NULL;
	g_autoptr(GPtrArray) caveats = all ? xp_header_caveats(all) : NULL;
	int y = 0;

	put(y++, A_BOLD, title);
	if (screen->notice)
		put(y++, A_BOLD, screen->notice);
	if (!facts || !caveats) {
		put(y++, A_NORMAL, "No samples in the last seconds");
		return y;
	}
	for (guint i = 0; i < facts->len; i++)
		if (i + 1 == facts->len ||
		    g_str_has_prefix(facts->pdata[i], XP_EVENT(profile, 0)->info.name))
			put(y++, A_NORMAL, facts->pdata[i]);
	/* The first one says that it is live. */
	for (guint i = profile->live; i < MIN(caveats->len, profile->live + (guint)CAVEATS_SHOWN);
	     i++) {
		g_autofree char *line = g_strconcat("! ", caveats->pdata[i], NULL);

		put(y++, A_BOLD, line);
	}
	return y;
}

static void draw_row(int y, attr_t style, const struct xp_top_row *row, const char *figures,
		     int detail_width)
{
	g_autofree char *detail = xp_text_elide(row->detail, MAX(detail_width, 4));
	int room = COLS - FIGURES_WIDTH - (detail_width ? detail_width + 2 : 0) -
		   (int)strlen(row->prefix);
	g_autofree char *name = xp_label_shorten(row->name, MAX(room, 4));
	g_autoptr(GString) line = g_string_new(figures);

	if (detail_width) {
		xp_table_append(line, -detail_width, detail);
		g_string_append(line, "  ");
	}
	put(y, style, g_string_append(g_string_append(line, row->prefix), name)->str);
}

static void draw_rows(struct xp_top_screen *screen, int top, int height)
{
	const GArray *rows = screen->top_view->rows;
	const struct xp_top_level *level = xp_top_view_level(screen->top_view);
	const char *name = level->title		  ? level->title :
			   level->by == XP_BY_PID ? "Process" :
						    xp_key_title(level->by);
	struct xp_top_row titles = { .prefix = "",
				     .name = (char *)name,
				     .detail = level->by == XP_BY_PID ? "Pid" : "Image" };
	int detail_width = level->by == XP_BY_PID    ? 7 :
			   level->by == XP_BY_SYMBOL ? MIN(COLS / 5, WIDEST_DETAIL) :
						       0;

	draw_row(top, A_REVERSE | A_BOLD, &titles, "   Self   Total  ", detail_width);
	screen->first = CLAMP(screen->first,
			      level->selected + 1 - MIN(level->selected + 1, (guint)height),
			      level->selected);
	for (guint i = screen->first; i < MIN(rows->len, screen->first + (guint)height); i++) {
		const struct xp_top_row *row = XP_AT(rows, xp_top_row, i);
		g_autofree char *total = g_strconcat(row->mark, xp_text_percent(row->total).text,
						     NULL);
		g_autofree char *figures = g_strdup_printf(
			"%7s%8s  ",
			xp_sum_is_empty(&row->line.self) ? "-" : xp_text_percent(row->self).text,
			isnan(row->total) ? "" : total);

		draw_row(top + 1 + (int)(i - screen->first),
			 i == level->selected ? A_REVERSE : A_NORMAL, row, figures, detail_width);
	}
}

void xp_top_screen_draw(struct xp_top_screen *screen)
{
	const char *filter = xp_top_view_level(screen->top_view)->filter;
	g_autofree char *foot = NULL;
	int top;

	erase();
	top = draw_head(screen);
	draw_rows(screen, top, MAX(LINES - top - 2, 1));
	if (screen->typing)
		foot = g_strconcat("Filter: ", screen->typing->str, "_", NULL);
	else if (filter)
		foot = g_strconcat("Filter: ", filter, "  (Esc clears it)", NULL);
	put(LINES - 1, A_DIM,
	    foot ? foot : "s/p/i/c group  Enter drill  Esc back  / filter  Space pause  q quit");
	refresh();
}

static void type(struct xp_top_screen *screen, wint_t key, bool special)
{
	GString *text = screen->typing;

	if (special ? key == KEY_BACKSPACE : key == DELETE || key == '\b')
		g_string_truncate(
			text, text->len ?
				      (gsize)(g_utf8_prev_char(text->str + text->len) - text->str) :
				      0);
	else if (!special && key == ESCAPE)
		g_string_truncate(text, 0);
	else if (!special && g_unichar_isprint(key))
		g_string_append_unichar(text, key);
	xp_top_view_filter(screen->top_view, text->str);
	if (special ? key == KEY_ENTER || key == KEY_DOWN :
		      key == ESCAPE || key == '\r' || key == '\n')
		g_string_free(g_steal_pointer(&screen->typing), TRUE);
}

static void select_by(const struct xp_top_view *top_view, int steps)
{
	struct xp_top_level *level = xp_top_view_level(top_view);

	level->selected =
		(guint)MAX(MIN((int)level->selected + steps, (int)top_view->rows->len - 1), 0);
}

static void obey(struct xp_top_screen *screen, wint_t key)
{
	static const char groups[] = "spic";
	static const enum xp_by keys[] = { XP_BY_SYMBOL, XP_BY_PID, XP_BY_IMAGE, XP_BY_CGROUP };
	struct xp_top_view *top_view = screen->top_view;
	const char *group = key && key < DELETE ? strchr(groups, (int)key) : NULL;

	if (group)
		xp_top_view_group(top_view, keys[group - groups]);
	else if (key == KEY_UP || key == 'k' || key == KEY_DOWN || key == 'j')
		select_by(top_view, key == KEY_UP || key == 'k' ? -1 : 1);
	else if (key == KEY_PPAGE || key == KEY_NPAGE)
		select_by(top_view, key == KEY_PPAGE ? -LINES / 2 : LINES / 2);
	else if (key == KEY_HOME || key == KEY_END)
		select_by(top_view, (key == KEY_HOME ? -1 : 1) * (int)top_view->rows->len);
	else if (key == KEY_ENTER || key == KEY_RIGHT || key == '\r' || key == '\n')
		xp_top_view_enter(top_view);
	else if (key == ESCAPE || key == KEY_LEFT || key == KEY_BACKSPACE || key == DELETE)
		xp_top_view_leave(top_view);
	else if (key == '/')
		screen->typing = g_string_new(NULL);
	screen->paused ^= key == ' ';
	screen->quit |= key == 'q';
}

void xp_top_screen_listen(struct xp_top_screen *screen, int timeout_ms)
{
	struct pollfd input = { STDIN_FILENO, POLLIN, 0 };
	wint_t key;
	int kind;

	timeout(timeout_ms);
	kind = get_wch(&key);
	if (kind == ERR)
		screen->quit |= poll(&input, 1, 0) > 0 && (input.revents & (POLLHUP | POLLERR));
	else if (screen->typing && (kind == OK || key != KEY_RESIZE))
		type(screen, key, kind == KEY_CODE_YES);
	else if (kind == KEY_CODE_YES || key < KEY_MIN)
		obey(screen, key);
}

void xp_top_screen_abandon(void)
{
	if (!terminal)
		return;
	endwin();
	fputs("xprof: out of memory\n", stderr);
}

void xp_top_screen_close(void)
{
	endwin();
	delscreen(g_steal_pointer(&terminal));
}
