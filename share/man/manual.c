/*
 * Usage: manual DOCUMENT PROGRAM [COMMAND]
 * Prints a man page, made from a --help, which refers to DOCUMENT for more. Only the build runs it.
 */
#include <stdio.h>
#include <string.h>

#include "commands/xprof/help.h"
#include "config.h"

/* Escapes what roff would obey, or would print as a character that no shell knows. */
static void print_text(const char *before, const char *text, const char *after)
{
	fputs(before, stdout);
	for (const char *at = text; *at; at++) {
		static const char special[] = "\\-'`\"~^";
		static const char *const escapes[] = { "\\e",	"\\-",	 "\\(aq", "\\(ga",
						       "\\(dq", "\\(ti", "\\(ha" };
		const char *found = strchr(special, *at);

		if (*at == '.' && (at == text || at[-1] == '\n'))
			fputs("\\&", stdout);
		if (found)
			fputs(escapes[found - special], stdout);
		else
			putchar(*at);
	}
	fputs(after, stdout);
}

static void print_head(const char *name, const struct xp_help *help)
{
	g_autofree char *title = g_ascii_strup(name, -1);
	g_auto(GStrv) sentences = g_regex_split_simple("[.:;]\\s", help->about->str, 0, 0);
	char *summary = g_strdelimit(*sentences, "\n", ' ');
	g_autofree char *called = g_strndup(help->usage->str, strlen(name));

	*summary = g_ascii_tolower(*summary);
	print_text(".TH ", title, " 1 " MANUAL_DATE " \"" PACKAGE_STRING "\" \"xprof manual\"\n");
	/* A hyphen would become part of an option or a path. */
	puts(".nh\n.ad l");
	print_text(".SH NAME\n", name, " \\- ");
	print_text("", summary, "\n");
	print_text(".SH SYNOPSIS\n\\fB", called, "\\fR");
	print_text("", help->usage->str + strlen(called), "\n");
	print_text(".SH DESCRIPTION\n", help->about->str, "");
}

static void print_entry(const char *name, const struct xp_help_entry *entry)
{
	if (entry->heading)
		print_text(".SS ", entry->heading, "\n");
	puts(".TP");
	if (*entry->letter)
		print_text("\\fB", entry->letter, "\\fR, ");
	if (*entry->name == '-') {
		print_text("\\fB", entry->name, "\\fR");
	} else {
		print_text("\\fB", name, "\\-");
		print_text("", entry->name, "\\fR(1)");
	}
	print_text("", entry->optional, "");
	if (*entry->value)
		print_text(" \\fI", entry->value, "\\fR");
	print_text("\n", entry->text->str, "\n");
}

static void print_page(const char *name, const struct xp_help *help, const char *document)
{
	bool is_main = !strcmp(name, PACKAGE);

	print_head(name, help);
	puts(is_main ? ".SH COMMANDS" : ".SH OPTIONS");
	for (guint i = 0; i < help->entries->len; i++)
		print_entry(name, help->entries->pdata[i]);
	print_text(".SH EXAMPLES\n.EX\n", help->examples->str, ".EE\n");
	puts(".SH SEE ALSO");
	if (!is_main)
		puts(".BR " PACKAGE " (1),");
	print_text("\\fI", document, "\\fR\n");
}

int main(int argc, char **argv)
{
	g_autofree char *program = NULL, *name = NULL;
	static struct xp_help help;

	if (argc != 3 && argc != 4) {
		fputs("Usage: manual DOCUMENT PROGRAM [COMMAND]\n", stderr);
		return 2;
	}
	program = g_path_get_basename(argv[2]);
	name = g_strjoin("-", program, argv[3], NULL);
	if (!xp_help_read(&help, argv[2], argv[3]) || !help.about->len || !help.entries->len ||
	    !help.examples->len) {
		fprintf(stderr,
			"manual: %s gives no --help with a description, options and examples\n",
			name);
		return 1;
	}
	print_page(name, &help, argv[1]);
	return fflush(stdout) || ferror(stdout);
}
