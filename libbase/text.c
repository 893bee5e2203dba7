#include "libbase/text.h"

#include "libbase/clock.h"

#include <inttypes.h>
#include <math.h>
#include <stdio.h>
#include <string.h>

char *xp_text_printable(const char *text)
{
	const char *plain = text;
	g_autofree char *valid = NULL;
	GString *out;

	while (*plain >= ' ' && *plain <= '~')
		plain++;
	if (!*plain)
		return g_strdup(text);

	valid = g_utf8_make_valid(text, -1);
	out = g_string_new(NULL);
	for (const char *at = valid; *at; at = g_utf8_next_char(at)) {
		gunichar c = g_utf8_get_char(at);

		g_string_append_unichar(out, g_unichar_iscntrl(c) ? 0xfffd : c);
	}
	return g_string_free(out, FALSE);
}

char *xp_text_printable_with_tabs(const char *text)
{
	g_auto(GStrv) parts = g_strsplit(text, "\t", -1);

	for (char **part = parts; *part; part++) {
		g_autofree char *raw = *part;

		*part = xp_text_printable(raw);
	}
	return g_strjoinv("\t", parts);
}

char *xp_text_vprintable(const char *format, va_list args)
{
	g_autofree char *text = g_strdup_vprintf(format, args);

	return xp_text_printable(text);
}

void xp_texts_add(GPtrArray *texts, const char *format, ...)
{
	va_list args;

	va_start(args, format);
	g_ptr_array_add(texts, g_strdup_vprintf(format, args));
	va_end(args);
}

char *xp_text_shell_word(const char *word)
{
	size_t plain = strspn(word, G_CSET_a_2_z G_CSET_A_2_Z G_CSET_DIGITS "+-_.,/:=@%");

	return plain && !word[plain] ? g_strdup(word) : g_shell_quote(word);
}

char *xp_text_command_line(char *const *argv)
{
	GString *line = g_string_new(NULL);

	for (; *argv; argv++) {
		g_autofree char *word = xp_text_shell_word(*argv);

		g_string_append_printf(line, "%s%s", line->len ? " " : "", word);
	}
	return g_string_free(line, FALSE);
}

const char *xp_text_item_end(const char *at)
{
	for (int depth = 0; *at && (*at != ',' || depth > 0); at++) {
		if (g_str_has_prefix(at, "operator"))
			at += strlen("operator") + strspn(at + strlen("operator"), "<=>-") - 1;
		else
			depth += (*at == '(' || *at == '<') - (*at == ')' || *at == '>');
	}
	return at;
}

char *xp_text_csv(const char *text)
{
	g_autofree char *printable = xp_text_printable(text);
	GString *field = g_string_new(printable);
	char first = printable[strspn(printable, " ")];

	if (first && strchr("=+-@", first))
		g_string_prepend_c(field, '\'');
	if (strpbrk(printable, ",;\"")) {
		g_string_replace(field, "\"", "\"\"", 0);
		g_string_append_c(g_string_prepend_c(field, '"'), '"');
	}
	return g_string_free(field, FALSE);
}

static int width_at(const char *at)
{
	gunichar c = g_utf8_get_char(at);

	if (c < 0x80)
		return 1;
	return g_unichar_iszerowidth(c) ? 0 : 1 + g_unichar_iswide(c);
}

int xp_text_width(const char *text)
{
	int width = 0;

	for (; *text && !(*text & 0x80); text++)
		width++;
	for (; *text; text = g_utf8_next_char(text))
		width += width_at(text);
	return width;
}

/* The end of the longest start of `text` that fits. */
static const char *fitting(const char *text, int width)
{
	for (; *text && (width -= width_at(text)) >= 0;)
		text = g_utf8_next_char(text);
	return text;
}

char *xp_text_elide(const char *text, int width)
{
	int room = MAX(width - 3, 0), tail_room = room / 3;
	const char *head, *tail = text + strlen(text);

	if (xp_text_width(text) <= width)
		return g_strdup(text);
	head = fitting(text, room - tail_room);
	while ((tail_room -= width_at(g_utf8_prev_char(tail))) >= 0)
		tail = g_utf8_prev_char(tail);
	return g_strdup_printf("%.*s...%s", (int)(head - text), text, tail);
}

char *xp_text_wrap(const char *text, int indent, int width)
{
	GString *out = g_string_new(NULL);

	for (const char *end; width > indent + 1 && *(end = fitting(text, width - indent));) {
		const char *space = memrchr(text, ' ', (size_t)(end - text) + 1);

		if (space && space > text)
			end = space;
		g_string_append_printf(out, "%.*s\n%*s", (int)(end - text), text, indent, "");
		text = end + (*end == ' ');
	}
	return g_string_free(g_string_append(out, text), FALSE);
}

struct xp_figure xp_text_count(uint64_t count)
{
	struct xp_figure figure = { 0 };
	char digits[24];
	int length = snprintf(digits, sizeof(digits), "%" PRIu64, count);

	for (int i = 0, out = 0; i < length; i++) {
		if (i && (length - i) % 3 == 0)
			figure.text[out++] = ',';
		figure.text[out++] = digits[i];
	}
	return figure;
}

