#include "report/html/excerpts.h"

#include <stdlib.h>

#include "libbase/text.h"
#include "report/html/values.h"

enum {
	HOT_FUNCTIONS = 300, /* by their own code, and as many with their callees */
	CONTEXT = 12,	     /* lines; page/source.js shows no more */
	LINE_WIDTH = 400,
};

struct function_share {
	uint32_t function;
	double self, total;
};

static int by_self(const void *left, const void *right)
{
	const struct function_share *a = left, *b = right;

	return (a->self < b->self) - (a->self > b->self);
}

static int by_total(const void *left, const void *right)
{
	const struct function_share *a = left, *b = right;

	return (a->total < b->total) - (a->total > b->total);
}

/* For each node, its share of its series, so that a rare event counts as much as a common one. */
static double *shares_of_nodes(const struct xp_page_tables *tables)
{
	g_autoptr(GArray) totals = g_array_new(FALSE, TRUE, sizeof(double));
	double *shares = g_new0(double, tables->nodes->len);

	for (guint i = 0; i < tables->rows.all->len; i++) {
		const struct xp_page_row *row = XP_AT(tables->rows.all, xp_page_row, i);

		g_array_set_size(totals, MAX(totals->len, row->series + 1));
		g_array_index(totals, double, row->series) += row->gross;
	}
	for (guint i = 0; i < tables->rows.all->len; i++) {
		const struct xp_page_row *row = XP_AT(tables->rows.all, xp_page_row, i);

		if (row->gross > 0)
			shares[row->node] += row->gross /
					     g_array_index(totals, double, row->series);
	}
	return shares;
}

/* Only functions with lines compete. Recursion makes a total larger, which does no harm here. */
static bool *find_hot(const struct xp_page_tables *tables)
{
	GCompareFunc orders[] = { by_self, by_total };
	guint count = tables->functions->len;
	g_autofree double *self = shares_of_nodes(tables);
	g_autofree double *callees = g_new0(double, tables->nodes->len);
	g_autofree struct function_share *shares = g_new0(struct function_share, count);
	bool *hot = g_new0(bool, count);

	for (guint i = tables->nodes->len; i-- > 1;) {
		const struct xp_node *node = XP_AT(tables->nodes, xp_node, i);
		const struct xp_page_site *site = XP_AT(tables->sites, xp_page_site,
							node->location);

		callees[node->parent] += self[i] + callees[i];
		if (site->file == XP_NONE)
			continue;
		shares[site->function].function = site->function;
		shares[site->function].self += self[i];
		shares[site->function].total += self[i] + callees[i];
	}
	for (size_t order = 0; order < G_N_ELEMENTS(orders); order++) {
		qsort(shares, count, sizeof(*shares), orders[order]);
		for (guint i = 0; i < MIN(count, HOT_FUNCTIONS); i++)
			hot[shares[i].function] = true;
	}
	return hot;
}

/* For each file, the lines (uint32_t) that hot functions have samples on; NULL for none. */
static GArray **find_lines(const struct xp_page_tables *tables)
{
	g_autofree bool *hot = find_hot(tables);
	GArray **lines = g_new0(GArray *, tables->files->len);

	for (guint i = 0; i < tables->sites->len; i++) {
		const struct xp_page_site *site = XP_AT(tables->sites, xp_page_site, i);

		if (site->file == XP_NONE || !site->line || !hot[site->function])
			continue;
		if (!lines[site->file])
			lines[site->file] = g_array_new(FALSE, FALSE, sizeof(uint32_t));
		g_array_append_val(lines[site->file], site->line);
	}
	return lines;
}

/* By their numbers. */
static json_object *lines_of(const GPtrArray *text, const GArray *sampled, const char *path,
			     GPtrArray *warnings)
{
	g_autofree bool *shown = g_new0(bool, text->len + 1);
	json_object *lines = json_object_new_object();
	bool too_short = false;

	for (guint i = 0; i < sampled->len; i++) {
		uint64_t line = g_array_index(sampled, uint32_t, i);

		too_short |= line > text->len;
		for (uint64_t near = line - MIN(line - 1, CONTEXT);
		     near <= MIN(line + CONTEXT, text->len); near++)
			shown[near] = true;
	}
	for (guint line = 1; line <= text->len; line++) {
		g_autofree char *elided = shown[line] ?
						  xp_text_elide(text->pdata[line - 1], LINE_WIDTH) :
						  NULL;

		if (elided)
			json_object_object_add(lines, xp_text_plain(line).text,
					       xp_page_text(elided));
	}
	if (too_short)
		xp_texts_add(warnings,
			     "%s ends before some of the sampled lines, so it has changed.", path);
	return lines;
}

json_object *xp_page_excerpts(const struct xp_page_tables *tables,
			      const struct xp_source_options *options)
{
	g_autofree GArray **lines = find_lines(tables);
	json_object *entries = json_object_new_array();

	for (guint i = 0; i < tables->files->len; i++) {
		const struct xp_page_file *file = XP_AT(tables->files, xp_page_file, i);
		g_autoptr(GArray) sampled = lines[i];
		json_object *entry = json_object_new_object();
		g_autoptr(GPtrArray) warnings = NULL;
		g_autoptr(GPtrArray) text = NULL;

		xp_json_put(entry, "path", xp_page_text(file->path));
		xp_json_put(entry, "side", xp_json_count(file->side));
		json_object_array_add(entries, entry);
		if (!sampled || !options)
			continue;
		warnings = g_ptr_array_new_with_free_func(g_free);
		text = xp_source_read(options, tables->sides[file->side].selection->profile,
				      file->image, file->path, warnings);
		if (text)
			xp_json_put(entry, "lines", lines_of(text, sampled, file->path, warnings));
		xp_json_put(entry, "warnings", xp_page_texts(warnings));
	}
	return entries;
}
