#include "report/export/gmon.h"

#include <math.h>
#include <string.h>

#include "libbase/clock.h"
#include "libbase/text.h"
#include "report/export/gprof.h"
#include "report/export/one_binary.h"
#include "report/model/compare.h"

enum {
	VERSION = 1,
	SPARE_BYTES = 12,
	TAG_HISTOGRAM = 0,
	TAG_ARC = 1,
	DIMENSION_BYTES = 15,
	BIN_BYTES = 2, /* of code: gprof has no finer unit */
};

/* A bin or an arc. */
struct tally {
	uint64_t from, to; /* addresses in the binary */
	double weight;
	uint64_t count; /* the weight in the file's unit */
};

struct tallies {
	struct xp_interner keys;
	GArray *all; /* struct tally */
};

struct gmon {
	struct xp_export_data *data;
	uint32_t image;
	struct xp_object *object;
	struct xp_gprof gprof;
	FILE *out;
	struct tallies bins, arcs;
	uint64_t inside, misnamed; /* samples */

	/* A count is 1/rate of the dimension, and `unit` in weight. */
	const char *dimension;
	uint32_t rate;
	double unit;
};

static const GElf_Phdr *code_segment(const struct gmon *gmon, guint index)
{
	const GElf_Phdr *load = &g_array_index(gmon->object->binary->loads, GElf_Phdr, index);

	return (load->p_flags & PF_X) && load->p_filesz ? load : NULL;
}

/* Whether gprof would name a place rightly, and then its address. */
static bool locate(const struct gmon *gmon, uint32_t index, uint64_t *elf_vaddr)
{
	const struct xp_selection *selection = gmon->data->selection;
	const struct xp_place *place = XP_PLACE(selection, index);

	if (place->image != gmon->image ||
	    !xp_object_vaddr(gmon->object, place->offset, elf_vaddr) ||
	    !xp_gprof_names(&gmon->gprof, XP_FUNCTION(selection, place->function), *elf_vaddr))
		return false;
	for (guint i = 0; i < gmon->object->binary->loads->len; i++) {
		const GElf_Phdr *code = code_segment(gmon, i);

		if (code && *elf_vaddr - code->p_vaddr < code->p_filesz)
			return true;
	}
	return false;
}

static void add(struct tallies *tallies, struct xp_key key, struct tally tally)
{
	uint32_t index = xp_intern(&tallies->keys, key.a, key.b);

	if (index == tallies->all->len)
		g_array_append_val(tallies->all, tally);
	else
		XP_AT(tallies->all, tally, index)->weight += tally.weight;
}

/* A bin belongs to the function that starts in its second byte, as one may after a `ret`. */
static uint64_t bin_of(const struct gmon *gmon, uint64_t elf_vaddr)
{
	if (elf_vaddr % BIN_BYTES == 0 && xp_gprof_starts_function(&gmon->gprof, elf_vaddr + 1))
		return elf_vaddr - BIN_BYTES;
	return elf_vaddr / BIN_BYTES * BIN_BYTES;
}

/*
 * gprof shares a function's time among its callers by the counts of the arcs, so those count the
 * samples that are in the histogram. An arc steps over the frames that gprof cannot know.
 */
static void add_stack(struct gmon *gmon, const struct xp_stack *stack, const uint64_t *addresses)
{
	const struct xp_selection *selection = gmon->data->selection;
	double weight = xp_export_weight(gmon->data, stack);
	const struct xp_place *leaf = XP_PLACE(selection, stack->place);
	uint32_t callee = stack->place;
	uint64_t bin;

	if (addresses[callee] == UINT64_MAX) {
		gmon->misnamed += leaf->image == gmon->image ? stack->sum.count : 0;
		return;
	}
	gmon->inside += stack->sum.count;
	bin = bin_of(gmon, addresses[callee]);
	add(&gmon->bins, (struct xp_key){ bin, 0 }, (struct tally){ bin, 0, weight, 0 });
	for (uint32_t node = stack->caller; node; node = XP_NODE(selection, node)->parent) {
		uint32_t caller = XP_NODE(selection, node)->location;

		if (addresses[caller] == UINT64_MAX)
			continue;
		add(&gmon->arcs,
		    (struct xp_key){ addresses[caller], XP_PLACE(selection, callee)->function },
		    (struct tally){ addresses[caller], addresses[callee], weight, 0 });
		callee = caller;
	}
}