struct xp_figure xp_text_duration(uint64_t ns)
{
	struct xp_figure figure;
	uint64_t s = ns / 1000000000;

	if (s >= 3600)
		snprintf(figure.text, sizeof(figure.text), "%" PRIu64 " h %02d min", s / 3600,
			 (int)(s / 60 % 60));
	else if (s >= 100)
		snprintf(figure.text, sizeof(figure.text), "%d min %02d s", (int)(s / 60),
			 (int)(s % 60));
	else if (ns >= 999500000)
		snprintf(figure.text, sizeof(figure.text), "%.2f s", (double)ns / 1e9);
	else if (ns >= 999500 || !ns)
		snprintf(figure.text, sizeof(figure.text), "%.3g ms", (double)ns / 1e6);
	else if (ns >= 1000)
		snprintf(figure.text, sizeof(figure.text), "%.3g us", (double)ns / 1e3);
	else
		snprintf(figure.text, sizeof(figure.text), "%d ns", (int)ns);
	return figure;
}

static struct xp_figure printed(const char *format, double value)
{
	struct xp_figure figure = { "n/a" };

	/* Adding zero turns -0 into 0. */
	if (isfinite(value))
		g_ascii_formatd(figure.text, sizeof(figure.text), format, value + 0.0);
	return figure;
}

static struct xp_figure with_sign(double value, struct xp_figure (*format)(uint64_t size))
{
	struct xp_figure figure;

	if (!(fabs(value) < 0x1p63))
		return printed("%.4g", value);
	snprintf(figure.text, sizeof(figure.text), "%s%.30s", value <= -0.5 ? "-" : "",
		 format((uint64_t)(fabs(value) + 0.5)).text);
	return figure;
}

struct xp_figure xp_text_number(double value)
{
	return fabs(value) < 999.95 ? printed("%.4g", value) : with_sign(value, xp_text_count);
}

struct xp_figure xp_text_signed_duration(double ns)
{
	/* A time for each unit of work can be a part of a nanosecond. */
	if (fabs(ns) >= 1e-4 && fabs(ns) < 100) {
		struct xp_figure figure = printed("%.3g", ns);

		g_strlcat(figure.text, " ns", sizeof(figure.text));
		return figure;
	}
	return with_sign(ns, xp_text_duration);
}

struct xp_figure xp_text_signed_size(double bytes)
{
	return with_sign(bytes, xp_text_size);
}

struct xp_figure xp_text_ratio(double value)
{
	if (value != 0 && fabs(value) < 0.001)
		return printed("%.2e", value);
	return fabs(value) < 1000 ? printed("%.4f", value) : xp_text_number(value);
}

struct xp_figure xp_text_plain(double value)
{
	if (!isfinite(value))
		return (struct xp_figure){ "" };
	return printed(fabs(value) >= 1e9 && fabs(value) < 0x1p64 ? "%.0f" : "%.9g", value);
}

struct xp_figure xp_text_percent(double share)
{
	struct xp_figure figure;

	if (share > 0 && share < 0.0005)
		g_strlcpy(figure.text, "<0.1%", sizeof(figure.text));
	else
		snprintf(figure.text, sizeof(figure.text), "%.1f%%",
			 share < 1 ? MIN(share * 100, 99.9) : share * 100);
	return figure;
}

struct xp_figure xp_text_size(uint64_t bytes)
{
	g_autofree char *text = g_format_size_full(bytes, G_FORMAT_SIZE_IEC_UNITS);
	g_autofree char *plain = g_str_to_ascii(text, "C"); /* its space is a no-break one */
	struct xp_figure figure;

	g_strlcpy(figure.text, plain, sizeof(figure.text));
	return figure;
}

struct xp_figure xp_text_moment(uint64_t unix_ns)
{
	time_t seconds = (time_t)(unix_ns / XP_SECOND);
	struct xp_figure figure = { "" };
	struct tm local;

	if (localtime_r(&seconds, &local))
		strftime(figure.text, sizeof(figure.text), "%F %T", &local);
	return figure;
}

struct xp_figure xp_text_instant(uint64_t unix_ns)
{
	struct xp_figure figure = xp_text_moment(unix_ns);
	int ms = (int)(unix_ns % XP_SECOND / XP_MS);

	if (ms)
		g_snprintf(figure.text, sizeof(figure.text), "%s.%03d",
			   xp_text_moment(unix_ns).text, ms);
	return figure;
}

struct xp_figure xp_text_clock(uint64_t unix_ns)
{
	struct xp_figure figure;

	g_strlcpy(figure.text, xp_text_instant(unix_ns).text + sizeof("2026-01-05"),
		  sizeof(figure.text));
	return figure;
}

struct xp_figure xp_text_offset(uint64_t ns)
{
	struct xp_figure figure;
	uint64_t ms = (ns + XP_MS / 2) / XP_MS;

	snprintf(figure.text, sizeof(figure.text), "+%" PRIu64 ".%03ds", ms / 1000,
		 (int)(ms % 1000));
	return figure;
}
