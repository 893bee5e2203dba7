/* The threads over time, in which a range is chosen. The range itself does not narrow this pane. */
#include "libbase/clock.h"
#include "report/browse/panes.h"
#include "report/browse/time_chart.h"
#include "report/views/bursts.h"

struct time_pane {
	struct xp_pane pane;
	struct xp_function_ref function; /* that is sought, unless there is a search */
	uint64_t zoom_ns;		 /* of a column; 0 for the whole */
	uint64_t mark;			 /* the other end of a range, or 0 */
	uint64_t tid;			 /* of the cursor's lane, between builds */
	int burst;			 /* the last that was visited, plus 1 */

	const struct xp_selection *selection; /* NULL if there are no times */
	struct xp_selection *made;	      /* that, unless it is the subject's */
	struct xp_time_chart chart;
};

static const struct xp_context_info *thread_of(const struct time_pane *own, uint32_t lane)
{
	const struct xp_context_info *context = xp_lanes_thread(&own->chart.lanes, lane);

	return context && !(context->flags & XP_CONTEXT_UNSEEN) ? context : NULL;
}

/* Returns why there are no lanes, or NULL. */
static const char *obstacle(const struct xp_subject *subject)
{
	const struct xp_profile *profile = subject->sides->profile;

	if (xp_subject_is_diff(subject))
		return "A comparison has no lanes. r chooses a time on both sides.";
	if (xp_profile_is_timeless(profile))
		return "The samples have no times.";
	if (!profile->start_unix_ns)
		return "A server keeps no time for each sample. r chooses a time.";
	if (!profile->needs.trace)
		return "There are too many samples to keep the time of each. Choose a part with r.";
	return xp_window_length(profile->span) ? NULL : "Nothing was recorded in this time.";
}

/* The event that is shown, unless that is the waits, which every lane has anyway. */
static uint32_t running_event(const struct xp_subject *subject)
{
	const struct xp_profile *profile = subject->sides->profile;
	uint32_t event = subject->shown;

	for (guint i = 0; i < profile->events->len &&
			  xp_event_is(&XP_EVENT(profile, event)->info, XP_KIND_OFF_CPU);
	     i++)
		event = i;
	return event;
}

static void seek(struct time_pane *own)
{
	const struct xp_selection *selection = own->selection;
	g_autofree bool *places = NULL;

	if (own->pane.search) {
		places = xp_places_containing(selection, own->pane.search);
	} else if (own->function.name) {
		places = g_new(bool, selection->places->len + 1);
		for (guint i = 0; i < selection->places->len; i++)
			places[i] = xp_function_ref_is(&own->function, selection,
						       XP_PLACE(selection, i)->function);
	}
	xp_lanes_search(&own->chart.lanes, places);
}

static void build(struct xp_pane *pane)
{
	struct time_pane *own = (void *)pane;
	struct xp_selection_options options = xp_subject_options(pane->subject, 0);
	struct xp_lanes *lanes = &own->chart.lanes;

	if (obstacle(pane->subject))
		return;
	if (options.metric || xp_window_is_set(&options.window)) {
		options.metric = NULL;
		options.window = (struct xp_window){ 0 };
		own->made = xp_select(pane->subject->sides->profile, &options);
	}
	own->selection = own->made ? own->made : pane->subject->sides->selection;
	xp_lanes_init(lanes, own->selection, running_event(pane->subject));
	seek(own);
	pane->list.count = (int)lanes->lanes->len;
	pane->list.cursor = 0;
	for (int i = pane->list.count; own->tid && i-- > 0;)
		if (thread_of(own, i) && thread_of(own, i)->tid == own->tid)
			pane->list.cursor = i;
	if (own->function.name)
		return;
	xp_bursts_find(lanes);
	g_free(pane->title);
	pane->title = g_strdup_printf("%u burst%s", lanes->bursts->len,
				      xp_plural(lanes->bursts->len));
}

static void drop(struct xp_pane *pane)
{
	struct time_pane *own = (void *)pane;
	const struct xp_context_info *thread = own->selection ? thread_of(own, pane->list.cursor) :
								NULL;

	own->tid = thread ? thread->tid : 0;
	xp_lanes_clear(&own->chart.lanes);
	g_clear_pointer(&own->made, xp_selection_free);
	own->selection = NULL;
}

