#include "daemon/scribe.h"

#include "daemon/copier.h"
#include "daemon/jit/names.h"
#include "daemon/kernel_names.h"
#include "daemon/retention.h"
#include "libbase/clock.h"
#include "libbase/io_job.h"
#include "libbase/text.h"
#include "libsession/pulse.h"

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
		PULSE
	} kind;
	uint32_t id;
	struct xp_image *image;
	struct xp_batch *batch;
	struct xp_pulse *pulse;
};

struct xp_scribe {
	struct xp_scribe_setup setup;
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
	struct xp_scribe_status status;
};

static void note_failure(struct xp_scribe *scribe, const struct xp_error *err)
{
	if (!scribe->fault) {
		scribe->fault = g_strdup(err->message);
		g_async_queue_push(
			scribe->warnings,
			g_strdup_printf("%s; samples are dropped until writing works again",
					err->message));
	}
	g_mutex_lock(&scribe->lock);
	scribe->status.failed = true;
	g_mutex_unlock(&scribe->lock);
}

static void note_success(struct xp_scribe *scribe)
{
	if (scribe->fault)
		g_async_queue_push(scribe->warnings, g_strdup("writing works again"));
	g_clear_pointer(&scribe->fault, g_free);
}

static uint64_t open_bytes(const struct xp_scribe *scribe)
{
	return scribe->writer ? xp_writer_footprint(scribe->writer) : 0;
}

static void make_room(struct xp_scribe *scribe)
{
	struct xp_error err;

	if (xp_retention_apply(&scribe->retention, open_bytes(scribe), &err))
		g_async_queue_push(scribe->warnings, g_strdup(err.message));
}

static int begin_segment(struct xp_scribe *scribe, const struct xp_run_info *run,
			 struct xp_error *err)
{
	const struct xp_scribe_setup *setup = &scribe->setup;
	int result = xp_store_begin_segment(setup->store, err);

	if (result >= 0)
		result = xp_writer_open(result, run, setup->events, setup->event_count,
					&scribe->writer, err);
	for (guint i = 0; !result && i < setup->metrics->len; i++)
		xp_writer_add(
			scribe->writer,
			&(struct xp_entry){ .tag = XP_ENTRY_METRIC,
					    .metric = g_array_index(setup->metrics,
								    struct xp_metric_info, i) });
	for (guint i = 0; !result && setup->notes && i < setup->notes->len; i++)
		xp_writer_add(scribe->writer,
			      &(struct xp_entry){
				      .tag = XP_ENTRY_NOTE,
				      .note = g_array_index(setup->notes, struct xp_note, i) });
	return result;
}

static void end_segment(struct xp_scribe *scribe)
{
	if (!scribe->writer)
		return;
	scribe->closed_bytes += xp_writer_bytes(scribe->writer);
	scribe->setup.run.earlier_samples += xp_writer_stored(scribe->writer);
	scribe->closed_dropped += xp_writer_dropped(scribe->writer);
	for (size_t i = 0; i < scribe->setup.event_count; i++)
		scribe->homeless[i] += xp_writer_untold(scribe->writer, i);
	g_clear_pointer(&scribe->writer, xp_writer_close);
}

static void commit_segment(struct xp_scribe *scribe)
{
	struct xp_error err;

	if (xp_store_commit_segment(scribe->setup.store, &err)) {
		note_failure(scribe, &err);
		end_segment(scribe);
	}
}

/* A segment without samples, so that the drops are counted at the time when they happened. */
static int write_gap(struct xp_scribe *scribe, struct xp_error *err)
{
	const struct xp_progress progress = { .elapsed_ns = scribe->setup.run.offset_ns -
							    scribe->gap.offset_ns,
					      .state = XP_SEGMENT_CLOSED };
	g_autoptr(GArray) no_rows = g_array_new(FALSE, FALSE, sizeof(struct xp_row));
	struct xp_tally tallies[XP_MAX_EVENTS] = { 0 };
	int result = begin_segment(scribe, &scribe->gap, err);

	for (size_t i = 0; i < scribe->setup.event_count; i++)
		tallies[i].dropped = scribe->homeless[i];
	if (!result)
		result = xp_writer_flush(scribe->writer, no_rows, tallies,
					 scribe->setup.event_count, &progress, err);
	g_clear_pointer(&scribe->writer, xp_writer_close);
	if (!result)
		result = xp_store_commit_segment(scribe->setup.store, err);
	if (result)
		return result;
	memset(scribe->homeless, 0, sizeof(scribe->homeless));
	scribe->gap = (struct xp_run_info){ 0 };
	return 0;
}

