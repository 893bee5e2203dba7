/*
 * A window becomes a batch: rows of samples under a new random id, and then the rows of `batches`
 * that vouch for that id. Readers count one vouched batch for each window, so neither a push that
 * broke off nor one that is repeated adds anything.
 */
#include <float.h>
#include <inttypes.h>
#include <math.h>

#include "libbase/clock.h"
#include "libbase/command.h"
#include "report/fleet/dimensions.h"
#include "report/fleet/sink.h"

/* So that what an admin has deleted from the server is sent again. */
#define MEMORY_NS (3600 * XP_SECOND)

enum {
	MOST_REMEMBERED = 1 << 20
};

struct sink {
	struct xp_sink base;
	struct xp_clickhouse server;
	struct xp_interner stored;
	uint64_t stored_since_ns;
};

/* The samples that agree in all that the server keeps. */
struct row {
	uint32_t period, context;
	uint64_t task, leaf, stack;
	struct xp_sum sum;
};

struct shipment {
	const struct sink *sink;
	const struct xp_upload_batch *upload;
	struct xp_dimensions *dimensions;
	const char *host;
	GString *samples, *batches;
};

static GArray *gather_rows(const struct shipment *shipment, const struct xp_upload_window *window)
{
	const struct xp_profile *profile = shipment->upload->profile;
	GArray *rows = g_array_new(FALSE, FALSE, sizeof(struct row));
	XP_AUTO_INTERNER settings = { 0 }, known = { 0 };

	for (guint i = 0; i < window->stacks->len; i++) {
		const struct xp_stack *stack = XP_STACK(profile,
							g_array_index(window->stacks, uint32_t, i));
		struct row row = { stack->period,
				   stack->context,
				   xp_dimensions_task(shipment->dimensions, stack),
				   xp_dimensions_frame(shipment->dimensions, stack->place),
				   xp_dimensions_stack(shipment->dimensions, stack),
				   { 0 } };
		uint64_t setting =
			xp_intern(&settings, row.task,
				  (uintptr_t)XP_CONTEXT(profile, stack->context)->cgroup);
		uint32_t index = xp_intern(&known, row.stack, setting << 32 | row.period);

		if (index == rows->len)
			g_array_append_val(rows, row);
		xp_sum_add(&XP_AT(rows, row, index)->sum, &stack->sum);
	}
	return rows;
}

static void put_day(GString *out, const struct xp_upload_window *window)
{
	xp_rowbinary_put(out, window->start_unix_ns / XP_SECOND / XP_DAY_SECONDS, sizeof(uint16_t));
}

/* The second in the middle of what was recorded of its period. */
static uint32_t time_of(const struct xp_profile *profile, const struct xp_upload_window *window,
			uint32_t period)
{
	uint64_t start = XP_AT(profile->periods, xp_period, period)->start_unix_ns;
	uint64_t from = MAX(start, window->time.since),
		 to = CLAMP(window->time.until, from, MAX(start + profile->period_ns, from));

	return (uint32_t)((from + (to - from) / 2) / XP_SECOND);
}

static void put_samples(const struct shipment *shipment, const struct xp_upload_window *window,
			uint64_t batch)
{
	const struct xp_profile *profile = shipment->upload->profile;
	g_autoptr(GArray) rows = gather_rows(shipment, window);
	GString *out = shipment->samples;

	for (guint i = 0; i < rows->len; i++) {
		const struct row *row = XP_AT(rows, row, i);

		put_day(out, window);
		xp_put_le32(out, (uint32_t)(window->start_unix_ns / XP_SECOND / XP_HOUR_SECONDS *
					    XP_HOUR_SECONDS));
		xp_put_le32(out, time_of(profile, window, row->period));
		xp_rowbinary_put_u64(out, batch);
		xp_rowbinary_put_text(out, shipment->host);
		xp_rowbinary_put_text(out, XP_CONTEXT(profile, row->context)->cgroup);
		xp_rowbinary_put_u64(out, row->task);
		xp_rowbinary_put_u64(out, row->leaf);
		xp_rowbinary_put_u64(out, row->stack);
		xp_put_le32(out, (uint32_t)MIN(row->sum.count, UINT32_MAX));
		xp_rowbinary_put_u64(out, (uint64_t)row->sum.weight);
		xp_rowbinary_put_float(out, (float)fmin(row->sum.spread.variance, FLT_MAX));
	}
}

/* The part of a row of `batches` that its events share. */
static void put_batch_head(const struct shipment *shipment, const struct xp_upload_window *window,
			   uint64_t batch, GString *out)
{
	const struct xp_run_info *run = &shipment->upload->run;
	const struct xp_profile *profile = shipment->upload->profile;
	char *const *labels = shipment->sink->base.options->labels;

	put_day(out, window);
	xp_put_le32(out, (uint32_t)(window->start_unix_ns / XP_SECOND));
	xp_rowbinary_put_u64(out, xp_segment_id(run));
	xp_rowbinary_put_u64(out, batch);
	xp_rowbinary_put_u64(out, window->samples);
	xp_rowbinary_put_u64(out, xp_clock_ns(CLOCK_REALTIME));
	xp_rowbinary_put_text(out, shipment->host);
	xp_put_uleb(out, g_strv_length((char **)labels));
	for (; *labels; labels++)
		xp_rowbinary_put_text(out, *labels);
	xp_rowbinary_put_u64(out, window->time.since);
	xp_rowbinary_put_u64(out, window->time.until);
	xp_rowbinary_put(out, profile->period_ns / XP_SECOND, 1);
	xp_rowbinary_put(out, run->target, 1);
	xp_rowbinary_put(out, run->per_task, 1);
	xp_put_le32(out, (uint32_t)run->stack_copy);
	for (int expressions = 0; expressions < 2; expressions++) {
		xp_put_uleb(out, profile->metrics->len);
		for (guint i = 0; i < profile->metrics->len; i++) {
			const struct xp_metric_info *metric = XP_AT(profile->metrics,
								    xp_metric_info, i);

			xp_rowbinary_put_text(out, expressions ? metric->expression : metric->name);
		}
	}
}

