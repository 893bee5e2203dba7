#include "report/diff/comparison.h"

#include <math.h>
#include <string.h>

#include "libbase/clock.h"
#include "report/diff/measures.h"
#include "report/diff/tasks.h"
#include "report/diff/unattributed.h"

#define Z_95 1.96

/* One side of a row. Each run has a weight a and a divisor b; the value is sum a / sum b. */
struct moments {
	struct xp_sum sum;
	double aa, ab, bb;
};

/* One side of a measure. */
struct basis {
	struct xp_sum *runs; /* all the samples of each */
	struct moments all;
	struct xp_grand_total grand_total; /* of the runs that count, and without its loss */
	double divisor, divisor_squares;
};

struct builder {
	struct xp_comparison *comparison;
	struct basis (*bases)[XP_SIDES]; /* by measure */
	struct xp_interner rows, cells;	 /* a cell is a row, a side and a run */
	GArray *sums;			 /* struct xp_sum, by cell */
	struct xp_unattributed *unattributed;
};

static double divisor_of(const struct builder *builder, int side, const struct basis *basis,
			 uint32_t run)
{
	const struct xp_comparison *diff = builder->comparison;
	if (diff->options.basis == XP_PER_TOTAL)
		return basis->runs[run].gross;
	if (diff->options.basis == XP_PER_RUN)
		return 1;
	if (diff->options.basis == XP_PER_WORK)
		return diff->options.work[side];
	return (double)diff->sides[side].run_ns[run] / XP_SECOND;
}

static void add_run(struct moments *moments, const struct xp_grand_total *grand_total,
		    const struct xp_sum *sum, double divisor)
{
	double a = xp_sum_weight(sum), b = grand_total->is_ratio ? sum->below : divisor;

	xp_sum_add(&moments->sum, sum);
	moments->aa += a * a;
	moments->ab += a * b;
	moments->bb += b * b;
}

static void measure_side(struct builder *builder, int side)
{
	struct xp_comparison *diff = builder->comparison;
	const struct xp_selection *selection = diff->sides[side].selection;
	uint32_t runs = diff->sides[side].runs;

	for (guint i = 0; i < diff->measures->len; i++)
		builder->bases[i][side].runs = g_new0(struct xp_sum, runs);
	for (guint i = 0; i < selection->stacks->len; i++) {
		const struct xp_stack *stack = XP_STACK(selection, i);
		uint32_t measure = diff->measure_of[side][stack->event];

		if (measure < diff->measures->len)
			xp_sum_add(&builder->bases[measure][side].runs[stack->period], &stack->sum);
	}
	for (guint i = 0; i < diff->measures->len; i++) {
		struct xp_measure *measure = XP_MEASURE(diff, i);
		struct basis *basis = &builder->bases[i][side];

		basis->grand_total = measure->of[side]->grand_total;
		basis->grand_total.lost = basis->grand_total.lost_below = 0;
		for (uint32_t run = 0; run < runs; run++) {
			double divisor = divisor_of(builder, side, basis, run);

			add_run(&basis->all, &basis->grand_total, &basis->runs[run], divisor);
			basis->divisor += divisor;
			basis->divisor_squares += divisor * divisor;
		}
		basis->grand_total.all = basis->all.sum;
		/* With no sample there is nothing to divide. */
		basis->divisor = measure->divisor[side] = basis->divisor > 0 ? basis->divisor : 1;
	}
}

/* It is no code, and stands where callers may be missing. */
static bool is_gap(const struct xp_view *view, const struct xp_line *line)
{
	return (view->options.keys & XP_FRAME_KEYS) &&
	       !strcmp(XP_IMAGE_AT(view->selection, line->place)->info.path, "[skipped]");
}

