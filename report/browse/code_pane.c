/* A function's source or instructions, as annotate prints them. */

#include "report/annotate/print.h"
#include "report/browse/panes.h"
#include "report/browse/sheet.h"
#include "report/model/compare.h"

enum {
	SHIFT = 16,
	CONTEXT = 3
};

struct code_pane {
	struct xp_pane pane;
	struct xp_function_ref function;
	int side;
	bool wants_assembly, was_shown;

	struct xp_selection *selection;
	struct xp_columns columns;
	GArray *hot_functions;
	struct xp_listing listing;
	struct xp_error why; /* there is no listing */

	/* Made for the screen's width. The list has the heading's lines, and then one for each row.
	 */
	GArray *rows; /* struct xp_excerpt_row; NULL without a listing */
	char **lines;
	int width, heading;
};

static const struct xp_excerpt_row *row_at(const struct code_pane *code, int line)
{
	return line < code->heading ? NULL :
				      XP_AT(code->rows, xp_excerpt_row, line - code->heading);
}

/* Any row with samples of its own is hotter than one that only has callees. */
static int hottest_first(const void *left, const void *right, void *user)
{
	const struct code_pane *code = user;
	const struct xp_sum *a = row_at(code, *(const int *)left)->cells;
	const struct xp_sum *b = row_at(code, *(const int *)right)->cells;
	guint own = code->columns.lead, callees = xp_columns_callees(&code->columns);

	return a[own].gross != b[own].gross ? XP_ORDER(b[own].gross, a[own].gross) :
					      XP_ORDER(b[callees].gross, a[callees].gross);
}

/* The lines (int) that have samples. */
static GArray *hot_lines(const struct code_pane *code)
{
	GArray *hot = g_array_new(FALSE, FALSE, sizeof(int));

	for (int line = code->heading; line < code->pane.list.count; line++)
		if (row_at(code, line)->cells[code->columns.lead].count ||
		    row_at(code, line)->cells[xp_columns_callees(&code->columns)].count)
			g_array_append_val(hot, line);
	g_array_sort_with_data(hot, hottest_first, (void *)code);
	return hot;
}

static bool is_from(const struct xp_excerpt_row *row, struct xp_source_position source)
{
	return source.file && row->source.file == source.file && row->source.line == source.line;
}

/* To the hottest row of that source line, or else to its first, or else to the hottest of all. */
static void go_to(struct code_pane *code, struct xp_source_position source)
{
	g_autoptr(GArray) hot = hot_lines(code);
	struct xp_list *list = &code->pane.list;

	list->cursor = hot->len ? g_array_index(hot, int, 0) : 0;
	for (int line = list->count; line-- > code->heading;)
		if (is_from(row_at(code, line), source))
			list->cursor = line;
	for (guint i = hot->len; i-- > 0;)
		if (is_from(row_at(code, g_array_index(hot, int, i)), source))
			list->cursor = g_array_index(hot, int, i);
}

static bool shows_assembly(const struct code_pane *code)
{
	return !code->listing.has_source || (code->wants_assembly && code->listing.has_assembly);
}

static void print(struct code_pane *code, int width)
{
	const struct xp_excerpt_options whole = { .all = true, .context = CONTEXT };
	int old_heading = code->heading;
	struct xp_sheet sheet;

	if (!code->rows)
		code->rows = shows_assembly(code) ? xp_excerpt_assembly(&code->listing, &whole,
									code->listing.has_source) :
						    xp_excerpt_source(&code->listing, &whole);
	xp_sheet_open(&sheet, code->width = width);
	xp_listing_print(&code->listing, code->rows, &sheet.terminal);
	g_strfreev(code->lines);
	code->lines = xp_sheet_close(&sheet);
	code->pane.list.count = (int)g_strv_length(code->lines);
	code->heading = code->pane.list.count - (int)code->rows->len;
	xp_list_move(&code->pane.list, code->pane.list.cursor + code->heading - old_heading);
}

