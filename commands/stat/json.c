#include "libbase/json.h"

#include "commands/stat/print.h"

static void put_mean(json_object *object, const char *key, const struct xp_series *series)
{
	xp_json_put(object, key, xp_json_real(xp_series_mean(series)));
}

static void put_subject(json_object *object, const struct xp_stat_block *block)
{
	if (block->cpu >= 0)
		xp_json_put(object, "cpu", xp_json_count((uint64_t)block->cpu));
	if (block->is_thread) {
		xp_json_put(object, "pid", xp_json_count(block->pid));
		xp_json_put(object, "thread", xp_json_count(block->tid));
		xp_json_put(object, "thread_name", xp_json_text(block->comm));
	}
	if (block->function) {
		xp_json_put(object, "function", xp_json_text(block->function->name));
		xp_json_put(object, "image", xp_json_text(block->function->image));
		put_mean(object, "calls", &block->calls);
		put_mean(object, "measured_calls", &block->measured);
	}
}

static json_object *row_of(const struct xp_stat_block *block, const struct xp_stat_row *row)
{
	json_object *object = json_object_new_object();

	put_subject(object, block);
	xp_json_put(object, "event", xp_json_text(row->name));
	put_mean(object, "count", &row->value);
	xp_json_put(object, "unit", xp_json_text(*row->unit ? row->unit : "events"));
	if (row->metric)
		xp_json_put(object, "expression", xp_json_text(row->metric->expression));
	else
		put_mean(object, "raw", &row->raw);
	xp_json_put(object, "scaled", xp_json_bool(xp_stat_row_is_scaled(row)));
	put_mean(object, "running_share", &row->running);
	if (block->function && !row->metric)
		put_mean(object, "probe_cost", &row->cost);
	if (block->calls.runs > 1) {
		xp_json_put(object, "stddev", xp_json_real(xp_series_deviation(&row->value)));
		xp_json_put(object, "error", xp_json_real(xp_series_error(&row->value)));
		xp_json_put(object, "min", row->value.runs ? xp_json_real(row->value.least) : NULL);
		xp_json_put(object, "max", row->value.runs ? xp_json_real(row->value.most) : NULL);
	}
	return object;
}

static void print_rows(FILE *out, const struct xp_stat_table *table, const char *separator)
{
	bool first = true;

	fputs(",\"rows\":[", out);
	for (guint i = 0; i < table->blocks->len; i++) {
		const struct xp_stat_block *block = table->blocks->pdata[i];

		for (guint k = 0; k < table->rows && !block->idle; k++, first = false)
			xp_json_write(out, separator + first, row_of(block, &block->rows[k]));
	}
	fputs("]}", out);
}

/* One document, whose intervals each take a line as they come. */
static void print_start(const struct xp_printer *printer)
{
	xp_json_write(printer->out, "{\"schema\":", xp_json_count(XP_JSON_SCHEMA));
	xp_json_write(printer->out, ",\"target\":", xp_json_text(printer->target));
	fputs(",\"intervals\":[\n", printer->out);
}

static void print_interval(const struct xp_printer *printer, const struct xp_stat_table *table,
			   uint64_t time_ns)
{
	if (!printer->intervals)
		print_start(printer);
	xp_json_write(printer->out, printer->intervals ? ",{\"time_ns\":" : "{\"time_ns\":",
		      xp_json_count(time_ns));
	xp_json_write(printer->out, ",\"elapsed_ns\":", xp_json_real(table->elapsed_ns.mean));
	print_rows(printer->out, table, ",");
	fputc('\n', printer->out);
}

static void print_totals(const struct xp_printer *printer, const struct xp_stat_table *table)
{
	if (!printer->intervals)
		print_start(printer);
	xp_json_write(printer->out, "],\"runs\":", xp_json_count(table->elapsed_ns.runs));
	xp_json_write(printer->out, ",\"elapsed_ns\":", xp_json_real(table->elapsed_ns.mean));
	xp_json_write(printer->out,
		      ",\"elapsed_error_ns\":", xp_json_real(xp_series_error(&table->elapsed_ns)));
	xp_json_write(printer->out, ",\"caveats\":", xp_json_texts(printer->notes));
	print_rows(printer->out, table, ",\n");
	fputc('\n', printer->out);
}

const struct xp_stat_format xp_stat_json = { print_interval, print_totals, true };
