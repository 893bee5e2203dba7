/* Text for people: names that came from a profiled program, and figures. */
#ifndef XP_BASE_TEXT_H
#define XP_BASE_TEXT_H

#include <glib.h>
#include <stdarg.h>
#include <stdint.h>

/* A copy in valid UTF-8 with each control character replaced by U+FFFD. Free it with g_free(). */
char *xp_text_printable(const char *text);
char *xp_text_printable_with_tabs(const char *text);
char *xp_text_vprintable(const char *format, va_list args) __attribute__((format(printf, 1, 0)));

/* Adds a new string to an array that frees its strings. */
void xp_texts_add(GPtrArray *texts, const char *format, ...) G_GNUC_PRINTF(2, 3);

/* As a shell would need them typed. Free each result with g_free(). */
char *xp_text_shell_word(const char *word);
char *xp_text_command_line(char *const *argv);

/* The end of a list's first item: a comma outside the brackets of a C++ name. */
const char *xp_text_item_end(const char *at);

/* One field of CSV, which no spreadsheet takes for a formula. Free it with g_free(). */
char *xp_text_csv(const char *text);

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

/* "40 us", "850 ms", "12.3 s", "2 h 05 min" */
struct xp_figure xp_text_duration(uint64_t ns);

/* "1.5 MiB" */
struct xp_figure xp_text_size(uint64_t bytes);

/* "2026-01-05 03:10:00", in local time. */
struct xp_figure xp_text_moment(uint64_t unix_ns);

/* The same with its milliseconds, if it has any: "2026-01-05 03:10:00.250". */
struct xp_figure xp_text_instant(uint64_t unix_ns);

/* That without its date: "03:10:00.250". */
struct xp_figure xp_text_clock(uint64_t unix_ns);

/* "+1.250s", as --since takes it. */
struct xp_figure xp_text_offset(uint64_t ns);

/* These take negative numbers, and give "n/a" for NaN: "-1,234" or "12.5"; "-850 ms"; "0.0312". */
struct xp_figure xp_text_number(double value);
struct xp_figure xp_text_signed_duration(double ns);
struct xp_figure xp_text_signed_size(double bytes);
struct xp_figure xp_text_ratio(double value);

/* For programs: whole numbers in full, others to nine digits, in no locale; "" for NaN. */
struct xp_figure xp_text_plain(double value);

/* "99.5%"; rounding never makes a part look like none or all. */
struct xp_figure xp_text_percent(double share);

static inline const char *xp_plural(uint64_t count)
{
	return count == 1 ? "" : "s";
}

#endif
