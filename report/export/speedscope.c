/* speedscope's own JSON: sampled profiles that share one table of frames. */
#include "report/export/formats.h"

#include <math.h>

#include "config.h"
#include "libbase/json.h"
#include "libbase/text.h"
#include "report/export/paths.h"
#include "report/model/compare.h"
#include "report/views/keys.h"

/* It tells the format; nothing fetches it. */
#define SCHEMA "https://www.speedscope.app/file-format-schema.json"

/* One section of the file, which speedscope calls a profile. */
struct section {
	uint32_t quantity, context;
	bool losses;
	double total;
};

/* The stacks of a section that look the same. */
struct sample {
	const struct section *section;
	uint32_t section_index, command, truncated, path;
	uint32_t rank; /* of the path, in the preorder of all */
	double weight;
};

struct writer {
	struct xp_export_data *data;
	json_object *frames;
	struct xp_interner roots; /* the address of a name */
	GArray *root_frames;	  /* uint32_t, for each of those */
	struct xp_paths paths;
	GArray *sections, *samples;
};

static uint32_t add_frame(struct writer *job, const char *name, const char *file)
{
	json_object *frame = json_object_new_object();

	xp_json_put(frame, "name", xp_json_text(name));
	if (file)
		xp_json_put(frame, "file", xp_json_text(file));
	json_object_array_add(job->frames, frame);
	return (uint32_t)json_object_array_length(job->frames) - 1;
}

static uint32_t frame_of(void *user, const struct xp_function *function)
{
	struct writer *job = user;
	g_autofree char *label = xp_export_label(function);

	return add_frame(job, label, XP_IMAGE(job->data->selection, function->image)->info.path);
}

/* A frame that is no code. Equal strings of a profile have one address. */
static uint32_t root_of(struct writer *job, const char *name)
{
	uint32_t index = xp_intern(&job->roots, (uintptr_t)name, 0);

	if (index == job->root_frames->len) {
		g_autofree char *label = xp_export_name(name);
		uint32_t frame = add_frame(job, label, NULL);

		g_array_append_val(job->root_frames, frame);
	}
	return g_array_index(job->root_frames, uint32_t, index);
}

static void gather(struct writer *job)
{
	static const char truncated[] = XP_TRUNCATED;
	const struct xp_export_data *data = job->data;
	XP_AUTO_INTERNER sections = { 0 }, samples = { 0 };
	struct xp_grouping threads;

	xp_grouping_init(&threads, data->selection,
			 data->options.threads ? XP_KEY(XP_BY_PID) | XP_KEY(XP_BY_THREAD) : 0);
	for (guint i = 0; i < data->stacks->len; i++) {
		const struct xp_stack *stack = xp_export_stack(data, i);
		double weight = xp_export_weight(data, stack);
		struct section section = { data->quantity_of[stack->event],
					   xp_grouping_context(&threads, stack), weight < 0, 0 };
		struct sample sample = { 0 };
		uint32_t index;

		if (weight == 0)
			continue;
		sample.section_index = xp_intern(&sections, section.context,
						 (uint64_t)section.quantity << 1 | section.losses);
		if (sample.section_index == job->sections->len)
			g_array_append_val(job->sections, section);
		sample.command = root_of(job, XP_CONTEXT(data->selection, stack->context)->command);
		sample.truncated = xp_stack_is_truncated(stack) ? root_of(job, truncated) : XP_NONE;
		sample.path = xp_paths_of(&job->paths, stack);
		index = xp_intern(&samples, (uint64_t)sample.section_index << 32 | sample.path,
				  (uint64_t)sample.command << 32 | sample.truncated);
		if (index == job->samples->len)
			g_array_append_val(job->samples, sample);
		XP_AT(job->samples, sample, index)->weight += fabs(weight);
		XP_AT(job->sections, section, sample.section_index)->total += fabs(weight);
	}
	xp_grouping_clear(&threads);
}

/* speedscope opens on the first: the heaviest thread's gains of the first event. */
static int by_section_then_path(const void *left, const void *right)
{
	const struct sample *a = left, *b = right;
	const int orders[] = { XP_ORDER(a->section->quantity, b->section->quantity),
			       XP_ORDER(a->section->losses, b->section->losses),
			       XP_ORDER(b->section->total, a->section->total),
			       XP_ORDER(a->section_index, b->section_index),
			       XP_ORDER(a->command, b->command),
			       XP_ORDER(b->truncated, a->truncated),
			       XP_ORDER(a->rank, b->rank) };

	return xp_first_order(orders, G_N_ELEMENTS(orders));
}

/* Its first view draws the samples in their order, and joins the frames that neighbours share. */
static void sort_samples(struct writer *job)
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
	for (guint i = 0; i < job->samples->len; i++) {
		struct sample *sample = XP_AT(job->samples, sample, i);

		sample->section = XP_AT(job->sections, section, sample->section_index);
		sample->rank = rank[sample->path];
	}
	g_array_sort(job->samples, by_section_then_path);
}

static json_object *name_of(const struct writer *job, const struct section *section)
{
	const struct xp_quantity *quantity = XP_QUANTITY(job->data, section->quantity);
	g_autoptr(GString) name = g_string_new(quantity->info.name);

	if (quantity->losses > 0)
		g_string_append(name, section->losses ? ": losses" : ": gains");
	if (job->data->options.threads && section->context != XP_NONE) {
		const struct xp_context_info *context = XP_CONTEXT(job->data->selection,
								   section->context);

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

static void write_section(const struct writer *job, const struct section *section, guint first,
			  guint end, FILE *out)
{
	bool is_time = xp_event_is_time(&XP_QUANTITY(job->data, section->quantity)->info);

	xp_json_write(out, "\n{\"type\":\"sampled\",\"name\":", name_of(job, section));
	fprintf(out, ",\"unit\":\"%s\",\"startValue\":0,\"endValue\":%s,\n\"samples\":[",
		is_time ? "nanoseconds" : "none", xp_text_plain(section->total).text);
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

static void write_sections(const struct writer *job, FILE *out)
{
	const GArray *samples = job->samples;

	/* speedscope refuses a file without a profile. */
	if (!samples->len)
		write_section(job, &(struct section){ .context = XP_NONE }, 0, 0, out);
	for (guint first = 0, end = 0; first < samples->len; first = end) {
		const struct section *section = XP_AT(samples, sample, first)->section;

		while (end < samples->len && XP_AT(samples, sample, end)->section == section)
			end++;
		fputs(first ? "," : "", out);
		write_section(job, section, first, end, out);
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
		.sections = g_array_new(FALSE, FALSE, sizeof(struct section)),
		.samples = g_array_new(FALSE, FALSE, sizeof(struct sample)),
	};
	for (guint i = 0; i < data->quantities->len; i++)
		if (XP_QUANTITY(data, i)->losses > 0)
			xp_texts_add(
				data->notes,
				"speedscope takes no negative weights, so the gains and the losses of %s are two profiles in the file",
				XP_QUANTITY(data, i)->info.name);
	xp_paths_init(&job.paths, data->selection, frame_of, &job);
	gather(&job);
	sort_samples(&job);
	write_head(&job, out);
	write_sections(&job, out);
	return 0;
}