static int open_segment(struct xp_scribe *scribe, struct xp_error *err)
{
	int result = scribe->gap.started_unix_ns ? write_gap(scribe, err) : 0;

	if (!result)
		result = begin_segment(scribe, &scribe->setup.run, err);
	if (!result)
		result = xp_store_commit_segment(scribe->setup.store, err);
	if (!result)
		return 0;
	end_segment(scribe);
	if (!scribe->gap.started_unix_ns)
		scribe->gap = scribe->setup.run;
	return result;
}

static void rotate(struct xp_scribe *scribe, const struct xp_batch *last)
{
	struct xp_error err;

	end_segment(scribe);
	if (last->events)
		scribe->setup.event_count = 0;
	xp_kernel_names_start_segment(scribe->names);
	xp_jit_names_start_segment(scribe->jit_names);
	scribe->setup.run.started_unix_ns = last->next_segment_unix_ns;
	scribe->setup.run.offset_ns += last->progress.elapsed_ns;
	scribe->setup.run.part++;
	if (open_segment(scribe, &err))
		note_failure(scribe, &err);
	if (scribe->writer) {
		memcpy(scribe->carried, scribe->homeless, sizeof(scribe->carried));
		memset(scribe->homeless, 0, sizeof(scribe->homeless));
		xp_retention_survey(&scribe->retention, 1);
	}
}

/* Returns false if its file has not been read yet. A later entry then replaces this one. */
static bool describe_file(struct xp_scribe *scribe, struct xp_image *image,
			  struct xp_image_info *info)
{
	/* Pairs with the store in xp_image_settle(). */
	bool sought = atomic_load(&image->sought);

