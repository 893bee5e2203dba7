#include <inttypes.h>
#include <string.h>

#include "libbase/table.h"
#include "libbase/text.h"
#include "report/annotate/print.h"
#include "report/model/spelling.h"
#include "report/views/figures.h"

#define CALLEES "calls"

enum {
	GAP = 2,
	LONGEST_TITLE = 32,
	LINE_DIGITS = 5,
};

struct page {
	struct xp_listing *listing;
	const struct xp_terminal *terminal;
	guint cells;
	int *widths; /* 0 for a column that is left out */
	bool any_like_zero;
};

static char *title_of(const struct page *page, guint cell)
{
	const struct xp_columns *columns = page->listing->columns;
	g_autofree char *name = xp_text_printable(
		cell == xp_columns_callees(columns) ? CALLEES :
						      XP_COLUMN(columns, cell)->measure.info.name);

	return xp_text_elide(name, LONGEST_TITLE);
}

static char *cell_text(struct page *page, const struct xp_sum *cells, guint cell)
{
	const struct xp_listing *listing = page->listing;
	const struct xp_column *column = xp_column_of(listing->columns, cell);
	struct xp_estimate estimate = xp_estimate(&column->measure.grand_total, &cells[cell]);

	if (!cells[cell].count)
		return g_strdup("");
	if (!column->metric)
		return g_strdup_printf(
			"%" PRIu64 " %5.1f%%", cells[cell].count,
			100 * xp_cells_share(listing->columns, cells, listing->hot->totals, cell));
	page->any_like_zero |= estimate.like_zero;
	return g_strconcat(xp_figure_of(&column->measure, estimate.value).text,
			   estimate.like_zero ? "~" : " ", NULL);
}

static void measure(struct page *page, const GArray *rows)
{
	for (guint cell = 0; cell < page->cells; cell++) {
		g_autofree char *title = title_of(page, cell);

		for (guint i = 0; i < rows->len; i++) {
			g_autofree char *text =
				cell_text(page, XP_AT(rows, xp_excerpt_row, i)->cells, cell);

			xp_table_widen(&page->widths[cell], text);
		}
		if (page->widths[cell] || cell + 1 < page->cells)
			xp_table_widen(&page->widths[cell], title);
	}
}

static void put_cell(const struct page *page, guint cell, enum xp_style style, const char *text)
{
	if (!page->widths[cell])
		return;
	xp_table_cell(page->terminal, *text ? style : XP_PLAIN, page->widths[cell], "%s", text);
	xp_table_gap(page->terminal, GAP);
}

static void put_cells(struct page *page, const struct xp_sum *cells)
{
	for (guint cell = 0; cell < page->cells; cell++) {
		g_autofree char *text = cell_text(page, cells, cell);
		double share = xp_cells_share(page->listing->columns, cells,
					      page->listing->hot->totals, cell);

		put_cell(page, cell,
			 xp_sum_weight(&cells[cell]) < 0 ? XP_COLD :
			 share >= 0.1			 ? XP_HOT :
			 share >= 0.01			 ? XP_WARM :
							   XP_PLAIN,
			 text);
	}
}

static void put_origin(const struct page *page, const struct xp_excerpt_row *row)
{
	const char *text = xp_listing_text(page->listing, row->source);
	g_autofree char *base = g_path_get_basename(row->source.file ? row->source.file :
								       "(no source)");
	uint32_t call = row->instruction->call;
	const char *inlined =
		call ? XP_AT(page->listing->calls, xp_inlined_call, call - 1)->symbol : NULL;
	g_autofree char *name = inlined ? xp_spell(inlined, XP_NAMES_SHORT) : NULL;

	xp_table_cell(page->terminal, XP_DIM, 0, "%s", base);
	if (row->source.line)
		xp_table_cell(page->terminal, XP_DIM, 0, ":%u", row->source.line);
	if (text)
		xp_table_cell(page->terminal, XP_BOLD, 0, "  %s", text + strspn(text, " "));
	if (name)
		xp_table_cell(page->terminal, XP_DIM, 0, "  [inlined %s]", name);
}

static void put_branch(const struct page *page, const struct xp_listed_instruction *instruction)
{
	const struct xp_branch_counts *counts = xp_listing_branch(page->listing, instruction);
	g_autofree char *text = counts ? xp_branch_counts_text(counts) : NULL;

	if (text)
		xp_table_cell(page->terminal, XP_BOLD, 0, "  [%s]", text);
}

static void put_conditions(const struct page *page, struct xp_source_position source)
{
	const GArray *all = page->listing->instructions;

	for (guint i = 0; page->listing->branches && i < all->len; i++) {
		const struct xp_listed_instruction *one = XP_AT(all, xp_listed_instruction, i);

		if (one->source.file == source.file && one->source.line == source.line &&
		    xp_is_conditional_jump(one->text))
			put_branch(page, one);
	}
}

