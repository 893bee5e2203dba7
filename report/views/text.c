#include "report/views/text.h"

#include <math.h>
#include <string.h>

#include "report/views/header.h"
#include "report/views/label.h"
#include "report/views/outline.h"

enum {
	GAP = 2,
	SHARE_WIDTH = 7,
	ERROR_WIDTH = 6,
	COUNT_WIDTH = 9,
	WEIGHT_WIDTH = 16,
	LEAST_NAME = 24, /* of the last column */
	LEAST_OTHER = 6, /* of a key's column before it */
	WIDE = 100,	 /* a terminal narrower than this has no room for sample counts in a tree */
	NARROW = 72,	 /* nor in a table */
	UNLIMITED_OUTLINE = 80,
};

struct layout {
	const struct xp_view *view;
	const struct xp_terminal *terminal;
	bool tree, counts, weights;
	bool cramped;	 /* a key has no column */
	bool sections;	 /* one for each event */
	unsigned keys;	 /* that get a column */
	enum xp_by last; /* it takes the rest of the width */
	int width[XP_BY_COUNT];
	GPtrArray *outline;
};

static void print_wrapped(const struct xp_terminal *terminal, enum xp_style style, const char *mark,
			  const char *sentence)
{
	g_autofree char *printable = xp_text_printable(sentence);
	g_autofree char *wrapped = xp_text_wrap(printable, (int)strlen(mark), terminal->width);
	g_auto(GStrv) lines = g_strsplit(wrapped, "\n", -1);

	xp_terminal_put(terminal, style, mark);
	for (char **line = lines; *line; line++) {
		xp_terminal_put(terminal, style, *line);
		fputc('\n', terminal->out);
	}
}

static void print_header(const struct xp_view *view, const struct xp_terminal *terminal)
{
	g_autoptr(GPtrArray) facts = xp_header_facts(view->profile);
	g_autoptr(GPtrArray) caveats = xp_header_caveats(view->profile);
	uint64_t all = xp_profile_samples(view->profile);

	if (view->samples != all)
		g_ptr_array_add(
			facts,
			g_strdup_printf("%s of them pass the filters; shares are still of all",
					xp_text_count(view->samples).text));
	for (guint i = 0; i < facts->len; i++)
		print_wrapped(terminal, i ? XP_PLAIN : XP_BOLD, "", facts->pdata[i]);
	for (guint i = 0; i < caveats->len; i++)
		print_wrapped(terminal, XP_WARNING, "! ", caveats->pdata[i]);
}

static int figures_width(const struct layout *layout)
{
	return (layout->view->has_totals ? 2 : 1) * (SHARE_WIDTH + ERROR_WIDTH + 1) - 1 +
	       layout->counts * COUNT_WIDTH + layout->weights * WEIGHT_WIDTH;
}

static bool has_column(const struct layout *layout, int by)
{
	return layout->keys & XP_KEY(by);
}

/* Narrows the widest columns, and drops them if it must, until the last one has its room. */
static void fit_columns(struct layout *layout)
{
	int total = layout->terminal->width;
	int wanted = MIN(layout->width[layout->last],
			 MAX(LEAST_NAME, total * (layout->tree ? 5 : 4) / 10));

	for (;;) {
		int left = total - figures_width(layout) - GAP, widest = -1;

		for (int by = 0; by < (int)layout->last; by++) {
			if (!has_column(layout, by))
				continue;
			left -= layout->width[by] + GAP;
			if (widest < 0 || layout->width[by] > layout->width[widest])
				widest = by;
		}
		if (left < wanted && (layout->counts || layout->weights) &&
		    (widest < 0 || layout->width[widest] <= 2 * LEAST_OTHER) && left < LEAST_NAME) {
			layout->counts = layout->weights = false;
		} else if (widest >= 0 && left < wanted &&
			   layout->width[widest] >
				   (left < LEAST_NAME ? LEAST_OTHER : 2 * LEAST_OTHER)) {
			layout->width[widest]--;
		} else if (widest >= 0 && left < MIN(wanted, 2 * LEAST_OTHER)) {
			layout->keys &= ~XP_KEY(widest);
			layout->cramped = true;
		} else {
			layout->width[layout->last] = MAX(left, LEAST_OTHER);
			return;
		}
	}
}

