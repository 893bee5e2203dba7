#include "report/fleet/batches.h"

#include <inttypes.h>

#include "libbase/clock.h"
#include "libbase/text.h"

/* Of the batches of one window, the fullest counts; of equal ones, the last. */
#define RANK "(samples, until_ns, pushed_ns, batch)"
#define LAST_SECOND UINT32_MAX

enum {
	NAMES_SHOWN = 8,
	MANY_SAMPLES = 2000000,
	FEW_PERIODS = 12,
};

/* What the batches say beyond the profile's own figures. */
struct summary {
	GHashTable *hosts;
	const char *metric; /* the default of the last group */
	uint64_t target, resolution_s;
	struct xp_window extent; /* of the batches, also outside the window */
	struct xp_batch_figures figures;
};

static uint64_t second_of(uint64_t unix_ns)
{
	return MIN(unix_ns / XP_SECOND, LAST_SECOND);
}

/* The rows that may be of the seconds `first` to `last`, by a column that counts in steps. */
static void put_steps(GString *sql, const char *column, uint64_t step, uint64_t first,
		      uint64_t last)
{
	g_string_append_printf(
		sql, " AND %s BETWEEN toDateTime(%" PRIu64 ") AND toDateTime(%" PRIu64 ")", column,
		first - first % step, last);
}

/* It lets the server skip partitions. */
static void put_days(GString *sql, uint64_t first, uint64_t last)
{
	g_string_append_printf(sql, "day BETWEEN toDate(%" PRIu64 ") AND toDate(%" PRIu64 ")",
			       first / XP_DAY_SECONDS, last / XP_DAY_SECONDS);
}

static void put_minutes(GString *sql, const struct xp_window *window)
{
	uint64_t first = second_of(window->since), last = second_of(xp_window_end(window));

	put_days(sql, first, last);
	put_steps(sql, "minute", XP_BATCH_SECONDS, first, last);
}

static void put_host(GString *sql, const char *pattern)
{
	g_autoptr(GString) like = g_string_new(NULL);

	for (const char *at = pattern; *at; at++)
		if (*at == '*' || *at == '?')
			g_string_append_c(like, *at == '*' ? '%' : '_');
		else
			g_string_append_printf(like, "%s%c", strchr("%_\\", *at) ? "\\" : "", *at);
	g_string_append(sql, strpbrk(pattern, "*?") ? " OR host LIKE " : " OR host = ");
	xp_sql_text(sql, strpbrk(pattern, "*?") ? like->str : pattern);
}

/* For each key, one of its values. */
static void put_labels(GString *sql, char *const *labels)
{
	g_string_append(sql, "1");
	for (char *const *label = labels; label && *label; label++) {
		g_string_append(sql, " AND (0");
		for (char *const *other = labels; *other; other++) {
			if (strncmp(*label, *other, strcspn(*label, "=") + 1) != 0)
				continue;
			g_string_append(sql, " OR has(labels, ");
			xp_sql_text(sql, *other);
			g_string_append_c(sql, ')');
		}
		g_string_append_c(sql, ')');
	}
}

/* Host and labels are asked of the batch that counts, since an earlier one may have had others. */
static char *choose(const struct xp_batches *batches)
{
	const struct xp_window *window = &batches->options->window;
	GString *sql = g_string_new(NULL);

	g_string_printf(sql, "batch GLOBAL IN (SELECT argMax(batch, " RANK ") FROM %s WHERE ",
			xp_clickhouse_table(batches->server, "batches"));
	put_minutes(sql, window);
	g_string_append(sql, " GROUP BY source, minute HAVING argMax(");
	put_labels(sql, batches->source->labels);
	g_string_append(sql, batches->source->hosts ? " AND (0" : "");
	for (char **host = batches->source->hosts; host && *host; host++)
		put_host(sql, *host);
	g_string_append(sql, batches->source->hosts ? ")" : "");
	g_string_append_printf(
		sql, " AND until_ns >= %" PRIu64 " AND since_ns < %" PRIu64 ", " RANK "))",
		window->since + (window->since > 0), xp_window_end(window));
	return g_string_free(sql, FALSE);
}

