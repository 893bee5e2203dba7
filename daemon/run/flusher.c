#include "daemon/run/flusher.h"

#include "daemon/store/retention.h"

int xp_flusher_open(struct xp_flusher *flusher, struct xp_pipeline *pipeline,
		    struct xp_writer_thread_setup setup, struct xp_error *err)
{
	flusher->pipeline = pipeline;
	flusher->segment_ns = xp_retention_segment_ns(setup.max_age_ns);
	flusher->segment_bytes = xp_retention_segment_bytes(setup.max_bytes);
	setup.runtimes = pipeline->runtimes;
	setup.run.slice_ns = setup.settings->slice_ns;
	setup.run.resolution_ns = setup.settings->resolution_ns;
	return xp_writer_thread_new(&setup, &flusher->writer_thread, err);
}

void xp_flusher_close(struct xp_flusher *flusher)
{
	g_clear_pointer(&flusher->writer_thread, xp_writer_thread_free);
}

static void on_image(void *writer_thread, uint32_t id, struct xp_image *image)
{
	xp_writer_thread_add_image(writer_thread, id, image);
}

static uint64_t segment_start_ns(const struct xp_flusher *flusher)
{
	return flusher->origin_ns + flusher->at_segment_start.progress.elapsed_ns;
}

static void start_segment(struct xp_flusher *flusher)
{
	flusher->at_segment_start = flusher->totals;
	flusher->caveats_told = 0;
	xp_aggregate_start_segment(flusher->pipeline->aggregate, segment_start_ns(flusher),
				   on_image, flusher->writer_thread);
}

void xp_flusher_start(struct xp_flusher *flusher, uint64_t origin_ns)
{
	flusher->origin_ns = origin_ns;
	start_segment(flusher);
}

bool xp_flusher_is_due(const struct xp_flusher *flusher, uint64_t now_ns)
{
	return now_ns >= segment_start_ns(flusher) + flusher->segment_ns ||
	       xp_aggregate_is_full(flusher->pipeline->aggregate);
}

static bool has_had_enough(const struct xp_flusher *flusher, uint64_t now_ns)
{
	struct xp_writer_thread_status status = xp_writer_thread_status(flusher->writer_thread);

	return xp_flusher_is_due(flusher, now_ns) || status.needs_segment ||
	       status.open_bytes >= flusher->segment_bytes;
}

static const GPtrArray *caveats_of(const struct xp_flusher *flusher)
{
	return flusher->pipeline->heaps ? xp_heaps_caveats(flusher->pipeline->heaps) : NULL;
}

/* A batch has the segment's part of the totals. */
static struct xp_batch *take_batch(struct xp_flusher *flusher)
{
	struct xp_totals *now = &flusher->totals;
	const struct xp_totals *base = &flusher->at_segment_start;
	const struct xp_aggregate_counts *counts =
		xp_aggregate_counts(flusher->pipeline->aggregate);
	struct xp_batch *batch = xp_aggregate_take(flusher->pipeline->aggregate);
	const GPtrArray *caveats = caveats_of(flusher);

	while (caveats && flusher->caveats_told < caveats->len)
		g_ptr_array_add(batch->caveats, g_strdup(caveats->pdata[flusher->caveats_told++]));
	for (size_t i = 0; i < XP_MAX_EVENTS; i++) {
		now->tallies[i].event = i;
		now->tallies[i].stored = counts->samples[i];
		now->tallies[i].weight = counts->weight[i];
		batch->tallies[i] = now->tallies[i];
		batch->tallies[i].counted = MAX(now->tallies[i].counted, base->tallies[i].counted);
		xp_tally_add(&batch->tallies[i], &base->tallies[i], -1);
	}
	batch->progress = now->progress;
	xp_progress_add(&batch->progress, &base->progress, -1);
	batch->progress.stolen_ns += now->stolen_rounding_ns;
	batch->events = g_steal_pointer(&now->new_events);
	batch->origin_ns = flusher->origin_ns;
	return batch;
}

bool xp_flusher_flush(struct xp_flusher *flusher, enum xp_flush_kind kind, uint64_t now_ns,
		      uint64_t now_unix_ns)
{
	bool rotates = kind == XP_FLUSH_NEW_SEGMENT ||
		       (kind == XP_FLUSH_GO_ON && has_had_enough(flusher, now_ns));
	struct xp_batch *batch;

	flusher->totals.progress.elapsed_ns = now_ns - MIN(now_ns, flusher->origin_ns);
	batch = take_batch(flusher);
	batch->progress.state = rotates || kind == XP_FLUSH_END ? XP_SEGMENT_CLOSED :
								  XP_SEGMENT_OPEN;
	if (rotates) {
		batch->next_segment_unix_ns = now_unix_ns;
		start_segment(flusher);
	}
	xp_runtimes_flush(flusher->pipeline->runtimes);
	xp_writer_thread_add_batch(flusher->writer_thread, batch);
	return rotates;
}

struct xp_outcome xp_flusher_outcome(const struct xp_flusher *flusher)
{
	const struct xp_totals *totals = &flusher->totals;
	const struct xp_aggregate_counts *counts =
		xp_aggregate_counts(flusher->pipeline->aggregate);
	struct xp_writer_thread_status status = xp_writer_thread_status(flusher->writer_thread);
	struct xp_outcome outcome = {
		.coverage = { .lost_records = totals->progress.lost_records,
			      .cpus_added = totals->progress.cpus_added,
			      .stolen_ns = totals->progress.stolen_ns +
					   totals->stolen_rounding_ns },
		.elapsed_ns = totals->progress.elapsed_ns,
		.bytes = status.bytes,
		.caveats = caveats_of(flusher),
		.write_failed = status.failed,
		.orphaned = status.orphaned,
	};

	for (size_t i = 0; i < XP_MAX_EVENTS; i++)
		xp_tally_add(&outcome.coverage.sum, &totals->tallies[i], 1);
	outcome.coverage.unnamed = counts->unnamed;
	outcome.coverage.sum.dropped = status.dropped;
	outcome.coverage.sum.stored -= MIN(outcome.coverage.sum.stored,
					   status.dropped + counts->unfreed);
	for (int end = 0; end < XP_WALK_END_COUNT; end++)
		outcome.coverage.ends[end] = counts->ends[end] -
					     MIN(counts->ends[end], status.dropped_ends[end]);
	return outcome;
}
