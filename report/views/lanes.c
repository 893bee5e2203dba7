#include "report/views/lanes.h"

#include "report/model/compare.h"
#include "report/model/trace.h"

static void clear_lane(void *data)
{
	struct xp_lane *lane = data;

	g_array_unref(lane->samples);
	g_array_unref(lane->spans);
}

static void add_lane(struct xp_lanes *lanes)
{
	struct xp_lane lane = { 0, 0, g_array_new(FALSE, FALSE, sizeof(uint32_t)),
				g_array_new(FALSE, FALSE, sizeof(uint32_t)) };

	g_array_append_val(lanes->lanes, lane);
}

static void add_entry(struct xp_lane *lane, const struct xp_occurrence *entry, uint32_t index)
{
	bool is_span = xp_window_length(entry->time);

	g_array_append_val(is_span ? lane->spans : lane->samples, index);
	lane->last_stack = entry->stack;
	lane->weight += is_span ? 0 : entry->weight;
}

/* The sort is stable, so the lane of all stays first. */
static int busiest_first(const void *left, const void *right)
{
	return XP_ORDER(((const struct xp_lane *)right)->weight,
			((const struct xp_lane *)left)->weight);
}

/* For each stack its lane, which is added if it is new; 0 if it has none. Free it with g_free(). */
static uint32_t *assign_stacks(struct xp_lanes *lanes)
{
	struct xp_selection selection = *lanes->selection;
	g_autofree bool *events = g_new(bool, selection.events->len);
	uint32_t *lane_of = g_new0(uint32_t, selection.stacks->len);
	XP_AUTO_INTERNER threads = { 0 };

	for (guint i = 0; i < selection.events->len; i++)
		events[i] = i == lanes->event ||
			    i == xp_profile_event_of_kind(selection.profile, XP_KIND_OFF_CPU);
	selection.filter.event = events;
	for (guint i = 0; i < selection.stacks->len; i++) {
		const struct xp_stack *stack = XP_STACK(&selection, i);
		const struct xp_context_info *context = XP_CONTEXT(&selection, stack->context);

		lanes->leaves[i] = XP_PLACE(&selection, stack->place)->function;
		if (!xp_selection_keeps(&selection, stack))
			continue;
		lane_of[i] = 1 +
			     xp_intern(&threads, context->pid << 32 | context->tid,
				       stack->unseen ? ~(uint64_t)stack->context : context->birth);
		if (lane_of[i] == lanes->lanes->len)
			add_lane(lanes);
	}
	return lane_of;
}

void xp_lanes_init(struct xp_lanes *lanes, const struct xp_selection *selection, uint32_t event)
{
	g_autofree uint32_t *lane_of = NULL;

	*lanes = (struct xp_lanes){
		selection,
		event,
		.trace = xp_trace_of(selection),
		.lanes = g_array_new(FALSE, FALSE, sizeof(struct xp_lane)),
		.bursts = g_array_new(FALSE, FALSE, sizeof(struct xp_burst)),
		.leaves = g_new(uint32_t, selection->stacks->len),
	};
	g_array_set_clear_func(lanes->lanes, clear_lane);
	add_lane(lanes);
	lane_of = assign_stacks(lanes);
	for (uint32_t i = 0; i < lanes->trace->len; i++) {
		const struct xp_occurrence *entry = XP_AT(lanes->trace, xp_occurrence, i);

		if (!lane_of[entry->stack])
			continue;
		add_entry(XP_LANE(lanes, lane_of[entry->stack]), entry, i);
		add_entry(XP_LANE(lanes, 0), entry, i);
	}
	g_array_sort(lanes->lanes, busiest_first);
}

void xp_lanes_clear(struct xp_lanes *lanes)
{
	g_clear_pointer(&lanes->trace, g_array_unref);
	g_clear_pointer(&lanes->lanes, g_array_unref);
	g_clear_pointer(&lanes->bursts, g_array_unref);
	g_clear_pointer(&lanes->leaves, g_free);
	g_clear_pointer(&lanes->sought, g_free);
}

void xp_lanes_search(struct xp_lanes *lanes, const bool *places)
{
	const struct xp_selection *selection = lanes->selection;
	g_autofree bool *on_path = NULL;

	g_clear_pointer(&lanes->sought, g_free);
	if (!places)
		return;
	on_path = g_new0(bool, selection->nodes->len);
	for (guint i = 1; i < selection->nodes->len; i++)
		on_path[i] = on_path[XP_NODE(selection, i)->parent] |
			     places[XP_NODE(selection, i)->location];
	lanes->sought = g_new(bool, selection->stacks->len + 1);
	for (guint i = 0; i < selection->stacks->len; i++)
		lanes->sought[i] = on_path[XP_STACK(selection, i)->caller] |
				   places[XP_STACK(selection, i)->place];
}

