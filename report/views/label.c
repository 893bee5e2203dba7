#include "report/views/label.h"

#include <inttypes.h>
#include <string.h>

#include "libbase/text.h"
#include "libsession/cgroup_path.h"
#include "report/model/spelling.h"
#include "report/views/details.h"

#define INLINED " [inlined]"

static char *source_label(const struct xp_source_position *source,
			  const struct xp_profile_image *image, bool with_line)
{
	const char *base = xp_image_base_name(image);

	if (!source->file)
		return *base == '[' ? g_strconcat("[no source for ", base + 1, NULL) :
				      g_strdup_printf("[no source for %s]", base);
	if (!with_line)
		return g_strdup(source->file);
	return source->line ? g_strdup_printf("%s:%u", source->file, source->line) :
			      g_strconcat(source->file, ":?", NULL);
}

static char *function_label(const struct xp_function *function, unsigned keys)
{
	if (function->of_runtime && !(keys & XP_KEY(XP_BY_LINE)))
		return xp_function_label(function, true);
	return g_strconcat(xp_function_name(function), function->inlined ? INLINED : "", NULL);
}

static char *raw_label(const struct xp_view *view, const struct xp_line *line, enum xp_by by)
{
	const struct xp_selection *selection = view->selection;
	const struct xp_context_info *context = XP_CONTEXT(selection, line->context);
	const struct xp_place *place = XP_PLACE(selection, line->place);
	const struct xp_profile_image *image = XP_IMAGE(selection, place->image);

	if (line->unseen && by > XP_BY_HOST)
		return g_strdup(by == XP_BY_PID || by == XP_BY_ADDRESS || by == XP_BY_CACHE_LINE ?
					"-" :
					line->unseen);
	if (XP_KEY(by) & XP_DETAIL_KEYS)
		return xp_detail_label(view, line, by);
	switch (by) {
	case XP_BY_EVENT:
		return g_strdup(XP_EVENT(selection, line->event)->info.name);
	case XP_BY_HOST:
		return g_strdup(context->host);
	case XP_BY_CPU:
		return line->cpu == XP_UNKNOWN_CPU ? g_strdup("[not recorded]") :
						     g_strdup_printf("%u", line->cpu);
	case XP_BY_CGROUP:
		return xp_cgroup_label(*context->cgroup ? context->cgroup : "[not recorded]");
	case XP_BY_PID:
		return g_strdup_printf("%d", (int32_t)context->pid);
	case XP_BY_COMMAND:
		return g_strdup(context->command);
	case XP_BY_THREAD:
		return g_strdup_printf("%d %s", (int32_t)context->tid, context->thread_name);
	case XP_BY_IMAGE:
		return g_strdup(view->options.keys & XP_KEY(XP_BY_SYMBOL) ?
					xp_image_base_name(image) :
					image->info.path);
	case XP_BY_ADDRESS:
		return g_strdup_printf("0x%" PRIx64, place->address);
	case XP_BY_FILE:
	case XP_BY_LINE:
		return source_label(&place->source, image, by == XP_BY_LINE);
	default:
		return function_label(XP_FUNCTION(selection, place->function), view->options.keys);
	}
}

char *xp_label(const struct xp_view *view, const struct xp_line *line, enum xp_by by)
{
	g_autofree char *label = raw_label(view, line, by);

	return xp_text_printable(label);
}

char *xp_label_brief(const struct xp_view *view, const struct xp_line *line)
{
	unsigned keys = xp_keys_shown(view->options.keys);
	GString *text = g_string_new(NULL);

	for (int by = 0; by < XP_BY_COUNT; by++) {
		g_autofree char *label = keys & XP_KEY(by) ? xp_label(view, line, by) : NULL;
		bool unseen = line->unseen && by > XP_BY_HOST;

		if (label)
			g_string_append_printf(text, "%s%s", text->len ? "  " : "",
					       unseen ? line->unseen : label);
		if (label && unseen)
			break;
	}
	return g_string_free(text, FALSE);
}

char *xp_label_unqualify(const char *name, int width)
{
	/* What follows the dots of a native symbol, as in parse.part.0, is no name. */
	static const char *const cuts[] = {
		"^([a-z]\\w*\\.)+(?=[A-Z][\\w$]*\\.[\\w$<])",
		"^[A-Z_][\\w$]*\\.[\\w$<.>]+\\K \\[\\S+\\.\\w+(:\\d+)?]$",
		"^[A-Z][\\w$]*\\.(?!(cold|part|isra|constprop|lto_priv|llvm)\\b)(?=[A-Za-z_$<])"
	};
	char *rest = g_strdup(name);

	for (size_t i = 0;
	     i < G_N_ELEMENTS(cuts) && xp_text_width(rest) > width && strchr(rest, '.'); i++) {
		static GRegex *compiled[G_N_ELEMENTS(cuts)];
		g_autofree char *longer = rest;

		if (!compiled[i])
			compiled[i] = g_regex_new(cuts[i], G_REGEX_RAW, 0, NULL);
		rest = g_regex_replace_literal(compiled[i], longer, -1, 0, "", 0, NULL);
	}
	return rest;
}

char *xp_label_shorten(const char *full, int width)
{
	g_autofree char *name = xp_label_unqualify(full, width), *plain = NULL, *bare = NULL;

	if (xp_text_width(name) <= width)
		return g_steal_pointer(&name);
	plain = xp_spell_fold(name, '<', '>');
	if (xp_text_width(plain) <= width)
		return g_steal_pointer(&plain);
	bare = xp_spell_fold(plain, '(', ')');
	if (xp_text_width(bare) > width && g_str_has_suffix(bare, "(...)"))
		bare[strlen(bare) - strlen("(...)")] = '\0';
	return xp_text_elide(bare, width);
}
