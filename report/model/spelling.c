#include "report/model/spelling.h"

#include <glib.h>
#include <libiberty/demangle.h>
#include <string.h>

enum {
	/* The demangler's own guard stops at 1,024 bytes, which templates often pass. */
	UNGUARDED_BYTES = 8192,
	MOST_COMPONENTS = 16 /* of a `short_file` */
};

static bool is_d(const char *symbol)
{
	return g_str_has_prefix(symbol, "_D") &&
	       (g_ascii_isdigit(symbol[2]) || !strcmp(symbol, "_Dmain"));
}

/* The dot of a PowerPC entry point, and a suffix such as "@plt", are no part of the mangling. */
static char *demangle(const char *symbol, int options)
{
	const char *start = symbol + strspn(symbol, ".$"), *end = strchrnul(start, '@');
	bool is_cxx = g_str_has_prefix(symbol, "_Z");
	g_autofree char *mangled = g_strndup(start, (size_t)(end - start));
	/* GLib's allocator is malloc. */
	g_autofree char *name = cplus_demangle(
		mangled,
		options | DMGL_ANSI | (is_d(symbol) ? DMGL_DLANG : 0) |
			(is_cxx && strlen(symbol) < UNGUARDED_BYTES ? DMGL_NO_RECURSE_LIMIT : 0));
	g_autofree char *prefix = g_strndup(symbol, (size_t)(start - symbol));

	return name ? g_strconcat(prefix, name, end, NULL) : g_strdup(symbol);
}

char *xp_spell_bare(const char *symbol)
{
	char *name = demangle(symbol, 0);

	/* D's demangler always gives the parameters. They are the last parentheses. */
	if (is_d(symbol) && strrchr(name, ')')) {
		char *at = strrchr(name, ')');

		for (int depth = 1; depth && at > name;) {
			at--;
			depth += (*at == ')') - (*at == '(');
		}
		if (at > name)
			*at = '\0';
	}
	return name;
}

char *xp_spell(const char *symbol, enum xp_name_style style)
{
	g_autofree char *bare = NULL, *folded = NULL;
	const char *clone = g_str_has_prefix(symbol, "_Z") ? strstr(symbol, ".cold") : NULL;

	if (style != XP_NAMES_SHORT)
		return style == XP_NAMES_FULL ? demangle(symbol, DMGL_PARAMS) : g_strdup(symbol);
	bare = xp_spell_bare(symbol);
	if (!strcmp(bare, symbol))
		return g_steal_pointer(&bare);
	folded = is_d(symbol) ? xp_spell_fold(bare, '(', ')') : xp_spell_fold(bare, '<', '>');
	/* The rarely run part of a function would look like a recursive call. */
	return g_strconcat(folded, clone ? " [clone .cold]" : "", NULL);
}

/* The length of an operator's name or an arrow, whose angles are no brackets; else 0. */
static size_t sign_length(const char *at)
{
	static const char *const signs[] = { "operator<=>", "operator<<", "operator>>",
					     "operator<",   "operator>",  "->" };

	for (size_t i = 0; (*at == 'o' || *at == '-') && i < G_N_ELEMENTS(signs); i++)
		if (g_str_has_prefix(at, signs[i]))
			return strlen(signs[i]);
	return 0;
}

char *xp_spell_fold(const char *name, char open, char close)
{
	g_autoptr(GString) out = g_string_new(NULL);
	const char *start = NULL;
	int depth = 0;

	for (const char *at = name; *at && depth >= 0; at++) {
		size_t sign = sign_length(at);
		/* Rust's <T as Trait>::f: those brackets stay, and those within are folded. */
		bool stays = (at == name && *at == '<' && open == '<') ||
			     (*at == close && !depth && *name == open);

		if (sign) {
			g_string_append_len(out, at, depth ? 0 : (gssize)sign);
			at += sign - 1;
		} else if (!stays && *at == open && !depth++) {
			start = at;
		} else if (!stays && *at == close && !--depth) {
			g_string_append_printf(out, "%c%s%c", open, at > start + 1 ? "..." : "",
					       close);
		} else if (!depth) {
			g_string_append_c(out, *at);
		}
	}
	return g_strdup(depth ? name : out->str);
}

const char *xp_function_name(const struct xp_function *function)
{
	if (!function->name)
		((struct xp_function *)function)->name = xp_spell(function->symbol,
								  function->style);
	return function->name;
}

/* The next longer end of a path than `end`, in whole components. */
static const char *longer_end(const char *path, const char *end)
{
	const char *slash = end > path ? memrchr(path, '/', (size_t)(end - 1 - path)) : NULL;

	return slash ? slash + 1 : path;
}

void xp_functions_shorten_files(GArray *functions)
{
	/* From the end of a path to the file that has it; to NULL if several do. */
	g_autoptr(GHashTable) owners = g_hash_table_new(g_str_hash, g_str_equal);

	for (int pass = 0; pass < 2; pass++) {
		for (guint i = 0; i < functions->len; i++) {
			struct xp_function *function = XP_AT(functions, xp_function, i);
			const char *file = function->of_runtime ? function->scope : NULL;
			const char *end = file ? file + strlen(file) : NULL;

			for (int count = 0; end != file && count < MOST_COMPONENTS; count++) {
				void *owner;

				function->short_file = end = longer_end(file, end);
				if (!g_hash_table_lookup_extended(owners, end, NULL, &owner))
					owner = (void *)file;
				if (pass && owner)
					break;
				g_hash_table_insert(owners, (void *)end,
						    owner == file ? owner : NULL);
			}
		}
	}
}

char *xp_function_place(const struct xp_function *function, bool with_line)
{
	return with_line && function->short_file && function->entry.line ?
		       g_strdup_printf("%s:%u", function->short_file, function->entry.line) :
		       g_strdup(function->short_file);
}

char *xp_function_label(const struct xp_function *function, bool with_line)
{
	g_autofree char *place = xp_function_place(function, with_line);
	const char *name = xp_function_name(function);

	/* An anonymous function may be named after its place. */
	return place && !strstr(name, place) ? g_strdup_printf("%s [%s]", name, place) :
					       g_strdup(name);
}

char **xp_function_aliases(const struct xp_function *function)
{
	return g_strsplit(function->aliases ? function->aliases : "", "\n", 0);
}
