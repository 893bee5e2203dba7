/* Calls as a flame graph, with its roots at the top. */
#include <math.h>

#include "libbase/text.h"
#include "report/browse/calls_pane.h"
#include "report/views/label.h"

enum {
	STATUS_LINES = 2,
	WIDTH_FOR_ZOOM = 72, /* to be named beside the titles */
	READABLE = 12	     /* the columns that a zoom gives to a call which had none */
};

struct box {
	struct xp_call *call; /* NULL for the calls that are too narrow, together */
	int depth;
	double left, width;
};

#define BOX(boxes, index) XP_AT(boxes, box, index)

static bool is_within(const struct xp_call *call, const struct xp_call *ancestor)
{
	while (call->depth > ancestor->depth)
		call = call->parent;
	return call == ancestor;
}

static double columns_of(const struct xp_calls_pane *flame, const struct xp_call *call,
			 const struct xp_call *zoom)
{
	return zoom->size > 0 ? flame->width * call->size / zoom->size : 0;
}

/* Changes the zoom as little as gives the cursor a box. */
static void reveal(struct xp_calls_pane *flame)
{
	struct xp_call *cursor = flame->cursor;

	flame->revealed = cursor->id;
	if (is_within(flame->zoom, cursor))
		return;
	while (!is_within(cursor, flame->zoom))
		flame->zoom = flame->zoom->parent;
	if (columns_of(flame, cursor, flame->zoom) >= 1)
		return;
	flame->zoom = cursor;
	while (flame->zoom->parent && columns_of(flame, cursor, flame->zoom->parent) >= READABLE)
		flame->zoom = flame->zoom->parent;
}

/* Pushes them so that the leftmost is on top. */
static void push_children(struct xp_calls_pane *flame, GArray *pending, struct box parent)
{
	struct box rest = { NULL, parent.depth + 1, parent.left, 0 };
	guint bottom = pending->len;

	for (int i = 0; i < xp_calls_expand(flame->calls, parent.call); i++) {
		struct box box = { &parent.call->children[i], rest.depth, rest.left, 0 };

		box.width = columns_of(flame, box.call, flame->zoom);
		if (box.width >= 1)
			g_array_insert_val(pending, bottom, box);
		*(box.width >= 1 ? &rest.left : &rest.width) += box.width;
	}
	if (rest.width >= 1)
		g_array_insert_val(pending, bottom, rest);
}

/*
 * Down to the depth `last`. They are in preorder, in which a call's stacks are still in the
 * processor's cache for the levels below it.
 */
static GArray *lay_out(struct xp_calls_pane *flame, int last)
{
	GArray *boxes = g_array_new(FALSE, FALSE, sizeof(struct box));
	g_autoptr(GArray) pending = g_array_new(FALSE, FALSE, sizeof(struct box));
	struct box box = { flame->zoom, flame->zoom->depth, 0, flame->width };

	for (struct xp_call *call = flame->zoom; call->parent; call = call->parent)
		g_array_prepend_vals(boxes, &(struct box){ call, call->depth, 0, flame->width }, 1);
	for (;;) {
		if (box.call && box.depth < last)
			push_children(flame, pending, box);
		if (!pending->len)
			return boxes;
		box = *BOX(pending, pending->len - 1);
		g_array_set_size(pending, pending->len - 1);
		g_array_append_val(boxes, box);
	}
}

/* The table's verdict on a function's own code, where this path has changed the same way. */
static int verdict_of(const struct xp_calls_pane *flame, struct xp_call *call)
{
	const struct xp_subject *subject = flame->pane.subject;
	const struct xp_line *line = &call->lines[call->side];
	const struct xp_comparison *diff = &subject->comparison;

	for (guint i = 0; i < diff->rows->len && line->kind == XP_LINE_FRAME; i++) {
		const struct xp_diff_row *judged = XP_DIFF_ROW(diff, i);
		int its_side = xp_diff_row_side(judged);

		if (judged->measure != subject->shown)
			continue;
		if (!judged->change.verdict)
			break;
		if (diff->code.of_place[its_side][judged->lines[its_side]->place] ==
			    diff->code.of_place[call->side][line->place] &&
		    judged->change.verdict * xp_calls_pane_row(flame, call).change.change.change >
			    0)
			return judged->change.verdict;
	}
	return 0;
}

