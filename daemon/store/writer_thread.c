#include "daemon/store/writer_thread.h"

#include "daemon/stack/runtime/jit/names.h"
#include "daemon/store/copier.h"
#include "daemon/store/kernel_names.h"
#include "daemon/store/retention.h"
#include "libbase/clock.h"
#include "libbase/io_job.h"
#include "libbase/text.h"
#include "libsession/status_file.h"
#include "libsession/summarizer.h"

/* Samples must be on disk within a second, whatever becomes of their binaries. */
#define PATIENCE_NS (100 * XP_MS)
/* For how long a daemon that stops goes on copying. */
#define DAEMON_COPIES_NS (15 * XP_SECOND)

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
		DAEMON_STATUS
	} kind;
	uint32_t id;
	struct xp_image *image;
	struct xp_batch *batch;
	struct xp_daemon_status *daemon_status;
};

struct xp_writer_thread {
	struct xp_writer_thread_setup setup;
	GThreadPool *writing; /* of one thread, so jobs keep their order */
	struct xp_copier *copier;
	GAsyncQueue *warnings;

	/* The writing thread's. */
	struct xp_writer *writer; /* NULL if the segment could not be started */
	struct xp_kernel_names *names;
	struct xp_jit_names *jit_names;
	struct xp_retention retention;
	GArray *unanswered; /* struct job: the images of this segment that are not identified yet */
	char *fault;	    /* why writing fails now, or NULL */
	uint64_t closed_bytes, closed_dropped;
	uint64_t homeless[XP_MAX_EVENTS]; /* dropped samples that no segment tells of yet */
	uint64_t carried[XP_MAX_EVENTS];  /* the same, as this segment will record them */
	struct xp_run_info gap; /* from which on no segment could be started; zeros if one could */

	GMutex lock;
	struct xp_writer_thread_status status;
};

static void note_failure(struct xp_writer_thread *writer_thread, const struct xp_error *err)
{
	if (!writer_thread->fault) {
		writer_thread->fault = g_strdup(err->message);
		g_async_queue_push(
			writer_thread->warnings,
			g_strdup_printf("%s; samples are dropped until writing works again",
					err->message));
	}
	g_mutex_lock(&writer_thread->lock);
	writer_thread->status.failed = true;
	g_mutex_unlock(&writer_thread->lock);
}

static void note_success(struct xp_writer_thread *writer_thread)
{
	if (writer_thread->fault)
		g_async_queue_push(writer_thread->warnings, g_strdup("writing works again"));
	g_clear_pointer(&writer_thread->fault, g_free);
}

static uint64_t open_bytes(const struct xp_writer_thread *writer_thread)
{
	return writer_thread->writer ? xp_writer_footprint(writer_thread->writer) : 0;
}

static void make_room(struct xp_writer_thread *writer_thread)
{
	struct xp_error err;

	if (xp_retention_apply(&writer_thread->retention, open_bytes(writer_thread), &err))
		g_async_queue_push(writer_thread->warnings, g_strdup(err.message));
}

static int begin_segment(struct xp_writer_thread *writer_thread, const struct xp_run_info *run,
			 struct xp_error *err)
{
	const struct xp_writer_thread_setup *setup = &writer_thread->setup;
	int result = xp_store_begin_segment(setup->store, err);

	if (result >= 0)
		result = xp_writer_open(result, run, setup->events, setup->event_count,
					&writer_thread->writer, err);
	for (guint i = 0; !result && i < setup->metrics->len; i++)
		xp_writer_add(
			writer_thread->writer,
			&(struct xp_entry){ .tag = XP_ENTRY_METRIC,
					    .metric = g_array_index(setup->metrics,
								    struct xp_metric_info, i) });
	for (guint i = 0; !result && setup->notes && i < setup->notes->len; i++)
		xp_writer_add(writer_thread->writer,
			      &(struct xp_entry){
				      .tag = XP_ENTRY_NOTE,
				      .note = g_array_index(setup->notes, struct xp_note, i) });
	return result;
}

static void end_segment(struct xp_writer_thread *writer_thread)
{
	if (!writer_thread->writer)
		return;
	writer_thread->closed_bytes += xp_writer_bytes(writer_thread->writer);
	writer_thread->setup.run.earlier_samples += xp_writer_stored(writer_thread->writer);
	writer_thread->closed_dropped += xp_writer_dropped(writer_thread->writer);
	for (size_t i = 0; i < writer_thread->setup.event_count; i++)
		writer_thread->homeless[i] += xp_writer_untold(writer_thread->writer, i);
	g_clear_pointer(&writer_thread->writer, xp_writer_close);
}

