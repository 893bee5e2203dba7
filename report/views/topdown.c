#include "report/views/topdown.h"

#include <math.h>

#include "libbase/table.h"
#include "libbase/text.h"
#include "report/model/compare.h"
#include "report/model/weigh.h"
#include "report/views/label.h"
#include "report/views/text.h"

enum {
	SHARES = 4,
	SLOTS_WIDTH = 7,
	VALUE_WIDTH = 9,
	ERROR_WIDTH = 5,
	FIGURES_WIDTH = SLOTS_WIDTH + SHARES * (VALUE_WIDTH + ERROR_WIDTH) + 2,
	LEAST_NAME = 12,
};

static const struct {
	const char *metric, *title;
} shares[SHARES] = { { "retiring", "Retiring" },
		     { "bad-speculation", "Bad spec" },
		     { "frontend-bound", "Frontend" },
		     { "backend-bound", "Backend" } };

/* Each share is a view of its own, with its own selection of the stacks. */
struct column {
	struct xp_metric *metric;
	struct xp_selection *selection;
	struct xp_view view;
	GHashTable *lines; /* by identity_of() */
};

static void clear_columns(struct column (*columns)[SHARES])
{
	for (struct column *column = *columns; column < *columns + SHARES; column++) {
		g_clear_pointer(&column->lines, g_hash_table_unref);
		xp_view_clear(&column->view);
		xp_selection_free(column->selection);
		xp_metric_free(column->metric);
	}
}

/* False unless the stored metric is the first share of a set, such as cpu_atom/retiring/. */
static bool parse_set(const struct xp_profile *profile, guint first, struct column columns[SHARES])
{
	for (int i = 0; i < SHARES; i++) {
		g_autoptr(GString)
			name = g_string_new(XP_AT(profile->metrics, xp_metric_info, first)->name);
		struct xp_error ignored;

		if (!g_string_replace(name, shares->metric, shares[i].metric, 1) ||
		    !xp_weigh_stored(profile, name->str) ||
		    xp_weigh_parse(profile, name->str, &columns[i].metric, &ignored))
			return false;
	}
	return xp_weigh_has_samples(profile, columns->metric);
}

bool xp_topdown_is_recorded(const struct xp_profile *profile)
{
	for (guint i = 0; i < profile->metrics->len; i++) {
		__attribute__((cleanup(clear_columns))) struct column columns[SHARES] = { 0 };

		if (parse_set(profile, i, columns))
			return true;
	}
	return false;
}

/* Static functions may share a name. */
static char *identity_of(const struct xp_view *view, const struct xp_line *line)
{
	g_autofree char *label = xp_label_brief(view, line);

	if (!(view->options.keys & XP_KEY(XP_BY_SYMBOL)))
		return g_steal_pointer(&label);
	return g_strdup_printf("%s %" G_GUINT64_FORMAT " %s", label,
			       XP_FUNCTION_AT(view->selection, line->place)->start,
			       XP_IMAGE_AT(view->selection, line->place)->info.path);
}

static void build_column(struct column *column, const struct xp_profile *profile,
			 struct xp_selection_options select, struct xp_view_options options)
{
	select.metric = column->metric;
	options.threshold = 0;
	column->selection = xp_select(profile, &select);
	xp_view_build(&column->view, column->selection, &options);
	column->lines = g_hash_table_new_full(g_str_hash, g_str_equal, g_free, NULL);
	for (guint i = 0; i < column->view.lines->len; i++) {
		struct xp_line *line = XP_AT(column->view.lines, xp_line, i);

		g_hash_table_insert(column->lines, identity_of(&column->view, line), &line->self);
	}
}

static const struct xp_grand_total *grand_total_of(const struct column *column)
{
	return &column->selection->weighed.grand_total;
}

static void print_share(const struct xp_terminal *terminal, const struct column *column,
			const struct xp_sum *sum)
{
	struct xp_estimate share = sum ? xp_estimate(grand_total_of(column), sum) :
					 (struct xp_estimate){ .value = NAN };

	if (isnan(share.value)) {
		xp_table_cell(terminal, XP_PLAIN, VALUE_WIDTH, "n/a");
		xp_table_gap(terminal, ERROR_WIDTH);
		return;
	}
	xp_table_cell(terminal, XP_PLAIN, VALUE_WIDTH, " %.1f%%", 100 * share.value);
	xp_table_cell(terminal, XP_DIM, ERROR_WIDTH, " %.*f", share.error < 0.995,
		      100 * share.error);
}

