#include "daemon/run/importer.h"

#include "daemon/source/import/import_source.h"
#include "daemon/store/staging.h"
#include "daemon/system/recorded/recorded.h"
#include "libbase/clock.h"
#include "libbase/text.h"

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
	struct xp_recorded_boot boot;
	struct xp_system *system;
	struct xp_pipeline *pipeline;
	struct xp_import_source *source;
	struct xp_flusher flusher; /* not open until the first sample */
	char *description;
	bool failed; /* in writing, and *err says so */
	uint64_t flushed_ns, unflushed;
	uint64_t stack_copy;
};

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

/* Late, because a pipe tells of itself in its first records. */
static int start_writing(struct importer *importer)
{
	const struct xp_manifest *manifest = importer->manifest;
	struct xp_writer_thread_setup setup = {
		.store = importer->staging.store,
		.cache = importer->cache,
		.settings = &xp_record_settings,
		.run = { .description = importer->description = describe(importer),
			 .host = manifest->host ? manifest->host : "[unknown]",
			 .kernel = manifest->release,
			 .machine = manifest->machine },
	};
	int result;

	xp_import_describe_run(manifest, &setup.run);
	importer->stack_copy = setup.run.stack_copy;
	result = xp_flusher_open(&importer->flusher, importer->pipeline, setup, importer->err);
	importer->failed = result;
	if (result)
		return result;
	xp_writer_thread_commit(importer->flusher.writer_thread,
				xp_recorded_boot_unix_ns(&importer->boot, 0));
	importer->flushed_ns = importer->boot.start_ns;
	xp_flusher_start(&importer->flusher, importer->boot.start_ns);
	return 0;
}

/* Unlike a recorder, an import can be run again, so any sample that it drops makes it fail. */
static int check_writing(struct importer *importer)
{
	struct xp_writer_thread *thread = importer->flusher.writer_thread;

	for (char *warning; (warning = xp_writer_thread_next_warning(thread)); g_free(warning)) {
		bool failed = xp_writer_thread_status(thread).failed;

		if (!failed)
			importer->import->notice(warning);
		else if (!importer->failed)
			xp_refuse(importer->err, -EIO, "%s: %.*s", importer->import->dir,
				  (int)strcspn(warning, ";"), warning);
		importer->failed |= failed;
	}
	return importer->failed ? -EIO : 0;
}

static int flush(struct importer *importer, enum xp_flush_kind kind)
{
	struct xp_flusher *flusher = &importer->flusher;
	struct xp_source *source = &importer->source->source;
	uint64_t now_ns = MAX(importer->source->now_ns, flusher->origin_ns);

	source->tally(source, &flusher->totals);
	xp_writer_thread_catch_up(flusher->writer_thread);
	if (xp_flusher_flush(flusher, kind, now_ns,
			     xp_recorded_boot_unix_ns(&importer->boot, now_ns)))
		xp_event_slots_start_segment(importer->source->slots);
	importer->flushed_ns = importer->source->now_ns;
	importer->unflushed = 0;
	return check_writing(importer);
}

static int before_sample(void *user, bool full)
{
	struct importer *importer = user;
	uint64_t now_ns = importer->source->now_ns;
	int result = 0;

	xp_recorded_boot_update(&importer->boot);
	if (!importer->flusher.writer_thread && start_writing(importer))
		return -EIO;
	if (full || now_ns >= importer->flushed_ns + FLUSH_NS ||
	    importer->unflushed >= SAMPLES_PER_FLUSH ||
	    xp_flusher_is_due(&importer->flusher, now_ns))
		result = flush(importer, full ? XP_FLUSH_NEW_SEGMENT : XP_FLUSH_GO_ON);
	importer->unflushed++;
	return result;
}

static int open_parts(struct importer *importer, struct xp_path_history *history)
{
	const struct xp_import *import = importer->import;
	struct xp_data_reader *reader = import->recording->reader;
	int result = xp_staging_open(&importer->staging, import->dir, import->append,
				     importer->err);

	if (result)
		return result;
	if (xp_cache_open(import->dir, import->cache_bytes, &importer->cache, importer->err))
		import->notice(importer->err->message);
	importer->manifest = xp_data_reader_manifest(reader);
	importer->account = xp_data_reader_account(reader);
	importer->boot.recording = import->recording;
	importer->system = xp_recorded_system_new(&importer->boot, &import->search_paths, history);
	importer->pipeline = xp_pipeline_new(&xp_record_settings, importer->system);
	xp_tasks_follow_data(importer->pipeline->tasks);
	xp_pipeline_follow_vms(importer->pipeline, (struct xp_vms_setup){ 0 });
	importer->source = xp_import_source_new(reader, &importer->pipeline->sink, before_sample,
						importer);
	return 0;
}

static void close_parts(struct importer *importer)
{
	xp_flusher_close(&importer->flusher);
	if (importer->source)
		importer->source->source.free(&importer->source->source);
	xp_pipeline_free(importer->pipeline);
	xp_system_free(importer->system);
	xp_cache_close(importer->cache);
	xp_staging_close(&importer->staging);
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
	int result = importer->source->source.drain(&importer->source->source, &why);

	if (result)
		return importer->failed ?
			       result :
			       xp_refuse(importer->err, result, "%s: %s", name, why.message);
	if (!importer->flusher.writer_thread && why_useless(importer))
		return xp_refuse(importer->err, -EBADMSG, "%s: %s, and no sample can be read", name,
				 why_useless(importer));
	xp_recorded_boot_update(&importer->boot);
	if (!importer->flusher.writer_thread)
		result = start_writing(importer);
	/* The runtimes read a recorded process's files as it ends. */
	xp_tasks_forget_all(importer->pipeline->tasks);
	if (!result)
		result = flush(importer,
			       importer->account->incomplete ? XP_FLUSH_CUT_OFF : XP_FLUSH_END);
	if (result)
		return result;
	xp_writer_thread_finish(importer->flusher.writer_thread);
	return check_writing(importer);
}

enum {
	READ_AGAIN = 1
};

/* Returns READ_AGAIN, with nothing stored, if it gave a build ID to a file that was replaced. */
static int attempt(const struct xp_import *import, struct xp_path_history *path_history,
		   struct xp_outcome *outcome, struct xp_error *err)
{
	struct importer *importer = &(struct importer){ import, .err = err };
	int result = open_parts(importer, path_history);

	if (!result)
		result = read_all(importer);
	if (!result && !path_history->complete && path_history->has_changes &&
	    xp_recording_can_rewind(import->recording))
		result = READ_AGAIN;
	if (!result)
		result = xp_staging_publish(&importer->staging, err);
	if (!result) {
		*outcome = xp_flusher_outcome(&importer->flusher);
		outcome->coverage.events[0].info.flags = XP_EVENT_IMPORTED;
		outcome->coverage.event_count = 1;
		outcome->coverage.stack_copy = importer->stack_copy;
	}
	close_parts(importer);
	return result;
}

int xp_import_run(const struct xp_import *import, struct xp_outcome *outcome, struct xp_error *err)
{
	struct xp_path_history history = { 0 };
	int result = attempt(import, &history, outcome, err);

	history.complete = true;
	if (result == READ_AGAIN && !(result = xp_recording_rewind(import->recording, err)))
		result = attempt(import, &history, outcome, err);
	xp_path_history_clear(&history);
	return result;
}