	/* In each segment: that renews a copy in use, and makes up for one that failed. */
	if (!sought && image->fd >= 0)
		info->identity = xp_copier_take(scribe->copier, image);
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

static void add_image_entry(struct xp_scribe *scribe, const struct xp_image_info *info)
{
	if (scribe->writer)
		xp_writer_add(scribe->writer,
			      &(struct xp_entry){ .tag = XP_ENTRY_IMAGE, .image = *info });
}

static void write_image(struct xp_scribe *scribe, uint32_t id, struct xp_image *image)
{
	struct xp_image_info info = { .id = id, .kind = image->kind, .path = image->path };
	struct xp_entry symbol = { .tag = XP_ENTRY_SYMBOL, .symbol = image->symbol };
	g_autofree char *load = NULL;

	if (!describe_file(scribe, image, &info))
		g_array_append_vals(scribe->unanswered,
				    &(struct job){ .id = id, .image = xp_image_get(image) }, 1);
	if (image->kind == XP_IMAGE_KERNEL || image->kind == XP_IMAGE_MODULE) {
		info.problem = xp_kernel_names_add_image(scribe->names, id, image);
		info.load = load = xp_kernel_names_load_of(scribe->names, image);
	}
	if (image->kind == XP_IMAGE_KERNEL && !image->recorded)
		info.build_id = xp_kernel_names_build_id(scribe->names);
	if (image->generated)
		info.load = xp_jit_names_add_image(scribe->jit_names, id, image);
	add_image_entry(scribe, &info);
	symbol.symbol.image = id;
	if (scribe->writer && image->symbol.name)
		xp_writer_add(scribe->writer, &symbol);
}

/* Before the segment closes, a slow file system gets its time. */
static void write_answered(struct xp_scribe *scribe, bool closing)
{
	if (closing && scribe->unanswered->len)
		xp_io_settle(XP_SECOND);
	for (guint i = scribe->unanswered->len; i-- > 0;) {
		const struct job *job = &g_array_index(scribe->unanswered, struct job, i);
		struct xp_image_info info = { .id = job->id, .path = job->image->path };
		bool answered = describe_file(scribe, job->image, &info);

		if (answered)
			add_image_entry(scribe, &info);
		if (answered || closing)
			g_array_remove_index_fast(scribe->unanswered, i);
	}
}

/* What could not be written are the last rows, with `count` samples. */
static void note_dropped(struct xp_scribe *scribe, const GArray *rows, uint64_t count)
{
	g_mutex_lock(&scribe->lock);
	for (guint i = rows->len; i-- > 0 && count;) {
		const struct xp_row *row = &g_array_index(rows, struct xp_row, i);

		scribe->status.dropped_ends[row->end] += row->count;
		count -= row->count;
	}
	g_mutex_unlock(&scribe->lock);
}

static void write_batch(struct xp_scribe *scribe, struct xp_batch *batch)
{
	struct xp_writer *writer = scribe->writer;
	const GArray *callers = batch->tree.locations;
	uint64_t dropped = xp_writer_dropped(writer);
	struct xp_error err;
	int result;

	for (guint i = 0; batch->events && i < batch->events->len; i++, scribe->setup.event_count++)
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
		xp_kernel_names_save(scribe->names, g_array_index(callers, struct xp_location, i),
				     writer);
	for (guint i = 0; i < batch->rows->len; i++)
		xp_kernel_names_save(scribe->names,
				     g_array_index(batch->rows, struct xp_row, i).leaf, writer);
	for (size_t i = 0; i < scribe->setup.event_count; i++)
		batch->tallies[i].dropped = scribe->carried[i];
	xp_writer_add_tree(writer, &batch->tree);
	result = xp_writer_flush(writer, batch->rows, batch->tallies, scribe->setup.event_count,
				 &batch->progress, &err);
	note_dropped(scribe, batch->rows, xp_writer_dropped(writer) - dropped);
	if (result)
		note_failure(scribe, &err);
	else if (batch->rows->len)
		note_success(scribe);
	/* Someone has deleted the segment, and perhaps the rest. */
	if (result == -ENOENT) {
		end_segment(scribe);
		xp_retention_clear(&scribe->retention);
	}
}

static void drop_batch(struct xp_scribe *scribe, const struct xp_batch *batch)
{
	for (guint i = 0; i < batch->rows->len; i++) {
		const struct xp_row *row = &g_array_index(batch->rows, struct xp_row, i);

		scribe->homeless[row->event] += row->count;
		scribe->closed_dropped += row->count;
	}
	note_dropped(scribe, batch->rows, UINT64_MAX);
}

static void publish_status(struct xp_scribe *scribe)
{
	const struct xp_writer *writer = scribe->writer;

	g_mutex_lock(&scribe->lock);
	scribe->status.bytes = scribe->closed_bytes + (writer ? xp_writer_bytes(writer) : 0);
	scribe->status.dropped = scribe->closed_dropped + (writer ? xp_writer_dropped(writer) : 0);
	scribe->status.open_bytes = open_bytes(scribe);
	scribe->status.needs_segment = !writer;
	g_mutex_unlock(&scribe->lock);
}

/* A failure shows as a status that has gone stale. */
static void write_pulse(struct xp_scribe *scribe, struct xp_pulse pulse)
{
	struct stat file;

	pulse.dropped = scribe->closed_dropped +
			(scribe->writer ? xp_writer_dropped(scribe->writer) : 0);
	pulse.samples -= MIN(pulse.samples, pulse.dropped);
	pulse.disk_bytes = scribe->retention.closed_bytes + open_bytes(scribe);
	pulse.fault = scribe->fault;
	xp_pulse_write(scribe->setup.pulse_fd, &pulse);
	if (fstat(scribe->setup.pulse_fd, &file) || file.st_nlink)
		return;
	g_mutex_lock(&scribe->lock);
	scribe->status.orphaned = true;
	g_mutex_unlock(&scribe->lock);
}

static void run_job(void *data, void *user)
{
	g_autofree struct job *job = data;
	struct xp_scribe *scribe = user;

	switch (job->kind) {
	case BEGIN:
		xp_priority_restore(&scribe->setup.priority);
		xp_io_set_patience(PATIENCE_NS);
		return;
	case COMMIT:
		commit_segment(scribe);
		xp_retention_survey(&scribe->retention, 1);
		break;
	case PULSE:
		write_pulse(scribe, *job->pulse);
		g_free(job->pulse);
		break;
	case IMAGE:
		write_image(scribe, job->id, job->image);
		xp_image_put(job->image);
		break;
	case BATCH:
		write_answered(scribe, job->batch->progress.state == XP_SEGMENT_CLOSED);
		xp_jit_names_save(scribe->jit_names, job->batch, scribe->writer);
		if (scribe->writer)
			write_batch(scribe, job->batch);
		else
			drop_batch(scribe, job->batch);
		if (job->batch->next_segment_unix_ns)
			rotate(scribe, job->batch);
		make_room(scribe);
		xp_batch_free(job->batch);
		break;
	}
	publish_status(scribe);
}

static void push(struct xp_scribe *scribe, struct job job)
{
	g_thread_pool_push(scribe->writing, g_memdup2(&job, sizeof(job)), NULL);
}

static void put_image_of(void *job)
{
	xp_image_put(((struct job *)job)->image);
}

/* They may be lower than the last daemon's. */
static void apply_limits(struct xp_scribe *scribe)
{
	uint64_t before;

	xp_retention_survey(&scribe->retention, 0);
	before = scribe->retention.closed_bytes;
	make_room(scribe);
	if (scribe->retention.closed_bytes < before)
		g_async_queue_push(
			scribe->warnings,
			g_strdup_printf(
				"removed the oldest %s, to keep within --max-size and --max-age",
				xp_text_size(before - scribe->retention.closed_bytes).text));
}

int xp_scribe_new(const struct xp_scribe_setup *setup, struct xp_scribe **result,
		  struct xp_error *err)
{
	struct xp_scribe *scribe = g_new0(struct xp_scribe, 1);
	g_autoptr(GError) failure = NULL;
	int status = 0;