static void plan_layout(struct layout *layout)
{
	const struct xp_view *view = layout->view;
	int total = layout->terminal->width;

	layout->tree = view->options.kind != XP_VIEW_TABLE;
	layout->keys = view->options.keys & (layout->tree ? XP_FRAME_KEYS : ~0U);
	if (has_column(layout, XP_BY_PID))
		layout->keys |= XP_KEY(XP_BY_COMMAND);
	layout->sections = view->profile->events->len > 1 && !has_column(layout, XP_BY_EVENT);
	layout->counts = !total || total >= (layout->tree ? WIDE : NARROW);
	layout->weights = has_column(layout, XP_BY_EVENT) && layout->counts;
	for (int by = 0; by < XP_BY_COUNT; by++) {
		if (!has_column(layout, by))
			continue;
		layout->last = by;
		layout->width[by] = (int)strlen(xp_key_name(by));
		for (guint i = 0; i < view->lines->len; i++) {
			g_autofree char *label = xp_label(view, XP_AT(view->lines, xp_line, i), by);
			int width = xp_text_width(label);

			layout->width[by] = MAX(layout->width[by], width);
		}
	}
	if (!total || layout->tree)
		layout->width[layout->last] = INT_MAX;
	if (total)
		fit_columns(layout);
}

static void print_cell(const struct layout *layout, enum xp_by by, enum xp_style style,
		       const char *label)
{
	g_autofree char *text = xp_text_elide(label, layout->width[by]);

	fprintf(layout->terminal->out, "%*s", GAP, "");
	xp_terminal_put(layout->terminal, style, text);
	if (by != layout->last)
		fprintf(layout->terminal->out, "%*s", layout->width[by] - xp_text_width(text), "");
}

static void print_titles(const struct layout *layout)
{
	g_autoptr(GString) figures = g_string_new(NULL);

	g_string_printf(figures, "%*s%*s", SHARE_WIDTH, layout->tree ? "Total" : "Self",
			ERROR_WIDTH, "+/-");
	if (layout->view->has_totals)
		g_string_append_printf(figures, " %*s%*s", SHARE_WIDTH,
				       layout->tree ? "Self" : "Total", ERROR_WIDTH, "+/-");
	if (layout->counts)
		g_string_append_printf(figures, "%*s", COUNT_WIDTH, "Samples");
	if (layout->weights)
		g_string_append_printf(figures, "%*s", WEIGHT_WIDTH, "Weight");
	xp_terminal_put(layout->terminal, XP_BOLD, figures->str);
	for (int by = 0; by < XP_BY_COUNT; by++) {
		g_autofree char *title = g_strdup(by == XP_BY_CPU ? "CPU" : xp_key_name(by));

		*title = g_ascii_toupper(*title);
		if (has_column(layout, by))
			print_cell(layout, by, XP_BOLD, title);
	}
	fputc('\n', layout->terminal->out);
}

static void print_share(const struct layout *layout, const struct xp_profile_event *event,
			const struct xp_sum *sum, bool leading)
{
	double share = xp_share(event, sum), size = fabs(share);
	char text[64];

	if (!sum->count) {
		fprintf(layout->terminal->out, "%*s%*s", SHARE_WIDTH, "-", ERROR_WIDTH, "");
		return;
	}
	snprintf(text, sizeof(text), "%*.2f%%", SHARE_WIDTH - 1, share * 100);
	xp_terminal_put(layout->terminal,
			!leading || size < 0.01 ? XP_PLAIN :
			size < 0.05		? XP_WARM :
						  XP_HOT,
			text);
	snprintf(text, sizeof(text), "%*.2f", ERROR_WIDTH, xp_share_error(event, sum) * 100);
	xp_terminal_put(layout->terminal, XP_DIM, text);
}

static char *group_label(const struct xp_view *view, const struct xp_line *line)
{
	unsigned keys = view->options.keys;
	GString *text = g_string_new(NULL);

	if (keys & XP_KEY(XP_BY_PID))
		keys |= XP_KEY(XP_BY_COMMAND);
	for (int by = XP_BY_CPU; by < XP_BY_IMAGE; by++) {
		g_autofree char *label = keys & XP_KEY(by) ? xp_label(view, line, by) : NULL;

		if (label)
			g_string_append_printf(text, "%s%s %s", text->len ? ", " : "",
					       xp_key_name(by), label);
	}
	return g_string_free(text, FALSE);
}