static void gather(struct builder *builder, int side, const uint32_t *of_context)
{
	struct xp_comparison *diff = builder->comparison;
	unsigned keys = diff->options.keys;
	struct xp_view *view = &diff->views[side];

	xp_view_build(view, diff->sides[side].selection,
		      &(struct xp_view_options){
			      .keys = keys,
			      .self_only = !diff->options.inclusive &&
					   !diff->sides[side].selection->filter.place });
	for (guint i = 0; i < view->lines->len; i++) {
		const struct xp_line *line = XP_AT(view->lines, xp_line, i);
		const struct xp_sum *sum = diff->options.inclusive ? &line->total : &line->self;
		struct xp_diff_row fresh = { .measure = diff->measure_of[side][line->event] };
		uint64_t frame = keys & XP_FRAME_KEYS ? diff->code.of_place[side][line->place] : 0;
		uint64_t cpu = keys & XP_KEY(XP_BY_CPU) ? line->cpu : 0, measure = fresh.measure;
		uint32_t row, cell;

		if (fresh.measure == XP_NONE || xp_sum_is_empty(sum) || is_gap(view, line))
			continue;
		/* Both sides have the same terms, but not always in the same order. */
		if (view->selection->metric && (keys & XP_KEY(XP_BY_EVENT)))
			measure = g_quark_from_string(
				XP_EVENT(view->selection, line->event)->info.name);
		row = xp_intern(&builder->rows, frame << 32 | of_context[line->context],
				cpu << 32 | measure);
		if (row == diff->rows->len)
			g_array_append_val(diff->rows, fresh);
		if (!XP_DIFF_ROW(diff, row)->lines[side])
			XP_DIFF_ROW(diff, row)->lines[side] = line;
		if (diff->options.inclusive)
			xp_margin_add(&XP_DIFF_ROW(diff, row)->incomplete[side], &line->incomplete,
				      1);
		cell = xp_intern(&builder->cells, (uint64_t)row * XP_SIDES + side, line->period);
		g_array_set_size(builder->sums, builder->cells.count);
		xp_sum_add(XP_AT(builder->sums, xp_sum, cell), sum);
	}
}

static struct xp_side_estimate read_side(const struct builder *builder, int side, uint32_t measure,
					 const struct moments *moments, struct xp_margin hidden)
{
	const struct basis *basis = &builder->bases[measure][side];
	const struct xp_grand_total *grand_total = &basis->grand_total;
	bool of_total = builder->comparison->options.basis == XP_PER_TOTAL;
	struct xp_estimate estimate = xp_estimate(grand_total, &moments->sum);
	double b = grand_total->is_ratio ? moments->sum.below : basis->divisor;
	double bb = grand_total->is_ratio ? moments->bb : basis->divisor_squares;
	double error = grand_total->is_ratio ? estimate.error : estimate.error / b;
	double n = builder->comparison->sides[side].runs,
	       value = grand_total->is_ratio ? estimate.value : estimate.value / b;
	double squares = moments->aa - 2 * value * moments->ab + value * value * bb;
	double either_way = hidden.gains + hidden.losses + fabs(value) * hidden.below;

	/* The part varies with the whole, unless its gains and losses cancel. */
	if (of_total && !grand_total->has_losses)
		error = xp_share_error(grand_total, &moments->sum);
	return (struct xp_side_estimate){
		.value = value,
		.sampling = pow(error / Z_95, 2),
		.between = n > 1 ? fmax(squares, 0) * n / (n - 1) / (b * b) : 0,
		.runs = (uint32_t)n,
		.grain = grand_total->is_ratio || !grand_total->all.count ?
				 0 :
				 grand_total->all.spread.variance / grand_total->all.gross / b,
		.could_gain = (grand_total->is_ratio ? either_way : hidden.gains) / fabs(b),
		.could_lose = (grand_total->is_ratio ? either_way : hidden.losses) / fabs(b),
	};
}

static void judge(const struct builder *builder, struct xp_diff_row *row,
		  const struct moments *moments, double risk)
{
	struct xp_side_estimate readings[XP_SIDES];

	for (int side = 0; side < XP_SIDES; side++) {
		struct xp_margin hidden = { 0 };

		if (!xp_diff_row_is_total(row))
			hidden = xp_unattributed_of_row(builder->unattributed, row, side);
		readings[side] = read_side(builder, side, row->measure, &moments[side], hidden);
		row->values[side] = readings[side].value;
		row->samples[side] = moments[side].sum.count;
		if (!xp_sum_is_empty(&moments[side].sum))
			row->importance =
				fmax(row->importance,
				     xp_importance(&builder->bases[row->measure][side].grand_total,
						   &moments[side].sum));
	}
	row->change = xp_change_between(&readings[XP_OLD], &readings[XP_NEW],
					risk / builder->comparison->measures->len);
}

