#include <string.h>

#include "compat/reports/figures.h"
#include "compat/reports/print.h"
#include "compat/reports/xml_head.h"
#include "compat/reports/xml_symbols.h"

/* The levels of nesting. Without threads, the first two are one: `binary`. */
enum level {
	PROCESS,
	THREAD,
	MODULE,
};

struct document {
	xmlTextWriter *xml;
	const struct xp_op_columns *columns;
	const struct xp_op_layout *layout;
	struct xp_op_symbol_table *table;
	bool threads;
};

static struct xp_op_row *row_at(const GPtrArray *rows, guint index)
{
	return rows->pdata[index];
}

static bool share_element(const struct xp_op_row *a, const struct xp_op_row *b, enum level level)
{
	return a->owner.app == b->owner.app && a->tgid == b->tgid &&
	       (level < THREAD || a->tid == b->tid) &&
	       (level < MODULE || a->owner.image == b->owner.image);
}

/* Some consecutive rows, with the sum of those that are not listed too. */
struct group {
	GPtrArray *rows;
	uint64_t *counts;
	uint64_t samples;
	bool listed, own;
};

static void clear_group(void *data)
{
	struct group *group = data;

	g_ptr_array_unref(group->rows);
	g_free(group->counts);
}

static int own_then_largest(const void *left, const void *right)
{
	const struct group *a = left, *b = right;

	return a->own != b->own ? b->own - a->own : XP_ORDER(b->samples, a->samples);
}

static int by_element(const void *left, const void *right)
{
	const struct xp_op_row *a = *(void *const *)left, *b = *(void *const *)right;
	const int orders[] = { XP_ORDER(a->tgid, b->tgid), strcmp(a->owner.app, b->owner.app),
			       XP_ORDER(a->tid, b->tid), strcmp(a->owner.image, b->owner.image) };

	return xp_first_order(orders, G_N_ELEMENTS(orders));
}

/* The largest comes first, as Eclipse reads no other. */
static GArray *split(const struct document *document, const GPtrArray *rows, enum level level)
{
	GArray *groups = g_array_new(FALSE, TRUE, sizeof(struct group));
	struct group *group = NULL;

	g_array_set_clear_func(groups, clear_group);
	for (guint i = 0; i < rows->len; i++) {
		struct xp_op_row *row = row_at(rows, i);

		if (!group || !share_element(row, row_at(group->rows, 0), level)) {
			group = XP_AT(g_array_set_size(groups, groups->len + 1), group,
				      groups->len - 1);
			*group = (struct group){ g_ptr_array_new(),
						 g_new0(uint64_t, document->columns->count),
						 .own = level == MODULE &&
							row->owner.image == row->owner.app };
		}
		g_ptr_array_add(group->rows, row);
		group->listed |= row->shown;
		for (uint32_t column = 0; column < document->columns->count; column++) {
			group->counts[column] += row->counts[column];
			group->samples += row->counts[column];
		}
	}
	g_array_sort(groups, own_then_largest);
	return groups;
}

static void put_calls(struct document *document, const char *name, const struct xp_op_row *row,
		      const GPtrArray *calls)
{
	xp_op_xml_start(document->xml, name);
	for (guint i = 0; calls && i < calls->len; i++) {
		const struct xp_op_part *call = calls->pdata[i];

		xp_op_xml_start(document->xml, "symbol");
		xp_op_xml_number(
			document->xml, "idref",
			xp_op_symbol_table_id(document->table, call->other ? call->other : row));
		xp_xml_attribute(document->xml, "self", call->other ? NULL : "true");
		xp_op_xml_counts(document->xml, document->columns, call->counts);
		xmlTextWriterEndElement(document->xml);
	}
	xmlTextWriterEndElement(document->xml);
}

static void put_symbols(struct document *document, const GPtrArray *rows)
{
	for (guint i = 0; i < rows->len; i++) {
		const struct xp_op_row *row = row_at(rows, i);

		if (!row->shown)
			continue;
		xp_op_xml_start(document->xml, "symbol");
		xp_op_xml_number(document->xml, "idref",
				 xp_op_symbol_table_id(document->table, row));
		if (row->details) {
			uint32_t first = xp_op_symbol_table_add_details(document->table, row);

			xp_op_xml_number(document->xml, "detaillo", first);
			xp_op_xml_number(document->xml, "detailhi", first + row->details->len - 1);
		}
		if (document->layout->calls) {
			put_calls(document, "callers", row, row->callers);
			put_calls(document, "callees", row, row->callees);
		}
		xp_op_xml_counts(document->xml, document->columns, row->counts);
		xmlTextWriterEndElement(document->xml);
	}
}

