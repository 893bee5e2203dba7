/* The rows of a report or of a comparison. */
#include <string.h>

#include "report/browse/panes.h"
#include "report/browse/rows.h"
#include "report/views/label.h"

struct row {
	const struct xp_view *view;
	const struct xp_line *line; /* NULL for a comparison's total */
	const struct xp_diff_row *change;
	char *label; /* made on first use */
};

struct table_pane {
	struct xp_pane pane;
	enum xp_table_order order;
	char *selected; /* the label of the cursor's row, between builds */
	struct xp_row_widths widths;

	struct xp_view view; /* unless it is of a comparison */
	GArray *rows;
	GPtrArray *shown; /* the rows that the search leaves, in their order */
};

static void clear_row(void *row)
{
	g_free(((struct row *)row)->label);
}

static const char *label_of(struct row *row)
{
	if (!row->label)
		row->label = row->line ? xp_label_brief(row->view, row->line) : g_strdup("[total]");
	return row->label;
}

/* The label under the last key alone. */
static const char *name_of(struct row *row)
{
	const char *gap = g_strrstr(label_of(row), "  ");

	return gap ? gap + 2 : row->label;
}

static int compare_rows(const void *left, const void *right, void *user)
{
	const struct table_pane *table = user;
	struct row *a = *(struct row *const *)left, *b = *(struct row *const *)right;

	if (table->order == XP_ORDER_NAME && a->line && b->line)
		return g_ascii_strcasecmp(name_of(a), name_of(b));
	return a->change ? 0 : xp_view_compare(&table->view, a->line, b->line);
}

static struct row *selected_row(const struct table_pane *table)
{
	return table->shown->len ? table->shown->pdata[table->pane.list.cursor] : NULL;
}

/* The cursor stays with `label`, if that is still there. */
static void arrange(struct table_pane *table, const char *label)
{
	struct xp_pane *pane = &table->pane;

	g_ptr_array_set_size(table->shown, 0);
	for (guint i = 0; i < table->rows->len; i++)
		if (!pane->search || strcasestr(label_of(XP_AT(table->rows, row, i)), pane->search))
			g_ptr_array_add(table->shown, XP_AT(table->rows, row, i));
	table->view.options.by_total = table->order == XP_ORDER_TOTAL;
	g_ptr_array_sort_with_data(table->shown, compare_rows, table);
	pane->list.count = (int)table->shown->len;
	xp_list_move(&pane->list, pane->list.cursor);
	for (int i = 0; label && i < pane->list.count; i++) {
		if (!strcmp(label_of(table->shown->pdata[i]), label)) {
			pane->list.cursor = i;
			break;
		}
	}
}

static void add_changes(struct table_pane *table, const struct xp_comparison *diff,
			uint32_t measure)
{
	struct row total = { &diff->views[XP_NEW], .change = &XP_MEASURE(diff, measure)->total };

	g_array_append_val(table->rows, total);
	for (guint i = 0; i < diff->rows->len; i++) {
		const struct xp_diff_row *change = XP_DIFF_ROW(diff, i);
		int side = xp_diff_row_side(change);
		struct row row = { &diff->views[side], change->lines[side], .change = change };

		if (change->measure == measure)
			g_array_append_val(table->rows, row);
	}
}

static void add_lines(struct table_pane *table, const struct xp_selection *selection)
{
	xp_view_build(&table->view, selection,
		      &(struct xp_view_options){ .keys = table->pane.demand.keys,
						 .by_total = table->order == XP_ORDER_TOTAL });
	for (guint i = 0; i < table->view.lines->len; i++) {
		struct row row = { &table->view, .line = XP_AT(table->view.lines, xp_line, i) };

		g_array_append_val(table->rows, row);
	}
}

static void build(struct xp_pane *pane)
{
	struct table_pane *table = (void *)pane;

	table->rows = g_array_new(FALSE, FALSE, sizeof(struct row));
	table->shown = g_ptr_array_new();
	g_array_set_clear_func(table->rows, clear_row);
	if (xp_subject_is_diff(pane->subject))
		add_changes(table, &pane->subject->comparison, pane->subject->shown);
	else
		add_lines(table, pane->subject->sides->selection);
	arrange(table, table->selected);
}

static void drop(struct xp_pane *pane)
{
	struct table_pane *table = (void *)pane;

	/* At the top, the cursor stays with whatever is hottest. */
	g_free(table->selected);
	table->selected = pane->list.cursor ? g_strdup(label_of(selected_row(table))) : NULL;
	g_ptr_array_unref(table->shown);
	g_array_unref(table->rows);
	xp_view_clear(&table->view);
}

static void free_table(struct xp_pane *pane)
{
	g_free(((struct table_pane *)pane)->selected);
}

static void set_title(struct table_pane *table)
{
	static const char *const orders[XP_TABLE_ORDERS] = { "Self", "Total", "name" };
	struct xp_pane *pane = &table->pane;

	pane->demand.inclusive = table->order == XP_ORDER_TOTAL;
	g_free(pane->title);
	pane->title = g_strdup_printf(xp_subject_is_diff(pane->subject) &&
						      table->order != XP_ORDER_NAME ?
					      "Changes of %s" :
					      "By %s",
				      orders[table->order]);
}

