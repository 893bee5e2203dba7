#include "report/symbols/runtime_sources.h"

#include <glob.h>
#include <string.h>

#include "libbase/text.h"
#include "report/model/machinery.h"

#define WORD_CHARACTERS G_CSET_a_2_z G_CSET_A_2_Z G_CSET_DIGITS "_"

enum verdict {
	UNCHECKED,
	FITS,
	MISFITS,
	VERDICTS
};

/* What a function's first line looks like. */
static const struct {
	uint32_t lead;	       /* its name may come so many lines of code before that */
	const char *unchecked; /* such a line need not have the name */
	const char *made_up;   /* nor need any line have such a name; or NULL */
} beginnings[XP_LANGUAGES] = {
	[XP_NO_LANGUAGE] = { 0, "", NULL },
	[XP_PYTHON] = { 0, "^\\s*@", NULL },
	/*
	 * The line is that of the first statement. A bridge method has that of its class's
	 * modifiers, and the accessors that Kotlin and Lombok make have their field's.
	 */
	[XP_JAVA] = { 30,
		      "\\b(class|interface|enum|record)\\b|new \\w.*\\{|^\\s*[@{]|"
		      "^(\\s*(public|abstract|final))+$",
		      "^(get|set|is)[A-Z]" },
	/* A function may have the name of what it is assigned to, and a constructor its class's. */
	[XP_JAVASCRIPT] = { 2, "\\bconstructor\\b|\\bfunction\\W*\\(|=>|]\\s*\\(", NULL },
};

void xp_runtime_source_places(const char *path, GPtrArray *places)
{
	glob_t roots = { 0 };

	if (*path == '/')
		return;
	glob("{src,lib,{,*/}src/{main,test}/{java,kotlin,scala,groovy,python}}",
	     GLOB_BRACE | GLOB_ONLYDIR, NULL, &roots);
	for (size_t i = 0; i < roots.gl_pathc; i++)
		g_ptr_array_add(places, g_build_filename(roots.gl_pathv[i], path, NULL));
	globfree(&roots);
}

bool xp_runtime_source_is_file(const char *path)
{
	return *path != '<' && !g_str_has_prefix(path, "node:");
}

static bool has_word(const char *text, const char *word)
{
	for (const char *at = text; (at = strstr(at, word)); at++)
		if ((at == text || !strchr(WORD_CHARACTERS, at[-1])) &&
		    !strspn(at + strlen(word), WORD_CHARACTERS))
			return true;
	return false;
}

static enum verdict check(const struct xp_profile *profile, const struct xp_function *function,
			  const GPtrArray *lines)
{
	enum xp_language language = xp_image_language(&XP_IMAGE(profile, function->image)->info);
	const char *dot = strrchr(function->symbol, '.'), *name = dot ? dot + 1 : function->symbol;
	uint32_t first = function->entry.line;

	/* The runtime makes up such names as <lambda> and lambda$main$0. */
	if (!first || first > lines->len || !*name || name[strspn(name, WORD_CHARACTERS)])
		return UNCHECKED;
	for (uint32_t line = first, passed = 0; line && passed <= beginnings[language].lead;
	     line--) {
		const char *text = lines->pdata[line - 1];

		if (has_word(text, name))
			return FITS;
		passed += line == first || !strchr("/*", text[strspn(text, " \t")]);
	}
	if (beginnings[language].made_up &&
	    g_regex_match_simple(beginnings[language].made_up, name, G_REGEX_RAW, 0))
		return UNCHECKED;
	return g_regex_match_simple(beginnings[language].unchecked, lines->pdata[first - 1],
				    G_REGEX_RAW, 0) ?
		       UNCHECKED :
		       MISFITS;
}

static uint32_t last_line(const struct xp_profile *profile, const char *path)
{
	uint32_t last = 0;

	/* Kotlin numbers the lines of inline functions on from the end of the calling file. */
	if (g_str_has_suffix(path, ".kt"))
		return 0;
	for (guint i = 0; i < profile->places->len; i++)
		if (XP_PLACE(profile, i)->source.file == path)
			last = MAX(last, XP_PLACE(profile, i)->source.line);
	return last;
}

bool xp_runtime_source_fits(const struct xp_profile *profile, const char *path, const char *found,
			    const GPtrArray *lines, GPtrArray *warnings)
{
	uint32_t counts[VERDICTS] = { 0 }, last = last_line(profile, path);
	g_autofree char *why = NULL;

	for (guint i = 0; i < profile->functions->len; i++) {
		const struct xp_function *function = XP_FUNCTION(profile, i);
		enum verdict verdict = function->of_runtime && function->scope == path ?
					       check(profile, function, lines) :
					       UNCHECKED;

		if (!counts[verdict]++ && verdict == MISFITS)
			why = g_strdup_printf("%s does not have %s at line %u", found,
					      function->symbol, function->entry.line);
	}
	/* V8 puts the return from a module on the empty line after its last. */
	if (!why && last > lines->len + 1)
		why = g_strdup_printf("%s has no line %u", found, last);
	if (counts[MISFITS] > counts[FITS] || last > lines->len + 1) {
		xp_texts_add(
			warnings,
			"%s, so it is not the file that ran. --source-map OLD=NEW says where that is.",
			why);
		return false;
	}
	if (why)
		xp_texts_add(warnings, "%s, so these may be the wrong lines.", why);
	else if (!counts[FITS] && !strchr(path, '/'))
		xp_texts_add(warnings, "Only its name says that %s is the file that ran.", found);
	return true;
}
