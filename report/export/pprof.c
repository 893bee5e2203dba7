#include "report/export/pprof.h"

#include <math.h>
#include <string.h>

#include "libbase/text.h"
#include "report/export/formats.h"
#include "report/export/gzip.h"
#include "report/export/pprof.pb-c.h"
#include "report/export/string_table.h"
#include "report/export/value_columns.h"
#include "report/model/spelling.h"
#include "report/symbols/binary/object.h"

enum {
	MAX_LABELS = 7,
	/* Where a file was mapped is not kept, so a library gets a range of so many bits. */
	FILE_BITS = 40,
};

struct labels {
	Xp__Pprof__Label items[MAX_LABELS], *pointers[MAX_LABELS];
	size_t count;
};

struct encoder {
	struct xp_export_data *data;
	const struct xp_selection *selection;
	const GArray *columns;		      /* NULL for a series */
	const struct xp_pprof_series *series; /* or NULL */
	size_t bytes;			      /* before compression */
	struct xp_gzip *gzip;
	GByteArray *packed;
	struct xp_string_table strings;

	/* The ids of locations; 0 until one is needed. */
	uint32_t *location_of;	   /* by place, for one frame */
	struct xp_interner chains; /* the innermost and the outermost place of several */
	GArray *location_of_chain; /* uint32_t */
	uint32_t truncated;	   /* for XP_TRUNCATED */
	uint32_t locations;
	struct xp_interner functions; /* function, file */
	struct xp_interner segments;
	uint32_t program; /* an image */
	GArray *mappings; /* Xp__Pprof__Mapping, for each segment */
	GArray *image_of; /* uint32_t, for each segment */
};

/* Messages that follow one another are read as one, so the profile is never held whole. */
static void emit(struct encoder *enc, const Xp__Pprof__Profile *part)
{
	GByteArray *packed = g_byte_array_set_size(
		enc->packed, (guint)xp__pprof__profile__get_packed_size(part));

	enc->bytes += packed->len;
	xp_gzip_write(enc->gzip, packed->data, xp__pprof__profile__pack(part, packed->data));
}

#define EMIT_ONE(enc, field, message)                               \
	do {                                                        \
		Xp__Pprof__Profile part = XP__PPROF__PROFILE__INIT; \
		__typeof__(message) only = (message);               \
                                                                    \
		part.n_##field = 1;                                 \
		part.field = &only;                                 \
		emit(enc, &part);                                   \
	} while (0)

static int64_t string_of(struct encoder *enc, const char *bytes)
{
	return xp_string_table_take(&enc->strings, xp_text_printable(bytes ? bytes : ""));
}

static int64_t name_of(struct encoder *enc, const char *bytes)
{
	return xp_string_table_take(&enc->strings, xp_export_name(bytes));
}

/* `index` is XP_NONE for XP_TRUNCATED. */
static uint64_t function_of(struct encoder *enc, uint32_t index, const char *file)
{
	Xp__Pprof__Function message = XP__PPROF__FUNCTION__INIT;
	uint32_t known = enc->functions.count;
	const char *name = XP_TRUNCATED, *symbol = name;

	message.id = xp_intern(&enc->functions, index, (uintptr_t)file) + 1ULL;
	if (message.id <= known)
		return message.id;
	if (index != XP_NONE) {
		const struct xp_function *function = XP_FUNCTION(enc->selection, index);

		/* `go build -pgo` finds a call by its caller's name, and its line less the first.
		 */
		name = function->go_name ? function->go_name : xp_function_name(function);
		symbol = function->symbol;
		message.first_line = function->of_runtime ? function->entry.line :
							    function->first_line;
	}
	message.name = name_of(enc, name);
	/* pprof cuts what is in brackets out of a name that equals its symbol. */
	if (strcmp(name, symbol) != 0 || !strpbrk(name, "<("))
		message.symbol = string_of(enc, symbol);
	message.file = string_of(enc, file);
	EMIT_ONE(enc, functions, &message);
	return message.id;
}

/* Of a file that is at hand, so that a reader can find the code again. */
static void span_segment(struct encoder *enc, const struct xp_place *place, uint64_t base,
			 Xp__Pprof__Mapping *mapping)
{
	const char *why;
	struct xp_object *object = xp_object_open(enc->selection->profile, place->image, NULL,
						  &why);

	for (guint i = 0; object && i < object->binary->loads->len; i++) {
		const GElf_Phdr *load = &g_array_index(object->binary->loads, GElf_Phdr, i);

		if (place->address - load->p_vaddr >= load->p_filesz)
			continue;
		mapping->start = base + load->p_vaddr;
		mapping->end = mapping->start + load->p_filesz;
		mapping->file_off = load->p_offset;
	}
	xp_object_close(object);
}

