#include "tests/compose/words.h"

#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "libbase/clock.h"

static unsigned line_number;

void refuse(const char *format, ...)
{
	va_list args;

	va_start(args, format);
	fprintf(stderr, "compose: line %u: %s\n", line_number, g_strdup_vprintf(format, args));
	va_end(args);
	_Exit(1);
}

char *read_line(void)
{
	static char *line;
	static size_t size;

	line_number++;
	return getline(&line, &size, stdin) > 0 ? g_strstrip(line) : NULL;
}

const char *unescape(const char *text)
{
	g_autofree char *plain = strchr(text, '\\') ? g_strcompress(text) : NULL;
	static GStringChunk *texts; /* GLib's interned strings would leak as they grow */

	texts = texts ? texts : g_string_chunk_new(1 << 12);
	return g_string_chunk_insert_const(texts, plain ? plain : text);
}

static char *cut_word(char **line)
{
	bool quoted = **line == '\'';
	char *word = *line + quoted, *end = word + strcspn(word, quoted ? "'" : " ");

	*line = end + (*end != '\0');
	*line += strspn(*line, " ");
	*end = '\0';
	return word;
}

const char *take_word(char **line)
{
	return unescape(cut_word(line));
}

uint64_t parse_number(const char *text)
{
	char *unit;
	uint64_t number = strtoull(text, &unit, 10);
	double fraction = *unit == '.' ? g_ascii_strtod(unit, &unit) : 0;
	uint64_t scale = g_str_equal(unit, "s") ? XP_SECOND : g_str_equal(unit, "ms") ? XP_MS : 1;

	if (!g_ascii_isdigit(*text) || (scale == 1 && (*unit || fraction > 0)))
		refuse("'%s' is no number", text);
	return number * scale + (uint64_t)(fraction * (double)scale * 2 + 1) / 2;
}

static uint64_t parse_choice(const char *const *choices, const char *text)
{
	for (uint64_t i = 0; choices[i]; i++)
		if (g_str_equal(choices[i], text))
			return i;
	refuse("'%s' is none of the choices", text);
}

static const struct key *find_key(const struct key *keys, const char *name)
{
	while (keys->name && !g_str_equal(keys->name, name))
		keys++;
	if (!keys->name)
		refuse("no key is called %s", name);
	return keys;
}

void take_keys(char **line, const struct key *keys, void *into)
{
	for (size_t length; (length = strspn(*line, G_CSET_a_2_z)) && (*line)[length] == '=';) {
		const struct key *key = find_key(keys, strsep(line, "="));
		const char *value = cut_word(line);

		if (key->is_text)
			G_STRUCT_MEMBER(const char *, into, key->offset) = unescape(value);
		else
			G_STRUCT_MEMBER(uint64_t, into, key->offset) =
				key->choices ? parse_choice(key->choices, value) :
					       parse_number(value);
	}
}

void take_all_keys(char *line, const struct key *keys, void *into)
{
	take_keys(&line, keys, into);
	if (*line)
		refuse("'%s' is not KEY=VALUE", line);
}
