#include "libbase/terminal.h"

#include <glib.h>
#include <signal.h>
#include <string.h>

#include "libbase/command.h"
#include "libbase/text.h"

static FILE *start_pager(void)
{
	const char *pager = g_getenv("XPROF_PAGER") ? g_getenv("XPROF_PAGER") : g_getenv("PAGER");
	g_auto(GStrv) words = NULL;
	g_autofree char *program = NULL;

	if (!pager)
		pager = "less";
	/* A report must not vanish into a pager that is not there. */
	if (!g_shell_parse_argv(pager, NULL, &words, NULL) ||
	    !(program = g_find_program_in_path(words[0])))
		return NULL;
	/* Quit if it fits the screen, pass colours, and leave the text there. */
	g_setenv("LESS", "FRX", FALSE);
	return popen(pager, "we"); /* NOLINT(cert-env33-c): PAGER is a shell command */
}

void xp_terminal_open(struct xp_terminal *terminal, bool pager)
{
	const char *no_colour = g_getenv("NO_COLOR");
	int width = xp_stdout_width();
	bool capable = width && g_strcmp0(g_getenv("TERM"), "dumb") != 0;
	FILE *piped = capable && pager ? start_pager() : NULL;

	*terminal = (struct xp_terminal){ piped ? piped : stdout, width,
					  capable && !(no_colour && *no_colour) };
	/* The pager owns the terminal until it ends, so outlive it. */
	if (piped) {
		signal(SIGPIPE, SIG_IGN);
		signal(SIGINT, SIG_IGN);
	}
}

void xp_terminal_close(struct xp_terminal *terminal)
{
	if (terminal->out != stdout)
		pclose(terminal->out);
}

void xp_terminal_style(const struct xp_terminal *terminal, enum xp_style style, bool start)
{
	static const char *const codes[] = {
		[XP_BOLD] = "1",  [XP_DIM] = "2",   [XP_HOT] = "1;31",
		[XP_WARM] = "32", [XP_COLD] = "36", [XP_WARNING] = "33",
	};

	if (terminal->colour && style != XP_PLAIN)
		fprintf(terminal->out, "\033[%sm", start ? codes[style] : "");
}

void xp_terminal_put(const struct xp_terminal *terminal, enum xp_style style, const char *text)
{
	xp_terminal_style(terminal, style, true);
	fputs(text, terminal->out);
	xp_terminal_style(terminal, style, false);
}

void xp_terminal_paragraph(const struct xp_terminal *terminal, enum xp_style style,
			   const char *mark, const char *sentence)
{
	g_autofree char *printable = xp_text_printable(sentence);
	g_autofree char *wrapped = xp_text_wrap(printable, (int)strlen(mark), terminal->width);
	g_auto(GStrv) lines = g_strsplit(wrapped, "\n", -1);

	xp_terminal_put(terminal, style, mark);
	for (char **line = lines; *line; line++) {
		xp_terminal_put(terminal, style, *line);
		fputc('\n', terminal->out);
	}
}