static char *cell_text(const struct layout *layout, guint index, enum xp_by by)
{
	const struct xp_line *line = XP_AT(layout->view->lines, xp_line, index);
	const char *prefix = layout->outline ? layout->outline->pdata[index] : "";
	const char *suffix = line->recursive ? " (recursive)" : "";
	int room = layout->width[by] - (int)strlen(prefix) - (int)strlen(suffix);
	g_autofree char *label = NULL, *fitted = NULL;

	if (line->kind == XP_LINE_FRAME)
		label = xp_label(layout->view, line, by);
	else if (by != layout->last)
		label = g_strdup("");
	else if (line->kind == XP_LINE_GROUP)
		label = group_label(layout->view, line);
	else
		label = g_strdup("[truncated]");
	if (by != layout->last)
		return g_steal_pointer(&label);
	fitted = xp_label_shorten(label, MAX(room, LEAST_OTHER));
	return g_strconcat(prefix, fitted, suffix, NULL);
}

static void print_line(const struct layout *layout, guint index)
{
	const struct xp_line *line = XP_AT(layout->view->lines, xp_line, index);
	const struct xp_profile_event *event = XP_EVENT(layout->view->profile, line->event);
	const struct xp_sum *first = layout->tree ? &line->total : &line->self;
	FILE *out = layout->terminal->out;

	print_share(layout, event, first, true);
	if (layout->view->has_totals) {
		fputc(' ', out);
		print_share(layout, event, layout->tree ? &line->self : &line->total, false);
	}
	if (layout->counts)
		fprintf(out, " %*" G_GUINT64_FORMAT, COUNT_WIDTH - 1, first->count);
	if (layout->weights)
		fprintf(out, " %*s", WEIGHT_WIDTH - 1, xp_header_weight(event, first->weight).text);
	for (int by = 0; by < XP_BY_COUNT; by++) {
		g_autofree char *text = has_column(layout, by) ? cell_text(layout, index, by) :
								 NULL;

		if (text)
			print_cell(layout, by, by == (int)layout->last ? XP_PLAIN : XP_DIM, text);
	}
	fputc('\n', out);
}

static void print_legend(struct layout *layout)
{
	bool callers = layout->view->options.kind == XP_VIEW_CALLERS, compact;
	int width = layout->width[layout->last];
	g_autofree char *text = NULL;

	layout->outline = xp_outline(layout->view,
				     layout->terminal->width ? MAX(width - LEAST_NAME, width / 3) :
							       UNLIMITED_OUTLINE,
				     &compact);
	text = g_strdup_printf(
		"Each function is followed by its %s%s.%s", callers ? "callers" : "callees",
		compact ? "; where only one is shown, it is not indented" : "",
		callers ? " Self is the part spent in the first one's own code." : "");
	print_wrapped(layout->terminal, XP_DIM, "", text);
}

void xp_text_print(const struct xp_view *view, const struct xp_terminal *terminal)
{
	struct layout layout = { .view = view, .terminal = terminal };
	uint32_t event = XP_NONE;

	plan_layout(&layout);
	print_header(view, terminal);
	if (layout.cramped)
		print_wrapped(
			terminal, XP_WARNING, "! ",
			"The terminal is too narrow for every column; a pipe or a file gets them all.");
	if (layout.tree)
		print_legend(&layout);
	for (guint i = 0; i < view->lines->len; i++) {
		const struct xp_line *line = XP_AT(view->lines, xp_line, i);

		if (!i || (layout.sections && line->event != event)) {
			fputc('\n', terminal->out);
			if (layout.sections)
				print_wrapped(terminal, XP_BOLD, "Event ",
					      XP_EVENT(view->profile, line->event)->info.name);
			print_titles(&layout);
		}
		event = line->event;
		print_line(&layout, i);
	}
	if (view->hidden) {
		g_autofree char *text =
			g_strdup_printf("%s row%s below %.3g%% not shown; --threshold 0 shows all.",
					xp_text_count(view->hidden).text, xp_plural(view->hidden),
					view->options.threshold * 100);

		fputc('\n', terminal->out);
		print_wrapped(terminal, XP_DIM, "", text);
	}
	g_clear_pointer(&layout.outline, g_ptr_array_unref);
}
