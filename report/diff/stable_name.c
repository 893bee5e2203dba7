#include "report/diff/stable_name.h"

#include <glib.h>
#include <string.h>

static const char *const clone_marks[] = { ".constprop.",   ".isra.",	   ".part.",
					   ".lto_priv.",    ".llvm.",	   ".__uniq.",
					   ".specialized.", ".localalias." };

char *xp_stable_symbol(const char *symbol)
{
	GString *stable = g_string_new(NULL);

	for (const char *at = symbol; *at;) {
		const char *rest = at;

		for (size_t i = 0; *at == '.' && at > symbol && i < G_N_ELEMENTS(clone_marks);
		     i++) {
			size_t length = strlen(clone_marks[i]);

			if (!strncmp(at, clone_marks[i], length) && g_ascii_isdigit(at[length]))
				rest = at + length + strspn(at + length, G_CSET_DIGITS);
		}
		if (rest > at && (!*rest || *rest == '.'))
			at = rest;
		else
			g_string_append_c(stable, *at++);
	}
	return g_string_free(stable, FALSE);
}

char *xp_stable_script_name(const char *name)
{
	/* "JS:*parse /src/app.js:12:5", whose sign is its tier; and "py::parse:/src/app.py". */
	static const char pattern[] =
		"^(?|(?:JS|LazyCompile|Function|Script|Eval):[*~^+]?'?(.*?) (?:.*/)?(.*?):\\d+:\\d+"
		"|py::(.*?):(?:.*/)?(.*))$";
	static GRegex *script;

	if (!script)
		script = g_regex_new(pattern, G_REGEX_RAW, 0, NULL);
	return g_regex_replace(script, name, -1, 0, "\\1 \\2", 0, NULL);
}
