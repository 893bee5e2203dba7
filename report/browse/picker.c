#include "report/browse/picker.h"

#include "libbase/text.h"

struct xp_picker {
	struct xp_pane pane;
	xp_picker_filler *fill; /* NULL once it has run */
	xp_picker_action *accept;
	GPtrArray *values, *lines;
};

void xp_picker_add(struct xp_picker *picker, const char *value, const char *format, ...)
{
	va_list args;

	va_start(args, format);
	g_ptr_array_add(picker->lines, xp_text_vprintable(format, args));
	va_end(args);
	g_ptr_array_add(picker->values, g_strdup(value));
	picker->pane.list.count++;
}

static void build(struct xp_pane *pane)
{
	struct xp_picker *picker = (void *)pane;

	if (picker->fill)
		picker->fill(picker, pane->subject);
	picker->fill = NULL;
}

static void drop(struct xp_pane *pane G_GNUC_UNUSED)
{
}

static void free_picker(struct xp_pane *pane)
{
	g_ptr_array_unref(((struct xp_picker *)pane)->values);
	g_ptr_array_unref(((struct xp_picker *)pane)->lines);
}

static void draw(struct xp_pane *pane, struct xp_area area)
{
	if (!pane->list.count)
		xp_screen_paragraph(area, XP_LOOK(),
				    pane->subject->problem ? pane->subject->problem :
							     "There is none.");
	xp_list_draw(&pane->list, area, (char **)((struct xp_picker *)pane)->lines->pdata);
}

static bool press(struct xp_pane *pane, int key)
{
	struct xp_picker *picker = (void *)pane;
	struct xp_browser *browser = pane->browser;
	xp_picker_action *accept = picker->accept;
	g_autofree char *value = NULL;
	struct xp_error err;

	if ((key != XP_PRESS_ENTER && key != XP_PRESS_RIGHT) || !pane->list.count)
		return xp_list_press(&pane->list, key);
	value = g_strdup(picker->values->pdata[pane->list.cursor]);
	xp_browser_back(browser);
	if (accept(browser, value, &err))
		xp_screen_say(err.message, false);
	return true;
}

static bool find(struct xp_pane *pane, int step)
{
	return pane->search &&
	       xp_list_find(&pane->list, (char **)((struct xp_picker *)pane)->lines->pdata,
			    pane->search, step);
}

static const struct xp_pane_type type = {
	"Enter choose  / search  Esc back",
	.is_standalone = true,
	.build = build,
	.drop = drop,
	.free = free_picker,
	.draw = draw,
	.press = press,
	.find = find,
};

struct xp_pane *xp_picker_open(struct xp_browser *browser, const char *title,
			       xp_picker_filler *fill, xp_picker_action *accept)
{
	struct xp_picker *picker = xp_pane_new(browser, &type, sizeof(*picker));

	picker->pane.title = g_strdup(title);
	picker->fill = fill;
	picker->accept = accept;
	picker->values = g_ptr_array_new_with_free_func(g_free);
	picker->lines = g_ptr_array_new_with_free_func(g_free);
	xp_browser_open(browser, &picker->pane);
	return &picker->pane;
}
