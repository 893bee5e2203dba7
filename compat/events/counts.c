#include "compat/events/counts.h"

#include <inttypes.h>
#include <math.h>
#include <string.h>

#include "libbase/clock.h"
#include "libbase/text.h"

enum {
	NARROWEST_NAME = 20,
	NAME_GAP = 8,
	MODES_ROOM = 3,
	SUBJECT_WIDTH = 10,
	COUNT_WIDTH = 25
};

/* "" if none was given. Free it with g_free(). */
static char *mask_of(const struct xp_op_spec *spec)
{
	if (spec->mask_by_name)
		return g_strdup(spec->listed->name);
	return spec->mask_given || spec->modes_given ? g_strdup_printf("0x%x", spec->mask) :
						       g_strdup("");
}

static char *label_of(const struct xp_op_spec *spec)
{
	g_autofree char *mask = mask_of(spec);

	if (spec->modes_given)
		return g_strdup_printf("%s:%s:%d:%d", spec->event->name, mask, spec->kernel,
				       spec->user);
	return g_strconcat(spec->event->name, *mask ? ":" : "", mask, NULL);
}

static int name_width(const GPtrArray *specs)
{
	size_t width = NARROWEST_NAME;

	for (guint i = 0; i < specs->len; i++) {
		const struct xp_op_spec *spec = specs->pdata[i];
		g_autofree char *mask = mask_of(spec);

		width = MAX(width, strlen(spec->event->name) + strlen(":") + strlen(mask) +
					   (spec->modes_given ? MODES_ROOM : 0) + NAME_GAP);
	}
	return (int)width;
}

static void print_duration(FILE *out, uint64_t ns)
{
	uint64_t seconds = ns / XP_SECOND, minutes = seconds / 60;

	fputs("\nEvents were actively counted for ", out);
	/* OProfile has a second space before minutes. */
	if (minutes)
		fprintf(out, " %" PRIu64 " minute%s and %" PRIu64 " seconds.\n", minutes,
			xp_plural(minutes), seconds % 60);
	else if (seconds)
		fprintf(out, "%.1f seconds.\n", (double)ns / XP_SECOND);
	else
		fprintf(out, "%" PRIu64 " nanoseconds.\n", ns);
}

static void print_moment(const struct xp_op_counts *counts, uint64_t unix_ns)
{
	fprintf(counts->out, "\n%s%" PRIu64,
		counts->brief ? "timestamp," : "Current time (seconds since epoch): ",
		(uint64_t)(unix_ns / XP_SECOND));
	if (counts->request->interval_ns % XP_SECOND)
		fprintf(counts->out, ".%u", (unsigned)(unix_ns % XP_SECOND / (100 * XP_MS)));
	fputc('\n', counts->out);
}

static bool is_scaled(const struct xp_op_counts *counts, const struct xp_stat_table *table)
{
	for (guint i = 0; i < table->blocks->len; i++) {
		const struct xp_stat_block *block = table->blocks->pdata[i];

		for (guint k = 0; k < counts->specs->len; k++)
			if (xp_stat_row_is_scaled(&block->rows[k]))
				return true;
	}
	return false;
}

static void print_heading(const struct xp_op_counts *counts, const struct xp_stat_table *table)
{
	const struct xp_stat_request *request = counts->request;
	g_autofree char *target = xp_text_printable(counts->target);

	fprintf(counts->out, "Event counts (%s) for %s:\n\t%-*s",
		is_scaled(counts, table) ? "scaled" : "actual", target, name_width(counts->specs),
		"Event");
	if (request->per_cpu || request->per_thread)
		fprintf(counts->out, "%-*s", SUBJECT_WIDTH, request->per_cpu ? "CPU" : "Task ID");
	fprintf(counts->out, "%-*s%% time counted\n", COUNT_WIDTH, "Count");
}

static void print_row(const struct xp_op_counts *counts, const struct xp_subject *subject,
		      const struct xp_stat_row *row, guint event)
{
	const struct xp_stat_request *request = counts->request;
	g_autofree char *label = label_of(counts->specs->pdata[event]);
	bool apart = request->per_cpu || request->per_thread;
	int id = request->per_cpu ? subject->cpu : (int)subject->tid;
	double value = xp_series_mean(&row->value);
	uint64_t count = isnan(value) ? 0 : (uint64_t)value;
	FILE *out = counts->out;

	if (counts->brief) {
		if (apart)
			fprintf(out, "%d,", id);
		fprintf(out, "%s,%" PRIu64 ",", label, count);
	} else {
		fprintf(out, "\t%-*s", name_width(counts->specs), label);
		if (apart)
			fprintf(out, "%-*d", SUBJECT_WIDTH, id);
		fprintf(out, "%-*s", COUNT_WIDTH, xp_text_count(count).text);
	}
	if (subject->counts[event].due_ns)
		fprintf(out, "%.2f\n", 100 * xp_series_mean(&row->running));
	else
		fputs(counts->brief && apart ? "0\n" : "Event not counted\n", out);
}

void xp_op_counts_print(const struct xp_op_counts *counts, const struct xp_count_set *set,
			uint64_t unix_ns)
{
	struct xp_stat_table table = { .choice = counts->choice };

	xp_stat_table_add(&table, set);
	if (counts->request->interval_ns)
		print_moment(counts, unix_ns);
	else if (counts->brief)
		fputc('\n', counts->out);
	else
		print_duration(counts->out, set->elapsed_ns);
	if (!counts->brief)
		print_heading(counts, &table);
	for (guint i = 0; i < table.blocks->len; i++) {
		const struct xp_stat_block *block = table.blocks->pdata[i];

		for (guint k = 0; k < counts->specs->len; k++)
			print_row(counts, set->subjects->pdata[i], &block->rows[k], k);
	}
	xp_stat_table_clear(&table);
}
