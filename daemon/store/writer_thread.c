#include "daemon/store/writer_thread.h"

#include "daemon/store/image_entries.h"
#include "daemon/store/retention.h"
#include "libbase/clock.h"
#include "libbase/io_job.h"
#include "libbase/text.h"
#include "libsession/rollup_writer.h"
#include "libsession/status_file.h"

/* Samples must be on disk within a second, whatever becomes of their binaries. */
#define PATIENCE_NS (100 * XP_MS)

enum {
	JOBS_IN_HAND = 8,
	CATCH_UP_US = 250
};

struct job {
	enum {
		BEGIN,
		COMMIT,
		IMAGE,
		BATCH,
		NO_BATCH,
		DAEMON_STATUS
	} kind;
	uint32_t id;
	uint64_t started_unix_ns;
	struct xp_image *image;
	struct xp_batch *batch;
	struct xp_daemon_status *status;
};

struct xp_writer_thread {
	struct xp_writer_thread_setup setup;
	GThreadPool *writing; /* of one thread, so jobs keep their order */
	struct xp_copier *copier;
	GAsyncQueue *warnings;

	/* The writing thread's. */
	struct xp_writer *writer; /* NULL if the segment could not be started */
	struct xp_image_entries *images;
	struct xp_retention retention;
	struct xp_rollup_writer rollups;
	char *fault; /* why writing fails now, or NULL */
	uint64_t closed_bytes, closed_dropped;
	uint64_t untold[XP_MAX_EVENTS];	 /* dropped samples that no segment tells of yet */
	uint64_t carried[XP_MAX_EVENTS]; /* the same, as this segment will record them */
	struct xp_run_info unwritten;	 /* the first segment that could not be started; or zeros */

	GMutex lock;
	struct xp_writer_thread_status status;
};

static void note_failure(struct xp_writer_thread *thread, const struct xp_error *err)
{
	/* First, so that whoever takes the warning sees that it tells of a failure. */
	g_mutex_lock(&thread->lock);
	thread->status.failed = true;
	g_mutex_unlock(&thread->lock);
	if (!thread->fault) {
		thread->fault = g_strdup(err->message);
		g_async_queue_push(
			thread->warnings,
			g_strdup_printf("%s; samples are dropped until writing works again",
					err->message));
	}
}

static void note_success(struct xp_writer_thread *thread)
{
	if (thread->fault)
		g_async_queue_push(thread->warnings, g_strdup("writing works again"));
	g_clear_pointer(&thread->fault, g_free);
}

static uint64_t open_bytes(const struct xp_writer_thread *thread)
{
	return thread->writer ? xp_writer_footprint(thread->writer) : 0;
}

static void make_room(struct xp_writer_thread *thread)
{
	struct xp_error err;

	if (xp_rollup_writer_finish(&thread->rollups, false))
		xp_retention_update(&thread->retention);
	if (xp_retention_apply(&thread->retention, open_bytes(thread), &err))
		g_async_queue_push(thread->warnings, g_strdup(err.message));
}

static int begin_segment(struct xp_writer_thread *thread, const struct xp_run_info *run,
			 struct xp_error *err)
{
	const struct xp_writer_thread_setup *setup = &thread->setup;
	struct xp_entry metric = { .tag = XP_ENTRY_METRIC }, note = { .tag = XP_ENTRY_NOTE };
	int result = xp_store_begin_segment(setup->store, err);

	if (result >= 0)
		result = xp_writer_open(result, run, setup->events, setup->event_count,
					&thread->writer, err);
	for (guint i = 0; !result && setup->metrics && i < setup->metrics->len; i++) {
		metric.metric = g_array_index(setup->metrics, struct xp_metric_info, i);
		xp_writer_add(thread->writer, &metric);
	}
	for (guint i = 0; !result && setup->notes && i < setup->notes->len; i++) {
		note.note = g_array_index(setup->notes, struct xp_note, i);
		xp_writer_add(thread->writer, &note);
	}
	return result;
}

static void end_segment(struct xp_writer_thread *thread)
{
	if (!thread->writer)
		return;
	thread->closed_bytes += xp_writer_bytes(thread->writer);
	thread->setup.run.earlier_samples += xp_writer_stored(thread->writer);
	thread->closed_dropped += xp_writer_dropped(thread->writer);
	for (size_t i = 0; i < thread->setup.event_count; i++)
		thread->untold[i] += xp_writer_untold(thread->writer, i);
	g_clear_pointer(&thread->writer, xp_writer_close);
}

