#include <math.h>
#include <string.h>

#include "libbase/table.h"
#include "report/diff/header.h"
#include "report/diff/print.h"
#include "report/views/figures.h"
#include "report/views/label.h"

enum {
	GAP = 2,
	LEAST_NAME = 24,
	LEAST_OTHER = 8
};

const char *const xp_diff_titles[XP_DIFF_COLUMNS] = { "Old",   "New",	   "Change",
						      "Noise", "Of total", "" };

struct table {
	const struct xp_comparison *comparison;
	const struct xp_terminal *terminal;
	GPtrArray *rows; /* those that are shown, each measure's after its total */
	int figure_width[XP_DIFF_COLUMNS], key_width[XP_BY_COUNT];
	unsigned keys;
	enum xp_by last;
};

struct xp_figure xp_diff_figure(const struct xp_comparison *diff, const struct xp_diff_row *row,
				double value, bool sign)
{
	const struct xp_profile_event *measure = XP_MEASURE(diff, row->measure)->of[XP_NEW];
	struct xp_figure plain, figure;

	if (diff->options.basis == XP_PER_TOTAL)
		g_snprintf(plain.text, sizeof(plain.text), "%.2f%%", value * 100);
	else
		plain = xp_figure_of(measure, measure->grand_total.is_ratio || fabs(value) < 100 ?
						      value :
						      round(value));
	g_snprintf(figure.text, sizeof(figure.text), "%s%s", sign && value > 0 ? "+" : "",
		   plain.text);
	return figure;
}

struct xp_figure xp_diff_cell(const struct xp_comparison *diff, const struct xp_diff_row *row,
			      enum xp_diff_column column)
{
	double share = xp_diff_row_share(diff, row);
	struct xp_figure figure = { "" };

	if (column <= XP_DIFF_NEW && !row->samples[column] && !(fabs(row->values[column]) > 0))
		return (struct xp_figure){ "-" };
	if (column <= XP_DIFF_NEW)
		return xp_diff_figure(diff, row, row->values[column], false);
	if (isnan(row->change.change))
		return figure;
	if (column <= XP_DIFF_NOISE)
		return xp_diff_figure(
			diff, row, column == XP_DIFF_NOISE ? row->change.noise : row->change.change,
			column == XP_DIFF_CHANGE);
	if (column == XP_DIFF_SHARE && isfinite(share))
		g_snprintf(figure.text, sizeof(figure.text), "%+.2f%%", share * 100);
	if (column == XP_DIFF_VERDICT && row->change.verdict)
		g_strlcpy(figure.text, xp_change_verdict_name(row->change.verdict),
			  sizeof(figure.text));
	return figure;
}

static char *label_of(const struct table *table, const struct xp_diff_row *row, enum xp_by by)
{
	int side = xp_diff_row_side(row);

	if (xp_diff_row_is_total(row))
		return g_strdup(by == table->last ? "[total]" : "");
	return xp_label(&table->comparison->views[side], row->lines[side], by);
}

static void measure_row(struct table *table, const struct xp_diff_row *row)
{
	for (int column = 0; column < XP_DIFF_COLUMNS; column++) {
		xp_table_widen(&table->figure_width[column], xp_diff_titles[column]);
		xp_table_widen(&table->figure_width[column],
			       xp_diff_cell(table->comparison, row, column).text);
	}
	for (int by = 0; by < XP_BY_COUNT; by++) {
		g_autofree char *label = table->keys & XP_KEY(by) ? label_of(table, row, by) : NULL;

		xp_table_widen(&table->key_width[by], label ? xp_key_title(by) : "");
		xp_table_widen(&table->key_width[by], label ? label : "");
	}
}

static int room_for_last(const struct table *table)
{
	int left = table->terminal->width;

	for (int column = 0; column < XP_DIFF_COLUMNS; column++)
		left -= table->figure_width[column] ? table->figure_width[column] + GAP : 0;
	for (int by = 0; by < (int)table->last; by++)
		left -= table->key_width[by] ? table->key_width[by] + GAP : 0;
	return left;
}

/* The other keys give way first, then the figures that follow from the rest. */
static void fit(struct table *table)
{
	int wanted = MIN(table->key_width[table->last], LEAST_NAME);

	for (int by = 0; by < (int)table->last; by++)
		while (room_for_last(table) < wanted && table->key_width[by] > LEAST_OTHER)
			table->key_width[by]--;
	if (room_for_last(table) < wanted / 2)
		table->figure_width[XP_DIFF_SHARE] = 0;
	if (room_for_last(table) < wanted / 2)
		table->figure_width[XP_DIFF_NEW] = 0;
	table->key_width[table->last] = MAX(room_for_last(table), LEAST_OTHER);
}

