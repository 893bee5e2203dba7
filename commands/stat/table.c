#include "commands/stat/table.h"
#include "libbase/student.h"

#include <math.h>
#include <string.h>

/* Counters are read one after another, so their times differ a little even if none was shared. */
#define WHOLE_TIME 0.999

void xp_series_add(struct xp_series *series, double value)
{
	double distance = value - series->mean;

	if (isnan(value))
		return;
	series->least = series->runs ? fmin(series->least, value) : value;
	series->most = series->runs ? fmax(series->most, value) : value;
	series->mean += distance / (double)++series->runs;
	series->squares += distance * (value - series->mean);
}

double xp_series_mean(const struct xp_series *series)
{
	return series->runs ? series->mean : NAN;
}

double xp_series_deviation(const struct xp_series *series)
{
	return series->runs > 1 ? sqrt(series->squares / (double)(series->runs - 1)) : NAN;
}

double xp_series_error(const struct xp_series *series)
{
	return xp_student_critical(0.05, (double)series->runs - 1) * xp_series_deviation(series) /
	       sqrt((double)series->runs);
}

bool xp_stat_row_is_scaled(const struct xp_stat_row *row)
{
	return row->running.least < 1;
}

static const char *unit_of(const struct xp_stat_table *table, const struct xp_metric *metric)
{
	const struct xp_event_selection *selection = &table->choice->selection;
	const char *unit = NULL;

	for (guint i = 0; i < metric->terms->len && !metric->is_ratio; i++) {
		int counter = xp_event_selection_find(selection, XP_TERM(metric, i)->event);
		const char *own = counter < 0 ? "ns" :
						XP_EVENT_AT(selection->events, counter)->unit;

		unit = unit && strcmp(unit, own) != 0 ? "" : own;
	}
	return unit ? unit : "ratio";
}

static struct xp_stat_block *block_new(const struct xp_stat_table *table,
				       const struct xp_subject *subject)
{
	const struct xp_choice *choice = table->choice;
	struct xp_stat_block *block =
		g_malloc0(sizeof(*block) + table->rows * sizeof(*block->rows));
	guint events = choice->firsts->len;

	block->cpu = subject->cpu;
	block->pid = subject->pid;
	block->tid = subject->tid;
	block->idle = block->is_thread = table->per_thread;
	memcpy(block->comm, subject->comm, sizeof(block->comm));
	if (subject->function >= 0)
		block->function = table->functions->sites->pdata[subject->function];
	for (guint i = 0; i < table->rows; i++) {
		struct xp_stat_row *row = &block->rows[i];

		row->metric = i < events ? NULL : choice->selection.metrics->pdata[i - events];
		row->name = row->metric ? row->metric->name : xp_choice_event(choice, i)->name;
		row->unit = row->metric ? unit_of(table, row->metric) :
					  xp_choice_event(choice, i)->unit;
	}
	return block;
}

static double running_share(const struct xp_count *count)
{
	double share = count->due_ns ? (double)count->running_ns / (double)count->due_ns : 1;

	return share < WHOLE_TIME ? share : 1;
}

/* NaN if it never had a counter. */
static double value_of(const struct xp_event *event, const struct xp_count *count)
{
	double share = running_share(count);

	return share > 0 ? round((double)count->raw / share) * event->scale : NAN;
}

static void add_metric(const struct xp_stat_table *table, const struct xp_subject *subject,
		       uint64_t elapsed_ns, struct xp_stat_row *row)
{
	const struct xp_choice *choice = table->choice;
	g_autofree double *terms = g_new(double, row->metric->terms->len);
	double running = 1;

	for (guint i = 0; i < row->metric->terms->len; i++) {
		int counter = xp_event_selection_find(&choice->selection,
						      XP_TERM(row->metric, i)->event);
		guint event = counter < 0 ? 0 : g_array_index(choice->event_of, guint, counter);

		terms[i] = counter < 0 ? (double)elapsed_ns :
					 value_of(xp_choice_event(choice, event),
						  &subject->counts[event]);
		if (counter >= 0)
			running = fmin(running, running_share(&subject->counts[event]));
	}
	xp_series_add(&row->value, xp_metric_value(row->metric, terms));
	xp_series_add(&row->running, running);
}

static void add_subject(const struct xp_stat_table *table, const struct xp_count_set *set,
			const struct xp_subject *subject, struct xp_stat_block *block)
{
	xp_series_add(&block->calls, (double)subject->calls.calls);
	xp_series_add(&block->measured, (double)subject->calls.measured);
	block->idle &= !subject->calls.calls;
	for (guint i = 0; i < set->events; i++) {
		const struct xp_event *event = xp_choice_event(table->choice, i);
		const struct xp_count *count = &subject->counts[i];
		struct xp_stat_row *row = &block->rows[i];

		xp_series_add(&row->value, value_of(event, count));
		xp_series_add(&row->raw, (double)count->raw);
		xp_series_add(&row->running, running_share(count));
		if (block->function)
			xp_series_add(&row->cost,
				      round(xp_functions_cost(table->functions, subject, i)) *
					      event->scale);
		block->idle &= !count->raw && !count->due_ns;
	}
	for (guint i = set->events; i < table->rows; i++)
		add_metric(table, subject, set->elapsed_ns, &block->rows[i]);
}

void xp_stat_table_add(struct xp_stat_table *table, const struct xp_count_set *set)
{
	if (!table->blocks)
		table->blocks = g_ptr_array_new_with_free_func(g_free);
	table->rows = set->events + table->choice->selection.metrics->len;
	xp_series_add(&table->elapsed_ns, (double)set->elapsed_ns);
	for (guint i = 0; i < set->subjects->len; i++) {
		if (i == table->blocks->len)
			g_ptr_array_add(table->blocks, block_new(table, set->subjects->pdata[i]));
		add_subject(table, set, set->subjects->pdata[i], table->blocks->pdata[i]);
	}
}

void xp_stat_table_clear(struct xp_stat_table *table)
{
	g_clear_pointer(&table->blocks, g_ptr_array_unref);
}
