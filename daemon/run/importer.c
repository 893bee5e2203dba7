#include "daemon/run/importer.h"

#include "daemon/source/import/adapter.h"
#include "daemon/source/import/event_slots.h"
#include "daemon/store/retention.h"
#include "daemon/store/staging.h"
#include "daemon/store/writer_thread.h"
#include "daemon/system/recorded/kernel_parts.h"
#include "libbase/clock.h"
#include "libbase/text.h"
#include "libperf/data/off_cpu.h"

/* Of the recording's time. Loss can be placed no more finely. */
#define FLUSH_NS XP_SECOND

enum {
	SAMPLES_PER_FLUSH = 1 << 16
};

struct importer {
	const struct xp_import *import;
	const struct xp_manifest *manifest;
	const struct xp_data_account *account;
	struct xp_error *err;
	struct xp_staging staging;
	struct xp_cache *cache;
	struct xp_provenance provenance;
	struct xp_path_history *path_history;
	const struct xp_path_history *hindsight;
	struct xp_files *files;
	struct xp_kernel *kernel;
	struct xp_kernel_parts *parts;
	struct xp_pipeline *pipeline;
	struct xp_event_slots *event_slots;
	struct xp_writer_thread *writer_thread; /* NULL until the first sample */
	GArray *no_metrics;
	char *description;
	bool failed; /* in writing, and *err says so */

	/* On the recording's clock. */
	uint64_t start_ns, segment_ns, flushed_ns, now_ns;
	uint64_t unflushed;
	struct xp_tally sum;
	uint64_t stack_copy;
	struct xp_adapted adapted;
};

static void on_image(void *user, uint32_t id, struct xp_image *image)
{
	xp_writer_thread_add_image(((struct importer *)user)->writer_thread, id, image);
}

static char *describe(const struct importer *importer)
{
	const GPtrArray *command = importer->manifest->command;
	g_autofree char **words = g_new0(char *, command->len + 1);

	if (!command->len)
		return g_strdup(importer->import->name);
	memcpy(words, command->pdata, command->len * sizeof(*words));
	words[0] = "perf";
	return xp_text_command_line(words);
}

/* perf counts a command from its exec; whatever else it samples was running already. */
static enum xp_target_kind target_of(const struct xp_manifest *manifest)
{
	uint64_t types = 0;

	for (guint i = 0; i < manifest->events->len; i++) {
		const struct xp_data_event *event = manifest->events->pdata[i];

		if (event->attr.enable_on_exec)
			return XP_TARGET_COMMAND;
		types |= event->attr.sample_type;
	}
	return types & PERF_SAMPLE_CPU ? XP_TARGET_SYSTEM : XP_TARGET_PIDS;
}

/* Late, because a pipe tells of itself in its first records. */
static int start_writing(struct importer *importer)
{
	const struct xp_manifest *manifest = importer->manifest;
	struct xp_writer_thread_setup setup = {
		.store = importer->staging.store,
		.cache = importer->cache,
		.kernel = importer->kernel,
		.run = { .started_unix_ns = xp_provenance_unix_ns(&importer->provenance, 0),
			 .slice_ns = XP_FINE_TIMING.slice_ns,
			 .resolution_ns = XP_FINE_TIMING.resolution_ns,
			 .target = target_of(manifest),
			 .description = importer->description = describe(importer),
			 .host = manifest->host ? manifest->host : "[unknown]",
			 .kernel = manifest->release,
			 .machine = manifest->machine },
		.metrics = importer->no_metrics,
		.daemon_status_fd = -1,
	};
	int result;

	xp_adapt_stacks(manifest, importer->pipeline, &setup.run);
	importer->stack_copy = setup.run.stack_copy;
	result = xp_writer_thread_new(&setup, &importer->writer_thread, importer->err);
	importer->failed = result;
	if (result)
		return result;
	xp_writer_thread_commit(importer->writer_thread);
	importer->start_ns = importer->segment_ns = importer->flushed_ns =
		importer->provenance.start_ns;
	xp_aggregate_start_segment(importer->pipeline->aggregate, importer->start_ns,
				   XP_FINE_TIMING);
	return 0;
}

/* Unlike a recorder, an import can be run again, so any sample that it drops makes it fail. */
static int check_writing(struct importer *importer)
{
	bool failed = xp_writer_thread_status(importer->writer_thread).failed;

	for (char *warning; (warning = xp_writer_thread_next_warning(importer->writer_thread));
	     g_free(warning)) {
		if (!failed)
			importer->import->notice(warning);
		else if (!importer->failed)
			xp_refuse(importer->err, -EIO, "%s: %.*s", importer->import->dir,
				  (int)strcspn(warning, ";"), warning);
		importer->failed |= failed;
	}
	return importer->failed ? -EIO : 0;
}

enum flush {
	GO_ON,
	END_SEGMENT,
	END_IMPORT
};

