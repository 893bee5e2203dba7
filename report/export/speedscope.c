/* speedscope's own JSON: sampled profiles that share one table of frames. */
#include "report/export/formats.h"

#include <math.h>
#include <stdlib.h>

#include "config.h"
#include "libbase/json.h"
#include "libbase/text.h"
#include "report/export/paths.h"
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

static uint32_t add_frame(struct writer *writer, const char *name, const char *file)
{
	json_object *frame = json_object_new_object();

	xp_json_put(frame, "name", xp_json_text(name));
	if (file)
		xp_json_put(frame, "file", xp_json_text(file));
	json_object_array_add(writer->frames, frame);
	return (uint32_t)json_object_array_length(writer->frames) - 1;
}

static uint32_t frame_of(void *user, const struct xp_function *function)
{
	struct writer *writer = user;
	g_autofree char *label = xp_export_label(function);

	return add_frame(writer, label,
			 XP_IMAGE(writer->data->selection, function->image)->info.path);
}

/* A frame that is no code. Equal strings of a profile have one address. */
static uint32_t root_of(struct writer *writer, const char *name)
{
	uint32_t index = xp_intern(&writer->roots, (uintptr_t)name, 0);

	if (index == writer->root_frames->len) {
		g_autofree char *label = xp_export_name(name);
		uint32_t frame = add_frame(writer, label, NULL);

		g_array_append_val(writer->root_frames, frame);
	}
	return g_array_index(writer->root_frames, uint32_t, index);
}

static void gather(struct writer *writer)
{
	static const char truncated[] = XP_TRUNCATED;
	const struct xp_export_data *data = writer->data;
	struct xp_interner sections = { 0 }, samples = { 0 };
	struct xp_grouping threads;

	xp_grouping_init(&threads, data->selection,
			 writer->data->options.threads ? XP_KEY(XP_BY_PID) | XP_KEY(XP_BY_THREAD) :
							 0);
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
		if (sample.section_index == writer->sections->len)
			g_array_append_val(writer->sections, section);
		sample.command = root_of(writer,
					 XP_CONTEXT(data->selection, stack->context)->command);
		sample.truncated = xp_stack_is_truncated(stack) ? root_of(writer, truncated) :
								  XP_NONE;
		sample.path = xp_paths_of(&writer->paths, stack);
		index = xp_intern(&samples, (uint64_t)sample.section_index << 32 | sample.path,
				  (uint64_t)sample.command << 32 | sample.truncated);
		if (index == writer->samples->len)
			g_array_append_val(writer->samples, sample);
		XP_AT(writer->samples, sample, index)->weight += fabs(weight);
		XP_AT(writer->sections, section, sample.section_index)->total += fabs(weight);
	}
	xp_grouping_clear(&threads);
	xp_interner_clear(&sections);
	xp_interner_clear(&samples);
}

#define COMPARE(a, b) (((a) > (b)) - ((a) < (b)))

/* speedscope opens on the first: the heaviest thread's gains of the first event. */
static int by_section_then_path(const void *left, const void *right)
{
	const struct sample *a = left, *b = right;
	const int orders[] = { COMPARE(a->section->quantity, b->section->quantity),
			       COMPARE(a->section->losses, b->section->losses),
			       COMPARE(b->section->total, a->section->total),
			       COMPARE(a->section_index, b->section_index),
			       COMPARE(a->command, b->command),
			       COMPARE(b->truncated, a->truncated) };

	for (size_t i = 0; i < G_N_ELEMENTS(orders); i++)
		if (orders[i])
			return orders[i];
	return COMPARE(a->rank, b->rank);
}

/* Its first view draws the samples in their order, and joins the frames that neighbours share. */
static void sort_samples(struct writer *writer)
{
	const GArray *steps = writer->paths.steps;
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
	for (guint i = 0; i < writer->samples->len; i++) {
		struct sample *sample = XP_AT(writer->samples, sample, i);

		sample->section = XP_AT(writer->sections, section, sample->section_index);
		sample->rank = rank[sample->path];
	}
	g_array_sort(writer->samples, by_section_then_path);
}