static void add_stacks(struct gmon *gmon)
{
	guint places = gmon->data->selection->places->len;
	g_autofree uint64_t *addresses = g_new(uint64_t, places);

	for (guint i = 0; i < places; i++)
		if (!locate(gmon, i, &addresses[i]))
			addresses[i] = UINT64_MAX;
	for (guint i = 0; i < gmon->data->stacks->len; i++)
		add_stack(gmon, xp_export_stack(gmon->data, i), addresses);
}

/* A count stands for about one sample, as a whole fraction of a dimension that gprof can print. */
static int choose_unit(struct gmon *gmon, struct xp_error *err)
{
	static const char *const dimensions[] = { "events", "kevents", "Mevents", "Gevents",
						  "Tevents" };
	const struct xp_quantity *quantity = XP_QUANTITY(gmon->data, 0);
	double typical = xp_quantity_mean(quantity), size = 1;
	size_t step = 0;

	/* Samples of a metric and waits differ in weight, and the light ones must still count. */
	if (gmon->data->selection->metric || xp_event_kind(&quantity->info)->exact)
		typical = fmax(typical / 16, fmin(typical, 1));
	for (; step + 1 < G_N_ELEMENTS(dimensions) && typical > (step ? size / 10 : 1); step++)
		size *= 1000;
	gmon->dimension = xp_event_is_time(&quantity->info) ? "seconds" : dimensions[step];
	size = xp_event_is_time(&quantity->info) ? XP_SECOND : size;
	gmon->rate = (uint32_t)CLAMP(round(size / fmax(typical, 1e-9)), 1, INT32_MAX);
	gmon->unit = size / gmon->rate;
	if (quantity->gains / gmon->unit <= INT32_MAX)
		return 0;
	return xp_refuse(err, -ERANGE, "the weights of %s are more than gprof can count",
			 quantity->info.name);
}

/* What rounding takes from a bin goes to the next, so a function is off by less than a count. */
static void round_bins(struct gmon *gmon)
{
	double carried = 0;

	g_array_sort(gmon->bins.all, xp_by_value);
	for (guint i = 0; i < gmon->bins.all->len; i++) {
		struct tally *bin = XP_AT(gmon->bins.all, tally, i);

		carried += bin->weight / gmon->unit;
		bin->count = (uint64_t)floor(carried + 0.5);
		carried -= (double)bin->count;
	}
}

/* In the binary's byte order. */
static void put(const struct gmon *gmon, uint64_t value, size_t size)
{
	bool big = xp_binary_is_big_endian(gmon->object->binary);

	for (size_t i = 0; i < size; i++)
		fputc((uint8_t)(value >> 8 * (big ? size - 1 - i : i)), gmon->out);
}

static void put_address(const struct gmon *gmon, uint64_t elf_vaddr)
{
	put(gmon, elf_vaddr, gmon->object->binary->header.e_ident[EI_CLASS] == ELFCLASS32 ? 4 : 8);
}

static void put_zeros(const struct gmon *gmon, uint64_t size)
{
	static const char zeros[4096];

	for (size_t part; (part = MIN(size, sizeof(zeros))) && !ferror(gmon->out); size -= part)
		fwrite(zeros, 1, part, gmon->out);
}

/*
 * A histogram spans a whole segment, so that `gprof -s` can add up the files of one binary. It
 * takes from each bin what 16 bits hold. Returns whether some is left, for another.
 */
