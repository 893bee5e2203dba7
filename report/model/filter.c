#include "report/model/filter.h"

#include <fnmatch.h>
#include <stdlib.h>
#include <string.h>

#include "libbase/command.h"
#include "libbase/text.h"
#include "libevents/events.h"
#include "libevents/word.h"
#include "libsession/cgroup_path.h"
#include "report/model/spelling.h"

enum {
	COMM_LENGTH = 15,
	SPELLINGS = 6 /* of one symbol */
};

/* The ways to write the name of one thing; those not needed are NULL. */
struct spellings {
	const char *name[SPELLINGS];
};

static bool mark(const char *pattern, bool as_glob, const struct spellings *things, guint count,
		 bool *chosen)
{
	bool any = false;

	for (guint i = 0; i < count; i++) {
		for (int k = 0; k < SPELLINGS && things[i].name[k]; k++) {
			const char *name = things[i].name[k];

			if (as_glob ? !fnmatch(pattern, name, 0) : !strcmp(pattern, name))
				chosen[i] = any = true;
		}
	}
	return any;
}

/*
 * "f(char*)" and "[kernel]" look like globs, and "a,b" may be a file's name, so the literal
 * reading of a value comes first. `respell` gives another way to write an item, or NULL.
 * `unmatched` may be NULL.
 */
