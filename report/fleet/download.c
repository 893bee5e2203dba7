#include "report/fleet/download.h"

#include <inttypes.h>

#include "libbase/clock.h"
#include "libbase/text.h"
#include "libsession/layout.h"
#include "report/fleet/batches.h"
#include "report/fleet/frames.h"
#include "report/load/totals.h"
#include "report/model/machinery.h"

enum {
	PATIENCE_S = 1800 /* the server is silent while it works */
};

/* What the server has added up. */
struct total {
	uint32_t task, code; /* the numbers of their hashes */
	uint32_t period;
	const char *host, *cgroup;
	struct xp_sum sum;
};

struct task {
	const char *command, *missing;
	uint32_t event, end;
	bool idle;
};

struct download {
	struct xp_clickhouse server;
	struct xp_batches batches;
	GArray *totals;
	struct xp_interner task_hashes, code_hashes, places, contexts;
	struct task *tasks;
	struct xp_fetched_stack *paths;
};

static void download_clear(struct download *job)
{
	xp_batches_clear(&job->batches);
	xp_clickhouse_close(&job->server);
	g_array_unref(job->totals);
	xp_interner_clear(&job->task_hashes);
	xp_interner_clear(&job->code_hashes);
	xp_interner_clear(&job->places);
	xp_interner_clear(&job->contexts);
	g_free(job->tasks);
	g_free(job->paths);
}

static void read_total(struct download *job, struct xp_cursor *row)
{
	struct xp_batches *batches = &job->batches;
	GStringChunk *strings = batches->profile->strings;
	const struct xp_needs *needs = &batches->profile->needs;
	struct total total = { .task = xp_intern(&job->task_hashes, xp_rowbinary_u64(row), 0),
			       .host = "",
			       .cgroup = "" };

	total.code = xp_intern(&job->code_hashes, needs->no_code ? 0 : xp_rowbinary_u64(row), 0);
	if (needs->hosts)
		total.host = xp_rowbinary_text(row, strings);
	if (needs->cgroups)
		total.cgroup = xp_rowbinary_text(row, strings);
	if (needs->timeline)
		total.period = xp_windowing_period_at(&batches->windowing,
						      xp_cursor_le32(row) * XP_SECOND);
	total.sum.count = xp_rowbinary_u64(row);
	total.sum.weight = (int64_t)xp_rowbinary_u64(row);
	total.sum.gross = (double)xp_rowbinary_u64(row);
	total.sum.spread.variance = xp_rowbinary_double(row);
	total.sum.objects = NAN;
	g_array_append_val(job->totals, total);
}

/* By just the keys that the view tells apart. */
static int read_totals(struct download *job, struct xp_error *err)
{
	const struct xp_batches *batches = &job->batches;
	const struct xp_needs *needs = &batches->profile->needs;
	g_autofree char *keys = g_strconcat("task",
					    needs->no_code ? "" :
					    needs->callers ? ", stack" :
							     ", leaf",
					    needs->hosts ? ", host" : "",
					    needs->cgroups ? ", cgroup" : "", NULL);
	g_autofree char *period =
		needs->timeline ?
			g_strdup_printf(", intDiv(toInt64(time) + %" PRId64 ", %" PRIu64 ")",
					batches->windowing.zone_ns / (int64_t)XP_SECOND,
					(uint64_t)(batches->profile->period_ns / XP_SECOND)) :
			g_strdup("");
	struct xp_cursor rows;
	int result = xp_clickhouse_run(
		&job->server, &rows, err,
		"SELECT %s%s, sum(samples), sum(weight), sum(abs(weight)), sum(variance) FROM %s WHERE %s AND %s GROUP BY %s%s",
		keys, needs->timeline ? ", min(time)" : "",
		xp_clickhouse_table(&job->server, "samples"), batches->times, batches->chosen, keys,
		period);

	while (xp_cursor_left(&rows) && !rows.failed)
		read_total(job, &rows);
	return result ? result : xp_clickhouse_finish(&job->server, &rows, err);
}

static int read_tasks(struct download *job, struct xp_error *err)
{
	GStringChunk *strings = job->batches.profile->strings;
	struct xp_cursor rows;
	int result = xp_clickhouse_fetch(&job->server, "tasks", xp_schema_columns(XP_TABLE_TASKS),
					 &job->task_hashes, &rows, err);

	job->tasks = g_new0(struct task, job->task_hashes.count);
	for (uint32_t number; xp_clickhouse_next(&rows, &job->task_hashes, &number);) {
		struct task *task = &job->tasks[number];

		task->event = xp_batches_event(&job->batches, xp_rowbinary_text(&rows, strings));
		task->command = xp_rowbinary_text(&rows, strings);
		task->idle = xp_cursor_u8(&rows);
		task->end = xp_walk_end_known(xp_cursor_u8(&rows));
	}
	for (uint32_t i = 0; i < job->task_hashes.count && !result; i++) {
		struct task *task = &job->tasks[i];

		if (task->command)
			continue;
		task->command = g_string_chunk_insert_const(strings, "[not stored]");
		task->event = xp_batches_event(&job->batches, task->command);
	}
	return result ? result : xp_clickhouse_finish(&job->server, &rows, err);
}