static double gross_of(const struct moments *pair)
{
	return pair[XP_OLD].sum.gross + pair[XP_NEW].sum.gross;
}

/* A row gets risk by its size on both sides together, which says nothing of its change. */
static void judge_rows(const struct builder *builder)
{
	struct xp_comparison *diff = builder->comparison;
	g_autofree struct moments *moments = g_new0(struct moments,
						    (gsize)diff->rows->len * XP_SIDES);
	g_autofree double *gross = g_new0(double, diff->measures->len);

	for (uint32_t cell = 0; cell < builder->cells.count; cell++) {
		struct xp_key key = builder->cells.keys[cell];
		uint32_t measure = XP_DIFF_ROW(diff, key.a / XP_SIDES)->measure;
		const struct xp_sum *sum = XP_AT(builder->sums, xp_sum, cell);
		int side = (int)(key.a % XP_SIDES);
		const struct basis *basis = &builder->bases[measure][side];

		add_run(&moments[key.a], &basis->grand_total, sum,
			divisor_of(builder, side, basis, (uint32_t)key.b));
		gross[measure] += sum->gross;
	}
	for (size_t i = 0; i < diff->rows->len; i++) {
		struct xp_diff_row *row = XP_DIFF_ROW(diff, i);
		const struct moments *pair = &moments[i * XP_SIDES];

		judge(builder, row, pair,
		      XP_ROWS_RISK * gross_of(pair) / fmax(gross[row->measure], DBL_MIN));
	}
}

static void judge_totals(const struct builder *builder)
{
	for (guint i = 0; i < builder->comparison->measures->len; i++) {
		struct xp_measure *measure = XP_MEASURE(builder->comparison, i);
		const struct basis *old = &builder->bases[i][XP_OLD];

		measure->total.measure = i;
		judge(builder, &measure->total,
		      (struct moments[]){ old->all, builder->bases[i][XP_NEW].all },
		      XP_TOTALS_RISK);
		measure->old_total = old->grand_total.is_ratio ?
					     fabs(measure->total.values[XP_OLD]) :
					     old->all.sum.gross / old->divisor;
	}
}

/* Among ratios, a row with two samples would have the largest change. */
static double rank_of(const struct xp_comparison *diff, const struct xp_diff_row *row)
{
	if (XP_MEASURE(diff, row->measure)->of[XP_NEW]->grand_total.is_ratio &&
	    !row->change.verdict)
		return (double)(row->samples[XP_OLD] + row->samples[XP_NEW]);
	return fabs(row->change.change);
}

static int compare_rows(const void *left, const void *right, void *diff)
{
	const struct xp_diff_row *a = left, *b = right;
	double ours = rank_of(diff, a), theirs = rank_of(diff, b);

	if (a->measure != b->measure)
		return a->measure < b->measure ? -1 : 1;
	if (!a->change.verdict != !b->change.verdict)
		return a->change.verdict ? -1 : 1;
	return (ours < theirs) - (ours > theirs);
}

