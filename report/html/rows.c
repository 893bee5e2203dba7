#include "report/html/rows.h"

enum {
	/* With more rows a page opens slowly. */
	MAX_ROWS = 1000000,
	FEWEST_STEPS = 8
};

void xp_page_rows_init(struct xp_page_rows *rows, const struct xp_profile *profile,
		       uint64_t step_ns)
{
	*rows = (struct xp_page_rows){ .all = g_array_new(FALSE, FALSE,
							  sizeof(struct xp_page_row)) };
	if (profile->needs.trace) {
		uint64_t finest_ns = profile->resolution_ns;

		rows->origin_unix_ns = profile->start_unix_ns;
		rows->step_ns =
			(int64_t)(MAX((step_ns + finest_ns - 1) / finest_ns, 1) * finest_ns);
	} else if (profile->periods->len) {
		rows->origin_unix_ns = XP_AT(profile->periods, xp_period, 0)->start_unix_ns;
		rows->step_ns = (int64_t)profile->period_ns;
	}
}

/* The clock may have been set back to before the origin. */
static int64_t step_at(const struct xp_page_rows *rows, int64_t ns)
{
	return rows->step_ns ? ns / rows->step_ns - (ns % rows->step_ns < 0) : 0;
}

static void merge(struct xp_page_rows *rows, struct xp_page_row part)
{
	int64_t step = step_at(rows, part.start_ns);
	struct xp_page_row *row;
	uint32_t index;

	if (part.length_ns && step_at(rows, part.start_ns + part.length_ns - 1) != step) {
		index = xp_intern(&rows->keys, UINT64_MAX, rows->all->len);
	} else {
		part.start_ns = step * rows->step_ns;
		part.length_ns = 0;
		index = xp_intern(&rows->keys, (uint64_t)part.node << 32 | part.thread,
				  (uint64_t)step << 19 | part.series << 3 | part.unseen << 1 |
					  part.incomplete);
	}
	if (index == rows->all->len) {
		g_array_append_val(rows->all, part);
		return;
	}
	row = XP_AT(rows->all, xp_page_row, index);
	row->count += part.count;
	row->weight += part.weight;
	row->gross += part.gross;
	row->below += part.below;
	row->variance += part.variance;
}

void xp_page_rows_add(struct xp_page_rows *rows, struct xp_page_row row, struct xp_window time,
		      const struct xp_sum *sum, double scale)
{
	row.start_ns = (int64_t)(time.since - rows->origin_unix_ns);
	row.length_ns = (int64_t)xp_window_length(time);
	row.count = (double)sum->count;
	row.weight = xp_sum_weight(sum) * scale;
	row.gross = sum->gross * scale;
	row.below = sum->below * scale;
	row.variance = sum->spread.variance * scale * scale;
	merge(rows, row);
}

static void coarsen(struct xp_page_rows *rows, int factor)
{
	g_autoptr(GArray) fine = rows->all;

	rows->all = g_array_new(FALSE, FALSE, sizeof(struct xp_page_row));
	rows->step_ns *= factor;
	rows->coarsened = true;
	xp_interner_reset(&rows->keys);
	for (guint i = 0; i < fine->len; i++)
		merge(rows, *XP_AT(fine, xp_page_row, i));
}

static int64_t count_steps(const struct xp_page_rows *rows)
{
	int64_t first = INT64_MAX, last = INT64_MIN;

	for (guint i = 0; i < rows->all->len; i++) {
		first = MIN(first, XP_AT(rows->all, xp_page_row, i)->start_ns);
		last = MAX(last, XP_AT(rows->all, xp_page_row, i)->start_ns);
	}
	return step_at(rows, last) - step_at(rows, first) + 1;
}

/* The order within a step is not known, so there like stacks come together. */
static int by_time(const void *left, const void *right)
{
	const struct xp_page_row *a = left, *b = right;

	if (a->start_ns != b->start_ns)
		return a->start_ns < b->start_ns ? -1 : 1;
	return (a->node > b->node) - (a->node < b->node);
}

void xp_page_rows_finish(struct xp_page_rows *rows)
{
	/* Factors of 2 and 5 by turns keep the step a round number. */
	for (int factor = 2;
	     rows->all->len > MAX_ROWS && count_steps(rows) / factor >= FEWEST_STEPS;
	     factor = 10 / factor)
		coarsen(rows, factor);
	xp_interner_clear(&rows->keys);
	g_array_sort(rows->all, by_time);
}
