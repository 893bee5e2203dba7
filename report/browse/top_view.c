#include "report/browse/top_view.h"

#include <math.h>
#include <string.h>

#include "report/symbols/symbolize.h"
#include "report/views/label.h"
#include "report/views/outline.h"

#define CALLERS_THRESHOLD 0.001

enum {
	OUTLINE_WIDTH = 30,
	MAX_ROWS = 2000
};

static void row_clear(void *data)
{
	struct xp_top_row *row = data;

	g_free(row->prefix);
	g_free(row->name);
	g_free(row->detail);
}

static void level_clear(void *data)
{
	struct xp_top_level *level = data;

	g_free(level->command);
	g_free(level->cgroup);
	g_free(level->image);
	g_free(level->callee);
	g_free(level->title);
	g_free(level->filter);
}

void xp_top_view_init(struct xp_top_view *top, enum xp_by by)
{
	*top = (struct xp_top_view){ .levels = g_array_new(FALSE, TRUE,
							   sizeof(struct xp_top_level)),
				     .rows = g_array_new(FALSE, TRUE, sizeof(struct xp_top_row)) };
	g_array_set_clear_func(top->levels, level_clear);
	g_array_set_clear_func(top->rows, row_clear);
	xp_top_view_group(top, by);
}

static bool contains(const char *text, const char *part)
{
	g_autofree char *folded = g_utf8_casefold(text, -1), *sought = g_utf8_casefold(part, -1);

	return strstr(folded, sought);
}

static void add_row(struct xp_top_view *top, const struct xp_view *view, const struct xp_line *line,
		    const char *prefix)
{
	const struct xp_top_level *level = xp_top_view_level(top);
	const struct xp_grand_total *grand_total =
		&XP_EVENT(view->selection, line->event)->grand_total;
	bool frame = line->kind == XP_LINE_FRAME;
	struct xp_top_row row = {
		.prefix = g_strdup(prefix),
		.name = frame ? xp_label(view, line,
					 level->by == XP_BY_PID ? XP_BY_COMMAND : level->by) :
				g_strdup("[truncated]"),
		.detail = frame && (level->by == XP_BY_SYMBOL || level->by == XP_BY_PID) ?
				  xp_label(view, line,
					   level->by == XP_BY_PID ? XP_BY_PID : XP_BY_IMAGE) :
				  g_strdup(""),
		.self = xp_share(grand_total, &line->self),
		.total = view->has_totals ? xp_share(grand_total, &line->total) : NAN,
		.mark = xp_margin_mark(grand_total, &line->margin),
		.line = *line,
	};

	if (level->filter && !contains(row.name, level->filter) &&
	    !contains(row.detail, level->filter))
		row_clear(&row);
	else
		g_array_append_val(top->rows, row);
}

static struct xp_selection *build_view(const struct xp_top_view *top, struct xp_view *view)
{
	const struct xp_top_level *level = xp_top_view_level(top);
	g_autoptr(GArray) pid = g_array_append_vals(g_array_new(FALSE, FALSE, sizeof(uint32_t)),
						    &level->pid, 1);
	char *image[] = { level->image, NULL }, *command[] = { level->command, NULL };
	const struct xp_patterns patterns = { .images = *image && !level->callee ? image : NULL,
					      .commands = *command ? command : NULL,
					      .exact_cgroup = level->cgroup,
					      .pids = level->pid ? pid : (GArray *)top->pids };
	const struct xp_view_options options = {
		.kind = level->callee ? XP_VIEW_CALLERS : XP_VIEW_TABLE,
		.keys = XP_KEY(level->by) | (level->by == XP_BY_SYMBOL ? XP_KEY(XP_BY_IMAGE) : 0),
		.threshold = level->callee ? CALLERS_THRESHOLD : 0,
		.relative = true,
		.function = level->callee,
		.function_image = level->image,
	};
	struct xp_selection *selection;

	/* Naming takes long, and is left until some level shows names. */
	if (level->by == XP_BY_SYMBOL)
		xp_symbolize(top->profile);
	selection = xp_select(top->profile, &(struct xp_selection_options){ .patterns = patterns });
	/* Shares of different events cannot be ranked together. */
	for (guint i = 1; i < top->profile->events->len; i++)
		selection->filter.event[i] = false;
	xp_view_build(view, selection, &options);
	return selection;
}

