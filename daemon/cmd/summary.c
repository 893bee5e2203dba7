#include "daemon/cmd/summary.h"

#include <stdio.h>
#include <string.h>
#include <sys/ioctl.h>
#include <termios.h>
#include <unistd.h>

#include "libbase/clock.h"
#include "libbase/command.h"
#include "libbase/text.h"
#include "libperf/refusal.h"
#include "libsession/layout.h"

#define PROGRESS_AFTER_NS (2 * XP_SECOND)

/* Where the status starts, counting from 1; 0 if none is shown. */
static int status_column;

/* 0 if the terminal is not ours to draw on. */
static int terminal_width(void)
{
	struct termios modes;
	struct winsize size;

	if (tcgetattr(STDERR_FILENO, &modes) || !(modes.c_lflag & ICANON) ||
	    tcgetpgrp(STDERR_FILENO) != getpgrp() || !g_strcmp0(g_getenv("TERM"), "dumb") ||
	    ioctl(STDERR_FILENO, TIOCGWINSZ, &size))
		return 0;
	return size.ws_col ? size.ws_col : 80;
}

/* At the right edge, and with the cursor put back, so the command's output goes on as it was. */
static void draw(int column, const char *text)
{
	fprintf(stderr, "\0337\033[%dG\033[K%s\0338", column, text);
}

void xp_summary_progress(const struct xp_outcome *so_far)
{
	const struct xp_tally *sum = &so_far->coverage.sum;
	g_autofree char *text = NULL;
	int width = so_far->elapsed_ns >= PROGRESS_AFTER_NS ? terminal_width() : 0, column;

	if (!width)
		return;
	text = g_strdup_printf(
		"[xprof %u s, %s samples, %s lost]", (unsigned)(so_far->elapsed_ns / XP_SECOND),
		xp_text_count(sum->stored).text, xp_text_count(sum->lost + sum->dropped).text);
	column = width - (int)strlen(text);
	if (column < 1)
		return;
	draw(column, text);
	status_column = column;
}

void xp_summary_end_progress(void)
{
	if (status_column && terminal_width())
		draw(status_column, "");
	status_column = 0;
}

static char *next_command(const struct xp_request *request)
{
	const char *dir = request->dir;
	const char *keys = request->data ? " --by data" : request->branches ? " --by branch" : "";
	/* The session is root's, and so must its reader be. */
	const char *sudo = !geteuid() && g_getenv("SUDO_UID") ? "sudo " : "";
	g_autofree char *quoted = xp_text_shell_word(dir);

	if (!strcmp(dir, XP_DEFAULT_DIR))
		return g_strconcat(sudo, "xprof report", keys, NULL);
	return g_strconcat(sudo, "xprof report -d ", quoted, keys, NULL);
}

/* What holds the counters is known only on this machine, so no reader can say it. */
static void add_counter_advice(const struct xp_coverage *coverage, GPtrArray *lines)
{
	bool stuck = false;

	for (size_t i = 0; i < coverage->event_count; i++)
		stuck |= xp_tally_never_ran(&coverage->events[i].tally);
	if (stuck && !xp_coverage_is_imported(coverage))
		xp_texts_add(lines, "%s", xp_refusal_of_counters());
}

static void explain_emptiness(const struct xp_event_coverage *event, GString *text)
{
	if (xp_event_is_heap(&event->info))
		g_string_append(text, "\nNo allocation was sampled: " XP_NO_HEAP_SAMPLES ".");
	else if (xp_event_is(&event->info, XP_KIND_OCCURRENCES))
		g_string_append_printf(
			text,
			"\n%s counted %s in %s of CPU time, too few for a sample at this rate (-F, -c).",
			event->info.name, xp_text_count(event->tally.counted).text,
			xp_text_duration(event->cpu_ns).text);
	else
		g_string_append_printf(
			text,
			"\nThe target used %s of CPU time, too little for a sample at this rate (-F, -c).",
			xp_text_duration(event->cpu_ns).text);
}

void xp_summary_print(const struct xp_outcome *outcome, const struct xp_request *request,
		      bool quiet)
{
	const char *dir = request->dir;
	const struct xp_coverage *coverage = &outcome->coverage;
	const struct xp_tally *sum = &coverage->sum;
	g_autoptr(GPtrArray) caveats = g_ptr_array_new_with_free_func(g_free);
	g_autoptr(GString) text = g_string_new(NULL);
	g_autofree char *size = g_format_size(outcome->bytes);
	g_autofree char *next = next_command(request);
	uint64_t stacks = xp_coverage_stacks(coverage);

	if (quiet && !sum->lost && !sum->dropped && !coverage->lost_records && !sum->unreadable &&
	    !sum->gaps && !coverage->left_out && !(outcome->caveats && outcome->caveats->len))
		return;
	if (request->repeats)
		g_string_printf(text, "run %u of %u: ", (unsigned)request->repeat,
				(unsigned)request->repeats);
	g_string_append_printf(text, "%s sample%s in %s, %s lost", xp_text_count(sum->stored).text,
			       xp_plural(sum->stored),
			       sum->stored && !outcome->elapsed_ns ?
				       "an unknown time" :
				       xp_text_duration(outcome->elapsed_ns).text,
			       xp_text_count(sum->lost + sum->dropped).text);
	if (stacks)
		g_string_append_printf(
			text, ", %s of stacks complete",
			xp_text_percent((double)coverage->ends[XP_WALK_ROOT] / (double)stacks)
				.text);
	g_string_append_printf(text, "; %s in %s", size, dir);

	for (guint i = 0; outcome->caveats && i < outcome->caveats->len; i++)
		g_ptr_array_add(caveats, g_strdup(outcome->caveats->pdata[i]));
	xp_coverage_caveats(coverage, caveats);
	add_counter_advice(coverage, caveats);
	xp_coverage_advice(coverage, caveats);
	for (guint i = 0; i < caveats->len; i++)
		g_string_append_printf(text, "\n%s", (const char *)caveats->pdata[i]);
	if (outcome->survivors)
		g_string_append_printf(
			text,
			"\n%zu process%s still running when the command ended, and went unsampled from then on.",
			outcome->survivors, outcome->survivors == 1 ? " was" : "es were");
	if (sum->stored && request->repeat == request->repeats && !access(dir, F_OK))
		g_string_append_printf(text, "\nNext: %s", next);
	else if (!sum->stored && !caveats->len && !outcome->write_failed &&
		 !xp_coverage_is_imported(coverage))
		explain_emptiness(coverage->events, text);
	xp_say("%s", text->str);
}