static void commit_segment(struct xp_writer_thread *writer_thread)
{
	struct xp_error err;

	if (xp_store_commit_segment(writer_thread->setup.store, &err)) {
		note_failure(writer_thread, &err);
		end_segment(writer_thread);
	}
}

/* A segment without samples, so that the drops are counted at the time when they happened. */
static int write_gap(struct xp_writer_thread *writer_thread, struct xp_error *err)
{
	const struct xp_progress progress = { .elapsed_ns = writer_thread->setup.run.offset_ns -
							    writer_thread->gap.offset_ns,
					      .state = XP_SEGMENT_CLOSED };
	g_autoptr(GArray) no_rows = g_array_new(FALSE, FALSE, sizeof(struct xp_row));
	struct xp_tally tallies[XP_MAX_EVENTS] = { 0 };
	int result = begin_segment(writer_thread, &writer_thread->gap, err);

	for (size_t i = 0; i < writer_thread->setup.event_count; i++)
		tallies[i].dropped = writer_thread->homeless[i];
	if (!result)
		result = xp_writer_flush(writer_thread->writer, no_rows, tallies,
					 writer_thread->setup.event_count, &progress, err);
	g_clear_pointer(&writer_thread->writer, xp_writer_close);
	if (!result)
		result = xp_store_commit_segment(writer_thread->setup.store, err);
	if (result)
		return result;
	memset(writer_thread->homeless, 0, sizeof(writer_thread->homeless));
	writer_thread->gap = (struct xp_run_info){ 0 };
	return 0;
}

static int open_segment(struct xp_writer_thread *writer_thread, struct xp_error *err)
{
	int result = writer_thread->gap.started_unix_ns ? write_gap(writer_thread, err) : 0;

	if (!result)
		result = begin_segment(writer_thread, &writer_thread->setup.run, err);
	if (!result)
		result = xp_store_commit_segment(writer_thread->setup.store, err);
	if (!result)
		return 0;
	end_segment(writer_thread);
	if (!writer_thread->gap.started_unix_ns)
		writer_thread->gap = writer_thread->setup.run;
	return result;
}

static void rotate(struct xp_writer_thread *writer_thread, const struct xp_batch *last)
{
	struct xp_error err;
	bool was_written = writer_thread->writer;

	end_segment(writer_thread);
	if (was_written)
		xp_summaries_write(xp_store_fd(writer_thread->setup.store),
				   &writer_thread->setup.run,
				   writer_thread->setup.run.earlier_samples);
	if (last->events)
		writer_thread->setup.event_count = 0;
	xp_kernel_names_start_segment(writer_thread->names);
	xp_jit_names_start_segment(writer_thread->jit_names);
	writer_thread->setup.run.started_unix_ns = last->next_segment_unix_ns;
	writer_thread->setup.run.offset_ns += last->progress.elapsed_ns;
	writer_thread->setup.run.part++;
	if (open_segment(writer_thread, &err))
		note_failure(writer_thread, &err);
	if (writer_thread->writer) {
		memcpy(writer_thread->carried, writer_thread->homeless,
		       sizeof(writer_thread->carried));
		memset(writer_thread->homeless, 0, sizeof(writer_thread->homeless));
		xp_retention_survey(&writer_thread->retention, 1);
	}
}

/* Returns false if its file has not been read yet. A later entry then replaces this one. */
static bool describe_file(struct xp_writer_thread *writer_thread, struct xp_image *image,
			  struct xp_image_info *info)
{
	/* Pairs with the store in xp_image_settle(). */
	bool sought = atomic_load(&image->sought);

	/* In each segment: that renews a copy in use, and makes up for one that failed. */
	if (!sought && image->fd >= 0)
		info->identity = xp_copier_take(writer_thread->copier, image);
	if (sought || (image->fd >= 0 && !info->identity)) {
		info->problem = "its file system did not answer";
		return false;
	}
	info->size = (uint64_t)image->status.st_size;
	info->modified_unix_ns = xp_timespec_ns(image->status.st_mtim);
	info->build_id = image->build_id;
	info->problem = info->identity && !*info->identity ?
				"it was overwritten or touched before the collector could read it" :
				image->problem;
	return true;
}

static void add_image_entry(struct xp_writer_thread *writer_thread,
			    const struct xp_image_info *info)
{
	if (writer_thread->writer)
		xp_writer_add(writer_thread->writer,
			      &(struct xp_entry){ .tag = XP_ENTRY_IMAGE, .image = *info });
}

