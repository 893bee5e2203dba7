/* Text for people: names that came from a profiled program, and figures. */
#ifndef XP_TEXT_H
#define XP_TEXT_H

#include <stdint.h>

/* A copy in valid UTF-8 with each control character replaced by U+FFFD. Free it with g_free(). */
char *xp_text_printable(const char *text);

/* `word` as a shell would need it typed. Free it with g_free(). */
char *xp_text_shell_word(const char *word);

/* How many terminal columns printable text takes. */
int xp_text_width(const char *text);

/* Printable text cut to `width` columns, with "..." for its middle. Free it with g_free(). */
char *xp_text_elide(const char *text, int width);

/*
 * Breaks printable text at spaces, for printing from column `indent` up to column `width`;
 * 0 for no limit. Free it with g_free().
 */
char *xp_text_wrap(const char *text, int indent, int width);

/* Returned by value, so that several fit in one printf(). */
struct xp_figure {
	char text[40];
};

/* "1,234,567" */
struct xp_figure xp_text_count(uint64_t count);

/* "850 ms", "12.3 s", "2 h 05 min" */
struct xp_figure xp_text_duration(uint64_t ns);

/* "99.5%"; rounding never makes a part look like none or all. */
struct xp_figure xp_text_percent(double share);

static inline const char *xp_plural(uint64_t count)
{
	return count == 1 ? "" : "s";
}

#endif
