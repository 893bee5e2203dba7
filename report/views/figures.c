#include "report/views/figures.h"

#include <math.h>
#include <string.h>

#include "libbase/table.h"

enum {
	SHARE_WIDTH = 7,
	ERROR_WIDTH = 6,
	COUNT_WIDTH = 9,
	WEIGHT_WIDTH = 16,
	COST_WIDTH = 9,
	OBJECTS_WIDTH = 12,
};

struct xp_figure xp_figure_of(const struct xp_profile_event *measure, double value)
{
	if (measure->grand_total.is_ratio)
		return xp_text_ratio(value);
	return xp_event_kind(&measure->info)->unit->format(value);
}

static bool has_objects(const struct xp_view *view)
{
	return view->selection->metric && xp_event_is_heap(&view->selection->weighed.info) &&
	       xp_sum_knows_objects(&view->selection->weighed.grand_total.all);
}

static bool is_tree(const struct xp_figures *figures)
{
	return figures->view->options.kind != XP_VIEW_TABLE;
}

static struct xp_figure error_of(const struct xp_profile_event *measure, double error)
{
	if (isnan(error))
		return (struct xp_figure){ "" };
	return xp_figure_of(measure,
			    measure->grand_total.is_ratio || error < 10 ? error : round(error));
}

static void measure_sum(struct xp_figures *figures, const struct xp_sum *sum)
{
	const struct xp_profile_event *metric = &figures->view->selection->weighed;
	struct xp_estimate estimate = xp_estimate(&metric->grand_total, sum);
	int value_width = (int)strlen(xp_figure_of(metric, estimate.value).text) + 1;
	int error_width = (int)strlen(error_of(metric, estimate.error).text) + 2;

	if (xp_sum_is_empty(sum))
		return;
	figures->value_width = MAX(figures->value_width, value_width);
	figures->error_width = MAX(figures->error_width, error_width);
	figures->any_like_zero |= estimate.like_zero;
	figures->any_undefined |= isnan(estimate.value);
}

static const char *mark_of(const struct xp_view *view, const struct xp_line *line)
{
	const struct xp_profile_event *measure = xp_selection_measure(view->selection, line->event);

	return view->has_totals ? xp_margin_mark(&measure->grand_total, &line->margin) : "";
}

void xp_figures_init(struct xp_figures *figures, const struct xp_view *view)
{
	*figures = (struct xp_figures){ view, .value_width = SHARE_WIDTH,
					.error_width = ERROR_WIDTH };
	for (guint i = 0; view->selection->metric && i < view->lines->len; i++) {
		measure_sum(figures, &XP_AT(view->lines, xp_line, i)->self);
		if (view->has_totals)
			measure_sum(figures, &XP_AT(view->lines, xp_line, i)->total);
	}
	for (guint i = 0; i < view->lines->len; i++) {
		const struct xp_line *line = XP_AT(view->lines, xp_line, i);

		figures->any_unseen |= line->unseen != NULL;
		figures->any_bound |= *mark_of(view, line) == '>';
		figures->any_doubtful |= *mark_of(view, line) == '?';
	}
	figures->value_width += figures->any_bound || figures->any_doubtful;
}

int xp_figures_width(const struct xp_figures *figures)
{
	int pairs = figures->view->has_totals ? 2 : 1;
	int shares = figures->view->selection->metric ? SHARE_WIDTH + 2 : 0;

	return pairs * (figures->value_width + figures->error_width + 1) - 1 + shares +
	       figures->counts * COUNT_WIDTH + figures->weights * WEIGHT_WIDTH +
	       has_objects(figures->view) * OBJECTS_WIDTH +
	       xp_view_has_costs(figures->view) * COST_WIDTH;
}

void xp_figures_print_titles(const struct xp_figures *figures, const struct xp_terminal *terminal)
{
	g_autoptr(GString) text = g_string_new(NULL);

	for (int pair = 0; pair < (figures->view->has_totals ? 2 : 1); pair++) {
		xp_table_append(text, pair + figures->value_width,
				pair == is_tree(figures) ? "Self" : "Total");
		xp_table_append(text, figures->error_width, "+/-");
	}
	if (figures->view->selection->metric)
		xp_table_append(text, SHARE_WIDTH + 2, "Share");
	if (has_objects(figures->view))
		xp_table_append(text, OBJECTS_WIDTH, "Objects");
	if (figures->counts)
		xp_table_append(text, COUNT_WIDTH,
				figures->view->selection->of_branches ? "Taken" : "Samples");
	if (figures->weights)
		xp_table_append(text, WEIGHT_WIDTH, "Weight");
	if (xp_view_has_costs(figures->view))
		xp_table_append(text, COST_WIDTH,
				figures->view->selection->of_branches ? "Mispred" : "Latency");
	xp_terminal_put(terminal, XP_BOLD, text->str);
}