/* Of a batch that lies partly outside the window, a second counts if its middle is inside. */
static char *choose_times(const struct xp_window *span, const struct xp_window *extent)
{
	uint64_t first =
		second_of(span->since + (span->since > extent->since ? XP_SECOND / 2 - 1 : 0));
	uint64_t last =
		second_of(span->until -
			  (span->until < extent->until ? MIN(XP_SECOND / 2 + 1, span->until) : 0));
	GString *sql = g_string_new(NULL);

	put_days(sql, first, last);
	put_steps(sql, "hour", XP_HOUR_SECONDS, first, last);
	if (span->since > extent->since || span->until < extent->until)
		put_steps(sql, "time", 1, first, last);
	return g_string_free(sql, FALSE);
}

static int select_from_chosen(const struct xp_batches *batches, const char *columns,
			      const char *rest, struct xp_cursor *rows, struct xp_error *err)
{
	g_autoptr(GString) minutes = g_string_new(NULL);

	put_minutes(minutes, &batches->options->window);
	return xp_clickhouse_run(batches->server, rows, err, "SELECT %s FROM %s WHERE %s AND %s %s",
				 columns, xp_clickhouse_table(batches->server, "batches"),
				 minutes->str, batches->chosen, rest);
}

static uint32_t add_event(struct xp_batches *batches, const struct xp_event_info *info)
{
	uint32_t index = xp_intern(&batches->events, (uintptr_t)info->name, 0);

	xp_profile_event(batches->profile, index, info);
	return index;
}

uint32_t xp_batches_event(struct xp_batches *batches, const char *name)
{
	uint32_t index = xp_interner_find(&batches->events, (uintptr_t)name, 0);

	return index != XP_NONE ? index :
				  add_event(batches, &(struct xp_event_info){ .name = name });
}

/* Returns the name of the first, or NULL. */
static const char *take_metrics(struct xp_profile *profile, struct xp_cursor *row)
{
	uint32_t count = xp_rowbinary_length(row);
	g_autofree struct xp_metric_info *metrics = g_new(struct xp_metric_info, count);

	for (uint32_t i = 0; i < count; i++)
		metrics[i].name = xp_rowbinary_text(row, profile->strings);
	row->failed |= xp_rowbinary_length(row) != count;
	for (uint32_t i = 0; i < count && !row->failed; i++) {
		metrics[i].expression = xp_rowbinary_text(row, profile->strings);
		xp_profile_metric(profile, &metrics[i]);
	}
	return count ? metrics->name : NULL;
}

/* Each event of a batch repeats these, so they are taken from the first. */
static void take_shared(struct xp_profile *profile, struct summary *summary,
			const struct xp_batch_figures *figures, uint64_t elapsed_ns)
{
	profile->elapsed_ns += elapsed_ns;
	profile->cpu_ns += figures->progress.cpu_ns;
	profile->idle_ns += figures->progress.idle_ns;
	profile->coverage.escaped_ns += figures->progress.escaped_ns;
	profile->coverage.lost_records += figures->progress.lost_records;
	profile->coverage.cpus_added += figures->progress.cpus_added;
	profile->missing += figures->missing;
	summary->figures.unfinished += figures->unfinished;
	summary->figures.removed_ns += figures->removed_ns;
	summary->figures.removed_samples += figures->removed_samples;
}

