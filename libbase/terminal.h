/* Stdout as a place for people: width, colour and a pager, all only on a terminal. */
#ifndef XP_BASE_TERMINAL_H
#define XP_BASE_TERMINAL_H

#include <stdbool.h>
#include <stdio.h>

struct xp_terminal {
	FILE *out;
	int width; /* 0: no limit */
	bool colour;
};

enum xp_style {
	XP_PLAIN,
	XP_BOLD,
	XP_DIM,
	XP_HOT,
	XP_WARM,
	XP_COLD,
	XP_WARNING
};

void xp_terminal_open(struct xp_terminal *terminal, bool pager);

/* Waits for the pager. */
void xp_terminal_close(struct xp_terminal *terminal);

/* Starts or ends some text in a style. */
void xp_terminal_style(const struct xp_terminal *terminal, enum xp_style style, bool start);

void xp_terminal_put(const struct xp_terminal *terminal, enum xp_style style, const char *text);

/* Any text as a paragraph that fits the width, with `mark` before its first line. */
void xp_terminal_paragraph(const struct xp_terminal *terminal, enum xp_style style,
			   const char *mark, const char *sentence);

#endif
