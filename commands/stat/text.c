#include <math.h>
#include <string.h>

#include "commands/stat/print.h"
#include "libbase/clock.h"
#include "libbase/table.h"
#include "libbase/terminal.h"
#include "libbase/text.h"

enum {
	VALUE_WIDTH = 18,
	FORMULA_WIDTH = 72, /* some of top-down's have 200 characters */
	TARGET_WIDTH = 200
};

static struct xp_figure figure_of(double value, const char *unit)
{
	struct xp_figure figure;

	if (!strcmp(unit, "ns"))
		return xp_text_signed_duration(value);
	if (!strcmp(unit, "ratio"))
		return xp_text_ratio(value);
	figure = xp_text_number(value);
	if (*unit) {
		g_autofree char *printable = xp_text_printable(unit);

		g_strlcat(figure.text, " ", sizeof(figure.text));
		g_strlcat(figure.text, printable, sizeof(figure.text));
	}
	return figure;
}

static void add_spread(GString *text, const struct xp_series *series, const char *unit)
{
	if (series->runs < 2)
		return;
	g_string_append_printf(text, "  +/- %s", figure_of(xp_series_error(series), unit).text);
	g_string_append_printf(text, " (%s to %s)", figure_of(series->least, unit).text,
			       figure_of(series->most, unit).text);
}

static void add_remarks(GString *text, const struct xp_stat_block *block,
			const struct xp_stat_row *row)
{
	double measured = xp_series_mean(&block->measured), value = xp_series_mean(&row->value);

	add_spread(text, &row->value, row->unit);
	if (row->metric && strcmp(row->name, row->metric->expression) != 0) {
		g_autofree char *printable = xp_text_printable(row->metric->expression);
		g_autofree char *formula = xp_text_elide(printable, FORMULA_WIDTH);

		g_string_append_printf(text, "  = %s", formula);
	}
	if (block->function && !row->metric && measured > 1)
		g_string_append_printf(text, "  %s a call",
				       figure_of(value / measured, row->unit).text);
	if (row->cost.runs && measured > 0)
		g_string_append_printf(text, "  probes' cost: %s%s",
				       row->cost.mean != 0 ? "about " : "",
				       figure_of(row->cost.mean, row->unit).text);
	if (row->running.most == 0)
		g_string_append(text, "  never had a counter");
	else if (xp_stat_row_is_scaled(row))
		g_string_append_printf(text, "  scaled: counted %s of the time",
				       xp_text_percent(row->running.mean).text);
}

static char *heading_of(const struct xp_stat_block *block)
{
	GString *text = g_string_new(NULL);
	double calls = xp_series_mean(&block->calls), measured = xp_series_mean(&block->measured);

	if (block->cpu >= 0)
		g_string_printf(text, "CPU %d", block->cpu);
	if (block->is_thread)
		g_string_printf(text, "Thread %u (%s) of process %u%s", block->tid, block->comm,
				block->pid, block->function ? ", " : "");
	if (block->function)
		g_string_append_printf(text, "%s in %s: %s call%s", block->function->name,
				       block->function->image, xp_text_number(calls).text,
				       calls == 1 ? "" : "s");
	if (block->function && measured < calls)
		g_string_append_printf(text, " (%s outermost and measured)",
				       xp_text_number(measured).text);
	return g_string_free(text, FALSE);
}

static void print_rows(FILE *out, const struct xp_stat_table *table,
		       const struct xp_stat_block *block, const char *time)
{
	int width = 0;

	for (guint i = 0; i < table->rows; i++) {
		g_autofree char *name = xp_text_printable(block->rows[i].name);

		xp_table_widen(&width, name);
	}
	for (guint i = 0; i < table->rows; i++) {
		const struct xp_stat_row *row = &block->rows[i];
		g_autoptr(GString) text = g_string_new(time);
		g_autofree char *name = xp_text_printable(row->name);
		g_autofree char *printable = NULL;

		xp_table_append(text, VALUE_WIDTH,
				figure_of(xp_series_mean(&row->value), row->unit).text);
		g_string_append(text, "  ");
		xp_table_append(text, -width, name);
		add_remarks(text, block, row);
		printable = xp_text_printable(text->str);
		fprintf(out, "%s\n", g_strchomp(printable));
	}
}

static void print_blocks(const struct xp_terminal *terminal, const struct xp_stat_table *table,
			 const char *time)
{
	for (guint i = 0; i < table->blocks->len; i++) {
		const struct xp_stat_block *block = table->blocks->pdata[i];
		g_autofree char *heading = heading_of(block);

		if (block->idle)
			continue;
		if (!*time)
			fputc('\n', terminal->out);
		if (*heading)
			xp_terminal_paragraph(terminal, XP_PLAIN, time, heading);
		print_rows(terminal->out, table, block, time);
	}
}

static struct xp_terminal terminal_of(const struct xp_printer *printer)
{
	struct xp_terminal terminal = { .out = printer->out };

	if (printer->out == stdout)
		xp_terminal_open(&terminal, false);
	return terminal;
}

static void print_interval(const struct xp_printer *printer, const struct xp_stat_table *table,
			   uint64_t time_ns)
{
	struct xp_terminal terminal = terminal_of(printer);
	g_autofree char *time = g_strdup_printf("%9.3f s  ", (double)time_ns / XP_SECOND);

	print_blocks(&terminal, table, time);
}

static void print_totals(const struct xp_printer *printer, const struct xp_stat_table *table)
{
	struct xp_terminal terminal = terminal_of(printer);
	g_autofree char *printable = xp_text_printable(printer->target);
	g_autofree char *target = xp_text_elide(printable, TARGET_WIDTH);
	g_autoptr(GString) title = g_string_new(NULL);

	g_string_printf(title, "Counts for %s, in %s", target,
			figure_of(table->elapsed_ns.mean, "ns").text);
	if (table->elapsed_ns.runs > 1)
		g_string_append_printf(
			title, " +/- %s. Means of %s runs, with their 95%% intervals and ranges.",
			figure_of(xp_series_error(&table->elapsed_ns), "ns").text,
			xp_text_count(table->elapsed_ns.runs).text);
	fputs(printer->intervals ? "\n" : "", printer->out);
	xp_terminal_paragraph(&terminal, XP_BOLD, "", title->str);
	for (guint i = 0; i < printer->notes->len; i++)
		xp_terminal_paragraph(&terminal, XP_WARNING, "! ", printer->notes->pdata[i]);
	print_blocks(&terminal, table, "");
}

const struct xp_stat_format xp_stat_text = { print_interval, print_totals, true };