static void take_group(struct xp_batches *batches, struct summary *summary, struct xp_cursor *row)
{
	struct xp_profile *profile = batches->profile;
	bool is_first = !xp_cursor_u8(row);
	struct xp_event_info info = { .name = xp_rowbinary_text(row, profile->strings) };
	uint64_t since = 0, until = 0, elapsed_ns = 0, samples = 0;
	uint64_t resolution_s = 0, target = 0, stack_copy = 0;
	uint64_t *const numbers[] = { &info.type,   &info.config,  &info.flags, &info.frequency,
				      &info.period, &since,	   &until,	&elapsed_ns,
				      &samples,	    &resolution_s, &target,	&stack_copy };
	struct xp_batch_figures figures;
	const char *metric;
	struct xp_profile_event *event;
	uint32_t index;

	for (size_t i = 0; i < G_N_ELEMENTS(numbers); i++)
		*numbers[i] = xp_rowbinary_u64(row);
	profile->coverage.per_task |= xp_cursor_u8(row);
	metric = take_metrics(profile, row);
	profile->metrics_differ |= profile->events->len && metric != summary->metric;
	summary->metric = metric;
	for (uint32_t left = xp_rowbinary_length(row); left; left--)
		g_hash_table_add(summary->hosts, (char *)xp_rowbinary_text(row, profile->strings));
	figures = xp_batch_figures_get(row);

	index = add_event(batches, &info);
	event = XP_AT(profile->events, xp_profile_event, index);
	xp_tally_add(&event->tally, &figures.tally, 1);
	xp_tally_add(&profile->coverage.sum, &figures.tally, 1);
	event->cpu_ns += figures.progress.cpu_ns;
	event->elapsed_ns += elapsed_ns;
	profile->coverage.stack_copy = MAX(profile->coverage.stack_copy, stack_copy);
	summary->target = MAX(summary->target, target);
	summary->resolution_s = MAX(summary->resolution_s, resolution_s);
	summary->extent = (struct xp_window){ MIN(summary->extent.since, since),
					      MAX(summary->extent.until, until) };
	batches->samples += is_first ? samples : 0;
	if (is_first)
		take_shared(profile, summary, &figures, elapsed_ns);
}

static int read_summary(struct xp_batches *batches, struct summary *summary, struct xp_error *err)
{
	const struct xp_window *window = &batches->options->window;
	g_autoptr(GString) columns = g_string_new(NULL);
	struct xp_cursor rows;
	int result;

	g_string_printf(
		columns,
		"place, event, type, config, flags, frequency, period, min(since_ns), max(until_ns), "
		"sum(toUInt64(least(until_ns, toUInt64(%" PRIu64
		")) - greatest(since_ns, toUInt64(%" PRIu64 ")))), sum(samples), "
		"toUInt64(max(resolution)), toUInt64(max(target)), toUInt64(max(stack_copy)), max(per_task), "
		"metric_names, metric_expressions, groupUniqArray(host)",
		xp_window_end(window), window->since);
	xp_batch_figures_select(columns);
	result = select_from_chosen(
		batches, columns->str,
		"GROUP BY place, event, type, config, flags, frequency, period, metric_names, metric_expressions "
		"ORDER BY min(since_ns), place, event",
		&rows, err);
	while (xp_cursor_left(&rows) && !rows.failed)
		take_group(batches, summary, &rows);
	return result ? result : xp_clickhouse_finish(batches->server, &rows, err);
}

int xp_batches_recount(const struct xp_batches *batches, uint64_t *samples, struct xp_error *err)
{
	struct xp_cursor rows;
	int result = select_from_chosen(batches, "sum(samples)", "AND place = 0", &rows, err);

	*samples = xp_rowbinary_u64(&rows);
	return result;
}

static void put_names(GString *text, const char *title, struct xp_cursor *row,
		      GStringChunk *strings)
{
	uint32_t count = xp_rowbinary_length(row);

	g_string_append_printf(text, "\n%s:%s", title, count ? "" : " none");
	for (uint32_t i = 0; i < count; i++) {
		g_autofree char *name = xp_text_printable(xp_rowbinary_text(row, strings));

		if (i < NAMES_SHOWN)
			g_string_append_printf(text, "%s %s", i ? "," : "", name);
	}
	g_string_append(text, count > NAMES_SHOWN ? ", ..." : "");
}

