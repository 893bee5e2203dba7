#include "report/browse/calls_pane.h"

void xp_calls_pane_build(struct xp_pane *pane)
{
	struct xp_calls_pane *own = (void *)pane;

	own->calls = xp_calls_new(
		pane->subject, &(struct xp_view_options){ own->kind, XP_SYMBOL_KEYS,
							  .function = own->function.name,
							  .function_image = own->function.image });
	xp_calls_search(own->calls, pane->search);
	own->zoom = xp_calls_follow(own->calls, own->zoom_path);
	own->cursor = xp_calls_follow(own->calls, own->cursor_path);
	if (!own->cursor->parent && xp_calls_expand(own->calls, own->cursor))
		own->cursor = own->cursor->children;
}

/* A path that is gone for one update may be back in the next, so only a move changes it. */
static void remember(struct xp_calls *calls, const struct xp_call *call, GArray *path)
{
	if (call != xp_calls_follow(calls, path) && xp_calls_root(calls)->has_children)
		xp_call_path(call, path);
}

void xp_calls_pane_drop(struct xp_pane *pane)
{
	struct xp_calls_pane *own = (void *)pane;

	remember(own->calls, own->cursor, own->cursor_path);
	remember(own->calls, own->zoom, own->zoom_path);
	xp_calls_free(own->calls);
}

void xp_calls_pane_free(struct xp_pane *pane)
{
	struct xp_calls_pane *own = (void *)pane;

	xp_function_ref_clear(&own->function);
	g_array_unref(own->cursor_path);
	g_array_unref(own->zoom_path);
	xp_interner_clear(&own->folds);
	g_byte_array_unref(own->is_open);
}

bool xp_calls_pane_find(struct xp_pane *pane, int step)
{
	struct xp_calls_pane *own = (void *)pane;
	struct xp_call *found;

	if (!step)
		xp_calls_search(own->calls, pane->search);
	found = pane->search ? xp_calls_find(own->calls,
					     step ? own->cursor : xp_calls_root(own->calls), step) :
			       NULL;
	own->cursor = found ? found : own->cursor;
	return found;
}

struct xp_spot xp_calls_pane_spot(struct xp_pane *pane)
{
	const struct xp_call *call = ((struct xp_calls_pane *)pane)->cursor;
	const struct xp_line *line = &call->lines[call->side];

	if (!call->parent || line->kind != XP_LINE_FRAME || line->unseen)
		return (struct xp_spot){ 0 };
	return (struct xp_spot){ pane->subject->sides[call->side].selection, line->place };
}

struct xp_shown_row xp_calls_pane_label(const struct xp_calls_pane *pane,
					const struct xp_call *call)
{
	const struct xp_line *line = &call->lines[call->side];

	return (struct xp_shown_row){ xp_calls_view(pane->calls, call->side), line,
				      .name = line->kind == XP_LINE_TRUNCATED ? "[truncated]" :
										NULL,
				      .sought = xp_calls_matches(pane->calls, call) };
}

struct xp_shown_row xp_calls_pane_row(const struct xp_calls_pane *pane, struct xp_call *call)
{
	const struct xp_subject *subject = pane->pane.subject;
	struct xp_shown_row row = xp_calls_pane_label(pane, call);

	xp_calls_add_up(pane->calls, call);
	if (xp_subject_is_diff(subject))
		row.change = xp_diff_row_of_sums(
			&subject->comparison, subject->shown,
			(struct xp_sum[]){ call->lines[XP_OLD].total, call->lines[XP_NEW].total });
	return row;
}

struct xp_pane *xp_calls_pane_new(struct xp_browser *browser, enum xp_view_kind kind,
				  const struct xp_function_ref *function)
{
	struct xp_calls_pane *own = xp_pane_new(browser, &xp_tree_pane_type, sizeof(*own));

	own->pane.demand.keys = XP_SYMBOL_KEYS;
	own->kind = kind;
	own->cursor_path = g_array_new(FALSE, FALSE, sizeof(uint64_t));
	own->zoom_path = g_array_new(FALSE, FALSE, sizeof(uint64_t));
	own->is_open = g_byte_array_new();
	if (!function)
		return &own->pane;
	own->function = xp_function_ref_copy(function);
	/* The other side's binary may have another path. */
	if (xp_subject_is_diff(&browser->subject))
		g_clear_pointer(&own->function.image, g_free);
	own->pane.title = g_strconcat(kind == XP_VIEW_CALLERS ? "Callers of " : "Callees of ",
				      function->name, NULL);
	return &own->pane;
}
