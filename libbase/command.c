#include "libbase/command.h"

#include <glib.h>
#include <inttypes.h>
#include <stdarg.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/ioctl.h>
#include <unistd.h>

#include "libbase/text.h"

char **xp_command_parse(const struct xp_usage *usage, int argc, char **argv)
{
	static char *none[1];
	char **operands;
	int help = 0, result;
	const struct poptOption options[] = {
		{ NULL, 0, POPT_ARG_INCLUDE_TABLE, (void *)usage->options, 0, NULL, NULL },
		{ "help", (char)(usage->help_letter ? usage->help_letter : 'h'), POPT_ARG_NONE,
		  &help, 0, "Show this help", NULL },
		POPT_TABLEEND,
	};
	const char *lead = usage->standalone ? "error: " : "";
	g_autofree char *name = g_strconcat(usage->standalone ? "" : "xprof ", usage->name, NULL);
	g_autofree char *line = g_strdup_printf("%s %s\n\n%s\n", name, usage->synopsis,
						usage->about);
	poptContext context = poptGetContext(
		NULL, argc - 1, (const char **)argv + 1, options,
		POPT_CONTEXT_KEEP_FIRST | (usage->takes_command ? POPT_CONTEXT_POSIXMEHARDER : 0));

	poptSetOtherOptionHelp(context, line);
	result = poptGetNextOpt(context);
	operands = poptPeekArg(context) ? g_strdupv((char **)poptGetArgs(context)) : none;
	if (result < -1) {
		xp_say("%s%s: %s; see '%s --help'", lead, poptBadOption(context, 0),
		       poptStrerror(result), name);
	} else if (help) {
		poptPrintHelp(context, stdout, 0);
		printf("\nExamples:\n%s", usage->examples);
		exit(xp_command_finish(EXIT_SUCCESS));
	} else if (*operands && !usage->takes_command && !usage->takes_operands) {
		xp_say("%sunexpected argument '%s'; see '%s --help'", lead, *operands, name);
	} else {
		poptFreeContext(context);
		return operands;
	}
	exit(usage->refusal ? usage->refusal : XP_EXIT_USAGE);
}

int xp_command_dispatch(const struct xp_command *commands, int argc, char **argv)
{
	for (; argc > 1 && commands->name; commands++)
		if (!strcmp(argv[1], commands->name))
			return xp_command_finish(commands->run(argc - 1, argv + 1));
	xp_say("%s is started by xprof, for the commands that it was built with", *argv);
	return XP_EXIT_USAGE;
}

static const char *speaker = "xprof", *failure_lead = "";

void xp_say_as(const char *name)
{
	speaker = name;
	failure_lead = "error: ";
}

void xp_say(const char *format, ...)
{
	g_autofree char *message = NULL;
	g_auto(GStrv) lines = NULL;
	va_list args;

	va_start(args, format);
	message = g_strdup_vprintf(format, args);
	va_end(args);
	lines = g_strsplit(message, "\n", -1);
	for (char **line = lines; *line; line++) {
		g_autofree char *printable = xp_text_printable(*line);

		fprintf(stderr, "%*s%c %s\n", (int)strlen(speaker), line == lines ? speaker : "",
			line == lines ? ':' : ' ', printable);
	}
}

void xp_say_each(const GPtrArray *texts)
{
	for (guint i = 0; i < texts->len; i++)
		xp_say("%s", (const char *)texts->pdata[i]);
}

int xp_say_unwritten(const char *what)
{
	xp_say("%scannot write %s: %s", failure_lead, what, g_strerror(errno));
	return XP_EXIT_FAILURE;
}

int xp_command_finish(int status)
{
	if ((!fflush(stdout) && !ferror(stdout)) || errno == EPIPE)
		return status;
	return xp_say_unwritten("the output");
}

int xp_stdout_width(void)
{
	struct winsize size;

	if (ioctl(STDOUT_FILENO, TIOCGWINSZ, &size))
		return 0;
	return size.ws_col ? size.ws_col : 80;
}

