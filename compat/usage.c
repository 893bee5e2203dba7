#include "compat/usage.h"

#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "compat/advice.h"
#include "config.h"

/* The release whose interface this is. */
#define OPROFILE_VERSION "1.4.0"

static char letter(const char *letters, int at)
{
	return (char)(letters[at] == ' ' ? '\0' : letters[at]);
}

/* With a context of its own, since popt takes the program's name from one. */
static void print_usage(const struct xp_usage *usage)
{
	poptContext context = poptGetContext(NULL, 1, (const char *[]){ usage->name, NULL },
					     usage->options, 0);

	poptSetOtherOptionHelp(context, usage->synopsis);
	poptPrintUsage(context, stdout, 0);
	poptFreeContext(context);
}

static bool is_ambiguous(const GArray *options, guint count, const char *start)
{
	guint matches = 0;

	for (guint i = 0; i < count; i++)
		matches += g_str_has_prefix(g_array_index(options, struct poptOption, i).longName,
					    start);
	return matches > 1;
}

/* OProfile's operf and ocount take any unique start of a long option, and --event is common. */
static void add_abbreviations(GArray *options, GStringChunk *names)
{
	for (guint i = 0, count = options->len; i < count; i++) {
		const struct poptOption whole = g_array_index(options, struct poptOption, i);

		for (size_t length = 1; length < strlen(whole.longName); length++) {
			struct poptOption brief = whole;

			brief.longName = g_string_chunk_insert_len(names, whole.longName,
								   (gssize)length);
			brief.shortName = '\0';
			brief.argInfo |= POPT_ARGFLAG_DOC_HIDDEN;
			if (!is_ambiguous(options, count, brief.longName))
				g_array_append_val(options, brief);
		}
	}
}

char **xp_op_parse(const struct xp_usage *usage, const char *letters, int argc, char **argv)
{
	int brief = 0, version = 0;
	char **operands;
	/* clang-format off */
	const struct poptOption common[] = {
		{ "usage", letter(letters, 1), POPT_ARG_NONE, &brief, 0, "List the options", NULL },
		{ "version", letter(letters, 2), POPT_ARG_NONE, &version, 0, "Show the version", NULL },
	};
	/* clang-format on */
	/* The zeroed element after the last ends the table. */
	g_autoptr(GArray) options = g_array_new(TRUE, FALSE, sizeof(struct poptOption));
	g_autoptr(GStringChunk) names = g_string_chunk_new(0);
	struct xp_usage whole = *usage;

	for (const struct poptOption *option = usage->options; option->arg; option++)
		g_array_append_vals(options, option, 1);
	g_array_append_vals(options, common, G_N_ELEMENTS(common));
	if (usage->takes_command)
		add_abbreviations(options, names);
	whole.options = &g_array_index(options, struct poptOption, 0);
	whole.help_letter = *letters;
	whole.standalone = true;
	whole.refusal = XP_EXIT_FAILURE;
	xp_say_as(usage->name);
	operands = xp_command_parse(&whole, argc, argv);
	if (!brief && !version)
		return operands;
	if (brief)
		print_usage(&whole);
	else
		printf("%s: oprofile " OPROFILE_VERSION " compiled on " BUILD_DATE
		       " (" PACKAGE_STRING ")\n",
		       usage->name);
	exit(xp_command_finish(EXIT_SUCCESS));
}

bool xp_op_read_number(const char *text, uint64_t *number)
{
	char *end;

	errno = 0;
	*number = g_ascii_strtoull(text, &end, 0);
	return g_ascii_isdigit(*text) && !*end && !errno && *number <= INT64_MAX;
}

int xp_op_read_set(const char *option, char *const *lists, const char *const *choices,
		   unsigned *set, struct xp_error *err)
{
	g_auto(GStrv) items = xp_option_split(lists);

	for (char **item = items; *item; item++) {
		int choice = xp_option_choice(option, *item, choices, err);

		if (choice < 0)
			return choice;
		*set |= 1U << choice;
	}
	return 0;
}

int xp_op_error(const char *format, ...)
{
	g_autofree char *message = NULL, *reworded = NULL;
	va_list args;

	va_start(args, format);
	message = g_strdup_vprintf(format, args);
	va_end(args);
	reworded = xp_op_reword(message);
	xp_say("error: %s", reworded);
	return XP_EXIT_FAILURE;
}