/* A segment without samples, so that the drops are counted at the time when they happened. */
static int write_drops(struct xp_writer_thread *thread, struct xp_error *err)
{
	const struct xp_progress progress = { .elapsed_ns = thread->setup.run.offset_ns -
							    thread->unwritten.offset_ns,
					      .state = XP_SEGMENT_CLOSED };
	g_autoptr(GArray) no_rows = g_array_new(FALSE, FALSE, sizeof(struct xp_row));
	struct xp_tally tallies[XP_MAX_EVENTS] = { 0 };
	int result = begin_segment(thread, &thread->unwritten, err);

	for (size_t i = 0; i < thread->setup.event_count; i++)
		tallies[i].dropped = thread->untold[i];
	if (!result)
		result = xp_writer_flush(thread->writer, no_rows, tallies,
					 thread->setup.event_count, &progress, err);
	g_clear_pointer(&thread->writer, xp_writer_close);
	if (!result)
		result = xp_store_commit_segment(thread->setup.store, err);
	if (result)
		return result;
	memset(thread->untold, 0, sizeof(thread->untold));
	thread->unwritten = (struct xp_run_info){ 0 };
	return 0;
}

static int open_segment(struct xp_writer_thread *thread, struct xp_error *err)
{
	int result = thread->unwritten.started_unix_ns ? write_drops(thread, err) : 0;

	if (!result)
		result = begin_segment(thread, &thread->setup.run, err);
	if (!result)
		result = xp_store_commit_segment(thread->setup.store, err);
	if (!result)
		return 0;
	end_segment(thread);
	if (!thread->unwritten.started_unix_ns)
		thread->unwritten = thread->setup.run;
	return result;
}

static void open_first_segment(struct xp_writer_thread *thread, uint64_t started_unix_ns)
{
	struct xp_error err;

	thread->setup.run.started_unix_ns = started_unix_ns;
	if (open_segment(thread, &err))
		note_failure(thread, &err);
	xp_retention_survey(&thread->retention, thread->writer ? 1 : 0);
}

static void rotate(struct xp_writer_thread *thread, const struct xp_batch *last)
{
	struct xp_error err;
	bool was_written = thread->writer;

	end_segment(thread);
	if (was_written)
		xp_rollup_writer_start(&thread->rollups, xp_store_fd(thread->setup.store),
				       thread->setup.run.part, thread->setup.run.earlier_samples);
	if (last->events)
		thread->setup.event_count = 0;
	thread->setup.run.started_unix_ns = last->next_segment_unix_ns;
	thread->setup.run.offset_ns += last->progress.elapsed_ns;
	thread->setup.run.part++;
	if (open_segment(thread, &err))
		note_failure(thread, &err);
	if (thread->writer) {
		memcpy(thread->carried, thread->untold, sizeof(thread->carried));
		memset(thread->untold, 0, sizeof(thread->untold));
		xp_retention_survey(&thread->retention, 1);
	}
}

/* What could not be written are the last rows, with `count` samples. */
static void note_dropped(struct xp_writer_thread *thread, const GArray *rows, uint64_t count)
{
	g_mutex_lock(&thread->lock);
	for (guint i = rows->len; i-- > 0 && count;) {
		const struct xp_row *row = &g_array_index(rows, struct xp_row, i);

		thread->status.dropped_ends[row->end] += xp_row_samples(row);
		count -= xp_row_samples(row);
	}
	g_mutex_unlock(&thread->lock);
}

static void write_batch(struct xp_writer_thread *thread, struct xp_batch *batch)
{
	struct xp_writer *writer = thread->writer;
	struct xp_entry event = { .tag = XP_ENTRY_EVENT }, context = { .tag = XP_ENTRY_CONTEXT };
	uint64_t dropped = xp_writer_dropped(writer);
	struct xp_error err;
	int result;

	for (guint i = 0; batch->events && i < batch->events->len; i++) {
		event.event = g_array_index(batch->events, struct xp_event_info, i);
		xp_writer_add(writer, &event);
		thread->setup.event_count++;
	}
	for (guint i = 0; i < batch->contexts->len; i++) {
		context.context = g_array_index(batch->contexts, struct xp_context_info, i);
		xp_writer_add(writer, &context);
	}
	for (guint i = 0; i < batch->caveats->len; i++)
		xp_writer_add(writer, &(struct xp_entry){ XP_ENTRY_NOTE,
							  .note = { XP_CAVEAT_KEY,
								    batch->caveats->pdata[i] } });
	for (size_t i = 0; i < thread->setup.event_count; i++)
		batch->tallies[i].dropped = thread->carried[i];
	xp_writer_add_tree(writer, &batch->tree);
	result = xp_writer_flush(writer, batch->rows, batch->tallies, thread->setup.event_count,
				 &batch->progress, &err);
	note_dropped(thread, batch->rows, xp_writer_dropped(writer) - dropped);
	if (result)
		note_failure(thread, &err);
	else if (batch->rows->len)
		note_success(thread);
	/* Someone has deleted the segment, and perhaps the rest. */
	if (result == -ENOENT) {
		end_segment(thread);
		xp_retention_clear(&thread->retention);
	}
}