static enum xp_style style_of(double share)
{
	if (fabs(share) < 0.01)
		return XP_PLAIN;
	return share < 0 ? XP_COLD : share < 0.05 ? XP_WARM : XP_HOT;
}

static void print_pair(const struct xp_figures *figures, const struct xp_terminal *terminal,
		       const struct xp_profile_event *measure, const struct xp_sum *sum,
		       const char *mark, bool leading)
{
	double share = xp_share(&measure->grand_total, sum);
	enum xp_style style = leading ? style_of(share) : XP_PLAIN;

	if (xp_sum_is_empty(sum)) {
		xp_table_cell(terminal, XP_PLAIN, figures->value_width, "-");
		xp_table_gap(terminal, figures->error_width);
	} else if (measure->grand_total.is_metric) {
		struct xp_estimate estimate = xp_estimate(&measure->grand_total, sum);

		xp_table_filled_cell(terminal, estimate.like_zero ? XP_DIM : style,
				     figures->value_width + 1, "%s%s%s", mark,
				     xp_figure_of(measure, estimate.value).text,
				     estimate.like_zero ? "~" : " ");
		xp_table_filled_cell(terminal, XP_DIM, figures->error_width - 1, "%s",
				     error_of(measure, estimate.error).text);
	} else {
		xp_table_filled_cell(terminal, style, figures->value_width, "%s%.2f%%", mark,
				     share * 100);
		xp_table_filled_cell(terminal, XP_DIM, ERROR_WIDTH, "%.2f",
				     xp_share_error(&measure->grand_total, sum) * 100);
	}
}

static void print_cost(const struct xp_view *view, const struct xp_terminal *terminal,
		       const struct xp_cost *cost)
{
	if (cost->known <= 0)
		xp_table_cell(terminal, XP_PLAIN, COST_WIDTH, "-");
	else if (view->selection->of_branches)
		xp_table_cell(terminal, XP_PLAIN, COST_WIDTH, " %.1f%%",
			      100 * cost->sum / cost->known);
	else
		xp_table_cell(terminal, XP_PLAIN, COST_WIDTH, " %.0f", cost->sum / cost->known);
}

void xp_figures_print(const struct xp_figures *figures, const struct xp_terminal *terminal,
		      const struct xp_line *line)
{
	const struct xp_profile_event *measure = xp_selection_measure(figures->view->selection,
								      line->event);
	const struct xp_sum *first = is_tree(figures) ? &line->total : &line->self;
	const char *mark = mark_of(figures->view, line);

	print_pair(figures, terminal, measure, first, is_tree(figures) ? mark : "", true);
	if (figures->view->has_totals) {
		xp_table_gap(terminal, 1);
		print_pair(figures, terminal, measure,
			   is_tree(figures) ? &line->self : &line->total,
			   is_tree(figures) ? "" : mark, false);
	}
	if (measure->grand_total.is_metric && !xp_sum_is_empty(first))
		xp_table_cell(terminal, XP_PLAIN, SHARE_WIDTH + 2, " %.2f%%",
			      xp_share(&measure->grand_total, first) * 100);
	else if (measure->grand_total.is_metric)
		xp_table_cell(terminal, XP_PLAIN, SHARE_WIDTH + 2, "-");
	if (has_objects(figures->view))
		xp_table_cell(terminal, XP_PLAIN, OBJECTS_WIDTH, " %s",
			      xp_sum_is_empty(first) ? "-" :
						       xp_text_number(round(first->objects)).text);
	if (figures->counts)
		xp_table_cell(terminal, XP_PLAIN, COUNT_WIDTH, " %" G_GUINT64_FORMAT, first->count);
	if (figures->weights)
		xp_table_cell(terminal, XP_PLAIN, WEIGHT_WIDTH, " %s",
			      xp_figure_of(measure, xp_sum_weight(first)).text);
	if (xp_view_has_costs(figures->view))
		print_cost(figures->view, terminal, &line->cost);
}

void xp_figures_print_brief(const struct xp_figures *figures, const struct xp_terminal *terminal,
			    const struct xp_line *line)
{
	const struct xp_profile_event *measure;
	const struct xp_sum *first;

	if (!line) {
		xp_table_cell(terminal, XP_BOLD, figures->value_width + 1, "%s ",
			      is_tree(figures) ? "Total" : "Self");
		return;
	}
	measure = xp_selection_measure(figures->view->selection, line->event);
	first = is_tree(figures) ? &line->total : &line->self;
	xp_table_cell(
		terminal, XP_PLAIN, figures->value_width + 1, "%s%s ",
		is_tree(figures) ? mark_of(figures->view, line) : "",
		(measure->grand_total.is_metric ?
			 xp_figure_of(measure, xp_estimate(&measure->grand_total, first).value) :
			 xp_text_percent(xp_share(&measure->grand_total, first)))
			.text);
}