static void write_image(struct xp_writer_thread *writer_thread, uint32_t id, struct xp_image *image)
{
	struct xp_image_info info = { .id = id, .kind = image->kind, .path = image->path };
	struct xp_entry symbol = { .tag = XP_ENTRY_SYMBOL, .symbol = image->symbol };
	g_autofree char *load = NULL;

	if (!describe_file(writer_thread, image, &info))
		g_array_append_vals(writer_thread->unanswered,
				    &(struct job){ .id = id, .image = xp_image_get(image) }, 1);
	if (image->kind == XP_IMAGE_KERNEL || image->kind == XP_IMAGE_MODULE) {
		info.problem = xp_kernel_names_add_image(writer_thread->names, id, image);
		info.load = load = xp_kernel_names_load_of(writer_thread->names, image);
	}
	if (image->kind == XP_IMAGE_KERNEL && !image->recorded)
		info.build_id = xp_kernel_names_build_id(writer_thread->names);
	if (image->generated)
		info.load = xp_jit_names_add_image(writer_thread->jit_names, id, image);
	add_image_entry(writer_thread, &info);
	symbol.symbol.image = id;
	if (writer_thread->writer && image->symbol.name)
		xp_writer_add(writer_thread->writer, &symbol);
}

/* Before the segment closes, a slow file system gets its time. */
static void write_answered(struct xp_writer_thread *writer_thread, bool closing)
{
	if (closing && writer_thread->unanswered->len)
		xp_io_settle(XP_SECOND);
	for (guint i = writer_thread->unanswered->len; i-- > 0;) {
		const struct job *job = &g_array_index(writer_thread->unanswered, struct job, i);
		struct xp_image_info info = { .id = job->id, .path = job->image->path };
		bool answered = describe_file(writer_thread, job->image, &info);

		if (answered)
			add_image_entry(writer_thread, &info);
		if (answered || closing)
			g_array_remove_index_fast(writer_thread->unanswered, i);
	}
}

/* What could not be written are the last rows, with `count` samples. */
static void note_dropped(struct xp_writer_thread *writer_thread, const GArray *rows, uint64_t count)
{
	g_mutex_lock(&writer_thread->lock);
	for (guint i = rows->len; i-- > 0 && count;) {
		const struct xp_row *row = &g_array_index(rows, struct xp_row, i);

		writer_thread->status.dropped_ends[row->end] += row->count;
		count -= row->count;
	}
	g_mutex_unlock(&writer_thread->lock);
}

static void write_batch(struct xp_writer_thread *writer_thread, struct xp_batch *batch)
{
	struct xp_writer *writer = writer_thread->writer;
	const GArray *callers = batch->tree.locations;
	uint64_t dropped = xp_writer_dropped(writer);
	struct xp_error err;
	int result;

	for (guint i = 0; batch->events && i < batch->events->len;
	     i++, writer_thread->setup.event_count++)
		xp_writer_add(writer, &(struct xp_entry){
					      .tag = XP_ENTRY_EVENT,
					      .event = g_array_index(batch->events,
								     struct xp_event_info, i) });
	for (guint i = 0; i < batch->contexts->len; i++) {
		const struct xp_batch_context *context = &g_array_index(batch->contexts,
									struct xp_batch_context, i);
		struct xp_entry entry = { .tag = XP_ENTRY_CONTEXT, .context = context->info };

		entry.context.command = context->command;
		entry.context.thread_name = context->thread_name;
		xp_writer_add(writer, &entry);
	}
	for (guint i = 0; i < callers->len; i++)
		xp_kernel_names_save(writer_thread->names,
				     g_array_index(callers, struct xp_location, i), writer);
	for (guint i = 0; i < batch->rows->len; i++)
		xp_kernel_names_save(writer_thread->names,
				     g_array_index(batch->rows, struct xp_row, i).leaf, writer);
	for (size_t i = 0; i < writer_thread->setup.event_count; i++)
		batch->tallies[i].dropped = writer_thread->carried[i];
	xp_writer_add_tree(writer, &batch->tree);
	result = xp_writer_flush(writer, batch->rows, batch->tallies,
				 writer_thread->setup.event_count, &batch->progress, &err);
	note_dropped(writer_thread, batch->rows, xp_writer_dropped(writer) - dropped);
	if (result)
		note_failure(writer_thread, &err);
	else if (batch->rows->len)
		note_success(writer_thread);
	/* Someone has deleted the segment, and perhaps the rest. */
	if (result == -ENOENT) {
		end_segment(writer_thread);
		xp_retention_clear(&writer_thread->retention);
	}
}