char **xp_option_split(char *const *values)
{
	GPtrArray *items = g_ptr_array_new();

	for (; values && *values; values++) {
		g_auto(GStrv) parts = g_strsplit(*values, ",", -1);

		for (char **part = parts; *part; part++)
			if (*g_strstrip(*part))
				g_ptr_array_add(items, g_strdup(*part));
	}
	g_ptr_array_add(items, NULL);
	return (char **)g_ptr_array_free(items, FALSE);
}

int xp_option_choice(const char *option, const char *text, const char *const *choices,
		     struct xp_error *err)
{
	g_autoptr(GString) all = g_string_new(NULL);

	for (int i = 0; choices[i]; i++) {
		if (!text || !g_ascii_strcasecmp(text, choices[i]))
			return i;
		g_string_append_printf(all, "%s%s",
				       !i	      ? "" :
				       choices[i + 1] ? ", " :
							" or ",
				       choices[i]);
	}
	return xp_refuse(err, -EINVAL, "%s takes %s, not '%s'", option, all->str, text);
}

#define DAY_NS 86400e9
#define YEAR_NS (365.25 * DAY_NS)

struct unit {
	const char *name;
	double scale;
};

/* Reads a decimal number and the unit after it, and moves *text past both. Negative if bad. */
static double read_quantity(const char **text, const struct unit *units)
{
	const char *start = *text + strspn(*text, " ");
	char *end;
	double value = g_ascii_strtod(start, &end);
	size_t length = 0;

	if (end == start || !(g_ascii_isdigit(*start) || *start == '.'))
		return -1;
	end += strspn(end, " ");
	while (g_ascii_isalpha(end[length]))
		length++;
	*text = end + length + strspn(end + length, " ");
	for (; units->name; units++)
		if (strlen(units->name) == length && !g_ascii_strncasecmp(end, units->name, length))
			return value * units->scale;
	return -1;
}

int xp_option_number(const char *option, const char *text, uint64_t min, uint64_t max,
		     uint64_t *number, struct xp_error *err)
{
	static const struct unit units[] = {
		{ "", 1 },   { "k", 1e3 },   { "m", 1e6 }, { "g", 1e9 },
		{ "hz", 1 }, { "khz", 1e3 }, { 0 },
	};
	const char *at = text;
	double value = read_quantity(&at, units);

	if (*at || value < (double)min || value > (double)max || value != (double)(uint64_t)value)
		return xp_refuse(err, -EINVAL,
				 "%s takes a whole number from %" PRIu64 " to %" PRIu64
				 ", not '%s'",
				 option, min, max, text);
	*number = (uint64_t)value;
	return 0;
}

int xp_option_size(const char *option, const char *text, uint64_t min, uint64_t max,
		   uint64_t *bytes, struct xp_error *err)
{
	/* clang-format off */
	static const struct unit units[] = {
		{ "", 1 }, { "b", 1 },
		{ "k", 0x1p10 }, { "kb", 0x1p10 }, { "ki", 0x1p10 }, { "kib", 0x1p10 },
		{ "m", 0x1p20 }, { "mb", 0x1p20 }, { "mi", 0x1p20 }, { "mib", 0x1p20 },
		{ "g", 0x1p30 }, { "gb", 0x1p30 }, { "gi", 0x1p30 }, { "gib", 0x1p30 },
		{ "t", 0x1p40 }, { "tb", 0x1p40 }, { "ti", 0x1p40 }, { "tib", 0x1p40 },
		{ 0 },
	};
	/* clang-format on */
	const char *at = text;
	double value = read_quantity(&at, units);
	g_autofree char *least = NULL, *most = NULL;

	if (!*at && value >= (double)min && value <= (double)max) {
		*bytes = (uint64_t)value;
		return 0;
	}
	least = g_format_size_full(min, G_FORMAT_SIZE_IEC_UNITS);
	most = g_format_size_full(max, G_FORMAT_SIZE_IEC_UNITS);
	return xp_refuse(err, -EINVAL, "%s takes a size from %s to %s, not '%s'", option, least,
			 most, text);
}

