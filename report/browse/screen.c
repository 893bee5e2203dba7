#include "report/browse/screen.h"

#define NCURSES_WIDECHAR 1
#include <curses.h>
#include <locale.h>
#include <poll.h>
#include <signal.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>
#include <wchar.h>

#include "libbase/text.h"

#define CONTROL(letter) ((letter) - '@')

enum {
	ESCAPE_MS = 50,
	WAIT_MS = 100,
	FIRST_INK_PAIR = XP_FILL_CODE + XP_CODE_FILLS
};

static SCREEN *terminal;
static bool colour, is_patient;
static char *notice;
static volatile sig_atomic_t interrupted;

int xp_screen_check(const char *command, const char *instead, struct xp_error *err)
{
	if (isatty(STDIN_FILENO) && isatty(STDOUT_FILENO))
		return 0;
	return xp_refuse(err, -ENOTTY, "%s needs a terminal; in a script, use '%s'", command,
			 instead);
}

static void die(int signo)
{
	if (terminal)
		endwin();
	signal(signo, SIG_DFL);
	raise(signo);
}

static void interrupt(int signo)
{
	/* A terminal that hangs up may send its signal twice. */
	if (interrupted && signo != SIGHUP && !is_patient)
		die(signo);
	interrupted = true;
}

void xp_screen_catch_signals(bool patient)
{
	static const int requests[] = { SIGINT, SIGTERM, SIGHUP, SIGQUIT };
	static const int faults[] = { SIGSEGV, SIGABRT };
	struct sigaction old;

	is_patient = patient;
	for (size_t i = 0; i < G_N_ELEMENTS(requests); i++)
		sigaction(requests[i], &(struct sigaction){ .sa_handler = interrupt }, NULL);
	for (size_t i = 0; i < G_N_ELEMENTS(faults); i++)
		if (!sigaction(faults[i], NULL, &old) && old.sa_handler == SIG_DFL)
			sigaction(faults[i], &(struct sigaction){ .sa_handler = die }, NULL);
}

static void define_colours(void)
{
	/* Of xterm's 256 colours, and of the basic 8. */
	static const short fills[FIRST_INK_PAIR][2] = {
		[XP_FILL_GREY] = { 250, COLOR_WHITE },
		[XP_FILL_GAIN] = { 210, COLOR_RED },
		[XP_FILL_LOSS] = { 117, COLOR_CYAN },
		[XP_FILL_SOUGHT] = { 213, COLOR_MAGENTA },
		[XP_FILL_KERNEL] = { 152, COLOR_CYAN },
		[XP_FILL_CODE] = { 222, COLOR_YELLOW },
		{ 216, COLOR_GREEN },
		{ 150, COLOR_WHITE },
		{ 229, COLOR_YELLOW },
		{ 180, COLOR_GREEN },
		{ 194, COLOR_WHITE },
	};
	short paper = use_default_colors() == OK ? -1 : COLOR_BLACK;

	for (int fill = XP_FILL_NONE + 1; fill < FIRST_INK_PAIR; fill++)
		init_pair((short)fill, COLOR_BLACK, fills[fill][COLORS < 256]);
	for (int ink = COLOR_BLACK; ink <= COLOR_WHITE; ink++)
		init_pair((short)(FIRST_INK_PAIR + ink), (short)ink, paper);
}

int xp_screen_open(struct xp_error *err)
{
	const char *no_colour = g_getenv("NO_COLOR");

	setlocale(LC_CTYPE, "");
	terminal = newterm(NULL, stdout, stdin);
	if (!terminal)
		return xp_refuse(err, -ENOTTY,
				 "the terminal's type is unknown; set TERM, as to xterm");
	if (!tigetstr("cup")) {
		xp_screen_close();
		return xp_refuse(
			err, -ENOTTY,
			"a terminal of the type %s cannot move its cursor; set TERM, or use 'xprof report'",
			g_getenv("TERM"));
	}
	colour = !(no_colour && *no_colour) && has_colors() && start_color() == OK;
	if (colour)
		define_colours();
	cbreak();
	noecho();
	nonl();
	keypad(stdscr, TRUE);
	set_escdelay(ESCAPE_MS);
	timeout(WAIT_MS);
	curs_set(0);
	return 0;
}

void xp_screen_close(void)
{
	endwin();
	delscreen(g_steal_pointer(&terminal));
}

void xp_screen_abandon(void)
{
	if (!terminal)
		return;
	endwin();
	fputs("xprof: out of memory\n", stderr);
}

static void set_look(struct xp_look look)
{
	attr_set((look.bold ? A_BOLD : 0) | (look.dim ? A_DIM : 0) |
			 (look.reverse ? A_REVERSE : 0) | (look.underline ? A_UNDERLINE : 0),
		 (short)(colour ? look.fill : 0), NULL);
}

/* Takes the escape sequence of a style, and returns what follows it. */
static const char *take_style(const char *at, struct xp_look look)
{
	char *end = (char *)at + 1;

	set_look(look);
	do {
		long code = strtol(end + 1, &end, 10);

		if (code == 1 || (code == 2 && !look.reverse))
			attr_on(code == 1 ? A_BOLD : A_DIM, NULL);
		else if (code >= 30 && code <= 37 && colour && !look.reverse)
			color_set((short)(FIRST_INK_PAIR + code - 30), NULL);
	} while (*end == ';');
	return end + 1;
}