static void drop_batch(struct xp_writer_thread *thread, const struct xp_batch *batch)
{
	for (guint i = 0; i < batch->rows->len; i++) {
		const struct xp_row *row = &g_array_index(batch->rows, struct xp_row, i);

		thread->untold[row->event] += xp_row_samples(row);
		thread->closed_dropped += xp_row_samples(row);
	}
	note_dropped(thread, batch->rows, UINT64_MAX);
}

static void take_batch(struct xp_writer_thread *thread, struct xp_batch *batch)
{
	bool closes = batch->progress.state == XP_SEGMENT_CLOSED;

	xp_image_entries_flush(thread->images, batch, thread->writer);
	xp_runtimes_name(thread->setup.runtimes,
			 &(struct xp_name_request){ batch->tree.locations, batch->rows,
						    thread->writer, batch->origin_ns, closes,
						    closes && !batch->next_segment_unix_ns });
	if (thread->writer)
		write_batch(thread, batch);
	else
		drop_batch(thread, batch);
	if (batch->next_segment_unix_ns)
		rotate(thread, batch);
	make_room(thread);
	xp_batch_free(batch);
}

static void skip_batch(struct xp_writer_thread *thread)
{
	g_autoptr(GArray) none = g_array_new(FALSE, FALSE, 1);

	xp_runtimes_name(thread->setup.runtimes, &(struct xp_name_request){ none, .rows = none });
}

static uint64_t all_dropped(const struct xp_writer_thread *thread)
{
	return thread->closed_dropped + (thread->writer ? xp_writer_dropped(thread->writer) : 0);
}

static void publish_status(struct xp_writer_thread *thread)
{
	const struct xp_writer *writer = thread->writer;

	g_mutex_lock(&thread->lock);
	thread->status.bytes = thread->closed_bytes + (writer ? xp_writer_bytes(writer) : 0);
	thread->status.dropped = all_dropped(thread);
	thread->status.open_bytes = open_bytes(thread);
	thread->status.needs_segment = !writer;
	g_mutex_unlock(&thread->lock);
}

/* A failure shows as a status that has gone stale. */
static void write_daemon_status(struct xp_writer_thread *thread, struct xp_daemon_status status)
{
	struct stat file;

	status.dropped = all_dropped(thread);
	status.samples -= MIN(status.samples, status.dropped);
	status.disk_bytes = thread->retention.closed_bytes + open_bytes(thread);
	status.fault = thread->fault;
	xp_status_file_write(thread->setup.status_fd, &status);
	if (fstat(thread->setup.status_fd, &file) || file.st_nlink)
		return;
	g_mutex_lock(&thread->lock);
	thread->status.orphaned = true;
	g_mutex_unlock(&thread->lock);
}

static void run_job(void *data, void *user)
{
	g_autofree struct job *job = data;
	struct xp_writer_thread *thread = user;

	switch (job->kind) {
	case BEGIN:
		xp_priority_restore(&thread->setup.priority);
		xp_io_set_patience(PATIENCE_NS);
		return;
	case COMMIT:
		open_first_segment(thread, job->started_unix_ns);
		break;
	case NO_BATCH:
		skip_batch(thread);
		return;
	case DAEMON_STATUS:
		write_daemon_status(thread, *job->status);
		g_free(job->status);
		break;
	case IMAGE:
		xp_image_entries_add(thread->images, job->id, job->image, thread->writer);
		xp_runtimes_number_image(thread->setup.runtimes, job->id, job->image);
		xp_image_put(job->image);
		break;
	case BATCH:
		take_batch(thread, job->batch);
		break;
	}
	publish_status(thread);
}

static void push(struct xp_writer_thread *thread, struct job job)
{
	g_thread_pool_push(thread->writing, g_memdup2(&job, sizeof(job)), NULL);
}

/* The limits may be lower than the last daemon's. */
static void apply_limits(struct xp_writer_thread *thread)
{
	uint64_t before;

	xp_retention_survey(&thread->retention, 0);
	before = thread->retention.closed_bytes;
	make_room(thread);
	if (thread->retention.closed_bytes < before)
		g_async_queue_push(
			thread->warnings,
			g_strdup_printf(
				"removed the oldest %s, to keep within --max-size and --max-age",
				xp_text_size(before - thread->retention.closed_bytes).text));
}