static void free_time(struct xp_pane *pane)
{
	xp_function_ref_clear(&((struct time_pane *)pane)->function);
}

/* The least that the session can tell, of which `columns` hold so much time. */
static uint64_t step_for(const struct time_pane *own, uint64_t length_ns, int columns)
{
	uint64_t unit = MAX(own->selection->profile->resolution_ns, XP_MS);

	return ((MAX(length_ns, 1) - 1) / (uint64_t)MAX(columns, 1) / unit + 1) * unit;
}

/* Sets the columns, so that they hold the cursor and stay within the profile. */
static void fit(struct time_pane *own)
{
	struct xp_time_chart *chart = &own->chart;
	const struct xp_profile *profile = own->selection->profile;
	struct xp_window span = { MAX(profile->span.since, profile->start_unix_ns),
				  profile->span.until };
	uint64_t whole = step_for(own, xp_window_length(span), chart->columns - 1), width, last;

	own->zoom_ns = own->zoom_ns < whole ? own->zoom_ns : 0;
	chart->step_ns = own->zoom_ns ? own->zoom_ns : whole;
	chart->cursor = MAX(MIN(chart->cursor, span.until - 1), span.since);
	width = (uint64_t)(chart->columns - 1) * chart->step_ns;
	if (chart->cursor < chart->since || chart->cursor >= chart->since + width + chart->step_ns)
		chart->since = chart->cursor - width / 2;
	last = span.until - 1 - width;
	chart->since = xp_time_chart_column(chart, MAX(MIN(chart->since, last), span.since)).since;
	chart->since = MAX(chart->since, xp_time_chart_column(chart, chart->cursor).since - width);
}

static struct xp_window marked(const struct time_pane *own)
{
	const struct xp_time_chart *chart = &own->chart;
	uint64_t mark = own->mark ? own->mark : chart->cursor;

	return (struct xp_window){ xp_time_chart_column(chart, MIN(mark, chart->cursor)).since,
				   xp_time_chart_column(chart, MAX(mark, chart->cursor)).until };
}

static void draw(struct xp_pane *pane, struct xp_area area)
{
	struct time_pane *own = (void *)pane;
	struct xp_window range = xp_filters_window(pane->subject->filters, 0);

	if (!own->selection) {
		xp_screen_text(area.top, 0, area.width, XP_LOOK(), obstacle(pane->subject));
		return;
	}
	own->chart.columns = xp_time_chart_columns(area.width);
	fit(own);
	range.until = xp_window_is_set(&range) ? xp_window_end(&range) : 0;
	own->chart.chosen = own->mark ? marked(own) : range;
	xp_time_chart_draw(&own->chart, &pane->list, area);
}

static void zoom(struct time_pane *own, uint64_t step_ns)
{
	own->zoom_ns = step_for(own, step_ns, 1);
	own->chart.since = 0;
}

/* Opens the table of the marked time, or else of the burst or the column at the cursor. */
static void choose(struct time_pane *own)
{
	struct xp_pane *pane = &own->pane, *table;
	const struct xp_burst *burst =
		own->mark ? NULL : xp_time_chart_cell(&own->chart, pane->list.cursor).burst;
	const struct xp_context_info *thread = thread_of(own, burst ? burst->lane :
								      (uint32_t)pane->list.cursor);
	struct xp_window time = burst ? burst->time : marked(own);
	g_autofree char *tid = thread ? g_strdup_printf("%d", (int32_t)thread->tid) : NULL;
	struct xp_error err;

	/* By way of text, so that the same options give a report the same window. */
	if (xp_subject_choose_range(pane->subject,
				    xp_time_chart_moment(&own->chart, time.since).text,
				    xp_time_chart_moment(&own->chart, time.until).text, &err)) {
		xp_screen_say(err.message, false);
		return;
	}
	if (tid)
		xp_filters_add(pane->subject->filters, XP_FILTER_THREAD, tid);
	own->mark = 0;
	table = xp_table_pane_new(pane->browser, XP_SYMBOL_KEYS, XP_ORDER_SELF);
	xp_browser_open(pane->browser, table);
	xp_browser_bind_filters(pane->browser, table, tid ? 2 : 1);
}

