#include "report/browse/time_chart.h"

#include <string.h>

#include "report/browse/functions.h"
#include "report/model/spelling.h"
#include "report/views/header.h"

enum {
	WIDEST_LABEL = 24,
	LETTERS = 26,
	LEGEND_NAME = 24,
	LEGEND_LINES = 2,
	ROOMY = 8, /* the height from which there is a legend, and a line for the stack */
};

/* The functions on the screen that have a letter, in the order in which they got it. */
struct legend {
	int count;
	char letters[LETTERS + 1];
	uint32_t places[LETTERS];
};

static int label_width(int width)
{
	return MIN(width / 5 + 1, WIDEST_LABEL);
}

int xp_time_chart_columns(int width)
{
	return MAX(width - label_width(width), 1);
}

struct xp_figure xp_time_chart_moment(const struct xp_time_chart *chart, uint64_t unix_ns)
{
	const struct xp_profile *profile = chart->lanes.selection->profile;

	return profile->span.until - profile->start_unix_ns < XP_LONGEST_OFFSET_NS ?
		       xp_text_offset(unix_ns - profile->start_unix_ns) :
		       xp_text_instant(unix_ns);
}

struct xp_lane_cell xp_time_chart_cell(const struct xp_time_chart *chart, int lane)
{
	g_autofree struct xp_lane_cell *cell =
		xp_lanes_cells(&chart->lanes, (uint32_t)lane,
			       xp_time_chart_column(chart, chart->cursor).since, chart->step_ns, 1);

	return *cell;
}

uint32_t xp_time_chart_place(const struct xp_time_chart *chart, const struct xp_lane_cell *cell)
{
	if (cell->burst)
		return cell->burst->place;
	return cell->sample ? XP_STACK(chart->lanes.selection, cell->sample->stack)->place :
			      XP_NONE;
}

static const char *name_at(const struct xp_time_chart *chart, uint32_t place)
{
	return xp_function_name(XP_FUNCTION_AT(chart->lanes.selection, place));
}

/* A letter of its name, if one is free; '*' once all are taken. */
static char letter_for(const struct xp_time_chart *chart, struct legend *legend, uint32_t place)
{
	const struct xp_selection *selection = chart->lanes.selection;
	g_autofree char *choices = NULL;
	const char *at;

	for (int i = 0; i < legend->count; i++)
		if (XP_PLACE(selection, legend->places[i])->function ==
		    XP_PLACE(selection, place)->function)
			return legend->letters[i];
	if (legend->count == LETTERS)
		return '*';
	at = choices = g_strconcat(name_at(chart, place), G_CSET_a_2_z, NULL);
	while (!g_ascii_isalpha(*at) || strchr(legend->letters, g_ascii_tolower(*at)))
		at++;
	legend->places[legend->count] = place;
	return legend->letters[legend->count++] = g_ascii_tolower(*at);
}

static void draw_cell(const struct xp_time_chart *chart, struct legend *legend,
		      const struct xp_lane_cell *cell, int y, int x, struct xp_look look)
{
	const struct xp_selection *selection = chart->lanes.selection;
	uint32_t place = xp_time_chart_place(chart, cell);
	char text[2] = " ";

	if (cell->sought) {
		*text = '#';
		look.fill = XP_FILL_SOUGHT;
	} else if (place != XP_NONE && chart->lanes.sought) {
		*text = '.';
	} else if (place != XP_NONE && cell->burst) {
		*text = g_ascii_toupper(letter_for(chart, legend, place));
		look.fill = XP_FILL_GAIN;
		look.bold = true;
	} else if (place != XP_NONE) {
		*text = letter_for(chart, legend, place);
		look.dim = cell->waited_ns > chart->step_ns / 2;
		look.fill = look.dim ? XP_FILL_NONE :
				       xp_fill_at((struct xp_spot){ selection, place });
	} else if (cell->span) {
		*text = XP_STACK(selection, cell->span->stack)->unseen ? '?' : '-';
		look.dim = true;
	}
	xp_screen_text(y, x, 1, look, text);
}

/* Free it with g_free(). */
static char *lane_name(const struct xp_time_chart *chart, int lane)
{
	const struct xp_context_info *context = xp_lanes_thread(&chart->lanes, (uint32_t)lane);

	if (!context || (context->flags & XP_CONTEXT_UNSEEN))
		return g_strdup(context ? context->thread_name : "All threads");
	return g_strdup_printf("%d %s", (int32_t)context->tid, context->thread_name);
}

static void draw_lane(const struct xp_time_chart *chart, struct legend *legend, int lane,
		      bool selected, struct xp_area line)
{
	g_autofree struct xp_lane_cell *cells = xp_lanes_cells(
		&chart->lanes, (uint32_t)lane, chart->since, chart->step_ns, chart->columns);
	g_autofree char *name = lane_name(chart, lane);
	int left = label_width(line.width);
	int cursor = (int)((chart->cursor - chart->since) / chart->step_ns);

	xp_screen_text(line.top, 0, left - 1, XP_LOOK(.reverse = selected), name);
	/* The bursts choose their letters first. */
	for (int pass = 0; pass < 2; pass++)
		for (int i = 0; i < chart->columns; i++) {
			/* Among many threads, one nearly always waits. */
			if (!lane && cells[i].sample)
				cells[i].waited_ns = 0;
			if ((cells[i].burst == NULL) == pass)
				draw_cell(chart, legend, &cells[i], line.top, left + i,
					  XP_LOOK(.reverse = selected && i == cursor));
		}
}