static bool *choose(char *const *values, char *(*respell)(const char *item),
		    const struct spellings *things, guint count,
		    const struct xp_unmatched *unmatched)
{
	bool *chosen = g_new(bool, count);

	for (guint i = 0; i < count; i++)
		chosen[i] = !values;
	for (; values && *values; values++) {
		if (mark(*values, false, things, count, chosen))
			continue;
		for (const char *at = *values, *end; *at; at = end + (*end == ',')) {
			g_autofree char *item = g_strstrip(
				g_strndup(at, (size_t)((end = xp_text_item_end(at)) - at)));
			g_autofree char *other = respell ? respell(item) : NULL;

			/* A bracket at the start is the kernel's kind of name, not a set. */
			if (!mark(item, false, things, count, chosen) &&
			    !(other && mark(other, false, things, count, chosen)) &&
			    !(strpbrk(item + (*item == '['), "*?[") &&
			      mark(item, true, things, count, chosen)) &&
			    unmatched && *item)
				xp_texts_add(unmatched->caveats,
					     "--%s %s matches no %s that was sampled.",
					     unmatched->option, item, unmatched->noun);
		}
	}
	return chosen;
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

static char *respell_thread(const char *name)
{
	return g_strndup(name, COMM_LENGTH);
}

static char *respell_event(const char *name)
{
	struct xp_event event;

	return xp_event_parse(name, &event, NULL) ? NULL : g_strdup(event.name);
}

/* Without template arguments and ABI tags: "ns::f<int>[abi:cxx11]" gives "ns::f". */
static char *plain_name(const char *bare)
{
	g_autoptr(GString) plain = g_string_new(NULL);
	int depth = 0;

	for (const char *at = bare; *at && depth >= 0; at++) {
		if (*at == '<' || g_str_has_prefix(at, "[abi:") || (depth && *at == '['))
			depth++;
		else if (*at == '>' || (depth && *at == ']'))
			depth--;
		else if (!depth)
			g_string_append_c(plain, *at);
	}
	return g_strdup(depth ? bare : plain->str);
}

/* Without what a compiler adds to the name of a part or a copy of a function. */
static char *original_name(const char *name)
{
	static const char *const marks[] = { " [clone ",    ".cold",	  ".part.", ".isra.",
					     ".constprop.", ".lto_priv.", ".llvm." };
	char *original = g_strdup(name);

	for (size_t i = 0; i < G_N_ELEMENTS(marks); i++) {
		char *at = strstr(original, marks[i]);

		if (at && (!i || !g_ascii_isalpha(at[strlen(marks[i])])))
			*at = '\0';
	}
	return original;
}

static void add_spellings(GPtrArray *all, const char *symbol, enum xp_name_style style)
{
	char *bare = xp_spell_bare(symbol), *name = xp_spell(symbol, XP_NAMES_FULL);
	char *names[SPELLINGS] = { g_strdup(symbol),	name,
				   original_name(name), bare,
				   plain_name(bare),	xp_spell(symbol, style) };

	for (int i = 0; i < SPELLINGS; i++) {
		if (g_ptr_array_find_with_equal_func(all, names[i], g_str_equal, NULL))
			g_free(names[i]);
		else
			g_ptr_array_add(all, names[i]);
	}
}

void xp_functions_prepare_matching(const GArray *functions)
{
	for (guint i = 0; i < functions->len; i++) {
		struct xp_function *function = XP_AT(functions, xp_function, i);
		g_auto(GStrv) aliases = NULL;
		GPtrArray *all;

		if (function->spellings)
			continue;
		all = g_ptr_array_new();
		aliases = xp_function_aliases(function);
		if (function->of_runtime) {
			g_ptr_array_add(all, g_strdup(function->symbol));
			g_ptr_array_add(all, xp_function_label(function, false));
			g_ptr_array_add(all, xp_function_label(function, true));
		} else {
			add_spellings(all, function->symbol, function->style);
		}
		for (char **alias = aliases; *alias; alias++)
			add_spellings(all, *alias, function->style);
		g_ptr_array_add(all, NULL);
		function->spellings = (char **)g_ptr_array_free(all, FALSE);
	}
}

/* `among` says which functions count; NULL for all. */
static bool *match_functions(const GArray *functions, const bool *among, char *const *patterns,
			     const struct xp_unmatched *unmatched)
{
	g_autoptr(GArray) all = g_array_new(FALSE, FALSE, sizeof(struct spellings));
	g_autoptr(GArray) owners = g_array_new(FALSE, FALSE, sizeof(guint));
	g_autofree bool *matched = NULL;
	bool *chosen;

	xp_functions_prepare_matching(functions);
	for (guint i = 0; i < functions->len; i++) {
		if (among && !among[i])
			continue;
		for (char **name = XP_READ(functions, xp_function, i)->spellings; *name; name++) {
			g_array_append_vals(all, &(struct spellings){ { *name } }, 1);
			g_array_append_val(owners, i);
		}
	}
	matched = choose(patterns, NULL, (const void *)all->data, all->len, unmatched);
	chosen = g_new0(bool, functions->len);
	for (guint i = 0; i < all->len; i++)
		chosen[g_array_index(owners, guint, i)] |= matched[i];
	return chosen;
}

bool *xp_functions_matching(const GArray *functions, char *const *patterns)
{
	return match_functions(functions, NULL, patterns, NULL);
}

bool *xp_functions_matching_at(const GArray *functions, const GArray *places, char *const *patterns,
			       const struct xp_unmatched *unmatched)
{
	g_autofree bool *placed = g_new0(bool, functions->len + 1);

	for (guint i = 0; i < places->len; i++)
		placed[XP_READ(places, xp_place, i)->function] = true;
	return match_functions(functions, placed, patterns, unmatched);
}

static bool *choose_places(const GArray *all_images, const GArray *places, const GArray *functions,
			   const struct xp_patterns *patterns, GPtrArray *caveats)
{
	g_autofree struct spellings *names = g_new(struct spellings, all_images->len);
	g_autofree bool *named = patterns->symbols ?
					 xp_functions_matching(functions, patterns->symbols) :
					 NULL;
	g_autofree bool *images = NULL;
	bool *chosen = g_new(bool, places->len + 1);

	for (guint i = 0; i < all_images->len; i++) {
		const struct xp_profile_image *image = XP_READ(all_images, xp_profile_image, i);

		names[i] = (struct spellings){ { image->info.path, xp_image_base_name(image) } };
	}
	images = choose(patterns->images, respell_image, names, all_images->len,
			&(struct xp_unmatched){ "image", "image", caveats });
	for (guint i = 0; i < places->len; i++)
		chosen[i] = images[XP_READ(places, xp_place, i)->image] &&
			    (!named || named[XP_READ(places, xp_place, i)->function]);
	return chosen;
}

static bool *choose_events(const struct xp_profile *profile, char *const *patterns)
{
	g_autofree struct spellings *names = g_new(struct spellings, profile->events->len);
	g_autoptr(GStrvBuilder) items = g_strv_builder_new();
	g_auto(GStrv) split = NULL;
	g_auto(GStrv) plain = g_new0(char *, profile->events->len + 1);

	for (guint i = 0; i < profile->events->len; i++) {
		const struct xp_event_info *event = &XP_EVENT(profile, i)->info;

		/* perf adds modifiers that the user never typed. */
		plain[i] = patterns && (event->flags & XP_EVENT_IMPORTED) ?
				   xp_plain_events(event->name) :
				   g_strdup(event->name);
		names[i] = (struct spellings){
			{ event->name, plain[i],
			  event->flags & XP_EVENT_REPLACES_CYCLES ? "cycles" : NULL }
		};
	}
	/* Their own syntax says which commas separate. */
	for (char *const *list = patterns; list && *list; list++) {
		g_auto(GStrv) parts = xp_word_split(*list);

		for (char **part = parts; *part; part++)
			g_strv_builder_add(items, *part);
	}
	split = g_strv_builder_end(items);
	return choose(patterns ? split : NULL, respell_event, names, profile->events->len, NULL);
}

static bool has_pid(const GArray *pids, uint64_t pid)
{
	for (guint i = 0; i < pids->len; i++)
		if (g_array_index(pids, uint32_t, i) == pid)
			return true;
	return false;
}

static bool is_within(const char *path, const char *name)
{
	static const char *const mounts[] = { "/sys/fs/cgroup/unified/",
					      "/sys/fs/cgroup/perf_event/", "/sys/fs/cgroup/" };
	g_autofree char *above = g_strdup(path), *full = NULL;

	for (size_t i = 0; i < G_N_ELEMENTS(mounts); i++)
		name += g_str_has_prefix(name, mounts[i]) ? strlen(mounts[i]) - 1 : 0;
	full = g_canonicalize_filename(name, "/");
	for (char *slash; (slash = strrchr(above, '/')); *slash = '\0') {
		g_autofree char *label = xp_cgroup_label(above);

		if (!full[1] || !strcmp(above, full) || !strcmp(label, full) ||
		    xp_cgroup_is_called(above, name) || !fnmatch(name, label, 0) ||
		    !fnmatch(name, slash + 1, 0))
			return true;
	}
	return false;
}

static bool is_in_cgroups(const char *path, const struct xp_patterns *patterns)
{
	g_auto(GStrv) names = patterns->cgroups ? xp_option_split(patterns->cgroups) : NULL;

	if (!names)
		return !patterns->exact_cgroup || !strcmp(path, patterns->exact_cgroup);
	for (char **name = names; *name; name++)
		if (is_within(path, *name))
			return true;
	return false;
}

static bool *choose_threads(const GArray *contexts, char *const *patterns, GPtrArray *caveats)
{
	g_autofree struct spellings *names = g_new(struct spellings, contexts->len);
	g_auto(GStrv) ids = g_new0(char *, contexts->len + 1);

	for (guint i = 0; i < contexts->len; i++) {
		ids[i] = g_strdup_printf("%d", (int32_t)XP_READ(contexts, xp_context_info, i)->tid);
		names[i] = (struct spellings){ { XP_READ(contexts, xp_context_info, i)->thread_name,
						 ids[i] } };
	}
	return choose(patterns, respell_thread, names, contexts->len,
		      &(struct xp_unmatched){ "thread", "thread", caveats });
}

static bool *choose_contexts(const GArray *contexts, const struct xp_patterns *patterns,
			     GPtrArray *caveats)
{
	g_autofree struct spellings *names = g_new(struct spellings, contexts->len);
	g_autofree bool *threads = patterns->threads ?
					   choose_threads(contexts, patterns->threads, caveats) :
					   NULL;
	bool *chosen, any = false;

	for (guint i = 0; i < contexts->len; i++)
		names[i] = (struct spellings){ { XP_READ(contexts, xp_context_info, i)->command } };
	chosen = choose(patterns->commands, respell_command, names, contexts->len,
			&(struct xp_unmatched){ "command", "command", caveats });
	for (guint i = 0; i < contexts->len; i++)
		chosen[i] = chosen[i] && (!threads || threads[i]) &&
			    is_in_cgroups(XP_READ(contexts, xp_context_info, i)->cgroup, patterns);
	for (guint i = 0; patterns->pids && i < contexts->len; i++)
		chosen[i] = chosen[i] &&
			    has_pid(patterns->pids, XP_READ(contexts, xp_context_info, i)->pid);
	/* What was not seen has no owner, and may be that of any task that is chosen. */
	for (guint i = 0; i < contexts->len; i++)
		any |= chosen[i] &&
		       !(XP_READ(contexts, xp_context_info, i)->flags & XP_CONTEXT_UNSEEN);
	for (guint i = 0; i < contexts->len; i++)
		chosen[i] |= any &&
			     (XP_READ(contexts, xp_context_info, i)->flags & XP_CONTEXT_UNSEEN);
	return chosen;
}

void xp_filter_init(struct xp_filter *filter, const struct xp_profile *profile,
		    const GArray *contexts, const GArray *images, const GArray *places,
		    const GArray *functions, const struct xp_patterns *patterns)
{
	filter->unmatched = g_ptr_array_new_with_free_func(g_free);
	filter->event = choose_events(profile, patterns->events);
	filter->context = choose_contexts(contexts, patterns, filter->unmatched);
	filter->place = patterns->images || patterns->symbols ?
				choose_places(images, places, functions, patterns,
					      filter->unmatched) :
				NULL;
}

void xp_filter_clear(struct xp_filter *filter)
{
	g_clear_pointer(&filter->event, g_free);
	g_clear_pointer(&filter->context, g_free);
	g_clear_pointer(&filter->place, g_free);
	g_clear_pointer(&filter->unmatched, g_ptr_array_unref);
}