static int flush(struct importer *importer, enum flush how)
{
	struct xp_pipeline *pipeline = importer->pipeline;
	struct xp_batch *batch = xp_aggregate_take(pipeline->aggregate);
	bool closed = how == END_SEGMENT || (how == END_IMPORT && !importer->account->incomplete);

	if (how == END_IMPORT)
		xp_jit_watches_end(xp_tasks_jit_watches(pipeline->tasks));
	batch->jit_growth = xp_jit_watches_take(xp_tasks_jit_watches(pipeline->tasks));
	batch->origin_ns = importer->start_ns;
	batch->progress.elapsed_ns = importer->now_ns - MIN(importer->now_ns, importer->segment_ns);
	batch->progress.state = closed ? XP_SEGMENT_CLOSED : XP_SEGMENT_OPEN;
	xp_event_slots_fill(importer->event_slots, batch, how == END_IMPORT);
	if (how != GO_ON)
		xp_event_slots_close_segment(importer->event_slots, batch, &importer->sum);
	if (how == END_SEGMENT) {
		importer->segment_ns += batch->progress.elapsed_ns;
		batch->next_segment_unix_ns = xp_provenance_unix_ns(&importer->provenance,
								    importer->segment_ns);
		xp_aggregate_start_segment(pipeline->aggregate, importer->segment_ns,
					   XP_FINE_TIMING);
	}
	importer->flushed_ns = importer->now_ns;
	importer->unflushed = 0;
	xp_writer_thread_catch_up(importer->writer_thread);
	xp_writer_thread_add_batch(importer->writer_thread, batch);
	return check_writing(importer);
}

static int make_room(struct importer *importer, const struct xp_data_event *event)
{
	if (!importer->writer_thread && start_writing(importer))
		return -EIO;
	if (importer->now_ns >= importer->segment_ns + xp_retention_segment_ns(0) ||
	    xp_aggregate_is_full(importer->pipeline->aggregate, false) ||
	    xp_event_slots_slot(importer->event_slots, event, false) == XP_NO_SLOT)
		return flush(importer, END_SEGMENT);
	if (importer->now_ns >= importer->flushed_ns + FLUSH_NS ||
	    importer->unflushed >= SAMPLES_PER_FLUSH)
		return flush(importer, GO_ON);
	return 0;
}

static int on_sample(struct importer *importer, const struct xp_data_event *event,
		     const struct perf_event_attr *attr, const struct xp_record *record)
{
	struct xp_adapted *adapted = &importer->adapted;
	int result = make_room(importer, event);

	if (result)
		return result;
	xp_adapt_sample(attr, xp_off_cpu_is_event(importer->manifest, event), record, adapted);
	if (!record->time_ns)
		adapted->record.time_ns = importer->now_ns;
	xp_pipeline_take(importer->pipeline,
			 &(struct xp_source){ .attr = &adapted->attr,
					      .event = xp_event_slots_slot(importer->event_slots,
									   event, false) },
			 &adapted->record);
	importer->unflushed++;
	return 0;
}

static int on_record(void *user, const struct xp_data_event *event,
		     const struct perf_event_attr *attr, const struct xp_record *record)
{
	struct importer *importer = user;
	struct xp_source source = { .attr = attr, .event = XP_SIDEBAND };

	xp_provenance_update(&importer->provenance);
	importer->now_ns = MAX(importer->now_ns, record->time_ns);
	switch (record->type) {
	case PERF_RECORD_SAMPLE:
		return on_sample(importer, event, attr, record);
	case XP_RECORD_BUILD_ID:
		xp_files_learn(importer->files, record->mapping.path);
		xp_kernel_parts_learn(importer->parts, record->mapping.path);
		return 0;
	case PERF_RECORD_LOST:
	case PERF_RECORD_LOST_SAMPLES:
		xp_event_slots_add_loss(importer->event_slots, event, record);
		return 0;
	case PERF_RECORD_EXIT:
		/* The sums of --off-cpu come last, and need the mappings of tasks that have ended.
		 */
		if (importer->manifest->has_bpf_output)
			return 0;
		break;
	case PERF_RECORD_THROTTLE:
		source.event = xp_event_slots_slot(importer->event_slots, event, true);
		break;
	case PERF_RECORD_MMAP2:
		if (record->misc & PERF_RECORD_MISC_PROC_MAP_PARSE_TIMEOUT)
			xp_event_slots_add_gap(importer->event_slots);
		if ((record->misc & PERF_RECORD_MISC_CPUMODE_MASK) != PERF_RECORD_MISC_KERNEL)
			break;
		xp_kernel_parts_add(importer->parts, &record->mapping);
		return 0;
	default:
		break;
	}
	xp_pipeline_take(importer->pipeline, &source, record);
	return 0;
}

