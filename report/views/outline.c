#include "report/views/outline.h"

#include <string.h>

#define LAST "`-"
#define BRANCH "|-"
#define PAST_LAST "  "
#define PAST_BRANCH "| "

enum {
	STEP = 2
};

/* The left of a prefix gives way to the line's depth. */
static char *fit_prefix(const GString *prefix, uint32_t depth, int room)
{
	g_autofree char *mark = NULL;

	if ((int)prefix->len <= room)
		return g_strdup(prefix->str);
	mark = g_strdup_printf("[%u]", depth);
	return g_strconcat(mark, prefix->str + prefix->len - MAX(room - (int)strlen(mark), STEP),
			   NULL);
}

GPtrArray *xp_outline(const struct xp_view *view, int room, bool *compact)
{
	guint count = view->lines->len;
	GPtrArray *prefixes = g_ptr_array_new_full(count, g_free);
	g_autofree uint32_t *children = g_new0(uint32_t, count);
	g_autofree uint32_t *seen = g_new0(uint32_t, count);
	g_autofree size_t *indent = g_new0(size_t, count); /* that a line hands to its children */
	g_autoptr(GString) prefix = g_string_new(NULL);

	*compact = false;
	for (guint i = 0; i < count; i++) {
		const struct xp_line *line = XP_AT(view->lines, xp_line, i);

		if (line->parent != XP_NONE)
			children[line->parent]++;
		*compact |= line->depth * STEP > (uint32_t)room;
	}
	for (guint i = 0; i < count; i++) {
		const struct xp_line *line = XP_AT(view->lines, xp_line, i);
		bool root = line->parent == XP_NONE;
		/* Unmarked, a root would look like the only child of the line above. */
		bool marked = root ? *compact : !*compact || children[line->parent] > 1;
		bool last = root || ++seen[line->parent] == children[line->parent];

		g_string_truncate(prefix, root ? 0 : indent[line->parent]);
		if (marked)
			g_string_append(prefix, root ? "+ " : last ? LAST : BRANCH);
		g_ptr_array_add(prefixes, fit_prefix(prefix, line->depth, room));
		if (marked)
			g_string_overwrite(prefix, prefix->len - STEP,
					   last ? PAST_LAST : PAST_BRANCH);
		indent[i] = prefix->len;
	}
	return prefixes;
}