static int read_ids(const char *option, const char *noun, char *const *values, GArray *ids,
		    struct xp_error *err)
{
	g_autofree char *all = g_strjoinv(",", (char **)values);
	g_auto(GStrv) items = g_strsplit_set(all, ", \t\r\n", -1);

	for (char **item = items; *item; item++) {
		guint64 number;
		uint32_t id;

		if (!**item)
			continue;
		if (!g_ascii_string_to_unsigned(*item, 10, 1, INT32_MAX, &number, NULL))
			return xp_refuse(err, -EINVAL, "%s takes %s ids, not '%s'", option, noun,
					 *item);
		id = (uint32_t)number;
		g_array_append_val(ids, id);
	}
	return ids->len ? 0 : xp_refuse(err, -EINVAL, "%s was given no %s id", option, noun);
}

int xp_option_pids(const char *option, char *const *values, GArray *pids, struct xp_error *err)
{
	return read_ids(option, "process", values, pids, err);
}

int xp_option_tids(const char *option, char *const *values, GArray *tids, struct xp_error *err)
{
	return read_ids(option, "thread", values, tids, err);
}

static int read_percent(const char *option, const char *text, double most, double *share,
			struct xp_error *err)
{
	const char *at = text;
	double value = read_quantity(&at, (const struct unit[]){ { "", 1 }, { 0 } });

	if (at[*at == '%'] || value < 0 || value > most)
		return xp_refuse(err, -EINVAL, "%s takes a percentage such as 0.5, not '%s'",
				 option, text);
	*share = value / 100;
	return 0;
}

int xp_option_percent(const char *option, const char *text, double *share, struct xp_error *err)
{
	return read_percent(option, text, 100, share, err);
}

int xp_option_growth(const char *option, const char *text, double *share, struct xp_error *err)
{
	return read_percent(option, text, G_MAXDOUBLE, share, err);
}

/* A lone M, which is a month to systemd and a minute to most others. */
static bool has_ambiguous_unit(const char *text)
{
	for (const char *at = strchr(text, 'M'); at; at = strchr(at + 1, 'M'))
		if (at > text && !g_ascii_isalpha(at[-1]) && !g_ascii_isalpha(at[1]))
			return true;
	return false;
}

int xp_option_duration(const char *option, const char *text, uint64_t *ns, struct xp_error *err)
{
	/* clang-format off */
	static const struct unit units[] = {
		{ "", 1e9 }, { "ms", 1e6 },
		{ "s", 1e9 }, { "sec", 1e9 }, { "second", 1e9 }, { "seconds", 1e9 },
		{ "m", 60e9 }, { "min", 60e9 }, { "minute", 60e9 }, { "minutes", 60e9 },
		{ "h", 3600e9 }, { "hour", 3600e9 }, { "hours", 3600e9 },
		{ "d", DAY_NS }, { "day", DAY_NS }, { "days", DAY_NS },
		{ "w", 7 * DAY_NS }, { "week", 7 * DAY_NS }, { "weeks", 7 * DAY_NS },
		{ "mo", YEAR_NS / 12 }, { "month", YEAR_NS / 12 }, { "months", YEAR_NS / 12 },
		{ "y", YEAR_NS }, { "year", YEAR_NS }, { "years", YEAR_NS },
		{ 0 },
	};
	/* clang-format on */
	const char *at = text;
	double total = read_quantity(&at, units), part = total;

	/* Only a number that stands alone may do without a unit. */
	if (*at)
		for (at = text, total = 0; part >= 0 && *at; total += part)
			part = read_quantity(&at, units + 1);
	if (part >= 0 && has_ambiguous_unit(text))
		return xp_refuse(err, -EDOM,
				 "%s: the M in '%s' could be minutes or months; write min or mo",
				 option, text);
	/* In hex, 0x1d could be a day or 29 seconds. */
	if (part < 0 || strpbrk(text, "xX") || total < 1 || total > 1e18)
		return xp_refuse(err, -EINVAL,
				 "%s takes a time such as 10s, 2m, 12h, 7d, 2w or 1mo, not '%s'",
				 option, text);
	*ns = (uint64_t)total;
	return 0;
}
