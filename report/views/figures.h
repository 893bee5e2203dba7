/* The columns of numbers in a text report: shares of an event, or the values of a metric. */
#ifndef XP_REPORT_VIEWS_FIGURES_H
#define XP_REPORT_VIEWS_FIGURES_H

#include "libbase/terminal.h"
#include "libbase/text.h"
#include "report/views/view.h"

struct xp_figures {
	const struct xp_view *view;
	bool counts, weights; /* optional columns */
	int value_width, error_width;
	bool any_like_zero, any_undefined, any_unseen;
	bool any_bound, any_doubtful; /* a Total has the mark ">="; "?" */
};

/* Measures the view's lines. The optional columns are off. */
void xp_figures_init(struct xp_figures *figures, const struct xp_view *view);

int xp_figures_width(const struct xp_figures *figures);
void xp_figures_print_titles(const struct xp_figures *figures, const struct xp_terminal *terminal);
void xp_figures_print(const struct xp_figures *figures, const struct xp_terminal *terminal,
		      const struct xp_line *line);

/* For a very narrow screen: the first figure alone, or for NULL its title. */
void xp_figures_print_brief(const struct xp_figures *figures, const struct xp_terminal *terminal,
			    const struct xp_line *line);

/* A value in the unit of its event or metric. */
struct xp_figure xp_figure_of(const struct xp_profile_event *measure, double value);

#endif
