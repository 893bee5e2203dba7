#include <inttypes.h>
#include <math.h>

#include "compat/reports/figures.h"
#include "compat/reports/print.h"

#define GONE "---"
#define RULE "-------------------------------------------------------------------------------"

enum {
	ADDRESS_WIDTH = 9,
	SAMPLES_WIDTH = 9,
	RUNNING_SAMPLES_WIDTH = 14,
	PERCENT_WIDTH = 9,
	RUNNING_PERCENT_WIDTH = 11,
	CHANGE_WIDTH = 10,
	LINE_WIDTH = 28,
	PATH_WIDTH = 25,
};

struct table {
	const struct xp_op_layout *layout;
	uint32_t count; /* of columns */
	const uint64_t *totals;
	bool images, apps, wide;
	int owed; /* spaces before the next field; a line ends in none */
};

/* What the shares of some consecutive lines are measured against. */
struct series {
	const uint64_t *totals;
	uint64_t *so_far;
};

static void G_GNUC_PRINTF(3, 4) put(struct table *table, int width, const char *format, ...)
{
	g_autofree char *text = NULL;
	va_list args;

	va_start(args, format);
	text = xp_text_vprintable(format, args);
	va_end(args);
	printf("%*s%s", table->owed, "", text);
	table->owed = MAX(width - xp_text_width(text), 1);
}

static void end_line(struct table *table)
{
	putchar('\n');
	table->owed = 0;
}

static void put_if(struct table *table, bool wanted, int width, const char *text)
{
	if (wanted)
		put(table, width, "%s", text);
}

static void print_headings(struct table *table)
{
	const struct xp_op_layout *layout = table->layout;

	put_if(table, layout->addresses, ADDRESS_WIDTH, "vma");
	for (uint32_t i = 0; i < table->count; i++) {
		put_if(table, true, SAMPLES_WIDTH, "samples");
		put_if(table, layout->running, RUNNING_SAMPLES_WIDTH, "cum. samples");
		put_if(table, true, PERCENT_WIDTH, "%");
		put_if(table, layout->running, RUNNING_PERCENT_WIDTH, "cum. %");
		put_if(table, layout->changes, CHANGE_WIDTH, "diff %");
	}
	put_if(table, layout->lines, LINE_WIDTH, "linenr info");
	put_if(table, table->images, PATH_WIDTH, "image name");
	put_if(table, table->apps, PATH_WIDTH, "app name");
	put_if(table, true, 0, "symbol name");
	end_line(table);
}

static void put_counts(struct table *table, struct series series, uint32_t column, uint64_t count,
		       const double *change)
{
	bool gone = change && isinf(*change) && *change < 0;
	uint64_t so_far = series.so_far[column] += gone ? 0 : count, total = series.totals[column];

	put(table, SAMPLES_WIDTH, "%" PRIu64, count);
	if (table->layout->running)
		put(table, RUNNING_SAMPLES_WIDTH, "%" PRIu64, so_far);
	put(table, PERCENT_WIDTH, "%s",
	    gone ? GONE : xp_op_percent(xp_op_share(count, total), false).text);
	put_if(table, table->layout->running, RUNNING_PERCENT_WIDTH,
	       xp_op_percent(xp_op_share(so_far, total), false).text);
	if (change)
		put(table, CHANGE_WIDTH, "%s",
		    gone	   ? GONE :
		    isinf(*change) ? "+++" :
				     xp_op_percent(*change, true).text);
}

static void put_figures(struct table *table, struct series series, uint64_t address,
			const uint64_t *counts, const double *changes,
			struct xp_source_position source)
{
	if (table->layout->addresses)
		put(table, ADDRESS_WIDTH, "%0*" PRIx64, table->wide ? 16 : 8, address);
	for (uint32_t i = 0; i < table->count; i++)
		put_counts(table, series, i, counts[i], changes ? &changes[i] : NULL);
	if (table->layout->lines && source.file)
		put(table, LINE_WIDTH, "%s:%u",
		    xp_op_shown_path(source.file, table->layout->order.long_names), source.line);
	else
		put_if(table, table->layout->lines, LINE_WIDTH, "(no location information)");
}

static void print_row(struct table *table, struct series series, const struct xp_op_row *row,
		      const uint64_t *counts, const char *suffix)
{
	bool long_names = table->layout->order.long_names;

	put_figures(table, series, row->address, counts, row->changes, row->source);
	put_if(table, table->images, PATH_WIDTH, xp_op_shown_path(row->owner.image, long_names));
	put_if(table, table->apps, PATH_WIDTH, xp_op_shown_path(row->owner.app, long_names));
	put(table, 0, "%s%s", row->name, suffix);
	end_line(table);
}

/* Indented, and measured against their sum. */
static void print_parts(struct table *table, const struct xp_op_row *row, const GPtrArray *parts)
{
	g_autofree uint64_t *sums = g_new0(uint64_t, table->count),
			    *so_far = g_new0(uint64_t, table->count);
	struct series series = { table->layout->global ? table->totals : sums, so_far };

	for (guint i = 0; parts && i < parts->len; i++)
		for (uint32_t column = 0; column < table->count; column++)
			sums[column] +=
				((const struct xp_op_part *)parts->pdata[i])->counts[column];
	for (guint i = 0; parts && i < parts->len; i++) {
		const struct xp_op_part *part = parts->pdata[i];

		table->owed = 2;
		if (table->layout->calls) {
			print_row(table, series, part->other ? part->other : row, part->counts,
				  part->other ? "" : " [self]");
		} else {
			put_figures(table, series, part->address, part->counts, NULL, part->source);
			end_line(table);
		}
	}
}

/* The rows that are not listed may still be callers, or count in the totals. */
static void choose_fields(struct table *table, const struct xp_op_rows *rows,
			  const GPtrArray *listed)
{
	const GArray *owners = rows->columns->samples->owners;
	const GPtrArray *shown = table->layout->calls ? rows->all : listed;

	for (guint i = 1; i < owners->len; i++)
		table->apps |= XP_AT(owners, xp_op_owner, i)->app !=
			       XP_AT(owners, xp_op_owner, 0)->app;
	for (guint i = 0; i < shown->len; i++) {
		const struct xp_op_row *row = shown->pdata[i];

		table->images |= row->owner.image != row->owner.app;
		table->wide |= row->address > UINT32_MAX;
	}
}

void xp_op_print_symbols(const struct xp_op_rows *rows, const GPtrArray *listed,
			 const struct xp_op_layout *layout)
{
	struct table table = { .layout = layout,
			       .count = rows->columns->count,
			       .totals = rows->totals };
	g_autofree uint64_t *so_far = g_new0(uint64_t, table.count);

	choose_fields(&table, rows, listed);
	if (!layout->no_header)
		print_headings(&table);
	if (layout->calls)
		puts(RULE);
	for (guint i = 0; i < listed->len; i++) {
		const struct xp_op_row *row = listed->pdata[i];

		print_parts(&table, row, row->callers);
		print_row(&table, (struct series){ rows->totals, so_far }, row, row->counts, "");
		print_parts(&table, row, layout->calls ? row->callees : row->details);
		if (layout->calls)
			puts(RULE);
	}
}
