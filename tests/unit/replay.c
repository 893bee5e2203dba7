#include "tests/unit/replay.h"

#include <check.h>
#include <inttypes.h>

const struct xp_event_info replay_events[] = {
	{ CLOCK_EVENT, .flags = XP_EVENT_NANOSECONDS, .period = 1, .name = "clock" },
	{ WAIT_EVENT, .flags = XP_EVENT_NANOSECONDS | XP_EVENT_WAITS, .period = 1, .name = "wait" },
};

struct xp_pipeline *pipeline;

static struct xp_recording recording;
static struct xp_recorded_boot boot;
static struct xp_path_history history;
static struct xp_system *recorded;

/* What the batches have told so far, each by its number. */
static GPtrArray *images, *threads;
static GArray *locations, *nodes;
static GString *text;

/* A pipe of perf's that holds nothing but its header. */
static int64_t read_header(void *user G_GNUC_UNUSED, uint64_t offset, void *to, size_t size)
{
	static const uint64_t header[] = { 0x32454c4946524550, XP_PIPE_HEADER_BYTES };

	size = MIN(size, sizeof(header) - offset);
	memcpy(to, (const char *)header + offset, size);
	return (int64_t)size;
}

static void add_image(void *user G_GNUC_UNUSED, uint32_t id, struct xp_image *image)
{
	ck_assert_uint_eq(id, images->len);
	g_ptr_array_add(images, g_path_get_basename(image->path));
}

static void begin(const struct xp_settings *settings, const struct xp_process_reader *processes,
		  const struct xp_stack_watcher *watcher)
{
	static const struct xp_bytes bytes = { read_header, NULL };
	static char *const no_dirs[] = { NULL };
	static const struct xp_search_paths nowhere = { NULL, no_dirs, "/nonexistent" };

	ck_assert_int_eq(xp_data_reader_open(&bytes, 0, &recording.reader, NULL), 0);
	boot = (struct xp_recorded_boot){ .recording = &recording };
	history = (struct xp_path_history){ 0 };
	recorded = xp_recorded_system_new(&boot, &nowhere, &history);
	recorded->processes = processes;
	recorded->watcher = watcher;
	pipeline = xp_pipeline_new(settings, recorded);
	for (size_t i = 0; i < G_N_ELEMENTS(replay_events); i++)
		xp_pipeline_add_event(pipeline, &replay_events[i], true);
	xp_pipeline_start(pipeline, 0, (struct xp_thread_scope){ 0 });
	xp_aggregate_start_segment(pipeline->aggregate, START_NS, add_image, NULL);
	images = g_ptr_array_new_with_free_func(g_free);
	threads = g_ptr_array_new_with_free_func(g_free);
	locations = g_array_new(FALSE, TRUE, sizeof(struct xp_location));
	nodes = g_array_set_size(g_array_new(FALSE, TRUE, sizeof(struct xp_node)), 1);
	text = g_string_new(NULL);
}

void replay_begin(const struct xp_settings *settings, const struct xp_process_reader *processes)
{
	begin(settings, processes, NULL);
}

void replay_begin_watched(const struct xp_settings *settings,
			  const struct xp_stack_watcher *watcher)
{
	begin(settings, NULL, watcher);
}

void replay_end(void)
{
	xp_pipeline_free(pipeline);
	xp_system_free(recorded);
	xp_path_history_clear(&history);
	xp_data_reader_close(recording.reader);
	g_ptr_array_unref(images);
	g_ptr_array_unref(threads);
	g_array_unref(locations);
	g_array_unref(nodes);
	g_string_free(text, TRUE);
}

void replay_record(struct xp_record record)
{
	pipeline->sink.record(&pipeline->sink, &record, (struct xp_observer){ 0 });
}

void replay_fork(int ms, uint32_t parent, uint32_t pid, uint32_t tid)
{
	replay_record((struct xp_record){ PERF_RECORD_FORK, pid, tid, AT_MS(ms),
					  .parent = { .pid = parent, .tid = parent } });
}

void replay_exec(int ms, uint32_t pid, const char *name)
{
	replay_record((struct xp_record){ PERF_RECORD_COMM, pid, pid, AT_MS(ms),
					  .comm = { name, true } });
}

void replay_mmap(int ms, uint32_t pid, uint64_t start, const char *path)
{
	replay_record((struct xp_record){ PERF_RECORD_MMAP2, pid, pid, AT_MS(ms),
					  PERF_RECORD_MISC_USER,
					  .mapping = { start, MAPPING_BYTES, .path = path } });
}

void replay_exit(int ms, uint32_t pid, uint32_t tid)
{
	replay_record((struct xp_record){ PERF_RECORD_EXIT, pid, tid, .time_ns = AT_MS(ms) });
}

struct xp_sample sample_at(int ms, uint32_t pid, uint64_t ip)
{
	return (struct xp_sample){ CLOCK_EVENT, pid,
				   pid,		.time_ns = AT_MS(ms),
				   .weight = 1, .mode = XP_MODE_USER,
				   .ip = ip,	.chain_limit = 127 };
}

enum xp_sample_fate replay_sample(struct xp_sample sample)
{
	return pipeline->sink.sample(&pipeline->sink, &sample);
}

static void add_location(const char *before, struct xp_location location)
{
	g_string_append_printf(text, "%s%s+%" PRIx64, before,
			       (const char *)images->pdata[location.image], location.offset);
}

static void add_row(const struct xp_row *row)
{
	g_string_append_printf(text, "%s @%u", (const char *)threads->pdata[row->context],
			       row->slice);
	if (row->length)
		g_string_append_printf(text, "-%u", row->length);
	g_string_append_printf(text, " x%" PRIu64 " =%" PRId64, row->count, row->weight);
	add_location(" ", row->leaf);
	for (uint32_t at = row->caller; at; at = g_array_index(nodes, struct xp_node, at).parent)
		add_location(" < ",
			     g_array_index(locations, struct xp_location,
					   g_array_index(nodes, struct xp_node, at).location));
	g_string_append_c(text, '\n');
}

const char *replay_rows(void)
{
	struct xp_batch *batch = xp_aggregate_take(pipeline->aggregate);

	g_array_append_vals(locations, batch->tree.locations->data, batch->tree.locations->len);
	g_array_append_vals(nodes, batch->tree.nodes->data, batch->tree.nodes->len);
	for (guint i = 0; i < batch->contexts->len; i++) {
		const struct xp_context_info *context = &g_array_index(batch->contexts,
								       struct xp_context_info, i);

		g_ptr_array_add(threads,
				g_strdup_printf("%s/%" PRIu64, context->thread_name, context->tid));
	}
	g_string_truncate(text, 0);
	for (guint i = 0; i < batch->rows->len; i++)
		add_row(&g_array_index(batch->rows, struct xp_row, i));
	xp_batch_free(batch);
	return text->str;
}