static int open_parts(struct importer *importer)
{
	const struct xp_import *import = importer->import;
	int result = xp_staging_open(&importer->staging, import->dir, import->append,
				     importer->err);

	if (result)
		return result;
	if (xp_cache_open(import->dir, import->cache_bytes, &importer->cache, importer->err))
		import->notice(importer->err->message);
	importer->manifest = xp_data_reader_manifest(import->recording->reader);
	importer->account = xp_data_reader_account(import->recording->reader);
	importer->provenance.recording = import->recording;
	importer->files = xp_files_new(&importer->provenance, &import->search_paths,
				       importer->path_history, importer->hindsight);
	importer->kernel = xp_kernel_new_recorded();
	importer->parts = xp_kernel_parts_new(importer->kernel, &importer->provenance,
					      &import->search_paths);
	importer->pipeline = xp_pipeline_new(importer->kernel, on_image, importer);
	xp_pipeline_replay(importer->pipeline, importer->files);
	importer->event_slots = xp_event_slots_new(import->recording->reader, importer->pipeline);
	importer->no_metrics = g_array_new(FALSE, FALSE, sizeof(struct xp_metric_info));
	return 0;
}

static void close_parts(struct importer *importer)
{
	xp_writer_thread_free(importer->writer_thread);
	xp_event_slots_free(importer->event_slots);
	xp_pipeline_free(importer->pipeline);
	xp_kernel_parts_free(importer->parts);
	xp_kernel_free(importer->kernel);
	xp_files_free(importer->files);
	xp_cache_close(importer->cache);
	xp_staging_close(&importer->staging);
	g_clear_pointer(&importer->no_metrics, g_array_unref);
	g_free(importer->description);
}

/* Why a recording without a sample is not simply an empty profile; or NULL. */
static const char *why_useless(const struct importer *importer)
{
	const GPtrArray *events = importer->manifest->events;

	if (importer->account->incomplete)
		return importer->account->fault.message;
	if (importer->account->bad_samples)
		return "its samples are malformed, or of no known event";
	for (guint i = 0; i < events->len; i++)
		if (((const struct xp_data_event *)events->pdata[i])->attr.sample_period)
			return NULL;
	return events->len ? "it holds only counts, as from 'perf stat record'" :
			     "it tells of no event";
}

static int read_all(struct importer *importer)
{
	const char *name = importer->import->name;
	struct xp_error why;
	int result = xp_data_reader_run(importer->import->recording->reader, on_record, importer,
					&why);

	if (result)
		return importer->failed ?
			       result :
			       xp_refuse(importer->err, result, "%s: %s", name, why.message);
	if (!importer->writer_thread && why_useless(importer))
		return xp_refuse(importer->err, -EBADMSG, "%s: %s, and no sample can be read", name,
				 why_useless(importer));
	xp_provenance_update(&importer->provenance);
	if (!importer->writer_thread)
		result = start_writing(importer);
	if (!result)
		result = flush(importer, END_IMPORT);
	if (result)
		return result;
	xp_writer_thread_finish(importer->writer_thread);
	return check_writing(importer);
}

static void sum_up(const struct importer *importer, struct xp_outcome *outcome)
{
	*outcome = (struct xp_outcome){
		.coverage = { .sum = importer->sum,
			      .events[0].info.flags = XP_EVENT_IMPORTED,
			      .event_count = 1,
			      .stack_copy = importer->stack_copy },
		.elapsed_ns = importer->now_ns - MIN(importer->now_ns, importer->start_ns),
		.bytes = xp_writer_thread_status(importer->writer_thread).bytes,
	};
	memcpy(outcome->coverage.ends, importer->pipeline->ends, sizeof(outcome->coverage.ends));
}

enum {
	READ_AGAIN = 1
};

/* Returns READ_AGAIN, with nothing stored, if it gave a build ID to a file that proved to be
 * followed. */
static int attempt(const struct xp_import *import, struct xp_path_history *path_history,
		   const struct xp_path_history *hindsight, struct xp_outcome *outcome,
		   struct xp_error *err)
{
	g_autofree struct importer *importer = g_new0(struct importer, 1);
	int result;

	importer->import = import;
	importer->err = err;
	importer->path_history = path_history;
	importer->hindsight = hindsight;
	result = open_parts(importer);
	if (!result)
		result = read_all(importer);
	if (!result && !hindsight && xp_path_history_has_changes(path_history) &&
	    xp_recording_can_rewind(import->recording))
		result = READ_AGAIN;
	if (!result)
		result = xp_staging_publish(&importer->staging, err);
	if (!result)
		sum_up(importer, outcome);
	close_parts(importer);
	return result;
}

int xp_import_run(const struct xp_import *import, struct xp_outcome *outcome, struct xp_error *err)
{
	struct xp_path_history *first = xp_path_history_new(), *second = xp_path_history_new();
	int result = attempt(import, first, NULL, outcome, err);

	if (result == READ_AGAIN && !(result = xp_recording_rewind(import->recording, err)))
		result = attempt(import, second, first, outcome, err);
	xp_path_history_free(first);
	xp_path_history_free(second);
	return result;
}
