/* speedscope's own JSON: sampled profiles that share one table of frames. */
#include "report/export/formats.h"

#include "config.h"
#include "libbase/json.h"
#include "libbase/text.h"
#include "report/export/paths.h"
#include "report/export/tracks.h"
#include "report/model/compare.h"

/* It tells the format; nothing fetches it. */
#define SCHEMA "https://www.speedscope.app/file-format-schema.json"

enum {
	/* Each sample lists its frames. speedscope reads the file as one string, of 512 MB at most.
	 */
	MOST_FRAMES = 40000000
};

struct sample {
	uint32_t track;
	uint32_t thread; /* its rank in the track */
	uint64_t unix_ns;
	uint32_t command, truncated, path;
	uint32_t rank; /* of the path, in the preorder of all */
	double weight;
};

struct writer {
	struct xp_export_data *data;
	json_object *frames;
	struct xp_interner roots; /* the address of a name */
	GArray *root_frames;	  /* uint32_t, for each of those */
	struct xp_paths paths;
	GArray *tracks;	  /* each is what speedscope calls a profile */
	GArray *samples;  /* by track */
	bool has_threads; /* some track has more than one */
};

static uint32_t add_frame(struct writer *job, const char *name, const char *file, uint32_t line)
{
	json_object *frame = json_object_new_object();

	xp_json_put(frame, "name", xp_json_text(name));
	if (file)
		xp_json_put(frame, "file", xp_json_text(file));
	if (line)
		xp_json_put(frame, "line", xp_json_count(line));
	json_object_array_add(job->frames, frame);
	return (uint32_t)json_object_array_length(job->frames) - 1;
}

static uint32_t frame_of(void *user, const struct xp_function *function)
{
	struct writer *job = user;
	g_autofree char *label = xp_export_label(function);

	if (function->of_runtime && function->scope)
		return add_frame(job, label, function->scope, function->entry.line);
	return add_frame(job, label, XP_IMAGE(job->data->selection, function->image)->info.path, 0);
}

/* A frame that is no code. Equal strings of a profile have one address. */
static uint32_t root_of(struct writer *job, const char *name)
{
	uint32_t index = xp_intern(&job->roots, (uintptr_t)name, 0);

	if (index == job->root_frames->len) {
		g_autofree char *label = xp_export_name(name);
		uint32_t frame = add_frame(job, label, NULL, 0);

		g_array_append_val(job->root_frames, frame);
	}
	return g_array_index(job->root_frames, uint32_t, index);
}

/* Threads are ranked by their first samples, and what was not seen comes last. */
static void gather(struct writer *job, uint32_t track)
{
	static const char truncated[] = XP_TRUNCATED;
	const struct xp_selection *selection = job->data->selection;
	const GArray *occurrences = XP_TRACK(job->tracks, track)->occurrences;
	XP_AUTO_INTERNER threads = { 0 };

	for (guint i = 0; i < occurrences->len; i++) {
		const struct xp_occurrence *part = XP_AT(occurrences, xp_occurrence, i);
		const struct xp_stack *stack = XP_STACK(selection, part->stack);
		const struct xp_context_info *context = XP_CONTEXT(selection, stack->context);
		struct sample sample = { track, XP_NONE, xp_occurrence_middle(part),
					 .weight = part->weight };

		if (!stack->unseen)
			sample.thread = xp_intern(&threads, context->pid << 32 | context->tid,
						  context->birth);
		sample.command = root_of(job, context->command);
		sample.truncated = xp_stack_is_truncated(stack) ? root_of(job, truncated) : XP_NONE;
		sample.path = xp_paths_of(&job->paths, stack);
		g_array_append_val(job->samples, sample);
	}
	job->has_threads |= threads.count > 1;
}

static int by_time_then_path(const void *left, const void *right)
{
	const struct sample *a = left, *b = right;
	const int orders[] = {
		XP_ORDER(a->track, b->track),	      XP_ORDER(a->thread, b->thread),
		XP_ORDER(a->unix_ns, b->unix_ns),     XP_ORDER(a->command, b->command),
		XP_ORDER(b->truncated, a->truncated), XP_ORDER(a->rank, b->rank)
	};

	return xp_first_order(orders, G_N_ELEMENTS(orders));
}

