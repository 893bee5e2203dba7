/*
 * `xprof complete WORD...` tells the scripts in completion/ how the last word may go on. The words
 * are those after "xprof", as typed. It prints:
 *
 *   what the shell should add: nothing, files, directories, processes, groups or command
 *   the start of the word that is settled, such as "--by=pid,"; for a command, the WORDs before it
 *   a line "REST<tab>DESCRIPTION" for each candidate, which the shell has yet to match
 */
#include <stdio.h>
#include <string.h>

#include "commands/xprof/help.h"
#include "commands/xprof/values.h"

/* What the words before the last one say. */
struct line {
	const char *xprof;
	const char *command;
	const struct xp_help *help;
	const char *session_dir;
	const char *first_operand;
	const struct xp_help_entry *pending; /* the option whose value the last word is */
	bool options_ended;
};

static void begin(const char *addition, const char *word, const char *rest)
{
	printf("%s\n%.*s\n", addition, (int)(rest - word), word);
}

static void offer_entries(const struct xp_help *help)
{
	for (guint i = 0; i < help->entries->len; i++) {
		const struct xp_help_entry *entry = help->entries->pdata[i];

		xp_offer(entry->name, entry->text->str);
	}
}

static const char *addition_for(const struct xp_help_entry *option)
{
	static const char *const additions[][2] = {
		{ "FILE", "files" },
		{ "DIR", "directories" },
		{ "PIDS", "processes" },
		{ "GROUP", "groups" },
	};

	if (!strcmp(option->value, "DIR") && strstr(option->text->str, "archive"))
		return "files";
	for (size_t i = 0; i < G_N_ELEMENTS(additions); i++)
		if (!strcmp(option->value, additions[i][0]))
			return additions[i][1];
	return "nothing";
}

static void complete_value(const struct line *line, const struct xp_help_entry *option,
			   const char *word, const char *rest)
{
	/* A plural, such as KEYS, is a list. */
	if (g_str_has_suffix(option->value, "S") && strchr(rest, ','))
		rest = strrchr(rest, ',') + 1;
	begin(addition_for(option), word, rest);
	if (g_str_has_prefix(option->value, "EVENT"))
		xp_offer_events(line->xprof, rest);
	else if (!strcmp(option->value, "TIDS"))
		xp_offer_threads();
	else if (!strcmp(option->name, "--metric"))
		xp_offer_metrics(line->xprof);
	else if (!strcmp(option->name, "--session"))
		xp_offer_sessions(line->xprof, line->session_dir);
	else
		xp_offer_choices(line->xprof, option);
}

/* The lower-case words among a synopsis's alternatives, as in "(list | save NAME)". */
static void offer_actions(const char *usage)
{
	g_auto(GStrv) parts = g_strsplit_set(usage, "(|", -1);

	for (char **part = parts + 1; *part; part++) {
		char *word = g_strchug(*part);

		word[strspn(word, G_CSET_a_2_z)] = '\0';
		xp_offer(word, "");
	}
}

static void complete_operand(const struct line *line, const char *word)
{
	const char *usage = line->help->usage->str;
	bool takes_profiles = strstr(usage, "OLD");

	begin(takes_profiles || strstr(usage, "[FILE") ? "files" : "nothing", word, word);
	if (takes_profiles || !g_strcmp0(line->first_operand, "remove"))
		xp_offer_sessions(line->xprof, line->session_dir);
	else if (!strcmp(line->command, "list"))
		xp_offer_events(line->xprof, word);
	else if (!line->first_operand)
		offer_actions(usage);
}

/* The option in "--name", "--name=VALUE", "-x", "-xVALUE" or "-abx". *value may become NULL. */
static const struct xp_help_entry *find_option(const struct xp_help *help, const char *word,
					       const char **value)
{
	const struct xp_help_entry *option = NULL;

	*value = NULL;
	if (g_str_has_prefix(word, "--")) {
		g_autofree char *name = g_strndup(word, strcspn(word, "="));

		if (word[strlen(name)])
			*value = word + strlen(name) + 1;
		return xp_help_find(help, name);
	}
	for (const char *at = word + 1; *at; at++) {
		option = xp_help_find(help, (const char[]){ '-', *at, '\0' });
		if (!option || *option->value) {
			*value = at[1] ? at + 1 : NULL;
			break;
		}
	}
	return option;
}

static void read_word(struct line *line, const char *word)
{
	const struct xp_help_entry *option = g_steal_pointer(&line->pending);
	const char *value = word;

	if (!option && !line->options_ended && !strcmp(word, "--"))
		line->options_ended = true;
	else if (!option && !line->options_ended && *word == '-')
		option = find_option(line->help, word, &value);
	else if (!option && !line->first_operand)
		line->first_operand = word;

	if (option && *option->value && !value)
		line->pending = option;
	else if (option && !strcmp(option->name, "--session-dir"))
		line->session_dir = value;
}

/* words[0] is the subcommand. */
static void complete_line(struct line *line, char **words)
{
	bool takes_command = strstr(line->help->usage->str, "COMMAND");
	const struct xp_help_entry *option;
	const char *word, *value;

	for (int i = 1;; i++) {
		word = words[i];
		if (takes_command && !line->pending && (line->options_ended || *word != '-')) {
			printf("command\n%d\n", i);
			return;
		}
		if (!words[i + 1])
			break;
		read_word(line, word);
	}
	if (line->pending) {
		complete_value(line, line->pending, word, word);
	} else if (line->options_ended || *word != '-') {
		complete_operand(line, word);
	} else if ((option = find_option(line->help, word, &value)) && value) {
		complete_value(line, option, word, value);
	} else {
		begin("nothing", word, word);
		offer_entries(line->help);
	}
}

int main(int argc, char **argv)
{
	static struct xp_help commands, help;
	char **words = argv + 2;

	if (argc < 3) {
		fputs("Usage: xprof complete WORD...\n", stderr);
		return 2;
	}
	if (!xp_help_read(&commands, argv[0], NULL))
		return 1;
	if (argc == 3 && **words == '-') {
		begin("nothing", *words, *words);
		xp_offer("--help", "Show the commands");
		xp_offer("--version", "Show the version");
	} else if (argc == 3 || (argc == 4 && !strcmp(*words, "help"))) {
		begin("nothing", *words, *words);
		offer_entries(&commands);
	} else if (xp_help_find(&commands, *words) && xp_help_read(&help, argv[0], *words)) {
		complete_line(&(struct line){ .xprof = argv[0], .command = *words, .help = &help },
			      words);
	}
	return 0;
}
