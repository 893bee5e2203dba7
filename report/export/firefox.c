/* The Firefox Profiler's processed format: for each thread, its samples in time order. */
#include "report/export/formats.h"

#include <math.h>

#include "config.h"
#include "libbase/clock.h"
#include "libbase/json.h"
#include "libbase/text.h"
#include "report/export/firefox_tables.h"
#include "report/export/tracks.h"
#include "report/model/compare.h"
#include "report/model/spelling.h"
#include "report/model/weigh.h"

enum {
	/* The first in which threads share their tables. The viewer upgrades older versions. */
	PROCESSED_VERSION = 60,
	GECKO_VERSION = 32,
	PHASE_INTERVAL = 1,

	MOST_SAMPLES = 8000000, /* the viewer reads the file as one string, of at most 512 MB */
	WAIT_PIECES = 200000,
	GAP_INTERVALS = 25,
	THREADS_SHOWN = 20,
};

struct sample {
	uint64_t unix_ns;
	uint64_t reach_ns; /* it stands for at least so much time on each side */
	uint32_t stack;	   /* of the shared table */
	double weight, cpu_ns;
};

struct writer {
	struct xp_export_data *data;
	const struct xp_selection *selection;
	FILE *out;
	GArray *tracks;
	struct xp_firefox_tables *tables;
	struct xp_window span; /* times count from its start */
	uint64_t interval_ns;  /* between samples */
	uint64_t piece_ns;     /* of a wait */
	struct xp_interner lives, processes, pids, tids;
	GArray *has_main; /* bool, by process */
	GArray *samples;  /* of the track being written */
};

/* In milliseconds, to the microsecond. */
static struct xp_figure time_of(const struct writer *job, uint64_t unix_ns)
{
	uint64_t us = (unix_ns - MIN(unix_ns, job->span.since)) / 1000;
	struct xp_figure figure;

	g_snprintf(figure.text, sizeof(figure.text), "%" G_GUINT64_FORMAT ".%03u", us / 1000,
		   (unsigned)(us % 1000));
	return figure;
}

static bool is_time(const struct writer *job, const struct xp_track *track)
{
	return xp_event_is_time(&XP_QUANTITY(job->data, track->quantity)->info);
}

/* The CPU time that a unit of a stack's weight stands for. */
static double cpu_factor(const struct writer *job, const struct xp_stack *stack)
{
	const struct xp_selection *selection = job->selection;

	if (!xp_event_is(&XP_EVENT(selection, stack->event)->info, XP_KIND_CPU_TIME))
		return 0;
	return selection->metric ?
		       1 / fabs(xp_weigh_term(selection->profile, selection->metric, stack->event)
					->above) :
		       1;
}

static void add_sample(struct writer *job, uint32_t stack, struct xp_window time, double weight)
{
	struct sample sample = { time.since + xp_window_length(time) / 2,
				 xp_window_length(time) / 2, xp_firefox_stack(job->tables, stack),
				 weight,
				 weight * cpu_factor(job, XP_STACK(job->selection, stack)) };

	g_array_append_val(job->samples, sample);
}

/* A sample is inside the range that the user selects or outside, so a wait must be many. */
static void add_pieces(struct writer *job, const struct xp_occurrence *wait)
{
	struct xp_window piece = { .until = wait->time.since };
	uint64_t length = xp_window_length(wait->time);

	for (uint64_t left = (length + job->piece_ns - 1) / job->piece_ns; left; left--) {
		piece = (struct xp_window){ piece.until,
					    piece.until + (wait->time.until - piece.until) / left };
		add_sample(job, wait->stack, piece,
			   wait->weight * (double)xp_window_length(piece) / (double)length);
	}
}