/* Says what the server does hold. */
static int explain_absence(const struct xp_batches *batches, struct xp_error *err)
{
	g_autoptr(GString) text = g_string_new(NULL);
	uint64_t count, since, until;
	struct xp_cursor rows;
	int result = xp_clickhouse_run(
		batches->server, &rows, err,
		"SELECT count(), min(since_ns), max(until_ns), arraySort(groupUniqArray(host)), "
		"arraySort(groupUniqArrayArray(labels)) FROM %s",
		xp_clickhouse_table(batches->server, "batches"));

	if (result)
		return result;
	count = xp_rowbinary_u64(&rows);
	since = xp_rowbinary_u64(&rows);
	until = xp_rowbinary_u64(&rows);
	if (!count)
		return xp_refuse(err, -ENOENT, "nothing has been pushed to %s",
				 batches->profile->path);
	put_names(text, "Hosts", &rows, batches->profile->strings);
	put_names(text, "Labels", &rows, batches->profile->strings);
	return xp_refuse(
		err, -ENOENT,
		"nothing in %s matches the hosts, labels and times that were asked for. It holds:\nFrom %s to %s%s",
		batches->profile->path, xp_text_moment(since).text, xp_text_moment(until).text,
		text->str);
}

static void add_run(const struct xp_batches *batches, const struct summary *summary)
{
	struct xp_profile *profile = batches->profile;
	g_autoptr(GString) description = g_string_new(NULL);
	guint hosts = g_hash_table_size(summary->hosts);
	g_autofree const char **names =
		(const char **)g_hash_table_get_keys_as_array(summary->hosts, NULL);
	struct xp_run_info run = { .started_unix_ns = profile->span.since,
				   .target = MAX(summary->target, XP_TARGET_PIDS),
				   .stack_copy = profile->coverage.stack_copy,
				   .host = g_string_chunk_insert_const(profile->strings,
								       profile->path),
				   .kernel = "",
				   .machine = "" };

	if (hosts == 1)
		g_string_printf(description, "the host %s", *names);
	else
		g_string_printf(description, "%s hosts", xp_text_count(hosts).text);
	for (char **label = batches->source->labels; label && *label; label++)
		g_string_append_printf(description, "%s%s",
				       label == batches->source->labels ? " with " : ", ", *label);
	run.description = g_string_chunk_insert_const(profile->strings, description->str);
	g_array_append_val(profile->runs, run);
	g_array_append_vals(profile->run_results,
			    &(struct xp_run_result){ .elapsed_ns = profile->elapsed_ns }, 1);
}

static void add_remarks(const struct xp_batches *batches, const struct summary *summary)
{
	const struct xp_window *span = &batches->profile->span;
	const struct xp_batch_figures *figures = &summary->figures;
	uint64_t period_ns = summary->resolution_s * XP_SECOND;
	GPtrArray *remarks = batches->profile->remarks;

	if (figures->removed_ns || figures->removed_samples)
		xp_texts_add(
			remarks,
			"At least %s samples, over %s, were removed from their hosts before they were pushed.",
			xp_text_count(figures->removed_samples).text,
			xp_text_duration(figures->removed_ns).text);
	if (figures->unfinished)
		xp_texts_add(
			remarks,
			"The last part of %s recording%s is missing: the recorder was killed, or could not write.",
			xp_text_count(figures->unfinished).text, xp_plural(figures->unfinished));
	if (period_ns > XP_SECOND &&
	    ((span->since > summary->extent.since && span->since % period_ns) ||
	     (span->until < summary->extent.until && span->until % period_ns)))
		xp_texts_add(
			remarks,
			"Times were pushed in steps of %s, and a step counts if its middle is in the window.",
			xp_text_duration(period_ns).text);
}

