#include "report/views/text.h"

#include <string.h>

#include "libbase/table.h"
#include "libbase/text.h"
#include "report/model/folding.h"
#include "report/model/machinery.h"
#include "report/views/figures.h"
#include "report/views/header.h"
#include "report/views/label.h"
#include "report/views/outline.h"
#include "report/views/shared_lines.h"

enum {
	GAP = 2,
	LEAST_NAME = 24, /* of the last column */
	LEAST_OTHER = 6, /* of a key's column before it */
	WIDE = 100,	 /* a terminal narrower than this has no room for sample counts in a tree */
	NARROW = 72,	 /* nor in a table */
	UNLIMITED_OUTLINE = 80,
	LOCKS_TOLD = 8,
	PARTIES_TOLD = 4,
};

struct layout {
	const struct xp_view *view;
	const struct xp_terminal *terminal;
	struct xp_figures figures;
	bool tree;
	bool cramped;	 /* a key has no column */
	bool sections;	 /* one for each event */
	unsigned keys;	 /* that get a column */
	enum xp_by last; /* it takes the rest of the width */
	int width[XP_BY_COUNT];
	GPtrArray *outline;
};

void xp_text_print_header(const struct xp_view *view, const struct xp_terminal *terminal)
{
	g_autoptr(GPtrArray) facts = xp_header_facts(view->selection);
	g_autoptr(GPtrArray) caveats = xp_header_caveats(view->selection);
	uint64_t all = xp_selection_samples(view->selection);

	xp_coverage_advice(&view->selection->profile->coverage, caveats);
	if (view->samples != all && (view->options.keys & XP_KEY(XP_BY_LOCK)))
		xp_texts_add(
			facts,
			"%s of the samples are waits on a futex that pass any filters; shares are still of all",
			xp_text_count(view->samples).text);
	else if (view->samples != all)
		xp_texts_add(facts, "%s of them pass the filters; shares are still of all",
			     xp_text_count(view->samples).text);
	for (guint i = 0; i < facts->len; i++)
		xp_terminal_paragraph(terminal, i ? XP_PLAIN : XP_BOLD, "", facts->pdata[i]);
	for (guint i = 0; i < caveats->len; i++)
		xp_terminal_paragraph(terminal, XP_WARNING, "! ", caveats->pdata[i]);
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
		int left = total - xp_figures_width(&layout->figures) - GAP, widest = -1;

		for (int by = 0; by < (int)layout->last; by++) {
			if (!has_column(layout, by))
				continue;
			left -= layout->width[by] + GAP;
			if (widest < 0 || layout->width[by] > layout->width[widest])
				widest = by;
		}
		if (left < wanted && (layout->figures.counts || layout->figures.weights) &&
		    (widest < 0 || layout->width[widest] <= 2 * LEAST_OTHER) && left < LEAST_NAME) {
			layout->figures.counts = layout->figures.weights = false;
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
	layout->keys = xp_keys_shown(view->options.keys) & (layout->tree ? XP_FRAME_KEYS : ~0U);
	layout->sections = view->selection->events->len > 1 && !view->selection->metric &&
			   !has_column(layout, XP_BY_EVENT);
	xp_figures_init(&layout->figures, view);
	layout->figures.counts = !total ||
				 total >= (layout->tree || view->selection->metric ? WIDE : NARROW);
	layout->figures.weights = has_column(layout, XP_BY_EVENT) && layout->figures.counts &&
				  !view->selection->metric;
	layout->last = g_bit_nth_msf(layout->keys, -1);
	for (int by = 0; by < XP_BY_COUNT; by++) {
		/* Where the last column takes all the rest, it need not be measured. */
		if (by == (int)layout->last && (!total || layout->tree))
			layout->width[by] = INT_MAX;
		if (!has_column(layout, by) || layout->width[by])
			continue;
		layout->width[by] = (int)strlen(xp_key_title(by));
		for (guint i = 0; i < view->lines->len; i++) {
			g_autofree char *label = xp_label(view, XP_AT(view->lines, xp_line, i), by);

			xp_table_widen(&layout->width[by], label);
		}
	}
	if (total)
		fit_columns(layout);
}

static void print_cell(const struct layout *layout, enum xp_by by, enum xp_style style,
		       const char *label)
{
	g_autofree char *text = xp_text_elide(label, layout->width[by]);

	xp_table_gap(layout->terminal, GAP);
	xp_table_cell(layout->terminal, style, by == layout->last ? 0 : -layout->width[by], "%s",
		      text);
}

static void print_titles(const struct layout *layout)
{
	xp_figures_print_titles(&layout->figures, layout->terminal);
	for (int by = 0; by < XP_BY_COUNT; by++)
		if (has_column(layout, by))
			print_cell(layout, by, XP_BOLD, xp_key_title(by));
	fputc('\n', layout->terminal->out);
}

static char *group_label(const struct xp_view *view, const struct xp_line *line)
{
	unsigned keys = xp_keys_shown(view->options.keys);
	GString *text = g_string_new(NULL);

	for (int by = view->selection->metric ? XP_BY_EVENT : XP_BY_HOST; by < XP_BY_IMAGE; by++) {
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
	g_autofree char *wakers = layout->tree ? xp_parties_text(layout->view->options.parties,
								 line->parties, XP_WAKERS, 1) :
						 NULL;
	g_autofree char *woken =
		wakers ? xp_text_elide(wakers, MAX(layout->width[by] / 3, LEAST_NAME)) : NULL;
	g_autofree char *suffix = g_strconcat(line->recursive ? " (recursive)" : "",
					      woken ? "  <- " : NULL, woken, NULL);
	int room = layout->width[by] - (int)strlen(prefix) - xp_text_width(suffix);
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
	xp_figures_print(&layout->figures, layout->terminal,
			 XP_AT(layout->view->lines, xp_line, index));
	for (int by = 0; by < XP_BY_COUNT; by++) {
		g_autofree char *text = has_column(layout, by) ? cell_text(layout, index, by) :
								 NULL;

		if (text)
			print_cell(layout, by, by == (int)layout->last ? XP_PLAIN : XP_DIM, text);
	}
	fputc('\n', layout->terminal->out);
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
		"Each function is followed by its %s%s.%s%s", callers ? "callers" : "callees",
		compact ? "; where only one is shown, it is not indented" : "",
		callers ? " Self is the part spent in the first one's own code." : "",
		layout->view->options.parties ?
			" After <- is what ended most of a wait; --wakers shows its stack." :
			"");
	xp_terminal_paragraph(layout->terminal, XP_DIM, "", text);
}

static void print_marks(const struct xp_figures *figures, const struct xp_terminal *terminal)
{
	const struct {
		bool shown;
		const char *text;
	} marks[] = {
		{ figures->any_unseen,
		  "What is in [lost] or [unsampled] may belong to any other row." },
		{ figures->any_bound,
		  ">= marks a Total that may be larger, by stacks that are truncated or were not seen." },
		{ figures->any_doubtful,
		  "? marks a Total that may be off either way, by stacks that are truncated or were not seen." },
		{ xp_view_has_costs(figures->view),
		  figures->view->selection->of_branches ?
			  "Mispred is the share of the times taken that the processor did not foresee." :
			  "Latency is the mean of the loads, and of the stores that have one, in cycles." },
		{ figures->any_like_zero, "~ marks a value that cannot be told from zero." },
		{ figures->any_undefined, "n/a marks a row whose denominator is zero." },
	};

	for (size_t i = 0; i < G_N_ELEMENTS(marks); i++)
		if (marks[i].shown)
			xp_terminal_paragraph(terminal, XP_DIM, "", marks[i].text);
}

/*
 * In a plain table of functions, all of a runtime's compiling or collecting is one row. Where that
 * would come before all the program's own functions, it is named above and listed last.
 */
static bool is_set_apart(const struct layout *layout, guint index)
{
	const struct xp_view *view = layout->view;
	const struct xp_line *first = XP_AT(view->lines, xp_line, 0), *line = first + index;

	return !layout->tree && view->selection->events->len == 1 && !view->selection->metric &&
	       !view->options.by_total && has_column(layout, XP_BY_SYMBOL) &&
	       !(view->options.keys & ~XP_FRAME_KEYS) &&
	       xp_is_runtimes_work(XP_FUNCTION_AT(view->selection, first->place)) &&
	       xp_is_runtimes_work(XP_FUNCTION_AT(view->selection, line->place));
}

static enum xp_language language_of(const struct xp_view *view, guint index)
{
	const struct xp_function *function =
		XP_FUNCTION_AT(view->selection, XP_AT(view->lines, xp_line, index)->place);

	return xp_image_language(&XP_IMAGE(view->selection, function->image)->info);
}

static void print_runtimes_work(const struct layout *layout)
{
	const struct xp_view *view = layout->view;
	const struct xp_selection *selection = view->selection;
	g_autoptr(GString) text = g_string_new(NULL);
	unsigned languages = 0;

	for (guint i = 0; i < view->lines->len; i++)
		if (is_set_apart(layout, i))
			languages |= 1U << language_of(view, i);
	for (guint i = 0; i < view->lines->len; i++) {
		const struct xp_line *line = XP_AT(view->lines, xp_line, i);

		if (!is_set_apart(layout, i))
			continue;
		g_string_append_printf(
			text, "%s%s in %s", text->len ? ", " : "",
			xp_text_percent(
				xp_share(&XP_EVENT(selection, 0)->grand_total, &line->total))
				.text,
			XP_FUNCTION_AT(selection, line->place)->symbol);
		if (languages != 1U << language_of(view, i))
			g_string_append_printf(text, " of %s",
					       xp_language_name(language_of(view, i)));
	}
	if (text->len)
		xp_terminal_paragraph(
			layout->terminal, XP_BOLD, "",
			g_string_prepend(text, "The runtime's own work, listed last: ")->str);
}

void xp_text_print_hidden(uint64_t rows, double threshold, const struct xp_terminal *terminal)
{
	g_autofree char *text =
		g_strdup_printf("%s row%s below %.3g%% not shown; --threshold 0 shows all.",
				xp_text_count(rows).text, xp_plural(rows), threshold * 100);

	if (!rows)
		return;
	fputc('\n', terminal->out);
	xp_terminal_paragraph(terminal, XP_DIM, "", text);
}

static void print_parties(const struct xp_view *view, const struct xp_terminal *terminal)
{
	static const char *const titles[] = { "  Waiting:     ", "  Released by: " };

	for (guint i = 0; i < MIN(view->lines->len, LOCKS_TOLD); i++) {
		const struct xp_line *line = XP_AT(view->lines, xp_line, i);
		g_autofree char *label = line->parties ? xp_label_brief(view, line) : NULL;

		if (!label)
			continue;
		fputc('\n', terminal->out);
		xp_terminal_paragraph(terminal, XP_BOLD, "", label);
		for (int role = 0; role < XP_PARTY_ROLES; role++) {
			g_autofree char *text = xp_parties_text(view->options.parties,
								line->parties, role, PARTIES_TOLD);

			if (text)
				xp_terminal_paragraph(terminal, XP_PLAIN, titles[role], text);
		}
	}
}

void xp_text_print(const struct xp_view *view, const struct xp_terminal *terminal)
{
	struct layout layout = { .view = view, .terminal = terminal };
	uint32_t event = XP_NONE;

	plan_layout(&layout);
	xp_text_print_header(view, terminal);
	if (layout.cramped)
		xp_terminal_paragraph(
			terminal, XP_WARNING, "! ",
			"The terminal is too narrow for every column; a pipe or a file gets them all.");
	if (layout.tree)
		print_legend(&layout);
	print_runtimes_work(&layout);
	print_marks(&layout.figures, terminal);
	for (guint i = 0; i < view->lines->len; i++) {
		const struct xp_line *line = XP_AT(view->lines, xp_line, i);

		if (!i || (layout.sections && line->event != event)) {
			fputc('\n', terminal->out);
			if (layout.sections)
				xp_terminal_paragraph(
					terminal, XP_BOLD, "Event ",
					XP_EVENT(view->selection, line->event)->info.name);
			print_titles(&layout);
		}
		event = line->event;
		if (!is_set_apart(&layout, i))
			print_line(&layout, i);
	}
	for (guint i = 0; i < view->lines->len; i++)
		if (is_set_apart(&layout, i))
			print_line(&layout, i);
	xp_text_print_hidden(view->hidden, view->options.threshold, terminal);
	if (!layout.tree && view->options.parties)
		print_parties(view, terminal);
	if (view->options.keys & XP_KEY(XP_BY_DATA))
		xp_shared_lines_print(view->selection, terminal);
	g_clear_pointer(&layout.outline, g_ptr_array_unref);
}