/* Titles if `row` is NULL. */
static void print_row(const struct table *table, const struct xp_diff_row *row)
{
	enum xp_style mark = !row		     ? XP_BOLD :
			     !row->change.verdict    ? XP_DIM :
			     row->change.verdict > 0 ? XP_HOT :
						       XP_COLD;

	for (int column = 0; column < XP_DIFF_COLUMNS; column++) {
		int width = table->figure_width[column] + GAP;

		if (width > GAP)
			xp_table_filled_cell(
				table->terminal, !row || column > XP_DIFF_NEW ? mark : XP_PLAIN,
				column == XP_DIFF_VERDICT ? -width : width, "%s  ",
				row ? xp_diff_cell(table->comparison, row, column).text :
				      xp_diff_titles[column]);
	}
	for (int by = 0; by <= (int)table->last; by++) {
		g_autofree char *label = NULL, *fitted = NULL;

		if (!(table->keys & XP_KEY(by)))
			continue;
		label = row ? label_of(table, row, by) : g_strdup(xp_key_title(by));
		fitted = xp_label_shorten(label, table->key_width[by]);
		if (by == (int)table->last)
			xp_terminal_put(table->terminal, row ? XP_PLAIN : XP_BOLD, fitted);
		else
			xp_table_cell(table->terminal, row ? XP_DIM : XP_BOLD,
				      -table->key_width[by] - GAP, "%s", fitted);
	}
	fputc('\n', table->terminal->out);
}

static void print_header(const struct xp_comparison *diff, const struct xp_terminal *terminal)
{
	g_autoptr(GPtrArray) facts = xp_diff_header_facts(diff);
	g_autoptr(GPtrArray) caveats = xp_diff_header_caveats(diff);

	for (guint i = 0; i < facts->len; i++)
		xp_terminal_paragraph(terminal, i < XP_SIDES ? XP_BOLD : XP_PLAIN, "",
				      facts->pdata[i]);
	for (guint i = 0; i < caveats->len; i++)
		xp_terminal_paragraph(terminal, XP_WARNING, "! ", caveats->pdata[i]);
}

char *xp_diff_outcome(const struct xp_comparison *diff)
{
	uint64_t grew = 0, shrank = 0, withheld = 0, all = diff->rows->len;
	GString *text = g_string_new(NULL);

	for (guint i = 0; i < all; i++) {
		grew += XP_DIFF_ROW(diff, i)->change.verdict > 0;
		shrank += XP_DIFF_ROW(diff, i)->change.verdict < 0;
		withheld += xp_change_is_withheld(&XP_DIFF_ROW(diff, i)->change);
	}
	g_string_printf(text, "Of %s row%s, ", xp_text_count(all).text, xp_plural(all));
	if (grew + shrank + withheld)
		g_string_append_printf(text, "%s grew and %s shrank beyond noise",
				       xp_text_count(grew).text, xp_text_count(shrank).text);
	else
		g_string_append(text, "none changed beyond noise");
	if (withheld)
		g_string_append_printf(text, ", and %s cannot be judged",
				       xp_text_count(withheld).text);
	return g_string_free(g_string_append_c(text, '.'), FALSE);
}

/* Returns how many are left out. */
static uint64_t choose_rows(struct table *table, double threshold)
{
	const struct xp_comparison *diff = table->comparison;
	uint64_t hidden = 0;

	for (guint measure = 0, i = 0; measure < diff->measures->len; measure++) {
		g_ptr_array_add(table->rows, &XP_MEASURE(diff, measure)->total);
		for (; i < diff->rows->len && XP_DIFF_ROW(diff, i)->measure == measure; i++)
			if (xp_diff_row_matters(XP_DIFF_ROW(diff, i), threshold))
				g_ptr_array_add(table->rows, XP_DIFF_ROW(diff, i));
			else
				hidden++;
	}
	return hidden;
}

void xp_diff_print_text(const struct xp_comparison *diff, double threshold,
			const struct xp_terminal *terminal)
{
	g_autoptr(GPtrArray) rows = g_ptr_array_new();
	struct table table = { diff, terminal, rows, .keys = xp_keys_shown(diff->options.keys) };
	uint64_t hidden = choose_rows(&table, threshold);
	g_autofree char *outcome = xp_diff_outcome(diff);
	g_autofree char *footer = g_strdup_printf(
		"%s unmarked row%s below %.3g%% not shown; --threshold 0 shows all.",
		xp_text_count(hidden).text, xp_plural(hidden), threshold * 100);

	table.last = g_bit_nth_msf(table.keys, -1);
	for (guint i = 0; i < rows->len; i++)
		measure_row(&table, rows->pdata[i]);
	if (diff->options.basis == XP_PER_TOTAL)
		table.figure_width[XP_DIFF_SHARE] = 0;
	if (terminal->width)
		fit(&table);

	print_header(diff, terminal);
	xp_terminal_paragraph(terminal, XP_BOLD, "", outcome);
	for (guint i = 0; i < rows->len; i++) {
		const struct xp_diff_row *row = rows->pdata[i];
		const char *event = XP_MEASURE(diff, row->measure)->of[XP_NEW]->info.name;

		if (xp_diff_row_is_total(row)) {
			fputc('\n', terminal->out);
			if (diff->measures->len > 1)
				xp_terminal_paragraph(terminal, XP_BOLD, "Event ", event);
			print_row(&table, NULL);
		}
		print_row(&table, row);
	}
	if (hidden) {
		fputc('\n', terminal->out);
		xp_terminal_paragraph(terminal, XP_DIM, "", footer);
	}
}
