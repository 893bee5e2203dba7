/* The terminal. Only screen.c knows curses. A process has one screen. */
#ifndef XP_REPORT_BROWSE_SCREEN_H
#define XP_REPORT_BROWSE_SCREEN_H

#include <stdbool.h>

#include "libbase/error.h"

/* A key that is pressed is one of these, or else a Unicode character. */
enum xp_press {
	XP_PRESS_NONE = 0x110000, /* the time ran out */
	XP_PRESS_REDRAW,
	XP_PRESS_QUIT, /* a signal, or the terminal is gone */
	XP_PRESS_UP,
	XP_PRESS_DOWN,
	XP_PRESS_LEFT,
	XP_PRESS_RIGHT,
	XP_PRESS_PAGE_UP,
	XP_PRESS_PAGE_DOWN,
	XP_PRESS_HOME,
	XP_PRESS_END,
	XP_PRESS_ENTER,
	XP_PRESS_ESCAPE,
	XP_PRESS_BACKSPACE,
};

/* A background. Where there is no colour, it is left out. */
enum xp_fill {
	XP_FILL_NONE,
	XP_FILL_GREY,
	XP_FILL_GAIN,
	XP_FILL_LOSS,
	XP_FILL_SOUGHT,
	XP_FILL_KERNEL,
	XP_FILL_CODE, /* the first of XP_CODE_FILLS, which only tell neighbours apart */
	XP_CODE_FILLS = 6
};

struct xp_look {
	bool bold, dim, reverse, underline;
	enum xp_fill fill;
};

#define XP_LOOK(...) ((struct xp_look){ .fill = XP_FILL_NONE, __VA_ARGS__ })

/* Some whole lines of the screen. */
struct xp_area {
	int top, height, width;
};

/* Fails unless stdin and stdout are a terminal; `instead` is the command for a script. */
int xp_screen_check(const char *command, const char *instead, struct xp_error *err);

/*
 * From now on a signal that would end the process gives XP_PRESS_QUIT. A second one ends it in the
 * middle of its work, unless it is `patient` since it has files to remove.
 */
void xp_screen_catch_signals(bool patient);

int xp_screen_open(struct xp_error *err);
void xp_screen_close(void);

/* For xp_memory_limit_enforce(). */
void xp_screen_abandon(void);

/* Starts a picture, and returns the whole screen. */
struct xp_area xp_screen_begin(void);
void xp_screen_show(void);

/* Draws any bytes as text, cut or padded to `width` columns. */
void xp_screen_text(int y, int x, int width, struct xp_look look, const char *text);

/* The same, broken at spaces. */
void xp_screen_paragraph(struct xp_area area, struct xp_look look, const char *text);

/* Draws a line of a sheet in its styles, without its first `shift` columns. */
void xp_screen_line(int y, int shift, struct xp_look look, const char *line);

/*
 * A passing message is shown at once, for work that takes long. Any other lies over the foot of
 * each picture until a key is pressed.
 */
void xp_screen_say(const char *message, bool passing);

/* Waits a fraction of a second for a key. */
int xp_screen_read(void);

#endif