/* A binary stands for its own module. */
static void put_modules(struct document *document, const GPtrArray *rows)
{
	g_autoptr(GArray) modules = split(document, rows, MODULE);
	g_autofree uint64_t *none = g_new0(uint64_t, document->columns->count);
	const struct group *first = XP_AT(modules, group, 0);
	bool inlined = !document->threads && first->own;

	if (!document->threads)
		xp_op_xml_counts(document->xml, document->columns, inlined ? first->counts : none);
	if (inlined)
		put_symbols(document, first->rows);
	for (guint i = inlined; i < modules->len; i++) {
		const struct group *module = XP_AT(modules, group, i);

		if (!module->listed)
			continue;
		xp_op_xml_start(document->xml, "module");
		xp_xml_attribute(document->xml, "name", row_at(module->rows, 0)->owner.image);
		xp_op_xml_counts(document->xml, document->columns, module->counts);
		put_symbols(document, module->rows);
		xmlTextWriterEndElement(document->xml);
	}
}

static void put_groups(struct document *document, const GPtrArray *rows, enum level level)
{
	g_autoptr(GArray) groups = split(document, rows, level);

	for (guint i = 0; i < groups->len; i++) {
		const struct group *group = XP_AT(groups, group, i);
		const struct xp_op_row *row = row_at(group->rows, 0);

		if (!group->listed)
			continue;
		xp_op_xml_start(document->xml, !document->threads ? "binary" :
					       level == PROCESS	  ? "process" :
								    "thread");
		if (document->threads)
			xp_op_xml_number(document->xml, level == PROCESS ? "pid" : "tid",
					 level == PROCESS || row->tid == XP_NONE ? row->tgid :
										   row->tid);
		xp_xml_attribute(document->xml, "name", level == PROCESS ? row->owner.app : NULL);
		if (document->threads)
			xp_op_xml_counts(document->xml, document->columns, group->counts);
		if (document->threads && level == PROCESS)
			put_groups(document, group->rows, THREAD);
		else
			put_modules(document, group->rows);
		xmlTextWriterEndElement(document->xml);
	}
}

/* The schema demands a binary and a symbol, so the filters leave one of no samples. */
static void put_nothing(struct document *document, const struct xp_op_owner *owner)
{
	size_t bytes = document->columns->count * sizeof(uint64_t);
	g_autofree struct xp_op_row *row = g_malloc0(sizeof(*row) + bytes);
	g_autoptr(GPtrArray) details = g_ptr_array_new_with_free_func(g_free);

	*row = (struct xp_op_row){
		.owner = *owner, .function = XP_NONE, .name = XP_OP_NO_SYMBOLS, .details = details
	};
	g_ptr_array_add(details, g_malloc0(sizeof(struct xp_op_part) + bytes));
	xp_op_xml_start(document->xml, "binary");
	xp_xml_attribute(document->xml, "name", owner->app);
	xp_op_xml_counts(document->xml, document->columns, row->counts);
	xmlTextWriterEndElement(document->xml);
	xp_op_symbol_table_id(document->table, row);
	if (document->layout->details)
		xp_op_symbol_table_add_details(document->table, row);
	xp_op_symbol_table_put(document->table, document->xml, document->columns);
}

void xp_op_print_xml(const struct xp_op_columns *columns, const struct xp_op_layout *layout)
{
	static struct xp_op_rows rows;
	static struct xp_op_symbol_table table;
	const struct xp_op_samples *samples = columns->samples;
	struct document document = {
		.xml = xp_xml_open(stdout, "profile"),
		.columns = columns,
		.layout = layout,
		.table = &table,
		.threads = xp_op_class_of(samples, XP_STACK(samples->selection, 0)).tgid != XP_NONE
	};
	bool any = false;

	xp_op_rows_build(&rows, columns,
			 (struct xp_op_rows_options){ XP_OP_SYMBOLS, layout->details, layout->calls,
						      document.threads });
	for (guint i = 0; i < rows.all->len; i++) {
		struct xp_op_row *row = row_at(rows.all, i);

		row->shown &= xp_op_reaches(row->counts, rows.totals, columns->count,
					    samples->options->threshold);
		any |= row->shown;
	}
	/* The second sort is stable. */
	xp_op_order_apply(&(struct xp_op_order){ .reverse = layout->order.reverse }, rows.all);
	g_ptr_array_sort(rows.all, by_element);
	xp_op_xml_head(document.xml, columns, layout);
	if (any) {
		put_groups(&document, rows.all, PROCESS);
		xp_op_symbol_table_put(&table, document.xml, columns);
	} else {
		put_nothing(&document, XP_OP_OWNER(samples, 0));
	}
	xp_xml_close(document.xml);
}