/* Those of one step of the session's time are spread over it, as far as the next ones allow. */
static void spread_steps(GArray *samples, uint64_t step_ns)
{
	struct sample *all = XP_AT(samples, sample, 0);
	uint64_t before = 0;

	for (guint first = 0, end = 0; first < samples->len; first = end) {
		uint64_t middle = all[first].unix_ns, length = MIN(step_ns, middle - before);

		while (end < samples->len && all[end].unix_ns == middle)
			end++;
		if (end < samples->len)
			length = MIN(length, all[end].unix_ns - middle);
		for (guint i = first; i < end; i++) {
			all[i].reach_ns = length / (end - first) / 2;
			all[i].unix_ns = middle - length / 2 + all[i].reach_ns +
					 (uint64_t)((double)length * (i - first) / (end - first));
		}
		before = middle;
	}
}

static void find_samples(struct writer *job, const struct xp_track *track)
{
	const GArray *occurrences = track->occurrences;

	g_array_set_size(job->samples, 0);
	for (guint i = 0; i < occurrences->len; i++) {
		const struct xp_occurrence *part = XP_AT(occurrences, xp_occurrence, i);
		uint32_t count = xp_window_length(part->time) ? 0 : MAX(part->count, 1);

		for (uint32_t k = 0; k < count; k++)
			add_sample(job, part->stack, part->time, part->weight / count);
	}
	spread_steps(job->samples, job->selection->profile->resolution_ns);
	for (guint i = 0; i < occurrences->len; i++)
		add_pieces(job, XP_AT(occurrences, xp_occurrence, i));
	g_array_sort(job->samples, xp_by_value);
}

static void put_sample(const struct writer *job, struct xp_firefox_table *table,
		       const struct xp_track *track, struct sample sample)
{
	if (is_time(job, track))
		xp_firefox_table_add(table, "%s %u %s %.0f", time_of(job, sample.unix_ns).text,
				     sample.stack, xp_text_plain(sample.weight / XP_MS).text,
				     sample.cpu_ns / 1000);
	else
		xp_firefox_table_add(table, "%s %u %s", time_of(job, sample.unix_ns).text,
				     sample.stack, xp_text_plain(sample.weight).text);
}

/*
 * The stack chart draws a sample until the next one, so a long gap starts with one that has no
 * weight. The activity graph draws one from halfway to the last, unless it has CPU times.
 */
static void mark_gap(const struct writer *job, struct xp_firefox_table *table,
		     const struct xp_track *track, const struct sample *last)
{
	const struct sample *next = last + 1;
	uint64_t since = last->unix_ns + MAX(2 * last->reach_ns, job->interval_ns);
	uint64_t until = next->unix_ns - MAX(2 * next->reach_ns, job->interval_ns);
	struct sample idle = { .unix_ns = since };

	if (until < since + GAP_INTERVALS * job->interval_ns || until > next->unix_ns)
		return;
	idle.stack = xp_firefox_idle_stack(job->tables);
	put_sample(job, table, track, idle);
	idle.unix_ns = until;
	if (!is_time(job, track))
		put_sample(job, table, track, idle);
}

static void write_samples(struct writer *job, const struct xp_track *track)
{
	struct xp_firefox_table table = { .keys = is_time(job, track) ?
							  "time stack weight threadCPUDelta" :
							  "time stack weight" };

	find_samples(job, track);
	for (guint i = 0; i < job->samples->len; i++) {
		put_sample(job, &table, track, *XP_AT(job->samples, sample, i));
		if (i + 1 < job->samples->len)
			mark_gap(job, &table, track, XP_AT(job->samples, sample, i));
	}
	fprintf(job->out, ",\n\"samples\":{\"weightType\":\"%s\",",
		is_time(job, track)						 ? "tracing-ms" :
		xp_event_is_heap(&XP_QUANTITY(job->data, track->quantity)->info) ? "bytes" :
										   "samples");
	xp_firefox_table_write(&table, job->out);
	fputc('}', job->out);
}