static enum xp_fill fill_of(const struct xp_calls_pane *flame, struct xp_call *call,
			    const struct xp_shown_row *row)
{
	const struct xp_grand_total *grand_total = &row->view->selection->weighed.grand_total;
	double sign;

	if (row->sought)
		return XP_FILL_SOUGHT;
	if (xp_subject_is_diff(flame->pane.subject))
		sign = verdict_of(flame, call);
	else if (grand_total->has_losses)
		sign = xp_estimate(grand_total, &xp_calls_pane_row(flame, call).line->total)
				       .like_zero ?
			       0 :
			       xp_sum_weight(&row->line->total);
	else if (!row->name)
		return xp_fill_at((struct xp_spot){ row->view->selection, row->line->place });
	else
		sign = 0;
	return sign > 0 ? XP_FILL_GAIN : sign < 0 ? XP_FILL_LOSS : XP_FILL_GREY;
}

static char padding_of(enum xp_fill fill)
{
	static const char paddings[XP_FILL_KERNEL + 1] = { [XP_FILL_NONE] = ':',
							   [XP_FILL_GAIN] = '+',
							   [XP_FILL_LOSS] = '-',
							   [XP_FILL_SOUGHT] = '*' };

	if (fill <= XP_FILL_KERNEL && paddings[fill])
		return paddings[fill];
	return ' ';
}

/* The brackets and the padding say all that the colours do. */
static void draw_box(const struct xp_calls_pane *flame, const struct box *box, int y)
{
	int x = (int)round(box->left), width = (int)round(box->left + box->width) - x;
	struct xp_shown_row row = box->call ? xp_calls_pane_label(flame, box->call) :
					      (struct xp_shown_row){ .name = "" };
	struct xp_look look = { .dim = !box->call,
				.reverse = box->call == flame->cursor,
				.bold = box->call == flame->cursor,
				.fill = box->call ? fill_of(flame, box->call, &row) :
						    XP_FILL_NONE };
	g_autofree char *padding = g_strnfill((gsize)width, padding_of(look.fill));
	g_autofree char *label = row.name ? g_strdup(row.name) :
					    xp_label(row.view, row.line, XP_BY_SYMBOL);
	g_autofree char *name = xp_name_fit(label, width - 2, READABLE);

	xp_screen_text(y, x, width, look, padding);
	if (!box->call)
		return;
	xp_screen_text(y, x, 1, look, width > 1 ? "[" : "|");
	xp_screen_text(y, x + 1, MIN(xp_text_width(name), width - 2), look, name);
	xp_screen_text(y, x + width - 1, width > 1, look, "]");
}

static void draw_zoom(const struct xp_calls_pane *flame, int y)
{
	g_autofree char *text = g_strconcat(
		" zoomed to ",
		xp_text_percent(flame->zoom->size / xp_calls_root(flame->calls)->size).text, NULL);
	int width = xp_text_width(text);

	xp_screen_text(y, flame->width - width, width, XP_LOOK(.bold = true), text);
}