/* Its first view draws the samples in their order, and joins the frames that neighbours share. */
static void rank_paths(struct writer *job)
{
	const GArray *steps = job->paths.steps;
	g_autofree uint32_t *below = g_new0(uint32_t, steps->len);
	g_autofree uint32_t *rank = g_new0(uint32_t, steps->len);
	g_autofree uint32_t *placed = g_new0(uint32_t, steps->len);

	for (uint32_t path = steps->len - 1; path; path--)
		below[XP_AT(steps, xp_node, path)->parent] += 1 + below[path];
	for (uint32_t path = 1; path < steps->len; path++) {
		uint64_t parent = XP_AT(steps, xp_node, path)->parent;

		rank[path] = rank[parent] + 1 + placed[parent];
		placed[parent] += 1 + below[path];
	}
	for (guint i = 0; i < job->samples->len; i++)
		XP_AT(job->samples, sample, i)->rank = rank[XP_AT(job->samples, sample, i)->path];
}

/* Neighbours with one stack become one sample. */
static void sort_samples(GArray *samples)
{
	struct sample *all = XP_AT(samples, sample, 0);
	guint kept = 0;

	g_array_sort(samples, by_time_then_path);
	for (guint i = 0; i < samples->len; i++) {
		struct sample *last = &all[MAX(kept, 1) - 1];

		if (kept && last->track == all[i].track && last->path == all[i].path &&
		    last->command == all[i].command && last->truncated == all[i].truncated)
			last->weight += all[i].weight;
		else
			all[kept++] = all[i];
	}
	g_array_set_size(samples, kept);
}

static uint64_t count_frames(const struct writer *job)
{
	const GArray *steps = job->paths.steps;
	g_autofree uint32_t *depths = g_new0(uint32_t, steps->len);
	uint64_t count = 0;

	for (uint32_t path = 1; path < steps->len; path++)
		depths[path] = depths[XP_AT(steps, xp_node, path)->parent] + 1;
	for (guint i = 0; i < job->samples->len; i++)
		count += depths[XP_AT(job->samples, sample, i)->path];
	return count;
}

static void order_samples(struct writer *job)
{
	const struct xp_profile *profile = job->data->selection->profile;
	GPtrArray *notes = job->data->notes;

	rank_paths(job);
	sort_samples(job->samples);
	if (profile->needs.trace && count_frames(job) <= MOST_FRAMES) {
		if (job->has_threads)
			xp_texts_add(
				notes,
				"\"Time Order\" has the threads one after another, each in its own order; --threads gives each a profile");
		return;
	}
	for (guint i = 0; i < job->samples->len; i++) {
		XP_AT(job->samples, sample, i)->thread = 0;
		XP_AT(job->samples, sample, i)->unix_ns = 0;
	}
	sort_samples(job->samples);
	xp_texts_add(notes, "\"Time Order\" has the stacks merged, and not in time: %s",
		     profile->start_unix_ns ?
			     "there are too many samples; --since and --until choose a part" :
			     "ClickHouse holds no threads and no single samples");
}

static json_object *name_of(const struct writer *job, const struct xp_track *track)
{
	g_autofree char *caption = xp_track_caption(job->data, track);
	g_autoptr(GString) name = g_string_new(caption);

	if (job->data->options.threads && track->context != XP_NONE) {
		const struct xp_context_info *context = XP_CONTEXT(job->data->selection,
								   track->context);

		g_string_append_printf(name, ", %s", context->thread_name);
		if (!(context->flags & XP_CONTEXT_UNSEEN))
			g_string_append_printf(name, " (pid %d, thread %d)", (int32_t)context->pid,
					       (int32_t)context->tid);
	}
	return xp_json_text(name->str);
}