static void drop_batch(struct xp_writer_thread *writer_thread, const struct xp_batch *batch)
{
	for (guint i = 0; i < batch->rows->len; i++) {
		const struct xp_row *row = &g_array_index(batch->rows, struct xp_row, i);

		writer_thread->homeless[row->event] += row->count;
		writer_thread->closed_dropped += row->count;
	}
	note_dropped(writer_thread, batch->rows, UINT64_MAX);
}

static void publish_status(struct xp_writer_thread *writer_thread)
{
	const struct xp_writer *writer = writer_thread->writer;

	g_mutex_lock(&writer_thread->lock);
	writer_thread->status.bytes = writer_thread->closed_bytes +
				      (writer ? xp_writer_bytes(writer) : 0);
	writer_thread->status.dropped = writer_thread->closed_dropped +
					(writer ? xp_writer_dropped(writer) : 0);
	writer_thread->status.open_bytes = open_bytes(writer_thread);
	writer_thread->status.needs_segment = !writer;
	g_mutex_unlock(&writer_thread->lock);
}

/* A failure shows as a status that has gone stale. */
static void write_daemon_status(struct xp_writer_thread *writer_thread,
				struct xp_daemon_status daemon_status)
{
	struct stat file;

	daemon_status.dropped = writer_thread->closed_dropped +
				(writer_thread->writer ? xp_writer_dropped(writer_thread->writer) :
							 0);
	daemon_status.samples -= MIN(daemon_status.samples, daemon_status.dropped);
	daemon_status.disk_bytes = writer_thread->retention.closed_bytes +
				   open_bytes(writer_thread);
	daemon_status.fault = writer_thread->fault;
	xp_status_file_write(writer_thread->setup.daemon_status_fd, &daemon_status);
	if (fstat(writer_thread->setup.daemon_status_fd, &file) || file.st_nlink)
		return;
	g_mutex_lock(&writer_thread->lock);
	writer_thread->status.orphaned = true;
	g_mutex_unlock(&writer_thread->lock);
}

static void run_job(void *data, void *user)
{
	g_autofree struct job *job = data;
	struct xp_writer_thread *writer_thread = user;

	switch (job->kind) {
	case BEGIN:
		xp_priority_restore(&writer_thread->setup.priority);
		xp_io_set_patience(PATIENCE_NS);
		return;
	case COMMIT:
		commit_segment(writer_thread);
		xp_retention_survey(&writer_thread->retention, 1);
		break;
	case DAEMON_STATUS:
		write_daemon_status(writer_thread, *job->daemon_status);
		g_free(job->daemon_status);
		break;
	case IMAGE:
		write_image(writer_thread, job->id, job->image);
		xp_image_put(job->image);
		break;
	case BATCH:
		write_answered(writer_thread, job->batch->progress.state == XP_SEGMENT_CLOSED);
		xp_jit_names_save(writer_thread->jit_names, job->batch, writer_thread->writer);
		if (writer_thread->writer)
			write_batch(writer_thread, job->batch);
		else
			drop_batch(writer_thread, job->batch);
		if (job->batch->next_segment_unix_ns)
			rotate(writer_thread, job->batch);
		make_room(writer_thread);
		xp_batch_free(job->batch);
		break;
	}
	publish_status(writer_thread);
}

static void push(struct xp_writer_thread *writer_thread, struct job job)
{
	g_thread_pool_push(writer_thread->writing, g_memdup2(&job, sizeof(job)), NULL);
}

static void put_image_of(void *job)
{
	xp_image_put(((struct job *)job)->image);
}

/* They may be lower than the last daemon's. */
static void apply_limits(struct xp_writer_thread *writer_thread)
{
	uint64_t before;

	xp_retention_survey(&writer_thread->retention, 0);
	before = writer_thread->retention.closed_bytes;
	make_room(writer_thread);
	if (writer_thread->retention.closed_bytes < before)
		g_async_queue_push(
			writer_thread->warnings,
			g_strdup_printf(
				"removed the oldest %s, to keep within --max-size and --max-age",
				xp_text_size(before - writer_thread->retention.closed_bytes).text));
}

int xp_writer_thread_new(const struct xp_writer_thread_setup *setup,
			 struct xp_writer_thread **result, struct xp_error *err)
{
	struct xp_writer_thread *writer_thread = g_new0(struct xp_writer_thread, 1);
	g_autoptr(GError) failure = NULL;
	int status = 0;