static void write_markers(const struct writer *job, const struct xp_track *track)
{
	const struct xp_selection *selection = job->selection;
	struct xp_firefox_table table = { .keys = "name startTime endTime phase category data" };

	for (guint i = 0; i < track->occurrences->len; i++) {
		const struct xp_occurrence *wait = XP_AT(track->occurrences, xp_occurrence, i);
		const struct xp_stack *stack = XP_STACK(selection, wait->stack);

		if (stack->unseen || !xp_export_is_wait(selection, stack))
			continue;
		xp_firefox_table_add(
			&table,
			"%u %s %s %d %d {\"type\":\"Wait\",\"in\":%u,\"waits\":%u,\"cause\":{\"stack\":%u}}",
			xp_firefox_string(job->tables, "Wait"), time_of(job, wait->time.since).text,
			time_of(job, wait->time.until).text, PHASE_INTERVAL, XP_CODE_WAIT,
			xp_firefox_string(job->tables, xp_function_name(XP_FUNCTION_AT(
							       selection, stack->place))),
			MAX(wait->count, 1), xp_firefox_stack(job->tables, wait->stack));
	}
	fputs(",\n\"markers\":{", job->out);
	xp_firefox_table_write(&table, job->out);
	fputc('}', job->out);
}

static void write_text(const struct writer *job, const char *before, const char *bytes)
{
	g_autofree char *text = xp_export_name(bytes);

	xp_json_write(job->out, before, xp_json_text(text));
}

/* The viewer tells tasks apart by their ids, so all but the first `owner` of one get a suffix. */
static void write_id(const struct writer *job, const char *key, struct xp_interner *owners,
		     int32_t id, uint32_t owner, const char *quote)
{
	uint32_t first = xp_interner_find(owners, (uint32_t)id, XP_NONE);
	uint32_t own = xp_intern(owners, (uint32_t)id, owner);

	if (first == XP_NONE)
		first = xp_intern(owners, (uint32_t)id, XP_NONE);
	if (own + 1 == first)
		fprintf(job->out, ",\"%s\":%s%d%s", key, quote, id, quote);
	else
		fprintf(job->out, ",\"%s\":\"%d.%u\"", key, id, owner);
}

/* The viewer shows only one main thread of a process. */
static void write_identity(struct writer *job, const struct xp_track *track, guint index)
{
	const struct xp_context_info *context = XP_CONTEXT(job->selection, track->context);
	uint64_t life = xp_intern(&job->lives, context->pid, context->birth);
	uint32_t process = xp_intern(&job->processes, life, (uintptr_t)context->command);
	bool *has_main = &g_array_index(g_array_set_size(job->has_main, job->processes.count), bool,
					process);
	bool is_main = context->pid == context->tid && !*has_main;
	bool captioned = job->data->quantities->len > 1 || XP_QUANTITY(job->data, 0)->losses > 0;
	g_autofree char *caption = xp_track_caption(job->data, track);
	g_autofree char *name = g_strconcat(context->thread_name, captioned ? " (" : NULL, caption,
					    ")", NULL);

	*has_main |= is_main;
	write_text(job, "{\"name\":", name);
	write_text(job, ",\"processName\":", context->command);
	write_id(job, "pid", &job->pids, (int32_t)context->pid, process, "\"");
	write_id(job, "tid", &job->tids, (int32_t)context->tid, index, "");
	fprintf(job->out, ",\"isMainThread\":%s", is_main ? "true" : "false");
}

static void write_threads(struct writer *job)
{
	fputs("\"threads\":[\n", job->out);
	for (guint i = 0; i < job->tracks->len && !ferror(job->out); i++) {
		const struct xp_track *track = XP_TRACK(job->tracks, i);

		fputs(i ? ",\n" : "", job->out);
		if (track->context != XP_NONE)
			write_identity(job, track, i);
		else
			fputs("{\"name\":\"no samples\",\"pid\":\"0\",\"tid\":0,\"isMainThread\":true",
			      job->out);
		fputs(",\"processType\":\"default\",\"processStartupTime\":0,\"processShutdownTime\":null,"
		      "\"registerTime\":0,\"unregisterTime\":null,\"pausedRanges\":[],\"showMarkersInTimeline\":true",
		      job->out);
		write_samples(job, track);
		write_markers(job, track);
		fputc('}', job->out);
	}
	fputs("],\n", job->out);
}