static void put_line(const struct page *page, const struct xp_excerpt_row *row)
{
	const char *text = xp_listing_text(page->listing, row->source);

	if (!row->source.line) {
		xp_table_cell(page->terminal, XP_DIM, 0, "    ?  (code of no particular line)");
		return;
	}
	xp_table_filled_cell(page->terminal, XP_DIM, LINE_DIGITS, "%u", row->source.line);
	if (text && *text)
		xp_table_cell(page->terminal, XP_PLAIN, 0, "  %s", text);
	put_conditions(page, row->source);
}

static void print_row(struct page *page, const struct xp_excerpt_row *row)
{
	put_cells(page, row->cells);
	switch (row->kind) {
	case XP_EXCERPT_INSTRUCTION:
		xp_table_cell(page->terminal, XP_DIM, 0, "  %c %" PRIx64 ":",
			      row->instruction->is_target ? '>' : ' ', row->instruction->address);
		if (row->instruction->text)
			xp_table_cell(page->terminal, XP_PLAIN, 0, "  %s", row->instruction->text);
		put_branch(page, row->instruction);
		break;
	case XP_EXCERPT_ORIGIN:
		put_origin(page, row);
		break;
	case XP_EXCERPT_FILE:
		xp_table_cell(page->terminal, XP_BOLD, 0, "%s",
			      row->source.file ? row->source.file : "(no source)");
		break;
	case XP_EXCERPT_LINE:
		put_line(page, row);
		break;
	case XP_EXCERPT_GAP:
		xp_table_filled_cell(page->terminal, XP_DIM, LINE_DIGITS, "...");
	}
	fputc('\n', page->terminal->out);
}

static void print_totals(const struct page *page, guint cell)
{
	const struct xp_column *column = xp_column_of(page->listing->columns, cell);
	const struct xp_grand_total *grand_total = &column->measure.grand_total;
	const struct xp_sum *sum = &page->listing->hot->totals[cell];
	struct xp_estimate estimate = xp_estimate(grand_total, sum);
	g_autoptr(GString) text = g_string_new(cell + 1 == page->cells ? "Its callees, " : "");
	const char *mark = cell + 1 == page->cells ?
				   xp_margin_mark(grand_total, &page->listing->hot->margin) :
				   "";

	g_string_append_printf(text, "%s: %s%s", column->measure.info.name, mark,
			       xp_figure_of(&column->measure, estimate.value).text);
	if (column->metric && estimate.error > 0)
		g_string_append_printf(text, " +/- %s",
				       xp_figure_of(&column->measure, estimate.error).text);
	if (!column->metric)
		g_string_append_printf(text, " in %s sample%s, %s%s of the profile",
				       xp_text_count(sum->count).text, xp_plural(sum->count), mark,
				       xp_text_percent(xp_share(grand_total, sum)).text);
	xp_terminal_paragraph(page->terminal, XP_PLAIN, "", text->str);
}

static void print_heading(const struct page *page)
{
	const struct xp_listing *listing = page->listing;
	g_autofree char *title = g_strdup_printf(
		"%s in %s",
		xp_function_name(XP_FUNCTION(listing->selection, listing->hot->function)),
		XP_IMAGE(listing->selection, listing->hot->image)->info.path);

	xp_terminal_paragraph(page->terminal, XP_BOLD, "", title);
	for (guint cell = 0; cell < page->cells; cell++)
		if (cell + 1 < page->cells || listing->hot->totals[cell].count)
			print_totals(page, cell);
	for (guint i = 0; i < listing->warnings->len; i++)
		xp_terminal_paragraph(page->terminal, XP_WARNING, "! ",
				      listing->warnings->pdata[i]);
	xp_terminal_paragraph(page->terminal, XP_DIM, "",
			      page->widths[page->cells - 1] ?
				      "Shares are of this function's own samples; under '" CALLEES
				      "', of those and its callees'." :
				      "Shares are of this function's own samples.");
	if (page->any_like_zero)
		xp_terminal_paragraph(page->terminal, XP_DIM, "",
				      "~ marks a value that cannot be told from zero.");
	fputc('\n', page->terminal->out);
	for (guint cell = 0; cell < page->cells; cell++) {
		g_autofree char *name = title_of(page, cell);

		put_cell(page, cell, XP_BOLD, name);
	}
	xp_table_cell(page->terminal, XP_BOLD, 0, "Code");
	fputc('\n', page->terminal->out);
}

void xp_listing_print(struct xp_listing *listing, const GArray *rows,
		      const struct xp_terminal *terminal)
{
	guint cells = xp_columns_callees(listing->columns) + 1;
	g_autofree int *widths = g_new0(int, cells);
	struct page page = { listing, terminal, cells, widths, false };

	measure(&page, rows);
	/* First, as the heading has what is wrong with them. */
	for (guint i = 0; i < rows->len; i++)
		if (XP_AT(rows, xp_excerpt_row, i)->kind == XP_EXCERPT_ORIGIN)
			xp_listing_file(listing, XP_AT(rows, xp_excerpt_row, i)->source.file);
	print_heading(&page);
	for (guint i = 0; i < rows->len; i++)
		print_row(&page, XP_AT(rows, xp_excerpt_row, i));
}