static void draw(struct xp_pane *pane, struct xp_area area)
{
	struct xp_calls_pane *flame = (void *)pane;
	int status = CLAMP(area.height - 1, 0, STATUS_LINES), height = area.height - status;
	struct xp_list *depths = &pane->list;
	g_autoptr(GArray) boxes = NULL;
	struct xp_shown_row row;

	if (!flame->cursor->parent) {
		xp_rows_draw(pane->subject, NULL, 0, 0, NULL, area);
		return;
	}
	flame->width = area.width;
	if (flame->revealed != flame->cursor->id)
		reveal(flame);
	/* The cursor stays above the last third, so that what it calls is seen. */
	depths->height = height;
	depths->first = CLAMP(depths->first, flame->cursor->depth - (height - 1) * 2 / 3,
			      flame->cursor->depth - (height - 1) / 3);
	depths->first = MAX(depths->first, 0);
	boxes = lay_out(flame, depths->first + height - 1);
	for (guint i = 0; i < boxes->len; i++) {
		int y = BOX(boxes, i)->depth - depths->first;

		if (y >= 0 && y < height)
			draw_box(flame, BOX(boxes, i), area.top + y);
	}
	row = xp_calls_pane_row(flame, flame->cursor);
	if (status)
		xp_rows_draw(pane->subject, &row, 1, -1, &flame->widths,
			     (struct xp_area){ area.top + height, status, area.width });
	if (status == STATUS_LINES && flame->zoom->parent && area.width >= WIDTH_FOR_ZOOM)
		draw_zoom(flame, area.top + height);
}

/* The next box of its depth; or else a sibling that has none. */
static struct xp_call *neighbour(struct xp_calls_pane *flame, int step)
{
	struct xp_call *cursor = flame->cursor, *parent = cursor->parent;
	g_autoptr(GArray) boxes = lay_out(flame, cursor->depth);
	long sibling = cursor - parent->children + step;
	guint at = 0;

	while (at < boxes->len && BOX(boxes, at)->call != cursor)
		at++;
	while (at < boxes->len && (at += (guint)step) < boxes->len)
		if (BOX(boxes, at)->call && BOX(boxes, at)->depth == cursor->depth)
			return BOX(boxes, at)->call;
	return sibling >= 0 && sibling < parent->child_count ? &parent->children[sibling] : cursor;
}

static struct xp_call *below(struct xp_calls_pane *flame)
{
	struct xp_call *call = flame->zoom;

	if (call->depth <= flame->cursor->depth || !is_within(call, flame->cursor))
		return xp_calls_expand(flame->calls, flame->cursor) ? flame->cursor->children :
								      flame->cursor;
	while (call->parent != flame->cursor)
		call = call->parent;
	return call;
}

static void climb(struct xp_calls_pane *flame, int key)
{
	bool up = key == XP_PRESS_UP || key == XP_PRESS_PAGE_UP || key == XP_PRESS_HOME;
	int steps = key == XP_PRESS_UP || key == XP_PRESS_DOWN	? 1 :
		    key == XP_PRESS_HOME || key == XP_PRESS_END ? INT_MAX :
								  flame->pane.list.height;

	for (; steps > 0 && (up ? flame->cursor->depth : flame->cursor->has_children); steps--)
		flame->cursor = up ? flame->cursor->parent : below(flame);
}

static bool press(struct xp_pane *pane, int key)
{
	struct xp_calls_pane *flame = (void *)pane;
	struct xp_call *zoom = flame->zoom;

	if (!flame->cursor->parent)
		return false;
	if (key == XP_PRESS_LEFT || key == XP_PRESS_RIGHT) {
		flame->cursor = neighbour(flame, key == XP_PRESS_LEFT ? -1 : 1);
	} else if (key >= XP_PRESS_UP && key <= XP_PRESS_END) {
		climb(flame, key);
	} else if (key == XP_PRESS_ENTER || key == '+') {
		flame->zoom = flame->cursor;
	} else if (key == '-') {
		while (flame->zoom->parent && flame->zoom->size <= zoom->size)
			flame->zoom = flame->zoom->parent;
	} else if (key == XP_PRESS_ESCAPE && zoom->parent && !pane->search) {
		flame->zoom = xp_calls_root(flame->calls);
	} else if (key == 'v') {
		pane->type = &xp_tree_pane_type;
	} else {
		return false;
	}
	return true;
}

const struct xp_pane_type xp_flame_pane_type = {
	"Arrows move  Enter zoom  - out  Esc whole  v tree  / search  a code  ? keys",
	.build = xp_calls_pane_build,
	.drop = xp_calls_pane_drop,
	.free = xp_calls_pane_free,
	.draw = draw,
	.press = press,
	.find = xp_calls_pane_find,
	.spot = xp_calls_pane_spot,
};