	writer_thread->setup = *setup;
	writer_thread->warnings = g_async_queue_new_full(g_free);
	writer_thread->names = xp_kernel_names_new(setup->kernel, setup->cache);
	writer_thread->jit_names = xp_jit_names_new();
	writer_thread->unanswered = g_array_new(FALSE, FALSE, sizeof(struct job));
	g_array_set_clear_func(writer_thread->unanswered, put_image_of);
	writer_thread->retention = (struct xp_retention){ .dir_fd = xp_store_fd(setup->store),
							  .max_bytes = setup->max_bytes,
							  .max_age_ns = setup->max_age_ns,
							  .cache = setup->cache };
	g_mutex_init(&writer_thread->lock);
	/* A large session takes seconds to measure, which the rings could not wait for. */
	if (setup->daemon_status_fd >= 0)
		apply_limits(writer_thread);
	else
		status = begin_segment(writer_thread, &setup->run, err);
	if (!status)
		writer_thread->writing = g_thread_pool_new(run_job, writer_thread, 1, TRUE,
							   &failure);
	if (!status && !failure) {
		push(writer_thread, (struct job){ .kind = BEGIN });
		writer_thread->copier = xp_copier_new(setup->cache, &setup->priority,
						      writer_thread->warnings, &failure);
	}
	if (failure)
		status = xp_refuse(err, -EAGAIN, "%s; raise the limit with 'ulimit -u'",
				   failure->message);
	if (status)
		xp_writer_thread_free(writer_thread);
	else
		*result = writer_thread;
	return status;
}

void xp_writer_thread_commit(struct xp_writer_thread *writer_thread)
{
	push(writer_thread, (struct job){ .kind = COMMIT });
}

int xp_writer_thread_commit_now(struct xp_writer_thread *writer_thread, uint64_t started_unix_ns,
				const struct xp_daemon_status *daemon_status, struct xp_error *err)
{
	int result;

	writer_thread->setup.run.started_unix_ns = started_unix_ns;
	result = open_segment(writer_thread, err);
	if (result == -ENOSPC || result == -EDQUOT)
		note_failure(writer_thread, err);
	else if (result)
		return result;
	xp_retention_survey(&writer_thread->retention, !result);
	publish_status(writer_thread);
	make_room(writer_thread);
	write_daemon_status(writer_thread, *daemon_status);
	return 0;
}

void xp_writer_thread_add_daemon_status(struct xp_writer_thread *writer_thread,
					const struct xp_daemon_status *daemon_status)
{
	push(writer_thread,
	     (struct job){ .kind = DAEMON_STATUS,
			   .daemon_status = g_memdup2(daemon_status, sizeof(*daemon_status)) });
}

void xp_writer_thread_add_image(struct xp_writer_thread *writer_thread, uint32_t id,
				struct xp_image *image)
{
	push(writer_thread, (struct job){ .kind = IMAGE, .id = id, .image = xp_image_get(image) });
}

void xp_writer_thread_add_batch(struct xp_writer_thread *writer_thread, struct xp_batch *batch)
{
	push(writer_thread, (struct job){ .kind = BATCH, .batch = batch });
}

void xp_writer_thread_catch_up(struct xp_writer_thread *writer_thread)
{
	while (g_thread_pool_unprocessed(writer_thread->writing) > JOBS_IN_HAND)
		g_usleep(CATCH_UP_US);
}

struct xp_writer_thread_status xp_writer_thread_status(struct xp_writer_thread *writer_thread)
{
	struct xp_writer_thread_status status;

	g_mutex_lock(&writer_thread->lock);
	status = writer_thread->status;
	g_mutex_unlock(&writer_thread->lock);
	return status;
}

char *xp_writer_thread_next_warning(struct xp_writer_thread *writer_thread)
{
	return g_async_queue_try_pop(writer_thread->warnings);
}

void xp_writer_thread_finish(struct xp_writer_thread *writer_thread)
{
	/* In this order: the writing thread gives work to the copier. */
	if (writer_thread->writing)
		g_thread_pool_free(writer_thread->writing, FALSE, TRUE);
	writer_thread->writing = NULL;
	xp_copier_free(g_steal_pointer(&writer_thread->copier),
		       writer_thread->setup.daemon_status_fd >= 0 ? DAEMON_COPIES_NS : UINT64_MAX);
	end_segment(writer_thread);
}

void xp_writer_thread_free(struct xp_writer_thread *writer_thread)
{
	if (!writer_thread)
		return;
	xp_writer_thread_finish(writer_thread);
	xp_kernel_names_free(writer_thread->names);
	g_array_unref(writer_thread->unanswered);
	xp_jit_names_free(writer_thread->jit_names);
	xp_retention_clear(&writer_thread->retention);
	g_free(writer_thread->fault);
	g_async_queue_unref(writer_thread->warnings);
	g_mutex_clear(&writer_thread->lock);
	g_free(writer_thread);
}