static void write_categories(const struct writer *job)
{
	/* The grey one is the default. */
	static const char *const colours[XP_CODE_KINDS] = {
		[XP_CODE_USER] = "yellow",    [XP_CODE_KERNEL] = "blue",
		[XP_CODE_JIT] = "green",      [XP_CODE_INLINED] = "purple",
		[XP_CODE_WAIT] = "lightblue", [XP_CODE_UNKNOWN] = "red",
		[XP_CODE_GROUP] = "grey",
	};

	fputs(",\n\"categories\":[", job->out);
	for (int kind = 0; kind <= XP_FIREFOX_IDLE; kind++)
		fprintf(job->out,
			"%s{\"name\":\"%s\",\"color\":\"%s\",\"subcategories\":[\"Other\"]}",
			kind ? ",\n" : "",
			kind == XP_FIREFOX_IDLE ? "Idle" : xp_code_kind_name(kind),
			kind == XP_FIREFOX_IDLE ? "transparent" : colours[kind]);
	fputc(']', job->out);
}

static void write_meta(const struct writer *job)
{
	const struct xp_profile *profile = job->selection->profile;
	g_autoptr(GPtrArray) comments = xp_export_comments(job->data);
	const struct xp_event_info *first = &XP_QUANTITY(job->data, 0)->info;
	g_autofree char *product = g_strconcat(
		profile->runs->len ? XP_RUN(profile, 0)->description : profile->path,
		xp_event_is_time(first) || job->data->quantities->len > 1 ? NULL : ", in ",
		first->name, NULL);
	FILE *out = job->out;

	write_text(job, "\"meta\":{\"product\":", product);
	fprintf(out,
		",\"importedFrom\":\"" PACKAGE_STRING
		"\",\"version\":%d,\"preprocessedProfileVersion\":%d,\n"
		"\"startTime\":%.3f,\"interval\":%s,\"profilingStartTime\":0,\"profilingEndTime\":%s,\n"
		"\"processType\":0,\"stackwalk\":%d,\"symbolicated\":true,\"symbolicationNotSupported\":true,\n"
		"\"usesOnlyOneStackType\":true,\"sourceCodeIsNotOnSearchfox\":true,\n"
		"\"sampleUnits\":{\"time\":\"ms\",\"eventDelay\":\"ms\",\"threadCPUDelta\":\"µs\"},\n"
		"\"markerSchema\":[{\"name\":\"Wait\",\"chartLabel\":\"{marker.data.in}\",\"tableLabel\":\"{marker.data.in}\","
		"\"display\":[\"marker-chart\",\"marker-table\",\"timeline-overview\"],\"fields\":["
		"{\"key\":\"in\",\"label\":\"In\",\"format\":\"unique-string\"},"
		"{\"key\":\"waits\",\"label\":\"Waits like it\",\"format\":\"integer\"}]}],\n"
		"\"initialSelectedThreads\":[0],\"initialVisibleThreads\":[0",
		GECKO_VERSION, PROCESSED_VERSION, (double)job->span.since / XP_MS,
		xp_text_plain((double)job->interval_ns / XP_MS).text,
		time_of(job, job->span.until).text, job->selection->has_callers);
	for (guint i = 1; i < MIN(job->tracks->len, THREADS_SHOWN); i++)
		fprintf(out, ",%u", i);
	fputc(']', out);
	write_categories(job);
	xp_json_write(
		out,
		",\n\"extra\":[{\"label\":\"xprof\",\"entries\":[{\"label\":\"Recording\",\"format\":\"list\",\"value\":",
		xp_json_texts(comments));
	fputs("}]}]},\n", out);
}

