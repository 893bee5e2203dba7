#include "report/browse/rows.h"

#include <string.h>

#include "libbase/table.h"
#include "report/browse/functions.h"
#include "report/browse/sheet.h"
#include "report/views/label.h"

enum {
	GAP = 2,
	LEAST_NAME = 24, /* of the last column */
	LEAST_OTHER = 6,
};

struct layout {
	const struct xp_comparison *diff;
	const struct xp_shown_row *rows;
	int count;
	bool is_tree;
	bool cramped; /* there is room only for the first figure and a name */
	enum xp_by last;
	struct xp_row_widths widths; /* 0 for a column that is left out */
	struct xp_figures figures;
	int indent; /* of one level of a tree */
	int shift;  /* the levels that lie beyond its left edge */
};

/* Free it with g_free(). */
static char *label_of(const struct layout *layout, const struct xp_shown_row *row, enum xp_by by)
{
	if (row->name)
		return g_strdup(by == layout->last ? row->name : "");
	return xp_label(row->view, row->line, by);
}

static void measure_figures(struct layout *layout, struct xp_row_widths *widths)
{
	g_autoptr(GArray) lines = g_array_new(FALSE, FALSE, sizeof(struct xp_line));
	struct xp_view shown = *layout->rows->view;
	struct xp_figures *figures = &layout->figures;

	for (int i = 0; i < layout->count; i++)
		g_array_append_vals(lines, layout->rows[i].line, 1);
	shown.lines = lines;
	xp_figures_init(figures, &shown);
	figures->view = layout->rows->view;
	figures->value_width = widths->value = MAX(widths->value, figures->value_width);
	figures->error_width = widths->error = MAX(widths->error, figures->error_width);
	figures->counts = true;
}

/* A path of calls has no verdict: noise is known only for the rows of the table. */
static void measure_changes(struct layout *layout, struct xp_row_widths *widths)
{
	for (int column = 0; column < XP_DIFF_COLUMNS; column++) {
		if ((layout->is_tree && (column == XP_DIFF_NOISE || column == XP_DIFF_VERDICT)) ||
		    (column == XP_DIFF_SHARE && layout->diff->options.basis == XP_PER_TOTAL))
			continue;
		xp_table_widen(&widths->changes[column], xp_diff_titles[column]);
		for (int i = 0; i < layout->count; i++)
			xp_table_widen(
				&widths->changes[column],
				xp_diff_cell(layout->diff, &layout->rows[i].change, column).text);
	}
}

static void measure_keys(const struct layout *layout, struct xp_row_widths *widths)
{
	unsigned keys = xp_keys_shown(layout->rows->view->options.keys);

	for (int by = 0; by < (int)layout->last; by++)
		for (int i = 0; i < layout->count && (keys & XP_KEY(by)); i++) {
			g_autofree char *label = label_of(layout, &layout->rows[i], by);

			xp_table_widen(&widths->keys[by], xp_key_title(by));
			xp_table_widen(&widths->keys[by], label);
		}
}

static int room_for_name(const struct layout *layout, int width)
{
	width -= layout->diff ? 0 : xp_figures_width(&layout->figures) + GAP;
	for (int column = 0; column < XP_DIFF_COLUMNS; column++)
		width -= layout->widths.changes[column] ? layout->widths.changes[column] + GAP : 0;
	for (int by = 0; by < (int)layout->last; by++)
		width -= layout->widths.keys[by] ? layout->widths.keys[by] + GAP : 0;
	return width;
}

/* What says least gives way first. */
static void fit(struct layout *layout, int width)
{
	static const enum xp_diff_column spare[] = { XP_DIFF_SHARE, XP_DIFF_NEW, XP_DIFF_OLD };
	int wanted = layout->last < XP_BY_IMAGE ? LEAST_NAME :
						  MAX(LEAST_NAME, width * 2 / 5) +
							  (layout->is_tree ? LEAST_NAME / 2 : 0);
	int *keys = layout->widths.keys;

	for (int by = (int)layout->last; by-- > 0;)
		while (room_for_name(layout, width) < wanted && keys[by] > 2 * LEAST_OTHER)
			keys[by]--;
	layout->figures.counts &= room_for_name(layout, width) >= wanted;
	for (int by = (int)layout->last; by-- > 0;) {
		while (room_for_name(layout, width) < LEAST_NAME && keys[by] > LEAST_OTHER + 1)
			keys[by]--;
		if (room_for_name(layout, width) < (layout->is_tree ? wanted : LEAST_NAME - GAP))
			keys[by] = 0;
	}
	for (size_t i = 0; i < G_N_ELEMENTS(spare); i++)
		if (room_for_name(layout, width) < (i		    ? LEAST_NAME / 2 :
						    layout->is_tree ? wanted :
								      LEAST_NAME))
			layout->widths.changes[spare[i]] = 0;
	keys[layout->last] = room_for_name(layout, width);
	layout->cramped = keys[layout->last] < LEAST_NAME / 2;
	if (layout->cramped)
		keys[layout->last] = width - 1 -
				     (layout->diff ? layout->widths.changes[XP_DIFF_CHANGE] :
						     layout->figures.value_width);
}

