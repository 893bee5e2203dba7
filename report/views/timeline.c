#include "report/views/timeline.h"

#include <math.h>

#include "libbase/clock.h"
#include "libbase/table.h"
#include "libbase/text.h"
#include "report/model/heap.h"
#include "report/model/weigh.h"
#include "report/views/header.h"
#include "report/views/label.h"
#include "report/views/text.h"

enum {
	DATE_LENGTH = sizeof("2026-01-05"),
	WIDE = 80,
	LONG_BAR = 20,
	SHORT_BAR = 8,
	LOAD_WIDTH = 7,
	HEAP_WIDTH = 10,
	SAMPLES_WIDTH = 11,
	LOST_WIDTH = 9,
	SHARE_WIDTH = 9,
	LEAST_NAME = 12
};

/* The load can follow the filters only if the samples are of CPU time alone. */
static bool is_timed(const struct xp_view *view)
{
	const struct xp_selection *selection = view->selection;

	return selection->events->len == 1 && !selection->metric &&
	       !selection->profile->needs.idle &&
	       xp_event_is(&XP_EVENT(selection, 0)->info, XP_KIND_CPU_TIME);
}

/* An imported recording tells of CPU time only through a clock's samples. */
static bool knows_load(const struct xp_view *view)
{
	const GArray *periods = view->selection->profile->periods;

	for (guint i = 0; i < periods->len; i++)
		if (XP_AT(periods, xp_period, i)->busy_ns)
			return true;
	return is_timed(view) || !view->lines->len;
}

bool xp_timeline_is_of_heap(const struct xp_view *view)
{
	return view->selection->profile->needs.heap_curve && view->selection->metric &&
	       xp_event_is_heap(&view->selection->weighed.info);
}

GArray *xp_timeline_steps(const struct xp_view *view)
{
	const struct xp_selection *selection = view->selection;
	g_autoptr(GArray) levels = xp_heap_levels(selection->profile, &selection->filter);
	GArray *steps = g_array_new(FALSE, TRUE, sizeof(struct xp_timeline_step));
	bool timed = is_timed(view), known = knows_load(view);
	/* What was not seen is the whole target's, and need not be that of a part. */
	bool filtered = view->samples != xp_selection_samples(selection);

	g_array_set_size(steps, selection->profile->periods->len);
	/* By event, and then the largest first. A period shows the first event that it has. */
	for (guint i = 0; i < view->lines->len; i++) {
		const struct xp_line *line = XP_AT(view->lines, xp_line, i);
		struct xp_timeline_step *step = XP_AT(steps, xp_timeline_step, line->period);

		step->top = step->top ? step->top : line;
		if (line->event != step->top->event && !selection->metric)
			continue;
		step->samples += line->self.count;
		step->gross += line->self.gross;
		step->weight += xp_sum_weight(&line->self);
		step->unseen += line->unseen ? line->self.gross : 0;
	}
	for (guint i = 0; i < steps->len; i++) {
		struct xp_timeline_step *step = XP_AT(steps, xp_timeline_step, i);

		step->period = XP_AT(selection->profile->periods, xp_period, i);
		step->load = (timed ? step->gross - filtered * step->unseen :
				      (double)step->period->busy_ns) /
			     (double)MAX(step->period->recorded_ns,
					 MIN(selection->profile->period_ns, XP_SECOND) / 10);
		step->load = known ? step->load : NAN;
		step->heap_bytes =
			xp_heap_peak(levels,
				     (struct xp_window){ step->period->start_unix_ns,
							 step->period->start_unix_ns +
								 selection->profile->period_ns })
				.bytes;
		step->top_share = step->top && step->gross > 0 ?
					  step->top->self.gross / step->gross :
					  0;
	}
	return steps;
}

bool xp_timeline_is_uniform(const struct xp_view *view)
{
	g_autoptr(GArray) steps = xp_timeline_steps(view);
	uint32_t context = XP_NONE;

	for (guint i = 0; i < steps->len; i++) {
		const struct xp_line *top = XP_AT(steps, xp_timeline_step, i)->top;

		if (!top || top->unseen)
			continue;
		if (context != XP_NONE && top->context != context)
			return false;
		context = top->context;
	}
	return true;
}

struct layout {
	const struct xp_view *view;
	const struct xp_terminal *terminal;
	double peak;
	int bar;
	bool losses, of_heap;
	bool offsets; /* times count from the start of the session */
	int time_width;
};

static void print_break(const struct layout *layout, const struct xp_period *last,
			const struct xp_period *next)
{
	uint64_t due = last ? last->start_unix_ns + layout->view->selection->profile->period_ns : 0;
	struct xp_figure day = xp_text_moment(next->start_unix_ns);

	if (last && next->start_unix_ns != due)
		xp_terminal_paragraph(layout->terminal, XP_DIM, "",
				      next->start_unix_ns > due ? "(not recording)" :
								  "(the clock was set back)");
	if (layout->offsets)
		return;
	day.text[DATE_LENGTH - 1] = '\0';
	if (!last || !g_str_has_prefix(xp_text_moment(last->start_unix_ns).text, day.text))
		xp_terminal_paragraph(layout->terminal, XP_BOLD, "", day.text);
}

/* As --since takes it. */
static struct xp_figure time_of(const struct layout *layout, const struct xp_period *period)
{
	if (layout->offsets)
		return xp_text_offset(period->start_unix_ns -
				      layout->view->selection->profile->start_unix_ns);
	return xp_text_clock(period->start_unix_ns);
}

