#include "report/browse/live_view.h"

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

void xp_live_view_init(struct xp_live_view *live, enum xp_by by)
{
	*live = (struct xp_live_view){
		.levels = g_array_new(FALSE, TRUE, sizeof(struct xp_top_level)),
		.rows = g_array_new(FALSE, TRUE, sizeof(struct xp_top_row))
	};
	g_array_set_clear_func(live->levels, level_clear);
	g_array_set_clear_func(live->rows, row_clear);
	xp_live_view_group(live, by);
}

void xp_live_view_clear(struct xp_live_view *live)
{
	g_array_unref(live->levels);
	g_array_unref(live->rows);
	xp_profile_free(live->profile);
}

static bool contains(const char *text, const char *part)
{
	g_autofree char *whole = g_utf8_casefold(text, -1), *sought = g_utf8_casefold(part, -1);

	return strstr(whole, sought);
}

static void add_row(struct xp_live_view *live, const struct xp_view *view,
		    const struct xp_line *line, const char *prefix)
{
	const struct xp_top_level *level = xp_live_view_level(live);
	const struct xp_whole *whole = &XP_EVENT(view->selection, line->event)->whole;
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
		.self = xp_share(whole, &line->self),
		.total = view->has_totals ? xp_share(whole, &line->total) : NAN,
		.mark = xp_margin_mark(whole, &line->margin),
		.line = *line,
	};

	if (level->filter && !contains(row.name, level->filter) &&
	    !contains(row.detail, level->filter))
		row_clear(&row);
	else
		g_array_append_val(live->rows, row);
}

static struct xp_selection *build_view(const struct xp_live_view *live, struct xp_view *view)
{
	const struct xp_top_level *level = xp_live_view_level(live);
	g_autoptr(GArray) pid = g_array_append_vals(g_array_new(FALSE, FALSE, sizeof(uint32_t)),
						    &level->pid, 1);
	char *image[] = { level->image, NULL }, *command[] = { level->command, NULL };
	const struct xp_patterns patterns = { .images = *image && !level->callee ? image : NULL,
					      .commands = *command ? command : NULL,
					      .exact_cgroup = level->cgroup,
					      .pids = level->pid ? pid : (GArray *)live->pids };
	const struct xp_view_options options = {
		.kind = level->callee ? XP_VIEW_CALLERS : XP_VIEW_TABLE,
		.keys = XP_KEY(level->by) | (level->by == XP_BY_SYMBOL ? XP_KEY(XP_BY_IMAGE) : 0),
		.threshold = level->callee ? CALLERS_THRESHOLD : 0,
		.relative = true,
		.callee = level->callee,
		.callee_image = level->image,
	};
	struct xp_selection *selection;

	/* Naming takes long, and is left until some level shows names. */
	if (level->by == XP_BY_SYMBOL)
		xp_symbolize(live->profile);
	selection = xp_select(live->profile,
			      &(struct xp_selection_options){ .patterns = patterns });
	/* Shares of different events cannot be ranked together. */
	for (guint i = 1; i < live->profile->events->len; i++)
		selection->filter.event[i] = false;
	xp_view_build(view, selection, &options);
	return selection;
}

static void rebuild(struct xp_live_view *live)
{
	struct xp_top_level *level = xp_live_view_level(live);
	g_autoptr(GPtrArray) outline = NULL;
	g_autoptr(xp_selection_t) selection = NULL;
	struct xp_view view;
	bool compact;

	g_array_set_size(live->rows, 0);
	if (!live->profile)
		return;
	selection = build_view(live, &view);
	if (level->callee)
		outline = xp_outline(&view, OUTLINE_WIDTH, &compact);
	for (guint i = 0; i < view.lines->len && live->rows->len < MAX_ROWS; i++)
		add_row(live, &view, XP_AT(view.lines, xp_line, i),
			outline ? outline->pdata[i] : "");
	xp_view_clear(&view);
	level->selected = MIN(level->selected, MAX(live->rows->len, 1) - 1);
}

void xp_live_view_show(struct xp_live_view *live, struct xp_profile *profile)
{
	struct xp_top_level *level = xp_live_view_level(live);
	/* At the top, it stays with whatever is hottest. */
	const struct xp_top_row *chosen = level->selected && !level->callee ?
						  XP_AT(live->rows, xp_top_row, level->selected) :
						  NULL;
	g_autofree char *name = chosen ? g_strdup(chosen->name) : NULL,
			*detail = chosen ? g_strdup(chosen->detail) : NULL;

	xp_profile_free(live->profile);
	live->profile = profile;
	rebuild(live);
	for (guint i = 0; name && detail && i < live->rows->len; i++) {
		const struct xp_top_row *row = XP_AT(live->rows, xp_top_row, i);

		if (!strcmp(row->name, name) && !strcmp(row->detail, detail))
			level->selected = i;
	}
}

void xp_live_view_group(struct xp_live_view *live, enum xp_by by)
{
	g_array_set_size(live->levels, 0);
	g_array_append_vals(live->levels, &(struct xp_top_level){ .by = by }, 1);
	rebuild(live);
}

void xp_live_view_enter(struct xp_live_view *live)
{
	const struct xp_top_level *level = xp_live_view_level(live);
	const struct xp_top_row *row = live->rows->len ?
					       XP_AT(live->rows, xp_top_row, level->selected) :
					       NULL;
	struct xp_top_level next = { .by = XP_BY_SYMBOL, .pid = level->pid };
	const struct xp_context_info *context;
	const struct xp_place *place;

	if (!row || row->line.kind != XP_LINE_FRAME || row->line.unseen ||
	    (level->callee && !row->line.depth))
		return;
	context = XP_CONTEXT(live->profile, row->line.context);
	place = XP_PLACE(live->profile, row->line.place);
	if (level->by == XP_BY_PID)
		next.pid = (uint32_t)context->pid;
	if (level->by >= XP_BY_IMAGE)
		next.image = g_strdup(XP_IMAGE(live->profile, place->image)->info.path);
	if (level->by == XP_BY_SYMBOL)
		next.callee = g_strdup(XP_FUNCTION(live->profile, place->function)->symbol);
	next.command = g_strdup(level->by == XP_BY_PID ? context->command : level->command);
	next.cgroup = g_strdup(level->by == XP_BY_CGROUP ? context->cgroup : level->cgroup);
	next.title = g_strconcat(next.callee ? "Callers of " : "Symbols of ", row->name, NULL);
	g_array_append_val(live->levels, next);
	rebuild(live);
}

void xp_live_view_leave(struct xp_live_view *live)
{
	if (xp_live_view_level(live)->filter)
		g_clear_pointer(&xp_live_view_level(live)->filter, g_free);
	else if (live->levels->len > 1)
		g_array_set_size(live->levels, live->levels->len - 1);
	rebuild(live);
}

void xp_live_view_filter(struct xp_live_view *live, const char *text)
{
	struct xp_top_level *level = xp_live_view_level(live);

	g_free(level->filter);
	level->filter = *text ? g_strdup(text) : NULL;
	level->selected = 0;
	rebuild(live);
}