/* A character that the locale lacks keeps its width, or the columns after it would move. */
static void put(int y, int x, int width, int shift, struct xp_look look, const char *text)
{
	int end = MIN(x + width, COLS), column = x - shift;

	if (move(y, x) == ERR)
		return;
	set_look(look);
	for (int i = x; i < end; i++)
		addch(' ');
	while (*text) {
		gunichar c = g_utf8_get_char(text);
		int size = g_unichar_iszerowidth(c) ? 0 : 1 + g_unichar_iswide(c);

		if (*text == '\033') {
			text = take_style(text, look);
			continue;
		}
		if (column + size > end)
			break;
		/* Marks of direction and the like could reorder the line. */
		if (column + !!size > x && wcwidth((wchar_t)c) == size &&
		    g_unichar_type(c) != G_UNICODE_FORMAT)
			mvaddnwstr(y, column, &(wchar_t){ (wchar_t)c }, 1);
		else if (column >= x && size)
			mvaddnstr(y, column, "??", size);
		column += size;
		text = g_utf8_next_char(text);
	}
}

void xp_screen_text(int y, int x, int width, struct xp_look look, const char *text)
{
	g_autofree char *printable = xp_text_printable(text);

	put(y, x, width, 0, look, printable);
}

void xp_screen_line(int y, int shift, struct xp_look look, const char *line)
{
	put(y, 0, COLS, shift, look, line);
}

struct xp_area xp_screen_begin(void)
{
	erase();
	return (struct xp_area){ 0, LINES, COLS };
}

/* Free the lines with g_strfreev(). */
static char **wrap(const char *text)
{
	g_autofree char *printable = xp_text_printable(text);
	g_autofree char *wrapped = xp_text_wrap(printable, 0, COLS);

	return g_strsplit(wrapped, "\n", 0);
}

void xp_screen_paragraph(struct xp_area area, struct xp_look look, const char *text)
{
	g_auto(GStrv) lines = wrap(text);

	for (int i = 0; i < area.height && lines[i]; i++)
		xp_screen_line(area.top + i, 0, look, lines[i]);
}

static void show_with(const char *message)
{
	g_auto(GStrv) lines = wrap(message ? message : "");
	int height = MIN((int)g_strv_length(lines), LINES);

	for (int i = 0; i < height; i++)
		xp_screen_line(LINES - height + i, 0, XP_LOOK(.bold = true, .reverse = true),
			       lines[i]);
	refresh();
}

void xp_screen_show(void)
{
	show_with(notice);
}

void xp_screen_say(const char *message, bool passing)
{
	if (passing) {
		show_with(message);
	} else {
		g_free(notice);
		notice = g_strdup(message);
	}
}

static int press_of(wint_t key, bool is_special)
{
	static const struct {
		wint_t special, character;
		enum xp_press press;
	} names[] = {
		{ KEY_UP, CONTROL('P'), XP_PRESS_UP },
		{ KEY_DOWN, CONTROL('N'), XP_PRESS_DOWN },
		{ KEY_LEFT, WEOF, XP_PRESS_LEFT },
		{ KEY_RIGHT, WEOF, XP_PRESS_RIGHT },
		{ KEY_PPAGE, CONTROL('B'), XP_PRESS_PAGE_UP },
		{ KEY_NPAGE, CONTROL('F'), XP_PRESS_PAGE_DOWN },
		{ KEY_HOME, WEOF, XP_PRESS_HOME },
		{ KEY_END, WEOF, XP_PRESS_END },
		{ KEY_ENTER, '\r', XP_PRESS_ENTER },
		{ WEOF, '\n', XP_PRESS_ENTER },
		{ WEOF, '\033', XP_PRESS_ESCAPE },
		{ KEY_BACKSPACE, '\b', XP_PRESS_BACKSPACE },
		{ WEOF, '\177', XP_PRESS_BACKSPACE },
	};

	for (size_t i = 0; i < G_N_ELEMENTS(names); i++)
		if (key == (is_special ? names[i].special : names[i].character))
			return names[i].press;
	return is_special || !key || key >= XP_PRESS_NONE ? XP_PRESS_REDRAW : (int)key;
}

int xp_screen_read(void)
{
	struct pollfd input = { STDIN_FILENO, POLLIN, 0 };
	wint_t key;
	int kind = interrupted ? ERR : get_wch(&key);

	if (interrupted ||
	    (kind == ERR && poll(&input, 1, 0) > 0 && (input.revents & (POLLHUP | POLLERR))))
		return XP_PRESS_QUIT;
	if (kind == ERR)
		return XP_PRESS_NONE;
	if (kind == OK && key == CONTROL('L'))
		clearok(curscr, TRUE);
	if (kind == OK || key != KEY_RESIZE)
		g_clear_pointer(&notice, g_free);
	return press_of(key, kind == KEY_CODE_YES);
}