static bool has_offsets(const struct xp_profile *profile)
{
	for (guint i = 0; i < profile->periods->len; i++)
		if (XP_AT(profile->periods, xp_period, i)->start_unix_ns - profile->start_unix_ns >=
		    XP_LONGEST_OFFSET_NS)
			return false;
	return profile->period_ns % XP_SECOND;
}

static double bar_value(const struct layout *layout, const struct xp_timeline_step *step)
{
	if (layout->of_heap)
		return (double)MAX(step->heap_bytes, 0);
	return isnan(step->load) ? step->gross : step->load;
}

static void print_step(const struct layout *layout, const struct xp_timeline_step *step)
{
	const struct xp_selection *selection = layout->view->selection;
	const struct xp_terminal *terminal = layout->terminal;
	g_autofree char *bar = g_strnfill(
		(gsize)lround(bar_value(layout, step) / layout->peak * layout->bar), '#');
	g_autofree char *label = step->top ? xp_label_brief(layout->view, step->top) : NULL;
	g_autofree char *fitted = NULL;
	/* Where most samples were lost, the rest say little of the load. */
	g_autofree char *load =
		layout->of_heap ? g_strdup(xp_text_signed_size((double)step->heap_bytes).text) :
		step->period->lost > step->samples || isnan(step->load) ?
				  g_strdup("?") :
				  g_strdup_printf("%.2f", step->load);
	int used = xp_table_cell(terminal, XP_PLAIN, 0, "%-*s %*s ", layout->time_width,
				 time_of(layout, step->period).text,
				 layout->of_heap ? HEAP_WIDTH : LOAD_WIDTH, load);

	used += xp_table_cell(terminal, XP_WARM, -layout->bar, "%s", bar);
	used += xp_table_cell(
		terminal, XP_PLAIN, SAMPLES_WIDTH, " %s",
		(layout->of_heap ? xp_text_signed_size(step->weight) : xp_text_count(step->samples))
			.text);
	if (layout->losses)
		used += xp_table_cell(terminal, XP_PLAIN, LOST_WIDTH, " %s",
				      xp_text_count(step->period->lost).text);
	if (label) {
		used += xp_table_cell(
			terminal, XP_PLAIN, layout->of_heap ? HEAP_WIDTH + 4 : SHARE_WIDTH, " %s  ",
			(layout->of_heap ? xp_text_signed_size(xp_sum_weight(&step->top->self)) :
					   xp_text_percent(step->top_share))
				.text);
		if (selection->events->len > 1 && !selection->metric)
			used += xp_table_cell(terminal, XP_PLAIN, 0, "%s: ",
					      XP_EVENT(selection, step->top->event)->info.name);
		fitted = xp_label_shorten(
			label, terminal->width ? MAX(terminal->width - used, LEAST_NAME) : INT_MAX);
		fputs(fitted, terminal->out);
	}
	fputc('\n', terminal->out);
}

static const char *load_legend(const struct xp_view *view)
{
	if (xp_timeline_is_of_heap(view))
		return "Heap is the most that was live in it, whatever the filters of functions";
	if (!knows_load(view))
		return "The load was not recorded, so the bars show the event";
	if (is_timed(view))
		return "Load is the number of CPUs kept busy";
	return "Load is the number of CPUs kept busy by the whole target, whatever the filters";
}

void xp_timeline_print(const struct xp_view *view, const struct xp_terminal *terminal)
{
	g_autoptr(GArray) steps = xp_timeline_steps(view);
	struct layout layout = { view,
				 terminal,
				 1,
				 terminal->width && terminal->width < WIDE ? SHORT_BAR : LONG_BAR,
				 .of_heap = xp_timeline_is_of_heap(view),
				 .offsets = has_offsets(view->selection->profile) };
	g_autofree char *legend = g_strdup_printf(
		"Each line is %s. %s.", xp_text_duration(view->selection->profile->period_ns).text,
		load_legend(view));
	g_autoptr(GString) titles = g_string_new("\n");

	for (guint i = 0; i < steps->len; i++) {
		layout.peak = fmax(layout.peak,
				   bar_value(&layout, XP_AT(steps, xp_timeline_step, i)));
		xp_table_widen(&layout.time_width,
			       time_of(&layout, XP_AT(steps, xp_timeline_step, i)->period).text);
		layout.losses |= XP_AT(steps, xp_timeline_step, i)->period->lost;
	}
	xp_text_print_header(view, terminal);
	xp_terminal_paragraph(terminal, XP_DIM, "", legend);
	g_string_append_printf(titles, "%-*s %*s ", layout.time_width, "Time",
			       layout.of_heap ? HEAP_WIDTH : LOAD_WIDTH,
			       layout.of_heap ? "Heap" : "Load");
	xp_table_append(titles, layout.bar + SAMPLES_WIDTH,
			!layout.of_heap ? "Samples" :
			xp_weigh_cancels(view->selection->profile, view->selection->metric) ?
					  "Growth" :
					  "Bytes");
	if (layout.losses)
		xp_table_append(titles, LOST_WIDTH, "Lost");
	xp_table_append(titles, layout.of_heap ? HEAP_WIDTH + 4 : SHARE_WIDTH,
			layout.of_heap ? "Of that  " : "Share  ");
	xp_terminal_put(terminal, XP_BOLD, g_string_append(titles, "Top\n")->str);
	for (guint i = 0; i < steps->len; i++) {
		const struct xp_timeline_step *step = XP_AT(steps, xp_timeline_step, i);

		print_break(&layout, i ? step[-1].period : NULL, step->period);
		print_step(&layout, step);
	}
}