static void rebuild(struct xp_top_view *top)
{
	struct xp_top_level *level = xp_top_view_level(top);
	g_autoptr(GPtrArray) outline = NULL;
	g_autoptr(xp_selection_t) selection = NULL;
	struct xp_view view;
	bool compact;

	g_array_set_size(top->rows, 0);
	if (!top->profile)
		return;
	selection = build_view(top, &view);
	if (level->callee)
		outline = xp_outline(&view, OUTLINE_WIDTH, &compact);
	for (guint i = 0; i < view.lines->len && top->rows->len < MAX_ROWS; i++)
		add_row(top, &view, XP_AT(view.lines, xp_line, i),
			outline ? outline->pdata[i] : "");
	xp_view_clear(&view);
	level->selected = MIN(level->selected, MAX(top->rows->len, 1) - 1);
}

void xp_top_view_show(struct xp_top_view *top, struct xp_profile *profile)
{
	struct xp_top_level *level = xp_top_view_level(top);
	/* At the top, it stays with whatever is hottest. */
	const struct xp_top_row *chosen = level->selected && !level->callee ?
						  XP_AT(top->rows, xp_top_row, level->selected) :
						  NULL;
	g_autofree char *name = chosen ? g_strdup(chosen->name) : NULL,
			*detail = chosen ? g_strdup(chosen->detail) : NULL;

	xp_profile_free(top->profile);
	top->profile = profile;
	rebuild(top);
	for (guint i = 0; name && detail && i < top->rows->len; i++) {
		const struct xp_top_row *row = XP_AT(top->rows, xp_top_row, i);

		if (!strcmp(row->name, name) && !strcmp(row->detail, detail))
			level->selected = i;
	}
}

void xp_top_view_group(struct xp_top_view *top, enum xp_by by)
{
	g_array_set_size(top->levels, 0);
	g_array_append_vals(top->levels, &(struct xp_top_level){ .by = by }, 1);
	rebuild(top);
}

void xp_top_view_enter(struct xp_top_view *top)
{
	const struct xp_top_level *level = xp_top_view_level(top);
	const struct xp_top_row *row = top->rows->len ?
					       XP_AT(top->rows, xp_top_row, level->selected) :
					       NULL;
	struct xp_top_level next = { .by = XP_BY_SYMBOL, .pid = level->pid };
	const struct xp_context_info *context;
	const struct xp_place *place;

	if (!row || row->line.kind != XP_LINE_FRAME || row->line.unseen ||
	    (level->callee && !row->line.depth))
		return;
	context = XP_CONTEXT(top->profile, row->line.context);
	place = XP_PLACE(top->profile, row->line.place);
	if (level->by == XP_BY_PID)
		next.pid = (uint32_t)context->pid;
	if (level->by >= XP_BY_IMAGE)
		next.image = g_strdup(XP_IMAGE(top->profile, place->image)->info.path);
	if (level->by == XP_BY_SYMBOL)
		next.callee = g_strdup(XP_FUNCTION(top->profile, place->function)->symbol);
	next.command = g_strdup(level->by == XP_BY_PID ? context->command : level->command);
	next.cgroup = g_strdup(level->by == XP_BY_CGROUP ? context->cgroup : level->cgroup);
	next.title = g_strconcat(next.callee ? "Callers of " : "Symbols of ", row->name, NULL);
	g_array_append_val(top->levels, next);
	rebuild(top);
}

void xp_top_view_leave(struct xp_top_view *top)
{
	if (xp_top_view_level(top)->filter)
		g_clear_pointer(&xp_top_view_level(top)->filter, g_free);
	else if (top->levels->len > 1)
		g_array_set_size(top->levels, top->levels->len - 1);
	rebuild(top);
}

void xp_top_view_filter(struct xp_top_view *top, const char *text)
{
	struct xp_top_level *level = xp_top_view_level(top);

	g_free(level->filter);
	level->filter = *text ? g_strdup(text) : NULL;
	level->selected = 0;
	rebuild(top);
}