static json_object *name_of(const struct writer *writer, const struct section *section)
{
	const struct xp_quantity *quantity = XP_QUANTITY(writer->data, section->quantity);
	g_autoptr(GString) name = g_string_new(quantity->info.name);

	if (quantity->losses > 0)
		g_string_append(name, section->losses ? ": losses" : ": gains");
	if (writer->data->options.threads && section->context != XP_NONE) {
		const struct xp_context_info *context = XP_CONTEXT(writer->data->selection,
								   section->context);

		g_string_append_printf(name, ", %s", context->thread_name);
		if (!(context->flags & XP_CONTEXT_UNSEEN))
			g_string_append_printf(name, " (pid %d, thread %d)", (int32_t)context->pid,
					       (int32_t)context->tid);
	}
	return xp_json_text(name->str);
}

/* Stacks are nearly all of the file, and json-c would allocate for each of their frames. */
static void write_stack(const struct writer *writer, const struct sample *sample, FILE *out)
{
	const struct xp_node *steps = XP_AT(writer->paths.steps, xp_node, 0);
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

static void write_section(const struct writer *writer, const struct section *section, guint first,
			  guint end, FILE *out)
{
	bool is_time = xp_quantity_is_time(XP_QUANTITY(writer->data, section->quantity));

	xp_json_write(out, "\n{\"type\":\"sampled\",\"name\":", name_of(writer, section));
	fprintf(out, ",\"unit\":\"%s\",\"startValue\":0,\"endValue\":%s,\n\"samples\":[",
		is_time ? "nanoseconds" : "none", xp_text_plain(section->total).text);
	for (guint i = first; i < end; i++) {
		fputs(i > first ? ",\n" : "\n", out);
		write_stack(writer, XP_AT(writer->samples, sample, i), out);
	}
	fputs("],\n\"weights\":[", out);
	for (guint i = first; i < end; i++)
		fprintf(out, "%s%s", i > first ? "," : "",
			xp_text_plain(XP_AT(writer->samples, sample, i)->weight).text);
	fputs("]}", out);
}

static void write_head(const struct writer *writer, FILE *out)
{
	const struct xp_profile *profile = writer->data->selection->profile;
	g_autoptr(GPtrArray) comments = xp_export_comments(writer->data);

	fputs("{\"$schema\":\"" SCHEMA "\",\n\"exporter\":\"" PACKAGE_NAME "@" PACKAGE_VERSION "\"",
	      out);
	xp_json_write(
		out, ",\n\"name\":",
		xp_json_text(profile->runs->len ? XP_RUN(profile, 0)->description : profile->path));
	xp_json_write(out, ",\n\"comments\":", xp_json_texts(comments));
	xp_json_write(out, ",\n\"activeProfileIndex\":0,\n\"shared\":{\"frames\":",
		      json_object_get(writer->frames));
	fputs("},\n\"profiles\":[", out);
}

static void write_sections(const struct writer *writer, FILE *out)
{
	const GArray *samples = writer->samples;

	/* speedscope refuses a file without a profile. */
	if (!samples->len)
		write_section(writer, &(struct section){ .context = XP_NONE }, 0, 0, out);
	for (guint first = 0, end = 0; first < samples->len; first = end) {
		const struct section *section = XP_AT(samples, sample, first)->section;

		while (end < samples->len && XP_AT(samples, sample, end)->section == section)
			end++;
		fputs(first ? "," : "", out);
		write_section(writer, section, first, end, out);
	}
	fputs("\n]}\n", out);
}

/* A profile for each quantity, or two if it has losses; with `threads`, so many for each thread. */
int xp_speedscope_write(struct xp_export_data *data, FILE *out, struct xp_error *err G_GNUC_UNUSED)
{
	struct writer writer = {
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
	xp_paths_init(&writer.paths, data->selection, frame_of, &writer);
	gather(&writer);
	sort_samples(&writer);
	write_head(&writer, out);
	write_sections(&writer, out);

	json_object_put(writer.frames);
	xp_interner_clear(&writer.roots);
	xp_paths_clear(&writer.paths);
	g_array_unref(writer.root_frames);
	g_array_unref(writer.sections);
	g_array_unref(writer.samples);
	return 0;
}
