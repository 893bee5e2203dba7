#include "libevents/word.h"

#include <errno.h>
#include <string.h>
#include <sys/stat.h>

enum {
	MAX_FILE_MIB = 4
};

int xp_word_read_file(const char *path, char **text, struct xp_error *err)
{
	g_autoptr(GError) error = NULL;
	g_autofree char *bytes = NULL;
	struct stat status;
	gsize length;

	if (!stat(path, &status) &&
	    (!S_ISREG(status.st_mode) || status.st_size > (off_t)MAX_FILE_MIB << 20))
		return xp_refuse(err, -EINVAL, "%s must be a regular file of at most %d MiB", path,
				 MAX_FILE_MIB);
	if (!g_file_get_contents(path, &bytes, &length, &error))
		return xp_refuse(err, -EINVAL, "%s", error->message);
	if (!g_utf8_validate_len(bytes, length, NULL))
		return xp_refuse(err, -EINVAL, "%s is not UTF-8 text", path);
	*text = g_steal_pointer(&bytes);
	return 0;
}

char *xp_word_plain(const char *text)
{
	static const char *const plainer[][2] = { { "\u2212", "-" }, { "\u2013", "-" },
						  { "\u00d7", "*" }, { "\u00a0", " " },
						  { "\ufeff", "" },  { "\r\n", "\n" },
						  { "\r", "\n" } };
	GString *plain = g_string_sized_new(strlen(text));

	/* In one pass: g_string_replace() moves the rest of a file for each of its CRs. */
	while (*text) {
		size_t same = strcspn(text, "\xe2\xc3\xc2\xef\r"), i = 0; /* their first bytes */

		g_string_append_len(plain, text, (gssize)same);
		text += same;
		while (i < G_N_ELEMENTS(plainer) &&
		       strncmp(text, plainer[i][0], strlen(plainer[i][0])) != 0)
			i++;
		if (i < G_N_ELEMENTS(plainer)) {
			g_string_append(plain, plainer[i][1]);
			text += strlen(plainer[i][0]);
		} else if (*text) {
			g_string_append_c(plain, *text++);
		}
	}
	return g_string_free(plain, FALSE);
}

static char fold(char c)
{
	return (char)(c == '_' ? '-' : g_ascii_tolower(c));
}

char *xp_word_fold(const char *name)
{
	return g_strdelimit(g_ascii_strdown(name, -1), "_", '-');
}

bool xp_word_is(const char *a, const char *b)
{
	for (; *a && fold(*a) == fold(*b); a++)
		b++;
	return !*a && !*b;
}

bool xp_word_in(char *const *names, const char *name)
{
	for (; names && *names; names++)
		if (xp_word_is(*names, name))
			return true;
	return false;
}

bool xp_word_number(const char *text, uint64_t *number)
{
	char *end;
	uint64_t value;

	errno = 0;
	value = g_ascii_strtoull(text, &end, g_ascii_strncasecmp(text, "0x", 2) ? 10 : 16);
	if (!g_ascii_isdigit(*text) || *end || errno == ERANGE)
		return false;
	*number = value;
	return true;
}

bool xp_word_raw_code(const char *text, uint64_t *code)
{
	guint64 value;

	if (fold(*text) != 'r' ||
	    !g_ascii_string_to_unsigned(text + (g_ascii_strncasecmp(text, "r0x", 3) ? 1 : 3), 16, 0,
					UINT64_MAX, &value, NULL))
		return false;
	*code = value;
	return true;
}

/*
 * The slash that closes the terms which `slash` opens; NULL if it divides instead. Before a comma
 * terms have a value or are all one word, and after them come only modifiers.
 */
static const char *terms_end(const char *slash)
{
	const char *close = strchr(slash + 1, '/');
	const char *after = close ? close + 1 + strspn(close + 1, ":ukhpUKPGHIDe") : NULL;

	if (!close || g_ascii_isalnum(*after) || strcspn(slash, "{}()") < (size_t)(close - slash) ||
	    strspn(slash + 1, "1248") == strcspn(slash + 1, ":,")) /* mem:ADDRESS/LENGTH */
		return NULL;
	/* "a/b, x = c / d" has two divisions. */
	return after[strspn(after, " \t")] && !strchr(",})+-*/", after[strspn(after, " \t")]) ?
		       NULL :
		       close;
}

char **xp_word_split(const char *text)
{
	g_autofree char *list = xp_word_plain(text);
	GPtrArray *items = g_ptr_array_new();
	const char *start = list;
	int depth = 0;

	for (const char *at = list;; at++) {
		bool after_name = at > list && (g_ascii_isalnum(at[-1]) || at[-1] == '*');
		const char *close = *at == '/' && after_name ? terms_end(at) : NULL;
		g_autofree char *item = NULL;

		at = close ? close : at;
		depth += (*at == '{' || *at == '(') - (*at == '}' || *at == ')');
		if (*at && (*at != ',' || depth > 0))
			continue;
		item = g_strstrip(g_strndup(start, (size_t)(at - start)));
		if (*item)
			g_ptr_array_add(items, g_steal_pointer(&item));
		start = at + 1;
		if (!*at)
			break;
	}
	g_ptr_array_add(items, NULL);
	return (char **)g_ptr_array_free(items, FALSE);
}

static size_t edit_distance(const char *typed, const char *name, size_t length)
{
	g_autofree size_t *row = g_new(size_t, length + 1);

	for (size_t j = 0; j <= length; j++)
		row[j] = j;
	for (; *typed; typed++) {
		size_t diagonal = row[0]++;

		for (size_t j = 1; j <= length; j++) {
			size_t replace = diagonal + (fold(*typed) != fold(name[j - 1]));

			diagonal = row[j];
			row[j] = MIN(replace, MIN(row[j], row[j - 1]) + 1);
		}
	}
	return row[length];
}

void xp_nearest_offer(struct xp_nearest *nearest, const char *name)
{
	size_t limit = *nearest->name ? nearest->distance : strlen(nearest->typed) / 3 + 2;
	size_t distance = edit_distance(nearest->typed, name, strlen(name));

	if (distance >= limit)
		return;
	nearest->distance = distance;
	g_strlcpy(nearest->name, name, sizeof(nearest->name));
}