/* A task's `missing` is in the row of `frames` that has its hash. */
static int read_missing(struct download *job, struct xp_error *err)
{
	struct xp_cursor rows;
	int result = xp_clickhouse_fetch(&job->server, "frames", "hash, unresolved",
					 &job->task_hashes, &rows, err);

	for (uint32_t number; xp_clickhouse_next(&rows, &job->task_hashes, &number);)
		job->tasks[number].missing = xp_rowbinary_text(&rows,
							       job->batches.profile->strings);
	return result ? result : xp_clickhouse_finish(&job->server, &rows, err);
}

static uint32_t context_of(struct download *job, const struct total *total, const struct task *task)
{
	GArray *contexts = job->batches.profile->contexts;
	uint64_t place = xp_intern(&job->places, (uintptr_t)total->host, (uintptr_t)total->cgroup);
	uint64_t flags = (task->idle ? XP_CONTEXT_IDLE : 0) |
			 (total->sum.count ? 0 : XP_CONTEXT_UNSEEN);
	uint64_t names = xp_intern(&job->places, (uintptr_t)task->command,
				   (uintptr_t)task->missing);
	uint32_t index = xp_intern(&job->contexts, names, place << 8 | flags);

	if (index == contexts->len)
		g_array_append_vals(contexts,
				    &(struct xp_context_info){
					    .flags = flags,
					    .command = task->command,
					    .thread_name = total->sum.count ? "" : task->command,
					    .cgroup = total->cgroup,
					    .program = "",
					    .missing = task->missing ? task->missing : "",
					    .host = total->host },
				    1);
	return index;
}

static void add_total(struct download *job, const struct total *total)
{
	const struct task *task = &job->tasks[total->task];
	const struct xp_fetched_stack *path = &job->paths[total->code];

	xp_profile_add_stack(job->batches.profile,
			     (struct xp_stack){ .event = task->event,
						.context = context_of(job, total, task),
						.period = total->period,
						.place = path->place,
						.caller = path->caller,
						.end = task->end,
						.unseen = !total->sum.count,
						.sum = total->sum });
}

/* Hosts that push meanwhile also make the two differ, and then the batches' count has moved too. */
static int check_count(const struct download *job, struct xp_error *err)
{
	const struct xp_batches *batches = &job->batches;
	uint64_t found = 0, vouched;
	int result;

	for (guint i = 0; i < job->totals->len; i++)
		found += XP_AT(job->totals, total, i)->sum.count;
	if (found == batches->samples || batches->partial)
		return 0;
	result = xp_batches_recount(batches, &vouched, err);
	if (!result && vouched == batches->samples)
		xp_texts_add(
			batches->profile->remarks,
			"The hosts pushed %s samples, and the table holds %s of theirs: rows were %s on the server.",
			xp_text_count(vouched).text, xp_text_count(found).text,
			found < vouched ? "deleted" : "doubled");
	return result;
}

static int download(struct xp_profile *profile, const struct xp_fleet_source *source,
		    const struct xp_load_options *options, struct xp_error *err)
{
	__attribute__((cleanup(download_clear))) struct download job = {
		.batches = { .server = &job.server,
			     .source = source,
			     .options = options,
			     .profile = profile },
		.totals = g_array_new(FALSE, FALSE, sizeof(struct total)),
	};
	int result = xp_clickhouse_open(&job.server, source->url, &source->access, err);

	if (result)
		return result;
	job.server.http.patience_s = PATIENCE_S;
	profile->path = g_strdup(job.server.http.url);
	profile->dir = g_strdup(XP_DEFAULT_DIR);
	profile->needs = options->needs;
	profile->needs.trace = false;
	result = xp_schema_find(&job.server, source->cluster, err);
	if (!result)
		result = xp_batches_read(&job.batches, err);
	if (!result)
		result = read_totals(&job, err);
	if (!result)
		result = read_tasks(&job, err);
	if (!result)
		result = read_missing(&job, err);
	job.paths = g_new0(struct xp_fetched_stack, job.code_hashes.count);
	if (!result)
		result = xp_frames_fetch(&job.server, profile, &job.code_hashes,
					 profile->needs.no_code || !profile->needs.callers,
					 job.paths, err);
	if (!result)
		result = check_count(&job, err);
	if (result)
		return result;
	for (guint i = 0; i < job.totals->len; i++)
		add_total(&job, XP_AT(job.totals, total, i));
	xp_profile_sum_up(profile);
	return 0;
}

int xp_download(struct xp_profile *profile, const struct xp_fleet_source *source,
		const struct xp_load_options *options, struct xp_error *err)
{
	struct xp_load_options with_callers = *options;
	int result = download(profile, source, options, err);

	/* Without callers, only the leaves have come. One in a runtime needs its stack to be
	 * folded. */
	if (result || options->needs.callers || !options->needs.folding ||
	    !xp_profile_has_runtimes(profile))
		return result;
	xp_profile_reset(profile);
	with_callers.needs.callers = true;
	return download(profile, source, &with_callers, err);
}
