#include "report/browse/list.h"

#include <glib.h>
#include <string.h>

void xp_list_move(struct xp_list *list, int row)
{
	list->cursor = MAX(MIN(row, list->count - 1), 0);
}

int xp_list_fit(struct xp_list *list, int height)
{
	list->height = height = MAX(height, 1);
	xp_list_move(list, list->cursor);
	if (list->cursor < list->first - 1 || list->cursor > list->first + height)
		list->first = list->cursor - height / 2;
	list->first = CLAMP(list->first, list->cursor - height + 1, list->cursor);
	list->first = MAX(MIN(list->first, list->count - height), 0);
	return MIN(height, list->count - list->first);
}

bool xp_list_press(struct xp_list *list, int key)
{
	int page = key == XP_PRESS_PAGE_UP ? -list->height : list->height;

	switch (key) {
	case XP_PRESS_UP:
	case XP_PRESS_DOWN:
		xp_list_move(list, list->cursor + (key == XP_PRESS_UP ? -1 : 1));
		return true;
	case XP_PRESS_PAGE_UP:
	case XP_PRESS_PAGE_DOWN:
		list->first += page;
		xp_list_move(list, list->cursor + page);
		return true;
	case XP_PRESS_HOME:
	case XP_PRESS_END:
		xp_list_move(list, key == XP_PRESS_HOME ? 0 : list->count);
		return true;
	default:
		return false;
	}
}

void xp_list_draw(struct xp_list *list, struct xp_area area, char *const *lines)
{
	int shown = xp_list_fit(list, area.height);

	for (int i = 0; i < shown; i++)
		xp_screen_line(area.top + i, list->shift,
			       XP_LOOK(.reverse = list->first + i == list->cursor),
			       lines[list->first + i]);
}

static bool has_text(const char *line, const char *text)
{
	g_autofree char *plain = g_strdup(line);
	char *end = plain;

	for (; *line; line++)
		if (*line == '\033')
			line = strchr(line, 'm');
		else
			*end++ = *line;
	*end = '\0';
	return strcasestr(plain, text);
}

bool xp_list_find(struct xp_list *list, char *const *lines, const char *text, int step)
{
	for (int i = 0; i < list->count; i++) {
		int row = (list->cursor + list->count + step + (step < 0 ? -i : i)) % list->count;

		if (has_text(lines[row], text)) {
			list->cursor = row;
			return true;
		}
	}
	return false;
}
