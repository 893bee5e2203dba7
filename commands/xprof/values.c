#include "commands/xprof/values.h"

#include <glob.h>
#include <json-c/json.h>
#include <stdio.h>
#include <string.h>

/* Listing every tracepoint takes seconds, since each is tried. */
#define LETTERS_FOR_TRACEPOINTS 3

static bool is_plain(const char *text)
{
	for (; *text; text++)
		if (g_ascii_iscntrl(*text))
			return false;
	return true;
}

void xp_offer(const char *word, const char *description)
{
	if (*word && is_plain(word))
		printf("%s\t%s\n", word, is_plain(description) ? description : "");
}

/* The first group of the first match, or NULL. */
static char *capture(const char *pattern, const char *text)
{
	g_autoptr(GRegex) regex = g_regex_new(pattern, 0, 0, NULL);
	g_autoptr(GMatchInfo) match = NULL;

	return g_regex_match(regex, text, 0, &match) ? g_match_info_fetch(match, 1) : NULL;
}

static void offer_listed(const char *text)
{
	g_auto(GStrv) outside = g_regex_split_simple(" \\([^)]*\\)", text, 0, 0);
	g_autofree char *bare = g_strjoinv("", outside);
	/* What comes before a colon introduces a list, unless it is the only choice. */
	g_autofree char *list = capture(": (.*(?:,| or) .*)", bare);
	g_auto(GStrv) items = g_regex_split_simple(",? or |, ", list ? list : bare, 0, 0);

	for (char **item = items; *item; item++) {
		g_autofree char *word = capture("^([a-z][\\w-]*)", *item);

		if (word)
			xp_offer(word, "");
	}
}

void xp_offer_choices(const char *xprof, const struct xp_help_entry *option)
{
	static const char *const listed[] = { "FORMAT", "KEY", "KEYS", "PART", NULL };
	g_autofree char *command = capture("\\bas for ([a-z]+)", option->text->str);
	static struct xp_help other;

	if (command && xp_help_read(&other, xprof, command))
		option = xp_help_find(&other, option->name);
	if (option &&
	    (strstr(option->text->str, " (default)") || g_strv_contains(listed, option->value)))
		offer_listed(option->text->str);
}

static const char *text_of(json_object *object, const char *key)
{
	const char *text = json_object_get_string(json_object_object_get(object, key));

	return text ? text : "";
}

/* Offers the names in an array of a command's JSON, if `kinds` is NULL or has theirs. */
static void offer_named(const char *const *argv, const char *array_key, const char *description_key,
			const char *const *kinds)
{
	g_autofree char *output = xp_output_of(argv);
	json_object *document = output ? json_tokener_parse(output) : NULL;
	json_object *array = json_object_object_get(document, array_key);
	bool is_array = json_object_is_type(array, json_type_array);

	for (size_t i = 0; is_array && i < json_object_array_length(array); i++) {
		json_object *item = json_object_array_get_idx(array, i);

		if (!kinds || g_strv_contains(kinds, text_of(item, "kind")))
			xp_offer(text_of(item, "name"), text_of(item, description_key));
	}
	json_object_put(document);
}

void xp_offer_events(const char *xprof, const char *start)
{
	g_autofree char *glob = g_strconcat(start, "*", NULL);
	const char *by_name[] = { xprof, "list", "--format=json", "--", glob, NULL };
	const char *by_kind[] = { xprof,   "list",   "--format=json", "hardware", "software",
				  "cache", "metric", "cpu",	      "pmu",	  NULL };

	if (strlen(start) >= LETTERS_FOR_TRACEPOINTS)
		offer_named(by_name, "events", "description", NULL);
	else
		offer_named(by_kind, "events", "description", by_kind + 3);
}

void xp_offer_metrics(const char *xprof)
{
	const char *argv[] = { xprof, "list", "--format=json", "metric", NULL };

	offer_named(argv, "events", "description", argv + 3);
}

void xp_offer_threads(void)
{
	glob_t found = { 0 };

	glob("/proc/[0-9]*/task/*/comm", 0, NULL, &found);
	for (size_t i = 0; i < found.gl_pathc; i++) {
		g_autofree char *tid = capture("task/(\\d+)", found.gl_pathv[i]), *name = NULL;

		if (g_file_get_contents(found.gl_pathv[i], &name, NULL, NULL))
			xp_offer(tid, g_strchomp(name));
	}
	globfree(&found);
}

void xp_offer_sessions(const char *xprof, const char *directory)
{
	g_autofree char *path = NULL;

	if (directory && g_str_has_prefix(directory, "~/")) {
		g_autofree char *rest = g_shell_unquote(directory + 1, NULL);

		path = g_strconcat(g_get_home_dir(), rest, NULL);
	} else if (directory) {
		path = g_shell_unquote(directory, NULL);
	}
	offer_named((const char *[]){ xprof, "session", "list", "--format=json",
				      path ? "--session-dir" : NULL, path, NULL },
		    "sessions", "target", NULL);
}