static void draw_axis(const struct xp_time_chart *chart, struct xp_area line, bool with_ruler)
{
	g_autofree char *scale = g_strconcat(xp_text_duration(chart->step_ns).text, "/col", NULL);
	int left = label_width(line.width);

	xp_screen_text(line.top, 0, left - 1, XP_LOOK(.dim = true), scale);
	for (int i = 0, next = 0; i < chart->columns; i++) {
		uint64_t since = chart->since + (uint64_t)i * chart->step_ns;
		struct xp_window column = { since, since + chart->step_ns };
		struct xp_figure moment = xp_time_chart_moment(chart, since);
		const char *clock = strchr(moment.text, ' ');
		g_autofree char *label = g_strconcat("|", clock ? clock + 1 : moment.text, NULL);
		bool is_chosen = chart->chosen.since < column.until && since < chart->chosen.until;
		bool is_cursor = since <= chart->cursor && chart->cursor < column.until;

		if (i == next && i + (int)strlen(label) <= chart->columns) {
			xp_screen_text(line.top, left + i, (int)strlen(label), XP_LOOK(.dim = true),
				       label);
			next += ((int)strlen(label) / 5 + 1) * 5;
		}
		if (with_ruler && (is_cursor || is_chosen))
			xp_screen_text(line.top + 1, left + i, 1, XP_LOOK(.bold = true),
				       is_cursor ? "v" : "=");
	}
}

static void draw_legend(const struct xp_time_chart *chart, const struct legend *legend,
			struct xp_area area)
{
	int x = 0, y = 0;

	for (int i = 0; i < legend->count; i++) {
		g_autofree char *printable = xp_text_printable(name_at(chart, legend->places[i]));
		g_autofree char *name = xp_name_fit(printable, LEGEND_NAME, LEGEND_NAME);
		int width = xp_text_width(name);
		struct xp_spot spot = { chart->lanes.selection, legend->places[i] };

		if (x + width + 2 > area.width && x) {
			x = 0;
			y++;
		}
		if (y == area.height)
			return;
		xp_screen_text(area.top + y, x, 1, (struct xp_look){ .fill = xp_fill_at(spot) },
			       (char[]){ legend->letters[i], '\0' });
		xp_screen_text(area.top + y, x + 2, width, XP_LOOK(), name);
		x += width + 4;
	}
}

static void draw_cursor(const struct xp_time_chart *chart, int lane, struct xp_area area)
{
	const struct xp_selection *selection = chart->lanes.selection;
	struct xp_lane_cell cell = xp_time_chart_cell(chart, lane);
	const struct xp_occurrence *entry = cell.sample ? cell.sample : cell.span;
	struct xp_window time = cell.burst ? cell.burst->time :
					     xp_time_chart_column(chart, chart->cursor);
	g_autofree char *name = lane_name(chart, cell.burst ? (int)cell.burst->lane : lane);
	g_autoptr(GString) text = g_string_new(xp_time_chart_moment(chart, time.since).text);
	g_autoptr(GArray) frames = g_array_new(FALSE, FALSE, sizeof(uint32_t));

	g_string_append_printf(text, "  %s  ", name);
	if (cell.burst)
		g_string_append_printf(text, "burst of %s in %s",
				       xp_text_duration(xp_window_length(time)).text,
				       name_at(chart, cell.burst->place));
	else if (cell.sample || !cell.span)
		g_string_append_printf(text, "%s sample%s", xp_text_count(cell.samples).text,
				       xp_plural(cell.samples));
	else if (!XP_STACK(selection, cell.span->stack)->unseen)
		g_string_append_printf(text, "in a wait of %s",
				       xp_text_duration(xp_window_length(cell.span->time)).text);
	xp_screen_text(area.top, 0, area.width, XP_LOOK(.bold = true), text->str);
	if (cell.burst)
		entry = xp_lanes_entry(&chart->lanes,
				       XP_LANE(&chart->lanes, cell.burst->lane)->samples,
				       cell.burst->sample);
	if (!entry || area.height < 2)
		return;
	g_string_truncate(text, 0);
	xp_stack_frames(selection->nodes, XP_STACK(selection, entry->stack), frames);
	for (guint i = cell.burst ? cell.burst->height : 0;
	     i < frames->len && text->len < (gsize)area.width * 4; i++) {
		const struct xp_function *function =
			XP_FUNCTION_AT(selection, g_array_index(frames, uint32_t, i));
		g_autofree char *frame = xp_spell(
			function->symbol, function->of_runtime ? XP_NAMES_MANGLED : XP_NAMES_SHORT);

		g_string_append_printf(text, "%s%s", text->len ? " < " : "", frame);
	}
	xp_screen_text(area.top + 1, 0, area.width, XP_LOOK(), text->str);
}

void xp_time_chart_draw(const struct xp_time_chart *chart, struct xp_list *list,
			struct xp_area area)
{
	bool roomy = area.height >= ROOMY;
	int above = roomy ? 2 : area.height > 2, legend_lines = roomy ? LEGEND_LINES : 0;
	int below = roomy ? 2 : area.height > 1;
	int shown = xp_list_fit(list, area.height - above - legend_lines - below);
	struct legend legend = { 0 };

	if (above)
		draw_axis(chart, area, roomy);
	for (int i = 0; i < shown; i++)
		draw_lane(chart, &legend, list->first + i, list->first + i == list->cursor,
			  (struct xp_area){ area.top + above + i, 1, area.width });
	/* The legend takes what the lanes leave. */
	above += shown + (shown < list->height);
	if (roomy)
		draw_legend(chart, &legend,
			    (struct xp_area){ area.top + above, area.height - above - below,
					      area.width });
	if (below)
		draw_cursor(chart, list->cursor,
			    (struct xp_area){ area.top + area.height - below, below, area.width });
}