	scribe->setup = *setup;
	scribe->warnings = g_async_queue_new_full(g_free);
	scribe->names = xp_kernel_names_new(setup->kernel, setup->cache);
	scribe->jit_names = xp_jit_names_new();
	scribe->unanswered = g_array_new(FALSE, FALSE, sizeof(struct job));
	g_array_set_clear_func(scribe->unanswered, put_image_of);
	scribe->retention = (struct xp_retention){ .dir_fd = xp_store_fd(setup->store),
						   .max_bytes = setup->max_bytes,
						   .max_age_ns = setup->max_age_ns,
						   .cache = setup->cache };
	g_mutex_init(&scribe->lock);
	/* A large session takes seconds to measure, which the rings could not wait for. */
	if (setup->pulse_fd >= 0)
		apply_limits(scribe);
	else
		status = begin_segment(scribe, &setup->run, err);
	if (!status)
		scribe->writing = g_thread_pool_new(run_job, scribe, 1, TRUE, &failure);
	if (!status && !failure) {
		push(scribe, (struct job){ .kind = BEGIN });
		scribe->copier = xp_copier_new(setup->cache, &setup->priority, scribe->warnings,
					       &failure);
	}
	if (failure)
		status = xp_refuse(err, -EAGAIN, "%s; raise the limit with 'ulimit -u'",
				   failure->message);
	if (status)
		xp_scribe_free(scribe);
	else
		*result = scribe;
	return status;
}

void xp_scribe_commit(struct xp_scribe *scribe)
{
	push(scribe, (struct job){ .kind = COMMIT });
}

int xp_scribe_commit_now(struct xp_scribe *scribe, uint64_t started_unix_ns,
			 const struct xp_pulse *pulse, struct xp_error *err)
{
	int result;

	scribe->setup.run.started_unix_ns = started_unix_ns;
	result = open_segment(scribe, err);
	if (result == -ENOSPC || result == -EDQUOT)
		note_failure(scribe, err);
	else if (result)
		return result;
	xp_retention_survey(&scribe->retention, !result);
	publish_status(scribe);
	make_room(scribe);
	write_pulse(scribe, *pulse);
	return 0;
}

void xp_scribe_add_pulse(struct xp_scribe *scribe, const struct xp_pulse *pulse)
{
	push(scribe, (struct job){ .kind = PULSE, .pulse = g_memdup2(pulse, sizeof(*pulse)) });
}

void xp_scribe_add_image(struct xp_scribe *scribe, uint32_t id, struct xp_image *image)
{
	push(scribe, (struct job){ .kind = IMAGE, .id = id, .image = xp_image_get(image) });
}

void xp_scribe_add_batch(struct xp_scribe *scribe, struct xp_batch *batch)
{
	push(scribe, (struct job){ .kind = BATCH, .batch = batch });
}

void xp_scribe_catch_up(struct xp_scribe *scribe)
{
	while (g_thread_pool_unprocessed(scribe->writing) > JOBS_IN_HAND)
		g_usleep(CATCH_UP_US);
}

struct xp_scribe_status xp_scribe_status(struct xp_scribe *scribe)
{
	struct xp_scribe_status status;

	g_mutex_lock(&scribe->lock);
	status = scribe->status;
	g_mutex_unlock(&scribe->lock);
	return status;
}

char *xp_scribe_next_warning(struct xp_scribe *scribe)
{
	return g_async_queue_try_pop(scribe->warnings);
}

void xp_scribe_finish(struct xp_scribe *scribe)
{
	/* In this order: the writing thread gives work to the copier. */
	if (scribe->writing)
		g_thread_pool_free(scribe->writing, FALSE, TRUE);
	scribe->writing = NULL;
	xp_copier_free(g_steal_pointer(&scribe->copier),
		       scribe->setup.pulse_fd >= 0 ? DAEMON_COPIES_NS : UINT64_MAX);
	end_segment(scribe);
}

void xp_scribe_free(struct xp_scribe *scribe)
{
	if (!scribe)
		return;
	xp_scribe_finish(scribe);
	xp_kernel_names_free(scribe->names);
	g_array_unref(scribe->unanswered);
	xp_jit_names_free(scribe->jit_names);
	xp_retention_clear(&scribe->retention);
	g_free(scribe->fault);
	g_async_queue_unref(scribe->warnings);
	g_mutex_clear(&scribe->lock);
	g_free(scribe);
}