static void draw(struct xp_pane *pane, struct xp_area area)
{
	struct table_pane *table = (void *)pane;
	int count = xp_list_fit(&pane->list, area.height - 1);
	g_autofree struct xp_shown_row *rows = g_new0(struct xp_shown_row, count + 1);

	for (int i = 0; i < count; i++) {
		struct row *row = table->shown->pdata[pane->list.first + i];

		rows[i] = (struct xp_shown_row){ row->view, row->line,
						 .name = row->line ? NULL : label_of(row) };
		if (row->change)
			rows[i].change = *row->change;
	}
	xp_rows_draw(pane->subject, rows, count, pane->list.cursor - pane->list.first,
		     &table->widths, area);
}

static struct xp_spot spot(struct xp_pane *pane)
{
	const struct row *row = selected_row((struct table_pane *)pane);

	if (!row || !row->line || row->line->unseen ||
	    !(pane->demand.keys & (XP_KEY(XP_BY_SYMBOL) | XP_KEY(XP_BY_LINE))))
		return (struct xp_spot){ 0 };
	return (struct xp_spot){ row->view->selection, row->line->place };
}

/* Returns how many filters leave just the row's samples. */
static guint add_filters(struct xp_subject *subject, const struct row *row)
{
	const struct xp_selection *selection = row->view->selection;
	const struct xp_context_info *context = XP_CONTEXT(selection, row->line->context);
	unsigned keys = xp_keys_shown(row->view->options.keys);
	g_autofree char *pid = xp_label(row->view, row->line, XP_BY_PID);
	g_autofree char *tid = g_strdup_printf("%d", (int32_t)context->tid);
	/* Ids differ between the sides of a comparison. */
	bool by_id = !xp_subject_is_diff(subject);
	guint before = subject->filters->len;

	if (keys & XP_KEY(XP_BY_CGROUP))
		xp_filters_add(subject->filters, XP_FILTER_EXACT_CGROUP, context->cgroup);
	if (keys & XP_KEY(XP_BY_THREAD))
		xp_filters_add(subject->filters, XP_FILTER_THREAD,
			       by_id ? tid : context->thread_name);
	else if ((keys & XP_KEY(XP_BY_PID)) && by_id)
		xp_filters_add(subject->filters, XP_FILTER_PID, pid);
	if (keys & XP_KEY(XP_BY_COMMAND))
		xp_filters_add(subject->filters, XP_FILTER_COMMAND, context->command);
	if (keys & XP_KEY(XP_BY_IMAGE))
		xp_filters_add(
			subject->filters, XP_FILTER_IMAGE,
			by_id ? XP_IMAGE_AT(selection, row->line->place)->info.path :
				xp_image_base_name(XP_IMAGE_AT(selection, row->line->place)));
	return subject->filters->len - before;
}

static void open_symbols(struct table_pane *table, struct row *row)
{
	guint count = row->line && !row->line->unseen ? add_filters(table->pane.subject, row) : 0;
	struct xp_pane *symbols;

	if (!count) {
		xp_screen_say("No filter leaves just this row; b groups by more than one key.",
			      false);
		return;
	}
	symbols = xp_table_pane_new(table->pane.browser, XP_SYMBOL_KEYS, table->order);
	g_free(symbols->title);
	symbols->title = g_strconcat("Symbols of ", name_of(row), NULL);
	xp_browser_open(table->pane.browser, symbols);
	xp_browser_bind_filters(table->pane.browser, symbols, count);
}

static bool press(struct xp_pane *pane, int key)
{
	struct table_pane *table = (void *)pane;

	if (key == 'o') {
		table->order = (table->order + 1) % XP_TABLE_ORDERS;
		pane->list.cursor = 0;
		set_title(table);
		arrange(table, NULL);
		return true;
	}
	/* On a function, these do as in every pane. */
	if ((key == XP_PRESS_ENTER || key == XP_PRESS_RIGHT) && selected_row(table) &&
	    !spot(pane).selection) {
		open_symbols(table, selected_row(table));
		return true;
	}
	return xp_list_press(&pane->list, key);
}

static bool find(struct xp_pane *pane, int step)
{
	struct table_pane *table = (void *)pane;
	struct row *row = selected_row(table);

	pane->list.cursor = step ? pane->list.cursor + step : 0;
	arrange(table, row && !pane->search && !step ? label_of(row) : NULL);
	return pane->list.count;
}

static const struct xp_pane_type type = {
	"s/p/i/c group  Enter callers  a code  / search  F focus  u undo  ? keys  q quit",
	.search_narrows = true,
	.build = build,
	.drop = drop,
	.free = free_table,
	.draw = draw,
	.press = press,
	.find = find,
	.spot = spot,
};

struct xp_pane *xp_table_pane_new(struct xp_browser *browser, unsigned keys,
				  enum xp_table_order order)
{
	struct table_pane *table = xp_pane_new(browser, &type, sizeof(*table));

	table->pane.demand.keys = keys;
	table->order = order;
	set_title(table);
	return &table->pane;
}

void xp_table_pane_group(struct xp_pane *pane, unsigned keys)
{
	struct table_pane *table = (void *)pane;

	pane->list.cursor = 0;
	if (pane->is_built)
		drop(pane);
	pane->is_built = false;
	pane->demand.keys = keys;
	table->widths = (struct xp_row_widths){ 0 };
	g_clear_pointer(&table->selected, g_free);
	g_clear_pointer(&pane->search, g_free);
}