/* NULL stands for the whole recording. */
static void print_row(const struct xp_terminal *terminal, const struct column columns[SHARES],
		      const struct xp_line *line)
{
	const struct xp_view *view = &columns->view;
	g_autofree char *identity = line ? identity_of(view, line) : NULL;
	g_autofree char *label = line ? xp_label_brief(view, line) : g_strdup("[all]"),
			*fitted = NULL;
	int room = terminal->width ? MAX(terminal->width - FIGURES_WIDTH, LEAST_NAME) : INT_MAX;

	xp_table_cell(terminal, XP_PLAIN, SLOTS_WIDTH, "%.2f%%",
		      line ? 100 * xp_share(grand_total_of(columns), &line->self) : 100);
	for (const struct column *column = columns; column < columns + SHARES; column++)
		print_share(terminal, column,
			    line ? g_hash_table_lookup(column->lines, identity) :
				   &grand_total_of(column)->all);
	if (line && xp_text_width(label) > room) {
		g_free(label);
		label = xp_label(view, line, g_bit_nth_msf(view->options.keys, -1));
	}
	fitted = xp_label_shorten(label, room);
	xp_table_cell(terminal, XP_PLAIN, 0, "  %s", fitted);
	fputc('\n', terminal->out);
}

static int most_slots_first(const void *left, const void *right)
{
	return XP_ORDER(((const struct xp_line *)right)->self.below,
			((const struct xp_line *)left)->self.below);
}

static void print_table(const struct xp_terminal *terminal, const struct column columns[SHARES],
			double threshold)
{
	g_autoptr(GArray) lines = g_array_copy(columns->view.lines);
	g_autofree char *kind = g_strndup(columns->metric->name,
					  strcspn(columns->metric->name, "/"));
	guint shown = 0;

	fputc('\n', terminal->out);
	if (strchr(columns->metric->name, '/'))
		xp_terminal_paragraph(terminal, XP_BOLD, "On ", kind);
	xp_table_cell(terminal, XP_BOLD, SLOTS_WIDTH, "Slots");
	for (int i = 0; i < SHARES; i++) {
		xp_table_cell(terminal, XP_BOLD, VALUE_WIDTH, "%s", shares[i].title);
		xp_table_cell(terminal, XP_BOLD, ERROR_WIDTH, "+/-");
	}
	fputc('\n', terminal->out);
	print_row(terminal, columns, NULL);
	g_array_sort(lines, most_slots_first);
	for (; shown < lines->len &&
	       xp_share(grand_total_of(columns), &XP_AT(lines, xp_line, shown)->self) >= threshold;
	     shown++)
		print_row(terminal, columns, XP_AT(lines, xp_line, shown));
	xp_text_print_hidden(lines->len - shown, threshold, terminal);
}

void xp_topdown_print(const struct xp_profile *profile, struct xp_selection_options select,
		      struct xp_view_options options, const struct xp_terminal *terminal)
{
	g_autoptr(xp_selection_t) events = NULL;
	struct xp_view all;

	select.metric = NULL;
	options.self_only = true;
	events = xp_select(profile, &select);
	xp_view_build(&all, events, &options);
	xp_text_print_header(&all, terminal);
	xp_terminal_paragraph(terminal, XP_DIM, "",
			      "Each row's own share of the core's slots, and what became of those. "
			      "--metric backend-bound, say, shows one of the four with callees.");
	for (guint first = 0; first < profile->metrics->len; first++) {
		__attribute__((cleanup(clear_columns))) struct column columns[SHARES] = { 0 };

		if (!parse_set(profile, first, columns))
			continue;
		for (int i = 0; i < SHARES; i++)
			build_column(&columns[i], profile, select, options);
		print_table(terminal, columns, all.options.threshold);
	}
	xp_view_clear(&all);
}
