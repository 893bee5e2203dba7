#include <inttypes.h>

#include "compat/reports/figures.h"
#include "compat/reports/print.h"

enum {
	HEADING_WIDTH = 17
};

static void print_headings(const struct xp_op_columns *columns, const char *indent)
{
	fputs(indent, stdout);
	for (uint32_t i = 0; i < columns->count; i++) {
		g_autofree char *name = xp_op_column_name(columns, i);
		g_autofree char *start = g_utf8_strlen(name, -1) > HEADING_WIDTH ?
						 g_utf8_substring(name, 0, HEADING_WIDTH - 3) :
						 NULL;

		printf(start ? "%*s...|" : "%*s|", start ? 0 : HEADING_WIDTH, start ? start : name);
	}
	printf("\n%s", indent);
	for (uint32_t i = 0; i < columns->count; i++)
		fputs("  samples|      %|", stdout);
	printf("\n%s", indent);
	for (uint32_t i = 0; i < columns->count; i++)
		fputs("------------------", stdout);
	putchar('\n');
}

static void print_row(const struct xp_op_row *row, const uint64_t *totals, uint32_t count,
		      const char *indent, bool long_names)
{
	fputs(indent, stdout);
	for (uint32_t i = 0; i < count; i++)
		printf("%9" PRIu64 " %s ", row->counts[i],
		       xp_op_percent(xp_op_share(row->counts[i], totals[i]), false).text);
	xp_op_put_line(stdout, "%s", xp_op_shown_path(row->owner.image, long_names));
}

/* Unless the application is all that there is. */
static void print_dependents(const GPtrArray *images, const struct xp_op_columns *columns,
			     const uint64_t *totals, const struct xp_op_layout *layout)
{
	const struct xp_op_row *first = images->pdata[0];

	if (images->len == 1 && first->owner.image == first->owner.app)
		return;
	if (!layout->no_header)
		print_headings(columns, "\t");
	for (guint i = 0; i < images->len; i++) {
		const struct xp_op_row *row = images->pdata[i];

		if (xp_op_reaches(row->counts, totals, columns->count,
				  columns->samples->options->threshold))
			print_row(row, totals, columns->count, "\t", layout->order.long_names);
	}
}

/* For each application, its rows in their order. */
static GHashTable *group_by_app(const struct xp_op_rows *images, const struct xp_op_order *order)
{
	GHashTable *groups = g_hash_table_new_full(NULL, NULL, NULL,
						   (GDestroyNotify)g_ptr_array_unref);

	xp_op_order_apply(order, images->all);
	for (guint i = 0; i < images->all->len; i++) {
		struct xp_op_row *row = images->all->pdata[i];

		if (!g_hash_table_contains(groups, row->owner.app))
			g_hash_table_insert(groups, (char *)row->owner.app, g_ptr_array_new());
		g_ptr_array_add(g_hash_table_lookup(groups, row->owner.app), row);
	}
	return groups;
}

void xp_op_print_summary(const struct xp_op_columns *columns, const struct xp_op_layout *layout)
{
	static struct xp_op_rows apps, images;
	g_autoptr(GHashTable) groups = NULL;
	g_autoptr(GPtrArray) listed = NULL;

	xp_op_rows_build(&apps, columns, (struct xp_op_rows_options){ .grain = XP_OP_APPS });
	xp_op_rows_build(&images, columns, (struct xp_op_rows_options){ .grain = XP_OP_IMAGES });
	groups = group_by_app(&images, &layout->order);
	listed = xp_op_rows_above(&apps, columns->samples->options->threshold);
	xp_op_order_apply(&layout->order, listed);
	if (!layout->no_header)
		print_headings(columns, "");
	for (guint i = 0; i < listed->len; i++) {
		const struct xp_op_row *app = listed->pdata[i];

		print_row(app, apps.totals, columns->count, "", layout->order.long_names);
		print_dependents(g_hash_table_lookup(groups, app->owner.app), columns,
				 layout->global ? apps.totals : app->counts, layout);
	}
}