int xp_comparison_make(struct xp_comparison *diff, struct xp_error *err)
{
	struct builder builder = { .comparison = diff };
	uint32_t *of_context[XP_SIDES];
	int result;

	diff->measures = g_array_new(FALSE, FALSE, sizeof(struct xp_measure));
	diff->rows = g_array_new(FALSE, FALSE, sizeof(struct xp_diff_row));
	result = xp_measures_pair(diff, err);
	if (result)
		return result;
	builder.bases = g_malloc0_n(diff->measures->len, sizeof(*builder.bases));
	builder.sums = g_array_new(FALSE, TRUE, sizeof(struct xp_sum));
	for (int side = 0; side < XP_SIDES; side++) {
		xp_side_count_runs(&diff->sides[side]);
		measure_side(&builder, side);
	}
	if (diff->options.keys & XP_FRAME_KEYS)
		xp_code_match_init(&diff->code, diff->sides, diff->options.keys);
	xp_tasks_match(diff->sides, diff->options.keys, of_context);
	for (int side = 0; side < XP_SIDES; side++)
		gather(&builder, side, of_context[side]);
	builder.unattributed = xp_unattributed_new(diff, of_context);
	judge_rows(&builder);
	if (xp_unattributed_allow_for_verdicts(builder.unattributed))
		judge_rows(&builder);
	judge_totals(&builder);
	g_array_sort_with_data(diff->rows, compare_rows, diff);

	for (int side = 0; side < XP_SIDES; side++) {
		g_free(of_context[side]);
		for (guint i = 0; i < diff->measures->len; i++)
			g_free(builder.bases[i][side].runs);
	}
	xp_unattributed_free(builder.unattributed);
	g_free(builder.bases);
	g_array_unref(builder.sums);
	xp_interner_clear(&builder.rows);
	xp_interner_clear(&builder.cells);
	return 0;
}

void xp_comparison_clear(struct xp_comparison *diff)
{
	for (int side = 0; side < XP_SIDES; side++) {
		xp_view_clear(&diff->views[side]);
		g_clear_pointer(&diff->sides[side].run_ns, g_free);
		g_clear_pointer(&diff->measure_of[side], g_free);
	}
	xp_code_match_clear(&diff->code);
	g_clear_pointer(&diff->measures, g_array_unref);
	g_clear_pointer(&diff->rows, g_array_unref);
}

struct xp_diff_row xp_diff_row_of_sums(const struct xp_comparison *diff, uint32_t measure,
				       const struct xp_sum *sums)
{
	const struct xp_measure *both = XP_MEASURE(diff, measure);
	struct xp_diff_row row = { .measure = measure };

	for (int side = 0; side < XP_SIDES; side++) {
		const struct xp_grand_total *grand_total = &both->of[side]->grand_total;

		row.samples[side] = sums[side].count;
		row.values[side] = xp_estimate(grand_total, &sums[side]).value /
				   (grand_total->is_ratio ? 1 : both->divisor[side]);
	}
	row.change.change = row.values[XP_NEW] - row.values[XP_OLD];
	return row;
}

double xp_diff_row_share(const struct xp_comparison *diff, const struct xp_diff_row *row)
{
	return row->change.change / XP_MEASURE(diff, row->measure)->old_total;
}

bool xp_diff_row_matters(const struct xp_diff_row *row, double share)
{
	return row->change.verdict || row->importance >= share;
}

bool xp_diff_row_exceeds(const struct xp_comparison *diff, const struct xp_diff_row *row,
			 double share)
{
	return row->change.verdict > 0 && row->change.change - row->change.hidden >
						  share * XP_MEASURE(diff, row->measure)->old_total;
}

/* A clock that was denied kernel mode has that time all the same, as unsampled. */
static uint64_t modes_left_out(const struct xp_event_info *event)
{
	if (xp_event_is_time(event) && (event->flags & XP_EVENT_KERNEL_DENIED))
		return 0;
	return event->flags & (XP_EVENT_NO_KERNEL | XP_EVENT_NO_USER);
}

bool xp_measure_hides_excess(const struct xp_comparison *diff, uint32_t measure, double share)
{
	const struct xp_measure *both = XP_MEASURE(diff, measure);

	if (!xp_diff_row_exceeds(diff, &both->total, share) ||
	    (modes_left_out(&both->of[XP_OLD]->info) & ~modes_left_out(&both->of[XP_NEW]->info)))
		return false;
	for (guint i = 0; i < diff->rows->len; i++) {
		const struct xp_diff_row *row = XP_DIFF_ROW(diff, i);
		const struct xp_change *change = &row->change;

		if (row->measure == measure && change->change > 0 &&
		    (xp_change_is_withheld(change) ||
		     (change->verdict && change->change > share * both->old_total)))
			return true;
	}
	return false;
}