/* With stacks, the answer grows with each period. */
static uint64_t choose_period(const struct xp_batches *batches)
{
	uint64_t span_ns = batches->profile->span.until - batches->profile->span.since;

	if (batches->options->needs.callers && batches->samples > MANY_SAMPLES)
		return xp_fine_period(span_ns, FEW_PERIODS);
	return xp_screenful_period(span_ns);
}

/* The load is that of all hosts together. */
static int read_timeline(struct xp_batches *batches, uint64_t resolution_s, struct xp_error *err)
{
	struct xp_profile *profile = batches->profile;
	uint64_t step_ns = MAX(resolution_s, 1) * XP_SECOND,
		 asked_ns = batches->options->needs.period_ns;
	struct xp_cursor rows;
	int result;

	if (asked_ns % step_ns)
		return xp_refuse(
			err, -EINVAL,
			"these samples were pushed in steps of %s, so --period must be a multiple of that",
			xp_text_duration(step_ns).text);
	profile->period_ns = asked_ns ? asked_ns : choose_period(batches);
	profile->period_ns += (step_ns - profile->period_ns % step_ns) % step_ns;
	batches->windowing.profile = profile;
	xp_windowing_take(&batches->windowing,
			  &(struct xp_entry){ .tag = XP_ENTRY_RUN, .run = *XP_RUN(profile, 0) });
	xp_windowing_take(
		&batches->windowing,
		&(struct xp_entry){ .tag = XP_ENTRY_EVENT, .event = XP_EVENT(profile, 0)->info });
	result = select_from_chosen(
		batches,
		"min(since_ns), max(until_ns), sum(lost + dropped), sumIf(cpu_ns, place = 0), sumIf(idle_ns, place = 0)",
		"GROUP BY minute ORDER BY minute", &rows, err);
	while (xp_cursor_left(&rows) && !rows.failed) {
		uint64_t since = xp_rowbinary_u64(&rows), until = xp_rowbinary_u64(&rows),
			 lost = xp_rowbinary_u64(&rows);
		uint64_t cpu_ns = xp_rowbinary_u64(&rows), idle_ns = xp_rowbinary_u64(&rows);
		double load = (double)(cpu_ns - MIN(idle_ns, cpu_ns)) /
			      (double)MAX(until - since, 1);

		xp_windowing_spread(&batches->windowing, MAX(since, profile->span.since),
				    MIN(until, profile->span.until),
				    batches->windowing.has_clock ? 0 : load, lost);
	}
	return result ? result : xp_clickhouse_finish(batches->server, &rows, err);
}

int xp_batches_read(struct xp_batches *batches, struct xp_error *err)
{
	const struct xp_window *window = &batches->options->window;
	struct xp_profile *profile = batches->profile;
	g_autoptr(GHashTable) hosts = g_hash_table_new(NULL, NULL);
	struct summary summary = { .hosts = hosts, .extent.since = UINT64_MAX };
	int result;

	batches->chosen = choose(batches);
	result = read_summary(batches, &summary, err);
	if (result || !profile->events->len)
		return result ? result : explain_absence(batches, err);
	profile->asked = *window;
	profile->span = (struct xp_window){ MAX(summary.extent.since, window->since),
					    MIN(summary.extent.until, xp_window_end(window)) };
	batches->partial = profile->span.since > summary.extent.since ||
			   profile->span.until < summary.extent.until;
	batches->times = choose_times(&profile->span, &summary.extent);
	add_run(batches, &summary);
	add_remarks(batches, &summary);
	return batches->options->needs.timeline ?
		       read_timeline(batches, summary.resolution_s, err) :
		       0;
}

void xp_batches_clear(struct xp_batches *batches)
{
	g_free(batches->chosen);
	g_free(batches->times);
	xp_interner_clear(&batches->events);
	xp_windowing_clear(&batches->windowing);
}