int xp_writer_thread_new(const struct xp_writer_thread_setup *setup,
			 struct xp_writer_thread **result, struct xp_error *err)
{
	struct xp_writer_thread *thread = g_new0(struct xp_writer_thread, 1);
	g_autoptr(GError) failure = NULL;
	int status = 0;

	thread->setup = *setup;
	thread->warnings = g_async_queue_new_full(g_free);
	thread->retention = (struct xp_retention){ xp_store_fd(setup->store), setup->max_bytes,
						   setup->max_age_ns, .cache = setup->cache };
	g_mutex_init(&thread->lock);
	/* A large session takes seconds to measure, which the rings could not wait for. */
	if (setup->settings->is_daemon)
		apply_limits(thread);
	else
		status = begin_segment(thread, &setup->run, err);
	g_clear_pointer(&thread->writer, xp_writer_close);
	if (!status)
		thread->writing = g_thread_pool_new(run_job, thread, 1, TRUE, &failure);
	if (!status && !failure) {
		push(thread, (struct job){ .kind = BEGIN });
		thread->copier = xp_copier_new(setup->cache, &setup->priority, thread->warnings,
					       &failure);
		thread->images = xp_image_entries_new(thread->copier, setup->cache);
	}
	if (failure)
		status = xp_refuse(err, -EAGAIN, "%s; raise the limit with 'ulimit -u'",
				   failure->message);
	if (status)
		xp_writer_thread_free(thread);
	else
		*result = thread;
	return status;
}

void xp_writer_thread_commit(struct xp_writer_thread *thread, uint64_t started_unix_ns)
{
	push(thread, (struct job){ .kind = COMMIT, .started_unix_ns = started_unix_ns });
}

void xp_writer_thread_skip_batch(struct xp_writer_thread *thread)
{
	push(thread, (struct job){ .kind = NO_BATCH });
}

int xp_writer_thread_commit_now(struct xp_writer_thread *thread,
				const struct xp_daemon_status *status, struct xp_error *err)
{
	int result;

	thread->setup.run.started_unix_ns = status->started_unix_ns;
	result = open_segment(thread, err);
	if (result == -ENOSPC || result == -EDQUOT)
		note_failure(thread, err);
	else if (result)
		return result;
	xp_retention_survey(&thread->retention, !result);
	publish_status(thread);
	make_room(thread);
	write_daemon_status(thread, *status);
	return 0;
}

void xp_writer_thread_add_daemon_status(struct xp_writer_thread *thread,
					const struct xp_daemon_status *status)
{
	push(thread,
	     (struct job){ .kind = DAEMON_STATUS, .status = g_memdup2(status, sizeof(*status)) });
}

void xp_writer_thread_add_image(struct xp_writer_thread *thread, uint32_t id,
				struct xp_image *image)
{
	push(thread, (struct job){ .kind = IMAGE, .id = id, .image = xp_image_get(image) });
}

void xp_writer_thread_add_batch(struct xp_writer_thread *thread, struct xp_batch *batch)
{
	push(thread, (struct job){ .kind = BATCH, .batch = batch });
}

void xp_writer_thread_catch_up(struct xp_writer_thread *thread)
{
	while (g_thread_pool_unprocessed(thread->writing) > JOBS_IN_HAND)
		g_usleep(CATCH_UP_US);
}

struct xp_writer_thread_status xp_writer_thread_status(struct xp_writer_thread *thread)
{
	struct xp_writer_thread_status status;

	g_mutex_lock(&thread->lock);
	status = thread->status;
	g_mutex_unlock(&thread->lock);
	return status;
}

char *xp_writer_thread_next_warning(struct xp_writer_thread *thread)
{
	return g_async_queue_try_pop(thread->warnings);
}

void xp_writer_thread_finish(struct xp_writer_thread *thread)
{
	/* In this order: the writing thread gives work to the copier. */
	if (thread->writing)
		g_thread_pool_free(thread->writing, FALSE, TRUE);
	thread->writing = NULL;
	xp_rollup_writer_finish(&thread->rollups, true);
	xp_copier_free(g_steal_pointer(&thread->copier), thread->setup.settings->copying_ns);
	end_segment(thread);
}

void xp_writer_thread_free(struct xp_writer_thread *thread)
{
	if (!thread)
		return;
	xp_writer_thread_finish(thread);
	xp_image_entries_free(thread->images);
	xp_retention_clear(&thread->retention);
	g_free(thread->fault);
	g_async_queue_unref(thread->warnings);
	g_mutex_clear(&thread->lock);
	g_free(thread);
}