static void add_mapping(struct encoder *enc, const struct xp_place *place, uint64_t base)
{
	const struct xp_profile_image *image = XP_IMAGE(enc->selection, place->image);
	Xp__Pprof__Mapping mapping = XP__PPROF__MAPPING__INIT;

	mapping.id = enc->mappings->len + 1ULL;
	mapping.start = UINT64_MAX;
	mapping.path = string_of(enc, image->info.path);
	mapping.build_id = string_of(enc, image->info.build_id);
	/* Or pprof would name the code from whatever file now has the path. */
	mapping.has_functions = true;
	mapping.has_inlines = enc->selection->inlines && !image->no_lines;
	if (image->info.kind == XP_IMAGE_FILE && !enc->series)
		span_segment(enc, place, base, &mapping);
	g_array_append_val(enc->mappings, mapping);
	g_array_append_val(enc->image_of, place->image);
}

/*
 * A mapping is a segment of a file, or spans the sampled addresses of all code of one name. The
 * program keeps the addresses that it was linked at, since `go tool pprof` can translate none.
 */
static void map_location(struct encoder *enc, const struct xp_place *place,
			 Xp__Pprof__Location *location)
{
	const struct xp_image_info *image = &XP_IMAGE(enc->selection, place->image)->info;
	bool is_file = image->kind == XP_IMAGE_FILE;
	uint64_t address = is_file && place->address != UINT64_MAX ? place->address : place->offset;
	struct xp_key key = is_file ? (struct xp_key){ place->image, address - place->offset } :
				      (struct xp_key){ (uintptr_t)image->path,
						       (uintptr_t)image->build_id };
	uint32_t index = xp_intern(&enc->segments, key.a, key.b);
	uint64_t base = is_file && place->image != enc->program ? (index + 1ULL) << FILE_BITS : 0;
	Xp__Pprof__Mapping *mapping;

	if (index == enc->mappings->len)
		add_mapping(enc, place, base);
	mapping = &g_array_index(enc->mappings, Xp__Pprof__Mapping, index);
	location->mapping = mapping->id;
	location->address = base + address;
	if (location->address < mapping->start) {
		mapping->start = location->address;
		mapping->file_off = is_file ? place->offset : 0;
	}
	mapping->end = MAX(mapping->end, location->address + 1);
	mapping->has_files |= place->source.file != NULL;
	mapping->has_lines |= place->source.line != 0;
}

/* `places` are the frames at one address, innermost first; none stand for XP_TRUNCATED. */
static uint32_t add_location(struct encoder *enc, const uint32_t *places, size_t count)
{
	Xp__Pprof__Location message = XP__PPROF__LOCATION__INIT;
	g_autofree Xp__Pprof__Line *lines = g_new(Xp__Pprof__Line, MAX(count, 1));
	g_autofree Xp__Pprof__Line **pointers = g_new(Xp__Pprof__Line *, MAX(count, 1));

	message.id = ++enc->locations;
	message.lines = pointers;
	message.n_lines = MAX(count, 1);
	for (size_t i = 0; i < message.n_lines; i++) {
		struct xp_place place = count ? *XP_PLACE(enc->selection, places[i]) :
						(struct xp_place){ .function = XP_NONE };

		xp__pprof__line__init(pointers[i] = &lines[i]);
		lines[i].function = function_of(enc, place.function, place.source.file);
		lines[i].number = place.source.line;
	}
	if (count)
		map_location(enc, XP_PLACE(enc->selection, *places), &message);
	EMIT_ONE(enc, locations, &message);
	return enc->locations;
}

/* --focus and --hide may have taken away the function that held it. */
static bool is_inlined_into(const struct xp_selection *selection, uint32_t inner, uint32_t outer)
{
	const struct xp_place *a = XP_PLACE(selection, inner), *b = XP_PLACE(selection, outer);

	return XP_FUNCTION(selection, a->function)->inlined && a->image == b->image &&
	       a->offset == b->offset && outer < inner;
}

static uint32_t *location_of(struct encoder *enc, uint32_t inner, uint32_t outer)
{
	uint32_t chain;

	if (inner == outer)
		return &enc->location_of[inner];
	chain = xp_intern(&enc->chains, inner, outer);
	return &g_array_index(g_array_set_size(enc->location_of_chain, enc->chains.count), uint32_t,
			      chain);
}

