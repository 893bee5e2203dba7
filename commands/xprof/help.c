#include "commands/xprof/help.h"

#include <string.h>

#define USAGE "Usage: "

/* As popt prints an option, or xprof a subcommand. */
#define ENTRY                                                                                             \
	"^  (?:(?:(?<letter>-\\S), |    )(?<name>--[\\w-]+)(?:[= ](?<value>\\S+)|(?<optional>\\[=\\S+))?" \
	"|(?<name>[a-z][\\w-]*)) +(?<text>\\S.*)"

char *xp_output_of(const char *const *argv)
{
	g_autofree char *output = NULL;
	int status;

	if (!g_spawn_sync(NULL, (char **)argv, NULL,
			  G_SPAWN_SEARCH_PATH | G_SPAWN_STDERR_TO_DEV_NULL, NULL, NULL, &output,
			  NULL, &status, NULL) ||
	    status)
		return NULL;
	return g_steal_pointer(&output);
}

static struct xp_help_entry *entry_new(const GMatchInfo *match, const char *heading)
{
	struct xp_help_entry *entry = g_new0(struct xp_help_entry, 1);
	g_autofree char *text = g_match_info_fetch_named(match, "text");

	entry->name = g_match_info_fetch_named(match, "name");
	entry->letter = g_match_info_fetch_named(match, "letter");
	entry->value = g_match_info_fetch_named(match, "value");
	entry->optional = g_match_info_fetch_named(match, "optional");
	entry->heading = heading ? g_strndup(heading, strlen(heading) - 1) : NULL;
	entry->text = g_string_new(text);
	return entry;
}

static void read_body(struct xp_help *help, char **lines)
{
	g_autoptr(GRegex) pattern = g_regex_new(ENTRY, G_REGEX_DUPNAMES, 0, NULL);
	struct xp_help_entry *entry = NULL;
	const char *heading = NULL;
	bool in_examples = false;

	for (; *lines; lines++) {
		g_autoptr(GMatchInfo) match = NULL;
		const char *line = *lines, *bare = line + strspn(line, " ");

		if (!*bare) {
			entry = NULL;
		} else if (in_examples) {
			g_string_append_printf(help->examples, "%s\n", bare);
		} else if (!strcmp(line, "Examples:") || !strcmp(line, "Example:")) {
			in_examples = true;
		} else if (g_regex_match(pattern, line, 0, &match)) {
			entry = entry_new(match, heading);
			heading = NULL;
			g_ptr_array_add(help->entries, entry);
		} else if (entry && bare != line) {
			g_string_append_printf(entry->text, " %s", bare);
		} else if (g_str_has_suffix(line, ":") && lines[1] && *lines[1] == ' ') {
			heading = line;
		} else {
			g_string_append_printf(help->about, "%s\n", bare);
		}
	}
}

bool xp_help_read(struct xp_help *help, const char *program, const char *command)
{
	const char *argv[] = { program, command ? command : "--help", command ? "--help" : NULL,
			       NULL };
	g_autofree char *output = xp_output_of(argv);
	g_auto(GStrv) lines = NULL;

	if (!output || !g_str_has_prefix(output, USAGE))
		return false;
	lines = g_strsplit(output + strlen(USAGE), "\n", -1);
	if (!*lines)
		return false;
	help->usage = g_string_new(g_strstrip(*lines));
	help->about = g_string_new(NULL);
	help->examples = g_string_new(NULL);
	help->entries = g_ptr_array_new();
	read_body(help, lines + 1);
	return true;
}

const struct xp_help_entry *xp_help_find(const struct xp_help *help, const char *word)
{
	for (guint i = 0; *word && i < help->entries->len; i++) {
		const struct xp_help_entry *entry = help->entries->pdata[i];

		if (!strcmp(word, entry->name) || !strcmp(word, entry->letter))
			return entry;
	}
	return NULL;
}
