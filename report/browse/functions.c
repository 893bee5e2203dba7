#include "report/browse/functions.h"

#include <string.h>

#include "libbase/text.h"
#include "report/model/spelling.h"
#include "report/views/label.h"

struct xp_function_ref xp_function_ref_at(struct xp_spot spot)
{
	const struct xp_function *function = XP_FUNCTION_AT(spot.selection, spot.place);

	return (struct xp_function_ref){
		xp_function_label(function, true),
		g_strdup(XP_IMAGE(spot.selection, function->image)->info.path), function->start
	};
}

struct xp_function_ref xp_function_ref_copy(const struct xp_function_ref *ref)
{
	return (struct xp_function_ref){ g_strdup(ref->name), g_strdup(ref->image), ref->start };
}

void xp_function_ref_clear(struct xp_function_ref *ref)
{
	g_clear_pointer(&ref->name, g_free);
	g_clear_pointer(&ref->image, g_free);
}

/* Static functions may share a name, and a comparison renames a compiler's copies. */
bool xp_function_ref_is(const struct xp_function_ref *ref, const struct xp_selection *selection,
			uint32_t function)
{
	const struct xp_function *one = XP_FUNCTION(selection, function);
	g_autofree char *label = NULL;

	if (one->start != ref->start ||
	    strcmp(XP_IMAGE(selection, one->image)->info.path, ref->image) != 0)
		return false;
	/* A comparison may have left the line out of a runtime's function. */
	label = xp_function_label(one, g_regex_match_simple(":\\d+]$", ref->name, G_REGEX_RAW, 0));
	return (one->start && !one->of_runtime) || !strcmp(label, ref->name);
}

bool *xp_places_containing(const struct xp_selection *selection, const char *text)
{
	g_autofree bool *functions = g_new(bool, selection->functions->len);
	bool *places = g_new(bool, selection->places->len + 1);

	for (guint i = 0; i < selection->functions->len; i++) {
		g_autofree char *label = xp_function_label(XP_FUNCTION(selection, i), true);

		functions[i] = strcasestr(label, text);
	}
	for (guint i = 0; i < selection->places->len; i++)
		places[i] = functions[XP_PLACE(selection, i)->function];
	return places;
}

/* Without its parameters and the marks of a compiler's copy. */
static char *bare_name(const char *name)
{
	static GRegex *trimmings;
	g_autofree char *folded = xp_spell_fold(name, '(', ')');

	if (!trimmings)
		trimmings = g_regex_new("\\(\\.*\\)( const)?(?= \\[|$)| \\[clone (?!.cold).*?]",
					G_REGEX_RAW, 0, NULL);
	return g_regex_replace_literal(trimmings, folded, -1, 0, "", 0, NULL);
}

char *xp_name_fit(const char *name, int width, int least)
{
	g_autofree char *plain = xp_spell_fold(name, '<', '>'), *bare = NULL;
	const char *rest;

	if (xp_text_width(name) <= width || !strstr(name, "::"))
		return xp_label_shorten(name, MAX(width, least));
	if (xp_text_width(plain) <= width)
		return g_steal_pointer(&plain);
	rest = bare = bare_name(plain);
	if (xp_text_width(bare) <= width)
		return g_steal_pointer(&bare);
	for (const char *scope; (scope = strstr(rest, "::")); rest = scope + 2)
		if (xp_text_width(scope) + (int)strlen("...") <= width)
			return g_strconcat("...", scope, NULL);
	return xp_text_elide(rest, MAX(width, least));
}

enum xp_fill xp_fill_at(struct xp_spot spot)
{
	const struct xp_profile_image *image = XP_IMAGE_AT(spot.selection, spot.place);

	if (xp_image_is_state(image))
		return XP_FILL_GREY;
	if (xp_image_is_kernel(image))
		return XP_FILL_KERNEL;
	return XP_FILL_CODE +
	       xp_hash(g_str_hash(XP_FUNCTION_AT(spot.selection, spot.place)->symbol), 0) %
		       XP_CODE_FILLS;
}