static void find_locations(struct encoder *enc, const struct xp_stack *stack, GArray *frames,
			   GArray *ids)
{
	const struct xp_selection *selection = enc->selection;
	const uint32_t *places;
	uint32_t *known;
	uint64_t id;

	xp_stack_frames(selection->nodes, stack, frames);
	places = (const uint32_t *)frames->data;
	g_array_set_size(ids, 0);
	for (guint first = 0, last; first < frames->len; first = last + 1) {
		for (last = first; last + 1 < frames->len; last++)
			if (!is_inlined_into(selection, places[last], places[last + 1]))
				break;
		known = location_of(enc, places[first], places[last]);
		if (!*known)
			*known = add_location(enc, places + first, last - first + 1);
		id = *known;
		g_array_append_val(ids, id);
	}
	if (!xp_stack_is_truncated(stack))
		return;
	if (!enc->truncated)
		enc->truncated = add_location(enc, NULL, 0);
	id = enc->truncated;
	g_array_append_val(ids, id);
}

static Xp__Pprof__Label *add_label(struct encoder *enc, struct labels *labels, const char *key)
{
	Xp__Pprof__Label *label = &labels->items[labels->count];

	xp__pprof__label__init(label);
	label->key = string_of(enc, key);
	return labels->pointers[labels->count++] = label;
}

static void add_text(struct encoder *enc, struct labels *labels, const char *key, const char *text)
{
	if (*text)
		add_label(enc, labels, key)->text = string_of(enc, text);
}

/* pprof's filters read digits as a number, and it drops a zero that has no unit. */
static void add_number(struct encoder *enc, struct labels *labels, const char *key, int64_t number)
{
	Xp__Pprof__Label *label = add_label(enc, labels, key);

	label->number = number;
	label->unit = string_of(enc, "count");
}

/* That of the CPU is the last. */
static void label_context(struct encoder *enc, const struct xp_context_info *context, bool cpus,
			  struct labels *labels)
{
	labels->count = 0;
	add_text(enc, labels, "command", context->command);
	if (enc->series)
		return;
	add_text(enc, labels, "host", context->host);
	add_text(enc, labels, "thread_name", context->thread_name);
	add_text(enc, labels, "cgroup", context->cgroup);
	if (context->pid || context->tid) {
		add_number(enc, labels, "pid", (int32_t)context->pid);
		add_number(enc, labels, "thread", (int32_t)context->tid);
	}
	if (cpus)
		add_number(enc, labels, "cpu", 0);
}

/* Where CPUs were not loaded, they are 0 throughout. */
static bool knows_cpus(const struct xp_selection *selection)
{
	for (guint i = 0; i < selection->stacks->len; i++)
		if (XP_STACK(selection, i)->cpu && XP_STACK(selection, i)->cpu < XP_UNKNOWN_CPU)
			return true;
	return false;
}

static void emit_samples(struct encoder *enc)
{
	const struct xp_export_data *data = enc->data;
	bool cpus = !enc->series && knows_cpus(enc->selection);
	guint count = enc->series ? 1 : enc->columns->len;
	g_autoptr(GArray) frames = g_array_new(FALSE, FALSE, sizeof(uint32_t));
	g_autoptr(GArray) ids = g_array_new(FALSE, FALSE, sizeof(uint64_t));
	g_autofree int64_t *values = g_new(int64_t, count);
	uint32_t labelled = XP_NONE;
	struct labels labels = { 0 };

	for (guint i = 0; i < data->stacks->len; i++) {
		const struct xp_stack *stack = xp_export_stack(data, i);
		Xp__Pprof__Sample sample = XP__PPROF__SAMPLE__INIT;

		find_locations(enc, stack, frames, ids);
		memset(values, 0, count * sizeof(*values));
		if (enc->series)
			*values = stack->sum.weight;
		else
			xp_value_columns_add(enc->columns, data, stack, values);
		if (labelled != stack->context)
			label_context(enc, XP_CONTEXT(enc->selection, stack->context), cpus,
				      &labels);
		labelled = stack->context;
		if (cpus)
			labels.items[labels.count - 1].number = stack->cpu;
		sample.n_locations = ids->len;
		sample.locations = (uint64_t *)ids->data;
		sample.n_values = count;
		sample.values = values;
		sample.n_labels = labels.count - (cpus && stack->cpu >= XP_UNKNOWN_CPU);
		sample.labels = labels.pointers;
		EMIT_ONE(enc, samples, &sample);
	}
}

static void emit_mappings(struct encoder *enc)
{
	for (int pass = 0; pass < 2; pass++)
		for (guint i = 0; i < enc->mappings->len; i++)
			if ((g_array_index(enc->image_of, uint32_t, i) != enc->program) == pass)
				EMIT_ONE(enc, mappings,
					 &g_array_index(enc->mappings, Xp__Pprof__Mapping, i));
}

static Xp__Pprof__Type type_of(struct encoder *enc, guint index)
{
	const struct xp_value_column *column = XP_VALUE_COLUMN(enc->columns, index);
	Xp__Pprof__Type type = XP__PPROF__TYPE__INIT;

	type.name = string_of(enc, column->name);
	type.unit = string_of(enc, column->unit->pprof_name);
	return type;
}