static bool put_histogram(const struct gmon *gmon, const GElf_Phdr *code)
{
	uint64_t at = code->p_vaddr / BIN_BYTES * BIN_BYTES;
	uint64_t end = (code->p_vaddr + code->p_filesz + BIN_BYTES - 1) / BIN_BYTES * BIN_BYTES;
	bool more = false;

	put(gmon, TAG_HISTOGRAM, 1);
	put_address(gmon, at);
	put_address(gmon, end);
	put(gmon, (end - at) / BIN_BYTES, 4);
	put(gmon, gmon->rate, 4);
	fputs(gmon->dimension, gmon->out);
	put_zeros(gmon, DIMENSION_BYTES - strlen(gmon->dimension));
	fputc(*gmon->dimension, gmon->out);
	for (guint i = 0; i < gmon->bins.all->len; i++) {
		struct tally *bin = XP_AT(gmon->bins.all, tally, i);
		uint64_t count = MIN(bin->count, UINT16_MAX);

		if (bin->from < at || bin->from >= end)
			continue;
		put_zeros(gmon, (bin->from - at) / BIN_BYTES * sizeof(uint16_t));
		put(gmon, count, sizeof(uint16_t));
		at = bin->from + BIN_BYTES;
		bin->count -= count;
		more |= bin->count != 0;
	}
	put_zeros(gmon, (end - at) / BIN_BYTES * sizeof(uint16_t));
	return more;
}

static void put_file(const struct gmon *gmon)
{
	fputs("gmon", gmon->out);
	put(gmon, VERSION, 4);
	put_zeros(gmon, SPARE_BYTES);
	for (guint i = 0; i < gmon->object->binary->loads->len; i++)
		while (code_segment(gmon, i) && put_histogram(gmon, code_segment(gmon, i)))
			;
	for (guint i = 0; i < gmon->arcs.all->len; i++) {
		const struct tally *arc = XP_AT(gmon->arcs.all, tally, i);

		put(gmon, TAG_ARC, 1);
		put_address(gmon, arc->from);
		put_address(gmon, arc->to);
		put(gmon, (uint64_t)CLAMP(round(arc->weight / gmon->unit), 1, UINT32_MAX), 4);
	}
}

static void advise(const struct gmon *gmon)
{
	struct xp_export_data *data = gmon->data;
	g_autofree char *file = xp_text_shell_word(gmon->gprof.file ? gmon->gprof.file :
								      "UNSTRIPPED-BINARY");
	const char *path = gmon->object->info.path;
	bool has_arcs = gmon->arcs.all->len;

	xp_texts_add(
		data->notes,
		"the file has only the samples in %s, %s of all; read it with 'gprof %s%s FILE'%s",
		path, xp_one_binary_share(data, (double)gmon->inside).text, has_arcs ? "" : "-p ",
		file, has_arcs ? ", whose \"calls\" are samples" : "");
	xp_one_binary_name_another(data, &gmon->image, 1);
}

int xp_gmon_write_image(struct xp_export_data *data, uint32_t image, bool with_advice, FILE *out,
			struct xp_error *err)
{
	static struct gmon gmon;
	const char *why;
	int result;

	if (XP_QUANTITY(data, 0)->losses > 0)
		return xp_refuse(
			err, -EDOM,
			"%s has negative weights, and a gmon file holds one series without any; "
			"write two, with --only gains and --only losses",
			XP_QUANTITY(data, 0)->info.name);
	gmon = (struct gmon){ .data = data, .image = image, .out = out };
	result = choose_unit(&gmon, err);
	if (result)
		return result;
	gmon.object = xp_object_open(data->selection->profile, image, NULL, &why);
	if (!gmon.object)
		return xp_refuse(err, -ENOENT, "a gmon file needs the addresses of %s, but %s",
				 XP_IMAGE(data->selection, image)->info.path, why);
	xp_gprof_init(&gmon.gprof, gmon.object);
	gmon.bins.all = g_array_new(FALSE, FALSE, sizeof(struct tally));
	gmon.arcs.all = g_array_new(FALSE, FALSE, sizeof(struct tally));
	add_stacks(&gmon);
	round_bins(&gmon);
	put_file(&gmon);
	if (with_advice)
		advise(&gmon);
	if (gmon.misnamed)
		xp_texts_add(
			data->notes,
			"%s of the samples are left out, as gprof would credit them to another function: "
			"they are in code without a symbol, in PLT stubs, or in parts such as f.cold and f.isra.0",
			xp_one_binary_share(data, (double)gmon.misnamed).text);
	return 0;
}

int xp_gmon_write(struct xp_export_data *data, FILE *out, struct xp_error *err)
{
	uint32_t image = xp_one_binary_choose(data, false);

	if (image != XP_NONE)
		return xp_gmon_write_image(data, image, true, out, err);
	return xp_refuse(
		err, -ENOENT,
		"gprof needs a program, a library or the kernel, and the chosen samples are in none");
}