static int make_listing(struct code_pane *code, struct xp_error *err)
{
	const struct xp_subject *subject = code->pane.subject;
	const struct xp_selection *shown = subject->sides[code->side].selection;
	struct xp_selection_options options = xp_subject_options(subject, code->side);
	char *metrics[] = { options.metric ? subject->measure : NULL, NULL };
	g_autofree bool *chosen = NULL;
	int result;

	options.metric = NULL;
	options.inlines = false;
	code->selection = xp_select(shown->profile, &options);
	for (guint i = 0; i < shown->events->len; i++)
		code->selection->filter.event[i] = !*metrics && shown->filter.event[i];
	result = xp_columns_init(&code->columns, code->selection, metrics, err);
	if (result)
		return result;
	chosen = g_new(bool, code->selection->functions->len + 1);
	for (guint i = 0; i < code->selection->functions->len; i++)
		chosen[i] = xp_function_ref_is(&code->function, code->selection, i);
	code->hot_functions = xp_hot_functions_find(code->selection, &code->columns, chosen);
	if (!code->hot_functions->len)
		return xp_refuse(err, -ENOENT, "none of its samples passes the filters");
	code->listing =
		(struct xp_listing){ code->selection, &code->columns,
				     .hot = XP_AT(code->hot_functions, xp_hot_function, 0) };
	return xp_listing_build(&code->listing, &code->pane.browser->listing, err);
}

static void switch_form(struct code_pane *code)
{
	const struct xp_excerpt_row *row = row_at(code, code->pane.list.cursor);
	struct xp_source_position source = row ? row->source : (struct xp_source_position){ 0 };

	if (!code->listing.has_source || !code->listing.has_assembly) {
		xp_screen_say(code->listing.has_source ? "It has no assembly." :
							 "It has no source.",
			      false);
		return;
	}
	code->wants_assembly = !code->wants_assembly;
	g_clear_pointer(&code->rows, g_array_unref);
	print(code, code->width);
	go_to(code, source);
}

/* Line numbers alone say less than instructions do. */
static void choose_form(struct code_pane *code)
{
	const struct xp_excerpt_row *row = row_at(code, code->pane.list.cursor);

	if (row && !shows_assembly(code) && code->listing.has_assembly &&
	    !xp_listing_text(&code->listing, row->source))
		switch_form(code);
}

static void build(struct xp_pane *pane)
{
	struct code_pane *code = (void *)pane;

	if (!code->was_shown || !pane->browser->interval_ns)
		xp_screen_say("Reading the code and its debug information...", true);
	if (make_listing(code, &code->why))
		return;
	print(code, code->width);
	if (code->was_shown)
		return;
	code->was_shown = true;
	go_to(code, (struct xp_source_position){ 0 });
	choose_form(code);
	if (code->listing.warnings->len)
		xp_screen_say(code->listing.warnings->pdata[0], false);
}

static void drop(struct xp_pane *pane)
{
	struct code_pane *code = (void *)pane;

	g_clear_pointer(&code->lines, g_strfreev);
	g_clear_pointer(&code->rows, g_array_unref);
	xp_listing_clear(&code->listing);
	g_clear_pointer(&code->hot_functions, g_array_unref);
	xp_columns_clear(&code->columns);
	g_clear_pointer(&code->selection, xp_selection_free);
}

static void free_code(struct xp_pane *pane)
{
	xp_function_ref_clear(&((struct code_pane *)pane)->function);
}

static void draw(struct xp_pane *pane, struct xp_area area)
{
	struct code_pane *code = (void *)pane;

	if (!code->rows) {
		g_autofree char *text = g_strconcat("Its code cannot be shown: ", code->why.message,
						    ".", NULL);

		xp_screen_paragraph(area, XP_LOOK(), text);
		return;
	}
	if (code->width != area.width)
		print(code, area.width);
	xp_list_draw(&pane->list, area, code->lines);
	/* The heading ends in the titles, which stay when it has scrolled away. */
	if (pane->list.first >= code->heading && pane->list.first != pane->list.cursor)
		xp_screen_line(area.top, pane->list.shift, XP_LOOK(.underline = true),
			       code->lines[code->heading - 1]);
}

