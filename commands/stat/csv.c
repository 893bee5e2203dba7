#include <math.h>

#include "commands/stat/print.h"
#include "libbase/text.h"

static void put_text(FILE *out, const char *text)
{
	g_autofree char *field = xp_text_csv(text);

	fprintf(out, ",%s", field);
}

static void put_number(FILE *out, bool present, double value)
{
	fprintf(out, ",%s", xp_text_plain(present ? value : NAN).text);
}

static void print_row(FILE *out, const struct xp_stat_block *block, const struct xp_stat_row *row)
{
	put_number(out, block->cpu >= 0, block->cpu);
	put_number(out, block->is_thread, block->pid);
	put_number(out, block->is_thread, block->tid);
	put_text(out, block->comm);
	put_text(out, block->function ? block->function->name : "");
	put_number(out, block->function, xp_series_mean(&block->calls));
	put_text(out, row->name);
	put_number(out, true, xp_series_mean(&row->value));
	put_text(out, *row->unit ? row->unit : "events");
	put_number(out, true, xp_series_mean(&row->raw));
	put_number(out, true, xp_series_mean(&row->running));
	put_number(out, true, xp_series_deviation(&row->value));
	put_number(out, true, xp_series_error(&row->value));
	put_number(out, true, xp_series_mean(&row->cost));
	put_text(out, block->function ? block->function->image : "");
	put_number(out, block->function, xp_series_mean(&block->measured));
	put_number(out, true, xp_stat_row_is_scaled(row));
	put_number(out, row->value.runs > 1, row->value.least);
	put_number(out, row->value.runs > 1, row->value.most);
	put_text(out, row->metric ? row->metric->expression : "");
	fputc('\n', out);
}

static void print_interval(const struct xp_printer *printer, const struct xp_stat_table *table,
			   uint64_t time_ns)
{
	if (!printer->intervals)
		fputs("time_ns,cpu,pid,thread,thread_name,function,calls,event,count,unit,raw,"
		      "running_share,stddev,error,probe_cost,image,measured_calls,scaled,min,max,expression\n",
		      printer->out);
	for (guint i = 0; i < table->blocks->len; i++) {
		const struct xp_stat_block *block = table->blocks->pdata[i];

		for (guint k = 0; k < table->rows && !block->idle; k++) {
			fputs(xp_text_plain((double)time_ns).text, printer->out);
			print_row(printer->out, block, &block->rows[k]);
		}
	}
}

/* After intervals there are none, so that a column adds up. */
static void print_totals(const struct xp_printer *printer, const struct xp_stat_table *table)
{
	if (!printer->intervals)
		print_interval(printer, table, (uint64_t)round(table->elapsed_ns.mean));
}

const struct xp_stat_format xp_stat_csv = { print_interval, print_totals, false };