static bool is_sought(const struct xp_lanes *lanes, const struct xp_occurrence *entry)
{
	return lanes->sought && lanes->sought[entry->stack];
}

const struct xp_occurrence *xp_lanes_find(const struct xp_lanes *lanes, uint32_t lane,
					  uint64_t unix_ns, bool backwards)
{
	const GArray *lists[] = { XP_LANE(lanes, lane)->samples, XP_LANE(lanes, lane)->spans };
	const struct xp_occurrence *nearest = NULL;

	for (size_t k = 0; k < G_N_ELEMENTS(lists); k++)
		for (guint i = 0; i < lists[k]->len; i++) {
			const struct xp_occurrence *entry = xp_lanes_entry(lanes, lists[k], i);

			if (is_sought(lanes, entry) && (entry->time.since < unix_ns) == backwards &&
			    (!nearest || (entry > nearest) == backwards))
				nearest = entry;
		}
	return nearest;
}

/* The cells of one lane. */
struct row {
	struct xp_lane_cell *cells;
	struct xp_window time;
	uint64_t step_ns;
};

static struct xp_lane_cell *cell_at(const struct row *row, uint64_t unix_ns)
{
	return &row->cells[(unix_ns - row->time.since) / row->step_ns];
}

static void add_samples(const struct xp_lanes *lanes, const GArray *samples, const struct row *row)
{
	const struct xp_selection *selection = lanes->selection;
	g_autofree struct tally {
		const struct xp_lane_cell *cell;
		double weight;
	} *tallies = g_new0(struct tally, selection->functions->len);
	double most = 0;

	for (guint i = 0; i < samples->len; i++) {
		const struct xp_occurrence *sample = xp_lanes_entry(lanes, samples, i);
		struct xp_lane_cell *cell;
		struct tally *tally;

		if (sample->time.since < row->time.since || sample->time.since >= row->time.until)
			continue;
		cell = cell_at(row, sample->time.since);
		tally = &tallies[lanes->leaves[sample->stack]];
		*tally = (struct tally){ cell, (tally->cell == cell ? tally->weight : 0) +
						       sample->weight };
		if (!cell->sample || tally->weight > most) {
			cell->sample = sample;
			most = tally->weight;
		}
		cell->samples += sample->count;
		cell->sought |= is_sought(lanes, sample);
	}
}

static void add_span(const struct xp_lanes *lanes, const struct xp_occurrence *span,
		     const struct row *row)
{
	struct xp_window left = xp_window_cut(&row->time, span->time);

	for (uint64_t end; left.since < left.until; left.since = end) {
		struct xp_lane_cell *cell = cell_at(row, left.since);

		end = MIN(left.until,
			  row->time.since + (uint64_t)(cell - row->cells + 1) * row->step_ns);
		if (end - left.since > cell->waited_ns)
			cell->span = span;
		cell->waited_ns += end - left.since;
		cell->sought |= is_sought(lanes, span);
	}
}

static void add_burst(const struct xp_burst *burst, const struct row *row)
{
	struct xp_window time = xp_window_cut(&row->time, burst->time);

	if (!xp_window_length(time))
		return;
	for (struct xp_lane_cell *cell = cell_at(row, time.since);
	     cell <= cell_at(row, time.until - 1); cell++)
		if (!cell->burst ||
		    xp_window_length(burst->time) < xp_window_length(cell->burst->time))
			cell->burst = burst;
}

struct xp_lane_cell *xp_lanes_cells(const struct xp_lanes *lanes, uint32_t lane, uint64_t since,
				    uint64_t step_ns, int count)
{
	const struct row row = { g_new0(struct xp_lane_cell, count),
				 { since, since + (uint64_t)count * step_ns },
				 step_ns };
	const GArray *spans = XP_LANE(lanes, lane)->spans;

	add_samples(lanes, XP_LANE(lanes, lane)->samples, &row);
	for (guint i = 0; i < spans->len; i++)
		add_span(lanes, xp_lanes_entry(lanes, spans, i), &row);
	for (guint i = 0; i < lanes->bursts->len; i++)
		if (!lane || XP_AT(lanes->bursts, xp_burst, i)->lane == lane)
			add_burst(XP_AT(lanes->bursts, xp_burst, i), &row);
	return row.cells;
}