/* To the target of a jump, or into the function that is called. */
static void follow(struct code_pane *code, uint64_t target)
{
	const struct xp_selection *selection = code->selection;

	for (int line = code->heading; line < code->pane.list.count; line++) {
		const struct xp_excerpt_row *row = row_at(code, line);

		if (row->kind == XP_EXCERPT_INSTRUCTION && row->instruction->address == target) {
			code->pane.list.cursor = line;
			return;
		}
	}
	for (guint i = 0; i < selection->places->len && target; i++) {
		if (XP_PLACE(selection, i)->image == code->listing.hot->image &&
		    XP_FUNCTION_AT(selection, i)->start == target) {
			xp_browser_open(code->pane.browser,
					xp_code_pane_new(code->pane.browser,
							 (struct xp_spot){ selection, i }));
			return;
		}
	}
	xp_screen_say("It leads to no code of this binary that has samples.", false);
}

static bool press(struct xp_pane *pane, int key)
{
	struct code_pane *code = (void *)pane;
	const struct xp_excerpt_row *row = code->rows ? row_at(code, pane->list.cursor) : NULL;

	if (!code->rows)
		return key == 'a';
	if (key == XP_PRESS_ENTER && row && row->kind == XP_EXCERPT_INSTRUCTION)
		follow(code, row->instruction->target);
	else if (key == 'a' || key == XP_PRESS_ENTER)
		switch_form(code);
	else if (key == XP_PRESS_RIGHT || (key == XP_PRESS_LEFT && pane->list.shift))
		pane->list.shift += key == XP_PRESS_RIGHT ? SHIFT : -SHIFT;
	else
		return xp_list_press(&pane->list, key);
	return true;
}

/* Without a search, it goes through the lines that have samples, from the hottest. */
static bool find(struct xp_pane *pane, int step)
{
	struct code_pane *code = (void *)pane;
	g_autoptr(GArray) hot = NULL;
	int next = 0;

	if (!code->rows || (!pane->search && !step))
		return true;
	if (pane->search)
		return xp_list_find(&pane->list, code->lines, pane->search, step);
	hot = hot_lines(code);
	for (int i = 0; i < (int)hot->len; i++)
		if (g_array_index(hot, int, i) == pane->list.cursor)
			next = (i + step + (int)hot->len) % (int)hot->len;
	if (hot->len)
		pane->list.cursor = g_array_index(hot, int, next);
	return true;
}

static struct xp_spot spot(struct xp_pane *pane)
{
	struct code_pane *code = (void *)pane;

	for (guint i = 0; code->rows && i < code->selection->places->len; i++)
		if (XP_PLACE(code->selection, i)->function == code->listing.hot->function)
			return (struct xp_spot){ code->selection, i };
	return (struct xp_spot){ 0 };
}

static const struct xp_pane_type type = {
	"n next hot line  a source/assembly  Enter follow  / search  Esc back  ? keys",
	.build = build,
	.drop = drop,
	.free = free_code,
	.draw = draw,
	.press = press,
	.find = find,
	.spot = spot,
};

struct xp_pane *xp_code_pane_new(struct xp_browser *browser, struct xp_spot spot)
{
	struct code_pane *code = xp_pane_new(browser, &type, sizeof(*code));
	const struct xp_subject *subject = &browser->subject;

	/* The places of an address's inlined calls follow that of the function which holds them. */
	while (XP_FUNCTION_AT(spot.selection, spot.place)->inlined)
		spot.place--;
	code->function = xp_function_ref_at(spot);
	code->side = spot.selection->profile == subject->sides->profile ? 0 : XP_NEW;
	code->pane.title = g_strconcat(!xp_subject_is_diff(subject) ? "Code of " :
				       code->side == XP_OLD	    ? "Old code of " :
								      "New code of ",
				       code->function.name, NULL);
	return &code->pane;
}