/* What a sample of the first quantity stands for; 0 if that has no one answer. */
static int64_t period_of(const struct xp_export_data *data)
{
	const struct xp_quantity *quantity = XP_QUANTITY(data, 0);

	if (data->selection->metric || xp_event_kind(&quantity->info)->exact || !quantity->samples)
		return 0;
	return llround(xp_quantity_mean(quantity));
}

static void emit_head(struct encoder *enc)
{
	const struct xp_profile *profile = enc->selection->profile;
	g_autoptr(GPtrArray) comments = xp_export_comments(enc->data);
	g_autofree int64_t *numbers = g_new(int64_t, comments->len);
	Xp__Pprof__Profile head = XP__PPROF__PROFILE__INIT;
	Xp__Pprof__Type first = type_of(enc, 0);

	for (guint i = 0; i < enc->columns->len; i++) {
		Xp__Pprof__Type type = type_of(enc, i);

		EMIT_ONE(enc, types, &type);
	}
	for (guint i = 0; i < comments->len; i++)
		numbers[i] = string_of(enc, comments->pdata[i]);
	head.n_comments = comments->len;
	head.comments = numbers;
	head.start_unix_ns = profile->elapsed_ns ? (int64_t)profile->span.since : 0;
	head.duration_ns = (int64_t)profile->elapsed_ns;
	head.period_type = &first;
	head.period = period_of(enc->data);
	head.default_type = first.name;
	emit(enc, &head);
}

static void emit_series_head(struct encoder *enc)
{
	const struct xp_pprof_series *series = enc->series;
	Xp__Pprof__Profile head = XP__PPROF__PROFILE__INIT;
	Xp__Pprof__Type type = XP__PPROF__TYPE__INIT;

	type.name = string_of(enc, series->type);
	type.unit = string_of(enc, series->unit);
	EMIT_ONE(enc, types, &type);
	head.start_unix_ns = (int64_t)series->time.since;
	head.duration_ns = (int64_t)(series->time.until - series->time.since);
	head.period_type = &type;
	head.period = (int64_t)series->period;
	emit(enc, &head);
}

static GBytes *encode(struct xp_export_data *data, const GArray *columns,
		      const struct xp_pprof_series *series, size_t *bytes)
{
	Xp__Pprof__Profile tail = XP__PPROF__PROFILE__INIT;
	struct encoder enc = {
		.data = data,
		.selection = data->selection,
		.columns = columns,
		.series = series,
		.program = series ? XP_NONE : xp_export_program(data, NULL),
		.gzip = xp_gzip_new(),
		.packed = g_byte_array_new(),
		.location_of = g_new0(uint32_t, data->selection->places->len),
		.location_of_chain = g_array_new(FALSE, TRUE, sizeof(uint32_t)),
		.mappings = g_array_new(FALSE, FALSE, sizeof(Xp__Pprof__Mapping)),
		.image_of = g_array_new(FALSE, FALSE, sizeof(uint32_t)),
	};
	xp_string_table_init(&enc.strings);
	string_of(&enc, "");
	(series ? emit_series_head : emit_head)(&enc);
	emit_samples(&enc);
	emit_mappings(&enc);
	tail.n_strings = enc.strings.texts->len;
	tail.strings = (char **)enc.strings.texts->pdata;
	emit(&enc, &tail);

	g_byte_array_unref(enc.packed);
	xp_string_table_clear(&enc.strings);
	g_free(enc.location_of);
	xp_interner_clear(&enc.chains);
	g_array_unref(enc.location_of_chain);
	xp_interner_clear(&enc.functions);
	xp_interner_clear(&enc.segments);
	g_array_unref(enc.mappings);
	g_array_unref(enc.image_of);
	*bytes = enc.bytes;
	return xp_gzip_finish(enc.gzip);
}

/* Lines, inlined calls and the labels of tasks and CPUs are there if the profile has them. */
int xp_pprof_write(struct xp_export_data *data, FILE *out, struct xp_error *err)
{
	g_autoptr(GArray) columns = xp_value_columns_new(data, err);
	size_t bytes;
	g_autoptr(GBytes) file = columns ? encode(data, columns, NULL, &bytes) : NULL;

	if (!file)
		return -ERANGE;
	fwrite(g_bytes_get_data(file, NULL), 1, g_bytes_get_size(file), out);
	return 0;
}

GBytes *xp_pprof_encode_series(const struct xp_selection *selection, GArray *stacks,
			       const struct xp_pprof_series *series, size_t *bytes)
{
	return encode(&(struct xp_export_data){ .selection = selection, .stacks = stacks }, NULL,
		      series, bytes);
}