static void put_batch(const struct shipment *shipment, guint index)
{
	const struct xp_upload_batch *upload = shipment->upload;
	const struct xp_upload_window *window = XP_UPLOAD_WINDOW(upload, index);
	bool last = upload->ended && index + 1 == upload->windows->len;
	struct xp_batch_figures figures = { .progress = window->progress,
					    .missing = last ? upload->profile->missing : 0,
					    .unfinished = last && upload->unfinished,
					    .removed_ns = index ? 0 : upload->removed_ns,
					    .removed_samples = index ? 0 :
								       upload->removed_samples };
	g_autoptr(GString) head = g_string_new(NULL);
	uint64_t batch = xp_random_id();

	put_samples(shipment, window, batch);
	put_batch_head(shipment, window, batch, head);
	for (guint i = 0; i < MIN(upload->profile->events->len, XP_MAX_EVENTS); i++) {
		const struct xp_event_info *event = &XP_EVENT(upload->profile, i)->info;
		const uint64_t numbers[] = { event->type, event->config, event->flags,
					     event->frequency, event->period };

		g_string_append_len(shipment->batches, head->str, (gssize)head->len);
		xp_rowbinary_put(shipment->batches, i, 1);
		xp_rowbinary_put_text(shipment->batches, event->name);
		for (size_t k = 0; k < G_N_ELEMENTS(numbers); k++)
			xp_rowbinary_put_u64(shipment->batches, numbers[k]);
		figures.tally = window->tallies[i];
		xp_batch_figures_put(shipment->batches, &figures);
	}
}

/* Each try has ids of its own, since the rows of a failed one may have arrived. */
static int send_upload(struct xp_sink *base, struct xp_upload_batch *upload,
		       struct xp_segment_mark *mark, struct xp_error *err)
{
	struct sink *sink = (struct sink *)base;
	g_autoptr(GString) samples = g_string_new(NULL), batches = g_string_new(NULL);
	const struct shipment shipment = { sink,
					   upload,
					   xp_dimensions_new(upload->profile),
					   xp_sink_host(base, &upload->run),
					   samples,
					   batches };
	int result;

	if (sink->stored.count > MOST_REMEMBERED ||
	    xp_now_ns() > sink->stored_since_ns + MEMORY_NS) {
		xp_interner_clear(&sink->stored);
		sink->stored_since_ns = xp_now_ns();
	}
	for (guint i = 0; i < upload->windows->len; i++)
		put_batch(&shipment, i);
	result = xp_dimensions_send(shipment.dimensions, &sink->server, &sink->stored, err);
	xp_dimensions_free(shipment.dimensions);
	if (!result)
		result = xp_schema_insert(&sink->server, XP_TABLE_SAMPLES, samples, err);
	if (!result)
		result = xp_schema_insert(&sink->server, XP_TABLE_BATCHES, batches, err);
	for (guint i = 0; i < upload->windows->len && !result; i++) {
		base->samples += XP_UPLOAD_WINDOW(upload, i)->samples;
		if (XP_UPLOAD_WINDOW(upload, i)->complete)
			mark->until_unix_ns = XP_UPLOAD_WINDOW(upload, i)->start_unix_ns +
					      base->length_ns;
	}
	return result;
}

static int connect_to(struct xp_sink *base, char **identity, struct xp_error *err)
{
	struct sink *sink = (struct sink *)base;
	uint64_t id;
	int result = xp_schema_ensure(&sink->server, base->options->cluster, &id, err);

	if (result)
		return result;
	if (base->options->cluster && !sink->server.distributed)
		xp_say("some nodes of the cluster %s lack the tables, which without Keeper cannot be made from here; run "
		       "'xprof push --init --cluster %s' with the URL of each. Meanwhile this node gets all the samples.",
		       base->options->cluster, base->options->cluster);
	*identity = g_strdup_printf("clickhouse %" PRIu64, id);
	return 0;
}

int xp_clickhouse_sink_new(const struct xp_sink_options *options, struct xp_sink **result,
			   struct xp_error *err)
{
	struct sink *sink = g_new0(struct sink, 1);

	sink->base = (struct xp_sink){ .options = options,
				       .http = &sink->server.http,
				       .length_ns = XP_BATCH_SECONDS * XP_SECOND,
				       .period_ns = XP_SECOND,
				       .takes_partial = true,
				       .connect = connect_to,
				       .send = send_upload };
	*result = &sink->base;
	if (options->period_ns &&
	    (options->period_ns % XP_SECOND || sink->base.length_ns % options->period_ns))
		return xp_refuse(
			err, -EINVAL,
			"--period takes whole seconds that divide a minute, such as 1s, 10s or 1m");
	if (options->cluster && xp_clickhouse_check_name("cluster", options->cluster, err))
		return -EINVAL;
	return xp_clickhouse_open(&sink->server, options->url, options->access, err);
}