/* Stacks are nearly all of the file, and json-c would allocate for each of their frames. */
static void write_stack(const struct writer *job, const struct sample *sample, FILE *out)
{
	const struct xp_node *steps = XP_AT(job->paths.steps, xp_node, 0);
	g_autoptr(GString) text = g_string_new(NULL);

	/* From the last digit of the leaf backwards. */
	for (uint64_t at = sample->path; at; at = steps[at].parent) {
		uint64_t frame = steps[at].location;

		do
			g_string_append_c(text, (char)('0' + frame % 10));
		while (frame /= 10);
		g_string_append_c(text, ',');
	}
	fprintf(out, "[%u", sample->command);
	if (sample->truncated != XP_NONE)
		fprintf(out, ",%u", sample->truncated);
	fprintf(out, "%s]", g_strreverse(text->str));
}

static void write_track(const struct writer *job, const struct xp_track *track, guint first,
			guint end, FILE *out)
{
	const struct xp_unit *unit =
		xp_event_kind(&XP_QUANTITY(job->data, track->quantity)->info)->unit;

	xp_json_write(out, "\n{\"type\":\"sampled\",\"name\":", name_of(job, track));
	fprintf(out, ",\"unit\":\"%s\",\"startValue\":0,\"endValue\":%s,\n\"samples\":[",
		unit == &xp_unit_events ? "none" : unit->pprof_name,
		xp_text_plain(track->total).text);
	for (guint i = first; i < end; i++) {
		fputs(i > first ? ",\n" : "\n", out);
		write_stack(job, XP_AT(job->samples, sample, i), out);
	}
	fputs("],\n\"weights\":[", out);
	for (guint i = first; i < end; i++)
		fprintf(out, "%s%s", i > first ? "," : "",
			xp_text_plain(XP_AT(job->samples, sample, i)->weight).text);
	fputs("]}", out);
}

static void write_head(const struct writer *job, FILE *out)
{
	const struct xp_profile *profile = job->data->selection->profile;
	g_autoptr(GPtrArray) comments = xp_export_comments(job->data);

	fputs("{\"$schema\":\"" SCHEMA "\",\n\"exporter\":\"" PACKAGE_NAME "@" PACKAGE_VERSION "\"",
	      out);
	xp_json_write(
		out, ",\n\"name\":",
		xp_json_text(profile->runs->len ? XP_RUN(profile, 0)->description : profile->path));
	xp_json_write(out, ",\n\"comments\":", xp_json_texts(comments));
	xp_json_write(out, ",\n\"activeProfileIndex\":0,\n\"shared\":{\"frames\":",
		      json_object_get(job->frames));
	fputs("},\n\"profiles\":[", out);
}

static void write_tracks(const struct writer *job, FILE *out)
{
	const GArray *samples = job->samples;

	/* speedscope refuses a file without a profile. */
	if (!samples->len)
		write_track(job, &(struct xp_track){ .context = XP_NONE }, 0, 0, out);
	for (guint first = 0, end = 0; first < samples->len; first = end) {
		uint32_t track = XP_AT(samples, sample, first)->track;

		while (end < samples->len && XP_AT(samples, sample, end)->track == track)
			end++;
		fputs(first ? "," : "", out);
		write_track(job, XP_TRACK(job->tracks, track), first, end, out);
	}
	fputs("\n]}\n", out);
}

/* A profile for each quantity, or two if it has losses; with `threads`, so many for each thread. */
int xp_speedscope_write(struct xp_export_data *data, FILE *out, struct xp_error *err G_GNUC_UNUSED)
{
	static struct writer job;

	job = (struct writer){
		.data = data,
		.frames = json_object_new_array(),
		.root_frames = g_array_new(FALSE, FALSE, sizeof(uint32_t)),
		.tracks = xp_tracks_new(data, data->options.threads ? XP_TRACKS_BY_NAME :
								      XP_TRACKS_JOINED),
		.samples = g_array_new(FALSE, FALSE, sizeof(struct sample)),
	};
	for (guint i = 0; i < data->quantities->len; i++)
		if (XP_QUANTITY(data, i)->losses > 0)
			xp_texts_add(
				data->notes,
				"speedscope takes no negative weights, so the gains and the losses of %s are two profiles in the file",
				XP_QUANTITY(data, i)->info.name);
	xp_paths_init(&job.paths, data->selection, frame_of, &job);
	for (guint i = 0; i < job.tracks->len; i++)
		gather(&job, i);
	order_samples(&job);
	write_head(&job, out);
	write_tracks(&job, out);
	return 0;
}