static uint64_t interval_of(const struct xp_selection *selection)
{
	for (guint i = 0; i < selection->events->len; i++) {
		const struct xp_event_info *event = &XP_EVENT(selection, i)->info;

		if (event->frequency && !xp_event_kind(event)->exact)
			return MAX(XP_SECOND / event->frequency, 1000);
		if (event->period && xp_event_is(event, XP_KIND_CPU_TIME))
			return CLAMP(event->period, 1000, 60 * XP_SECOND);
	}
	return XP_MS;
}

/* Finds the span and the length of a wait's pieces. Returns the number of samples without those. */
static uint64_t survey(struct writer *job)
{
	const struct xp_profile *profile = job->selection->profile;
	uint64_t samples = 0, half_ns = profile->resolution_ns / 2;
	double waited_ns = 0;

	job->span = profile->span;
	for (guint k = 0; k < job->tracks->len; k++) {
		const GArray *occurrences = XP_TRACK(job->tracks, k)->occurrences;

		for (guint i = 0; i < occurrences->len; i++) {
			const struct xp_occurrence *part = XP_AT(occurrences, xp_occurrence, i);
			uint64_t length = xp_window_length(part->time);

			job->span.since = MIN(job->span.since, part->time.since);
			job->span.until = MAX(job->span.until,
					      part->time.until + (length ? 0 : half_ns));
			samples += length ? 1 : part->count;
			waited_ns += (double)length;
		}
	}
	job->span.until = MAX(job->span.until, job->span.since + XP_MS);
	job->interval_ns = interval_of(job->selection);
	job->piece_ns = MAX(XP_MS, (uint64_t)(waited_ns / WAIT_PIECES));
	return samples;
}

static void add_notes(const struct writer *job)
{
	for (guint i = 0; i < job->data->quantities->len; i++) {
		const struct xp_quantity *quantity = XP_QUANTITY(job->data, i);

		if (xp_event_is(&quantity->info, XP_KIND_OCCURRENCES) && quantity->samples)
			xp_texts_add(
				job->data->notes,
				"the Firefox Profiler has no unit for %s; where it says samples, the figures are of that",
				quantity->info.name);
		if (quantity->losses > 0)
			xp_texts_add(
				job->data->notes,
				"the gains and the losses of %s would cancel, so each thread has a track for either",
				quantity->info.name);
	}
	if (job->piece_ns > XP_MS)
		xp_texts_add(
			job->data->notes,
			"waits are cut into samples of up to %s; --thread, --since and --until make them finer",
			xp_text_duration(job->piece_ns).text);
}

int xp_firefox_write(struct xp_export_data *data, FILE *out, struct xp_error *err)
{
	static struct writer job;

	job = (struct writer){
		.data = data,
		.selection = data->selection,
		.out = out,
		.tracks = xp_tracks_new(data, XP_TRACKS_BY_THREAD),
		.has_main = g_array_new(FALSE, TRUE, sizeof(bool)),
		.samples = g_array_new(FALSE, FALSE, sizeof(struct sample)),
	};
	if (!data->selection->profile->needs.trace || survey(&job) > MOST_SAMPLES)
		return xp_refuse(
			err, -E2BIG,
			"the Firefox Profiler needs each sample with its time, and %s has too many; choose a part with --since and --until, or --format pprof for all of it",
			data->selection->profile->path);
	/* The viewer refuses a file without a thread. */
	if (!job.tracks->len)
		g_array_append_vals(
			job.tracks,
			&(struct xp_track){ .context = XP_NONE,
					    .occurrences = g_array_new(FALSE, FALSE, 1) },
			1);
	job.tables = xp_firefox_tables_new(data->selection);
	add_notes(&job);
	fputc('{', out);
	write_meta(&job);
	write_threads(&job);
	xp_firefox_tables_write(job.tables, out);
	fputs("}\n", out);
	return 0;
}