static bool press(struct xp_pane *pane, int key)
{
	struct time_pane *own = (void *)pane;
	struct xp_time_chart *chart = &own->chart;
	uint64_t leap = (uint64_t)MAX(chart->columns / 4, 1) * chart->step_ns;

	if (!own->selection)
		return false;
	if (key == XP_PRESS_LEFT || key == '[')
		chart->cursor -= key == '[' ? leap : chart->step_ns;
	else if (key == XP_PRESS_RIGHT || key == ']')
		chart->cursor += key == ']' ? leap : chart->step_ns;
	else if (key == XP_PRESS_HOME || key == XP_PRESS_END)
		chart->cursor = key == XP_PRESS_HOME ? 0 : UINT64_MAX;
	else if (key == '+' || key == '-')
		zoom(own, key == '+' ? chart->step_ns / 2 : chart->step_ns * 2);
	else if (key == 'm' || (key == XP_PRESS_ESCAPE && own->mark))
		own->mark = own->mark ? 0 : chart->cursor;
	else if (key == XP_PRESS_ESCAPE && own->zoom_ns && !pane->search)
		own->zoom_ns = 0;
	else if (key == XP_PRESS_ENTER)
		choose(own);
	else
		return xp_list_press(&pane->list, key);
	return true;
}

static void visit_burst(struct time_pane *own, int step)
{
	int count = (int)own->chart.lanes.bursts->len;
	const struct xp_burst *burst;

	if (!count) {
		xp_screen_say(
			"No thread has a burst. + zooms in, and / shows where a function ran.",
			false);
		return;
	}
	own->burst = (MAX(own->burst, step < 0) - 1 + step + count) % count + 1;
	burst = XP_AT(own->chart.lanes.bursts, xp_burst, own->burst - 1);
	own->chart.cursor = burst->time.since + xp_window_length(burst->time) / 2;
	own->pane.list.cursor = (int)burst->lane;
}

/* Without a search or a function, it goes through the bursts. */
static bool find(struct xp_pane *pane, int step)
{
	struct time_pane *own = (void *)pane;
	const struct xp_lanes *lanes = &own->chart.lanes;
	const struct xp_occurrence *found;
	struct xp_window column;

	if (!own->selection)
		return true;
	if (!step)
		seek(own);
	if (!lanes->sought) {
		if (step)
			visit_burst(own, step);
		return true;
	}
	column = xp_time_chart_column(&own->chart, own->chart.cursor);
	found = xp_lanes_find(lanes, pane->list.cursor, step > 0 ? column.until : column.since,
			      step < 0);
	if (!found)
		found = xp_lanes_find(lanes, pane->list.cursor, step < 0 ? UINT64_MAX : 0,
				      step < 0);
	if (found)
		own->chart.cursor = found->time.since;
	return found;
}

static struct xp_spot spot(struct xp_pane *pane)
{
	struct time_pane *own = (void *)pane;
	struct xp_lane_cell cell;
	uint32_t place;

	if (!own->selection)
		return (struct xp_spot){ 0 };
	cell = xp_time_chart_cell(&own->chart, pane->list.cursor);
	place = xp_time_chart_place(&own->chart, &cell);
	return (struct xp_spot){ place == XP_NONE ? NULL : own->selection, place };
}

static const struct xp_pane_type type = {
	"n next burst or match  +/- zoom  m mark  Enter choose  / search  ? keys",
	.build = build,
	.drop = drop,
	.free = free_time,
	.draw = draw,
	.press = press,
	.find = find,
	.spot = spot,
};

struct xp_pane *xp_time_pane_new(struct xp_browser *browser, const struct xp_function_ref *function)
{
	struct time_pane *own = xp_pane_new(browser, &type, sizeof(*own));

	if (function) {
		own->function = xp_function_ref_copy(function);
		own->pane.title = g_strconcat("# is ", function->name, NULL);
	}
	return &own->pane;
}
