#include "report/filter.h"

#include <fnmatch.h>
#include <stdlib.h>
#include <string.h>

#include "libevents/events.h"
#include "report/symbols/symbolize.h"

enum {
	COMM_LENGTH = 15
};

/*
 * A C++ name may hold a comma and "[kernel]" looks like a glob, so the literal reading comes
 * first, and only brackets that follow something else make a set.
 */
static bool matches_one(const char *pattern, const char *name)
{
	return !strcmp(pattern, name) ||
	       (strpbrk(pattern + (*pattern == '['), "*?[") && !fnmatch(pattern, name, 0));
}

static bool matches(char *const *patterns, const char *name)
{
	for (; *patterns; patterns++)
		if (matches_one(*patterns, name))
			return true;
	return false;
}

/* Each value as it was typed, the items of a comma list, and what `respell` makes of each. */
static char **expand(char *const *values, char *(*respell)(const char *item))
{
	GPtrArray *all = g_ptr_array_new();

	for (; *values; values++) {
		g_auto(GStrv) items = g_strsplit(*values, ",", strpbrk(*values, "(<") ? 1 : -1);

		g_ptr_array_add(all, g_strdup(*values));
		for (char **item = items; *item; item++) {
			char *other = respell ? respell(g_strstrip(*item)) : NULL;

			g_ptr_array_add(all, g_strdup(g_strstrip(*item)));
			if (other)
				g_ptr_array_add(all, other);
		}
	}
	g_ptr_array_add(all, NULL);
	return (char **)g_ptr_array_free(all, FALSE);
}

/* The kernel shows the path with its links resolved. */
static char *respell_image(const char *path)
{
	return strchr(path, '/') ? realpath(path, NULL) : NULL;
}

/* The kernel keeps only the start of a program's base name. */
static char *respell_command(const char *command)
{
	g_autofree char *base = g_path_get_basename(command);

	return g_strndup(base, COMM_LENGTH);
}

static char *respell_event(const char *name)
{
	struct xp_event event;

	return xp_event_parse(name, &event, NULL) ? NULL : g_strdup(event.name);
}

bool *xp_filter_functions(struct xp_profile *profile, char *const *values)
{
	g_auto(GStrv) patterns = expand(values, NULL);
	bool *chosen;

	xp_symbolize(profile);
	chosen = g_new(bool, profile->functions->len);
	for (guint i = 0; i < profile->functions->len; i++) {
		struct xp_function *function = XP_FUNCTION(profile, i);
		g_autofree char *bare = xp_function_bare_name(function);

		chosen[i] = matches(patterns, function->symbol) || matches(patterns, bare) ||
			    matches(patterns, xp_function_name(function));
	}
	return chosen;
}

static bool *choose_places(struct xp_profile *profile, const struct xp_patterns *patterns)
{
	g_auto(GStrv) names = patterns->images ? expand(patterns->images, respell_image) : NULL;
	g_autofree bool *functions = patterns->symbols ?
					     xp_filter_functions(profile, patterns->symbols) :
					     NULL;
	g_autofree bool *images = g_new(bool, profile->images->len);
	bool *places = g_new(bool, profile->places->len + 1);

	for (guint i = 0; i < profile->images->len; i++)
		images[i] = !names || matches(names, XP_IMAGE(profile, i)->info.path) ||
			    matches(names, xp_image_base_name(XP_IMAGE(profile, i)));
	for (guint i = 0; i < profile->places->len; i++)
		places[i] = images[XP_PLACE(profile, i)->image] &&
			    (!functions || functions[XP_PLACE(profile, i)->function]);
	return places;
}

static bool has_pid(const GArray *pids, uint64_t pid)
{
	for (guint i = 0; i < pids->len; i++)
		if (g_array_index(pids, uint32_t, i) == pid)
			return true;
	return false;
}

void xp_filter_init(struct xp_filter *filter, struct xp_profile *profile,
		    const struct xp_patterns *patterns)
{
	g_auto(GStrv) commands = patterns->commands ? expand(patterns->commands, respell_command) :
						      NULL;
	g_auto(GStrv) events = patterns->events ? expand(patterns->events, respell_event) : NULL;

	filter->event = g_new(bool, profile->events->len);
	for (guint i = 0; i < profile->events->len; i++) {
		const struct xp_event_info *event = &XP_EVENT(profile, i)->info;

		filter->event[i] = !events || matches(events, event->name) ||
				   ((event->flags & XP_EVENT_REPLACES_CYCLES) &&
				    matches(events, "cycles"));
	}
	filter->context = g_new(bool, profile->contexts->len);
	for (guint i = 0; i < profile->contexts->len; i++)
		filter->context[i] =
			(!commands || matches(commands, XP_CONTEXT(profile, i)->command)) &&
			(!patterns->pids || has_pid(patterns->pids, XP_CONTEXT(profile, i)->pid));
	filter->place = patterns->images || patterns->symbols ? choose_places(profile, patterns) :
								NULL;
}

void xp_filter_clear(struct xp_filter *filter)
{
	g_clear_pointer(&filter->event, g_free);
	g_clear_pointer(&filter->context, g_free);
	g_clear_pointer(&filter->place, g_free);
}

bool xp_filter_keeps(const struct xp_filter *filter, const struct xp_profile *profile,
		     const struct xp_stack *stack)
{
	if (!filter->event[stack->event] || !filter->context[stack->context])
		return false;
	if (xp_filter_keeps_frame(filter, stack->place))
		return true;
	for (uint32_t node = stack->caller; node; node = XP_NODE(profile, node)->parent)
		if (filter->place[XP_NODE(profile, node)->location])
			return true;
	return false;
}
