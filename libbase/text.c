#include "libbase/text.h"

#include <glib.h>
#include <inttypes.h>
#include <stdio.h>
#include <string.h>

char *xp_text_printable(const char *text)
{
	const char *plain = text;
	g_autofree char *valid = NULL;
	GString *out;

	while (g_ascii_isprint(*plain))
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

char *xp_text_shell_word(const char *word)
{
	size_t plain = strspn(word, G_CSET_a_2_z G_CSET_A_2_Z G_CSET_DIGITS "+-_.,/:=@%");

	return plain && !word[plain] ? g_strdup(word) : g_shell_quote(word);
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
	else
		snprintf(figure.text, sizeof(figure.text), "%.3g ms", (double)ns / 1e6);
	return figure;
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
