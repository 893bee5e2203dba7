#include "report/annotate/excerpt.h"

static const struct xp_excerpt_row gap = { .kind = XP_EXCERPT_GAP };

static struct xp_excerpt_row *last_row(const GArray *rows)
{
	return rows->len ? XP_AT(rows, xp_excerpt_row, rows->len - 1) : NULL;
}

/* `cells` may be NULL. Gaps that follow one another join. */
static void add_row(const struct xp_listing *listing, GArray *rows, struct xp_excerpt_row row,
		    const struct xp_sum *cells)
{
	if (row.kind != XP_EXCERPT_GAP || !rows->len || last_row(rows)->kind != XP_EXCERPT_GAP) {
		row.cells = xp_listing_cells(listing);
		g_array_append_val(rows, row);
	}
	if (cells)
		xp_cells_add(listing->columns, last_row(rows)->cells, cells);
}

static double largest_share(const struct xp_listing *listing, const struct xp_sum *cells)
{
	double share = 0;

	for (guint i = 0; i <= xp_columns_callees(listing->columns); i++)
		share = MAX(share,
			    xp_cells_share(listing->columns, cells, listing->hot->totals, i));
	return share;
}

static bool is_hot(const struct xp_listing *listing, const struct xp_sum *cells, double threshold)
{
	double share = largest_share(listing, cells);

	return share > 0 && share >= threshold;
}

GArray *xp_excerpt_assembly(struct xp_listing *listing, const struct xp_excerpt_options *options,
			    bool origins)
{
	const struct xp_listed_instruction *all = (const void *)listing->instructions->data,
					   *last = NULL;
	size_t count = listing->instructions->len, next_hot = 0, shown_until = 0;
	double threshold = 0;
	GArray *rows = g_array_new(FALSE, FALSE, sizeof(struct xp_excerpt_row));

	/* Where the samples are spread thin, the hottest instruction is still shown. */
	for (size_t i = 0; i < count; i++)
		threshold = MAX(threshold,
				MIN(largest_share(listing, all[i].cells), options->threshold));
	for (size_t i = 0; i < count; i++) {
		const struct xp_listed_instruction *one = &all[i];
		struct xp_excerpt_row row = { XP_EXCERPT_ORIGIN, one, one->source, NULL };

		for (; next_hot < count && next_hot <= i + options->context; next_hot++)
			if (is_hot(listing, all[next_hot].cells, threshold) ||
			    (threshold == 0 && xp_listing_branch(listing, &all[next_hot])))
				shown_until = next_hot + options->context + 1;
		if (!options->all && i >= shown_until) {
			add_row(listing, rows, gap, one->cells);
			last = NULL;
			continue;
		}
		if (origins && (!last || last->source.file != one->source.file ||
				last->source.line != one->source.line))
			add_row(listing, rows, row, NULL);
		row.kind = XP_EXCERPT_INSTRUCTION;
		add_row(listing, rows, row, one->cells);
		last = one;
	}
	return rows;
}

/* The lines of one file that have code. */
struct file {
	const struct xp_listed_line *lines;
	size_t count, next; /* the first that has no row yet */
	uint64_t shown;	    /* the last line number that has one */
};

static void add_gap(const struct xp_listing *listing, GArray *rows, struct file *file,
		    uint64_t before)
{
	for (; file->next < file->count && file->lines[file->next].source.line < before;
	     file->next++)
		add_row(listing, rows, gap, file->lines[file->next].cells);
}

static void add_lines(const struct xp_listing *listing, GArray *rows, struct file *file,
		      uint64_t first, uint64_t last)
{
	if (first > file->shown + 1 && file->shown)
		add_row(listing, rows, gap, NULL);
	add_gap(listing, rows, file, first);
	for (uint64_t line = MAX(first, file->shown + 1); line <= last; file->shown = line++) {
		bool has_code = file->next < file->count &&
				file->lines[file->next].source.line == line;
		struct xp_excerpt_row row = { .kind = XP_EXCERPT_LINE,
					      .source = { file->lines->source.file,
							  (uint32_t)line } };

		add_row(listing, rows, row, has_code ? file->lines[file->next++].cells : NULL);
	}
}

static void add_file(struct xp_listing *listing, const struct xp_excerpt_options *options,
		     double threshold, struct file *file, GArray *rows)
{
	const char *path = file->lines->source.file;
	uint64_t own_end = 0;

	add_row(listing, rows,
		(struct xp_excerpt_row){ .kind = XP_EXCERPT_FILE, .source.file = path }, NULL);
	for (size_t i = 0; i < file->count; i++)
		own_end = file->lines[i].is_own ? file->lines[i].source.line : own_end;
	/* The compiler gives line 0 to code that it has merged or made up. */
	if (!file->lines->source.line &&
	    (options->all || largest_share(listing, file->lines->cells) > 0))
		add_row(listing, rows,
			(struct xp_excerpt_row){ .kind = XP_EXCERPT_LINE, .source.file = path },
			file->lines->cells);
	file->next = !file->lines->source.line;
	for (size_t i = file->next; i < file->count; i++) {
		const struct xp_listed_line *one = &file->lines[i];
		uint64_t line = one->source.line,
			 last = options->all && one->is_own ? own_end : line;
		const GPtrArray *text;

		if (!options->all && !is_hot(listing, one->cells, threshold))
			continue;
		text = xp_listing_file(listing, path);
		if (text && line <= text->len)
			add_lines(listing, rows, file, line - MIN(line - 1, options->context),
				  MIN(last + options->context, text->len));
		else
			add_lines(listing, rows, file, line, line);
	}
	add_gap(listing, rows, file, UINT64_MAX);
}

GArray *xp_excerpt_source(struct xp_listing *listing, const struct xp_excerpt_options *options)
{
	const struct xp_listed_line *all = (const void *)listing->lines->data;
	size_t count = listing->lines->len;
	double threshold = 0;
	GArray *rows = g_array_new(FALSE, FALSE, sizeof(struct xp_excerpt_row));

	for (size_t i = 0; i < count; i++)
		threshold = MAX(threshold,
				MIN(largest_share(listing, all[i].cells), options->threshold));
	for (size_t first = 0, end = 0; first < count; first = end) {
		bool sampled = false;

		for (; end < count && all[end].source.file == all[first].source.file; end++)
			sampled |= largest_share(listing, all[end].cells) > 0;
		if (sampled || (options->all && all[first].source.file))
			add_file(listing, options, threshold,
				 &(struct file){ all + first, end - first, 0, 0 }, rows);
	}
	return rows;
}