/* A deep tree moves to the left, as far as keeps the cursor's level in sight. */
static void fit_levels(struct layout *layout, int cursor_depth)
{
	int spare = MAX(layout->widths.keys[layout->last] - LEAST_NAME, 0), deepest = 0;

	for (int i = 0; i < layout->count; i++)
		deepest = MAX(deepest, layout->rows[i].depth);
	layout->indent = deepest * 2 <= spare ? 2 : 1;
	layout->shift = CLAMP(deepest - spare, 0, cursor_depth);
}

/* Both print the titles if `row` is NULL. */
static void print_figures(const struct layout *layout, const struct xp_shown_row *row,
			  const struct xp_terminal *terminal)
{
	int verdict = row ? row->change.change.verdict : 0;
	enum xp_style mark = !verdict ? XP_PLAIN : verdict > 0 ? XP_HOT : XP_COLD;

	if (!layout->diff) {
		if (row)
			xp_figures_print(&layout->figures, terminal, row->line);
		else
			xp_figures_print_titles(&layout->figures, terminal);
		xp_table_gap(terminal, GAP);
	}
	for (int column = 0; column < XP_DIFF_COLUMNS; column++)
		if (layout->widths.changes[column])
			xp_table_cell(terminal, column > XP_DIFF_NEW ? mark : XP_PLAIN,
				      layout->widths.changes[column] + GAP, "%s  ",
				      row ? xp_diff_cell(layout->diff, &row->change, column).text :
					    xp_diff_titles[column]);
}

static void print_labels(const struct layout *layout, const struct xp_shown_row *row,
			 const struct xp_terminal *terminal)
{
	const char *suffix = row && row->line && row->line->recursive ? " (recursive)" : "";
	int room = layout->widths.keys[layout->last];

	for (int by = 0; by <= (int)layout->last; by++) {
		g_autofree char *label = NULL, *fitted = NULL;

		if (by < (int)layout->last && !layout->widths.keys[by])
			continue;
		label = row ? label_of(layout, row, by) : g_strdup(xp_key_title(by));
		if (by < (int)layout->last) {
			fitted = xp_text_elide(label, MAX(layout->widths.keys[by], LEAST_OTHER));
			xp_table_cell(terminal, row ? XP_DIM : XP_PLAIN,
				      -layout->widths.keys[by] - GAP, "%s", fitted);
			continue;
		}
		if (row && row->fold) {
			room -= xp_table_gap(terminal,
					     MIN((row->depth - layout->shift) * layout->indent,
						 room - LEAST_NAME / 2));
			room -= xp_table_cell(terminal, XP_DIM, 0, "%s ",
					      row->depth < layout->shift ? "<" : row->fold);
		}
		fitted = xp_name_fit(label, room - (int)strlen(suffix), LEAST_OTHER);
		xp_table_cell(terminal, row && row->sought ? XP_HOT : XP_PLAIN, 0, "%s%s", fitted,
			      suffix);
	}
}

static void draw_line(const struct layout *layout, const struct xp_shown_row *row, int y,
		      struct xp_look look, int width)
{
	g_auto(GStrv) lines = NULL;
	struct xp_sheet sheet;

	xp_sheet_open(&sheet, width);
	if (!layout->cramped)
		print_figures(layout, row, &sheet.terminal);
	else if (layout->diff)
		xp_table_cell(&sheet.terminal, XP_PLAIN, layout->widths.changes[XP_DIFF_CHANGE] + 1,
			      "%s ",
			      row ? xp_diff_cell(layout->diff, &row->change, XP_DIFF_CHANGE).text :
				    xp_diff_titles[XP_DIFF_CHANGE]);
	else
		xp_figures_print_brief(&layout->figures, &sheet.terminal, row ? row->line : NULL);
	print_labels(layout, row, &sheet.terminal);
	fputc('\n', sheet.terminal.out);
	lines = xp_sheet_close(&sheet);
	xp_screen_line(y, 0, look, *lines);
}

void xp_rows_draw(const struct xp_subject *subject, const struct xp_shown_row *rows, int count,
		  int cursor, struct xp_row_widths *widths, struct xp_area area)
{
	struct layout layout = { xp_subject_is_diff(subject) ? &subject->comparison : NULL, rows,
				 .count = count };
	bool titled = area.height > count;

	if (!count) {
		xp_screen_text(area.top, 0, area.width, XP_LOOK(),
			       xp_selection_samples(xp_subject_last(subject)->selection) ?
				       "Nothing passes the filters and the search." :
				       "There are no samples.");
		return;
	}
	layout.is_tree = rows->view->options.kind != XP_VIEW_TABLE;
	layout.last = g_bit_nth_msf(xp_keys_shown(rows->view->options.keys), -1);
	(layout.diff ? measure_changes : measure_figures)(&layout, widths);
	measure_keys(&layout, widths);
	layout.widths = *widths;
	fit(&layout, area.width);
	if (cursor >= 0)
		fit_levels(&layout, rows[cursor].depth);
	if (titled)
		draw_line(&layout, NULL, area.top, XP_LOOK(.bold = true, .underline = true),
			  area.width);
	for (int i = 0; i < count; i++)
		draw_line(&layout, &rows[i], area.top + titled + i, XP_LOOK(.reverse = i == cursor),
			  area.width);
}
