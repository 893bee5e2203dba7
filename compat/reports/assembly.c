#include <inttypes.h>
#include <stdlib.h>

#include "compat/advice.h"
#include "compat/reports/annotation.h"
#include "compat/reports/figures.h"
#include "compat/reports/objdump.h"
#include "report/annotate/targets.h"
#include "report/symbols/origins.h"

enum {
	LINES_BEFORE = 5 /* that come with a source line the first time, as in `objdump -S` */
};

struct source_file {
	GPtrArray *lines; /* NULL if it cannot be read */
	uint32_t shown;	  /* the last line so far */
};

/* One binary. */
struct listing {
	const struct xp_op_annotation *annotation;
	uint32_t image;
	struct xp_op_code code;
	GArray *instructions, *remarks;	    /* struct xp_instruction */
	struct xp_source_position *sources; /* of each instruction; or NULL */
	GHashTable *files;
	struct xp_op_tallies tallies; /* by the number of an instruction, or of a function */
	guint next, next_remark;
	const char *section;
};

enum tally_kind {
	INSTRUCTION,
	FUNCTION,
};

static void free_source_file(void *data)
{
	struct source_file *file = data;

	g_clear_pointer(&file->lines, g_ptr_array_unref);
	g_free(file);
}

static void listing_clear(struct listing *listing)
{
	xp_op_code_clear(&listing->code);
	xp_op_tallies_clear(&listing->tallies);
	g_array_unref(listing->instructions);
	g_array_unref(listing->remarks);
	g_hash_table_unref(listing->files);
	g_free(listing->sources);
}

static uint64_t address_at(const struct listing *listing, guint index)
{
	return XP_AT(listing->instructions, xp_instruction, index)->address;
}

static int decode(struct listing *listing, struct xp_error *err)
{
	const struct xp_op_code *code = &listing->code;
	GStringChunk *strings = listing->annotation->samples->profile->strings;
	int result = 0;

	for (guint i = 0; i < code->extents->len && !result; i++) {
		const struct xp_op_extent *extent = XP_AT(code->extents, xp_op_extent, i);

		result = xp_disassemble(code->object->binary, extent->start, extent->end, false,
					strings, listing->instructions, err);
	}
	if (!result)
		xp_targets_name(code->object, listing->instructions, strings);
	return result;
}

static void find_sources(struct listing *listing)
{
	guint count = listing->instructions->len;
	g_autofree uint64_t *addresses = g_new(uint64_t, count);
	struct xp_units *units = xp_units_open(listing->code.object);

	for (guint i = 0; i < count; i++)
		addresses[i] = address_at(listing, i);
	listing->sources = g_new0(struct xp_source_position, count);
	xp_origins_find(
		listing->code.object, units, addresses, count,
		&(struct xp_origins){ .sources = listing->sources,
				      .strings = listing->annotation->samples->profile->strings });
	xp_units_close(units);
}

static void count_samples(struct listing *listing, const bool *wanted)
{
	const struct xp_selection *selection = listing->annotation->samples->selection;
	uint64_t address;

	for (guint i = 0; i < selection->stacks->len; i++) {
		const struct xp_place *place = XP_PLACE(selection, XP_STACK(selection, i)->place);

		if (place->image != listing->image || !wanted[place->function] ||
		    !xp_object_vaddr(listing->code.object, place->offset, &address))
			continue;
		xp_op_tallies_add(&listing->tallies, FUNCTION, place->function, i);
		xp_op_tallies_add(&listing->tallies, INSTRUCTION,
				  xp_instruction_at(listing->instructions, address), i);
	}
}

static void G_GNUC_PRINTF(3, 4)
	put_line(const struct listing *listing, const uint64_t *counts, const char *format, ...)
{
	g_autofree char *raw = NULL, *text = NULL;
	va_list args;

	va_start(args, format);
	raw = g_strdup_vprintf(format, args);
	va_end(args);
	text = xp_text_printable_with_tabs(raw);
	xp_op_put_margin(listing->annotation, counts, stdout);
	puts(text);
}

static void put_source(struct listing *listing, struct xp_source_position source)
{
	struct source_file *file = g_hash_table_lookup(listing->files, source.file);

	if (!file) {
		file = g_new0(struct source_file, 1);
		file->lines = xp_op_read_source(listing->annotation, listing->image, source.file);
		g_hash_table_insert(listing->files, (char *)source.file, file);
	}
	if (!file->lines || source.line > file->lines->len)
		return;
	for (uint32_t line = MIN(MAX(file->shown + 1, source.line - MIN(source.line, LINES_BEFORE)),
				 source.line);
	     line <= source.line; line++)
		put_line(listing, NULL, "%s", (const char *)file->lines->pdata[line - 1]);
	file->shown = MAX(file->shown, source.line);
}

static void put_instruction(struct listing *listing, int width, bool first)
{
	guint index = listing->next;
	const struct xp_instruction *instruction = XP_AT(listing->instructions, xp_instruction,
							 index);
	const struct xp_source_position *source = listing->sources ? &listing->sources[index] :
								     NULL;

	for (const struct xp_instruction *remark;
	     listing->next_remark < listing->remarks->len &&
	     (remark = XP_AT(listing->remarks, xp_instruction, listing->next_remark))->address <=
		     instruction->address;
	     listing->next_remark++)
		put_line(listing, NULL, "%s", remark->text);
	if (source && source->file && source->line &&
	    (first || source->file != source[-1].file || source->line != source[-1].line))
		put_source(listing, *source);
	put_line(listing, xp_op_tallies_at(&listing->tallies, INSTRUCTION, index),
		 "%*" PRIx64 ":\t%s", width, instruction->address, instruction->text);
}

static void put_function(struct listing *listing, const struct xp_op_extent *extent)
{
	const struct xp_binary *binary = listing->code.object->binary;
	const char *symbol = xp_op_symbol_name(&listing->annotation->samples->naming,
					       extent->function);
	g_autofree char *name = xp_text_printable(symbol);
	int digits = binary->header.e_ident[EI_CLASS] == ELFCLASS32 ? 8 : 16, width = 4;
	GElf_Shdr header = { 0 };
	const char *section = xp_binary_section_at(binary, extent->start, &header);

	/* As objdump does: whole groups of four digits, with one to spare. */
	while (width < digits &&
	       MAX(header.sh_addr + header.sh_size, extent->end) >> (4 * width - 4))
		width += 4;
	if (g_strcmp0(section, listing->section)) {
		put_line(listing, NULL, "%s", "");
		put_line(listing, NULL, "Disassembly of section %s:", section);
	}
	listing->section = section;
	put_line(listing, NULL, "%s", "");
	printf("%0*" PRIx64 " <%s>:", digits, extent->start, name);
	xp_op_put_total(listing->annotation, symbol,
			xp_op_tallies_at(&listing->tallies, FUNCTION, extent->function), stdout);
	putchar('\n');
	for (guint first = listing->next; listing->next < listing->instructions->len &&
					  address_at(listing, listing->next) < extent->end;
	     listing->next++)
		put_instruction(listing, width, listing->next == first);
}

/* A binary that cannot be shown is told of, and is no failure here. */
static int annotate(const struct xp_op_annotation *annotation, uint32_t image, const bool *wanted,
		    guint *shown, struct xp_error *err)
{
	const struct xp_selection *selection = annotation->samples->selection;
	__attribute__((cleanup(listing_clear))) struct listing listing = {
		.annotation = annotation,
		.image = image,
		.tallies.columns = annotation->rows->columns,
		.instructions = g_array_new(FALSE, FALSE, sizeof(struct xp_instruction)),
		.remarks = g_array_new(FALSE, FALSE, sizeof(struct xp_instruction)),
		.files = g_hash_table_new_full(NULL, NULL, NULL, free_source_file),
	};
	const char *path = XP_IMAGE(selection, image)->info.path;
	struct xp_error why = { "nothing says where its code begins and ends" };

	xp_op_code_open(&listing.code, selection, image, wanted);
	if (listing.code.object && annotation->objdump_arguments &&
	    xp_op_objdump(&listing.code, annotation->objdump_arguments, listing.instructions,
			  listing.remarks, err))
		return -EINVAL;
	if (listing.code.object && !annotation->objdump_arguments)
		decode(&listing, &why);
	if (!listing.code.object || !listing.instructions->len) {
		g_autofree char *cause = xp_op_reword(listing.code.object ? why.message :
									    listing.code.why);

		xp_say("warning: cannot disassemble %s: %s", path, cause);
		return 0;
	}
	if (annotation->source)
		find_sources(&listing);
	count_samples(&listing, wanted);
	if (!(*shown)++)
		xp_op_put_preface(annotation, stdout);
	put_line(&listing, NULL, "%s", "");
	put_line(&listing, NULL, "%s:     file format %s", path,
		 xp_disassembly_format(listing.code.object->binary));
	put_line(&listing, NULL, "%s", "");
	for (guint i = 0; i < listing.code.extents->len; i++)
		put_function(&listing, XP_AT(listing.code.extents, xp_op_extent, i));
	return 0;
}

static int largest_first(const void *left, const void *right)
{
	const struct xp_key *a = left, *b = right;

	return XP_ORDER(b->a, a->a);
}

int xp_op_annotate_assembly(const struct xp_op_annotation *annotation, struct xp_error *err)
{
	const struct xp_selection *selection = annotation->samples->selection;
	g_autoptr(GPtrArray) listed = xp_op_rows_above(annotation->rows,
						       annotation->samples->options->threshold);
	g_autofree bool *wanted = g_new0(bool, selection->functions->len);
	g_autofree struct xp_key *images = g_new0(struct xp_key,
						  selection->images->len); /* samples, index */
	guint shown = 0;
	int result = 0;

	for (guint i = 0; i < listed->len; i++)
		if (((const struct xp_op_row *)listed->pdata[i])->function != XP_NONE)
			wanted[((const struct xp_op_row *)listed->pdata[i])->function] = true;
	for (guint i = 0; i < selection->stacks->len; i++) {
		const struct xp_place *place = XP_PLACE(selection, XP_STACK(selection, i)->place);

		if (wanted[place->function] &&
		    XP_IMAGE(selection, place->image)->info.kind != XP_IMAGE_ANONYMOUS)
			images[place->image].a += XP_STACK(selection, i)->sum.count;
		images[place->image].b = place->image;
	}
	qsort(images, selection->images->len, sizeof(*images), largest_first);
	for (guint i = 0; i < selection->images->len && images[i].a && !result; i++)
		result = annotate(annotation, (uint32_t)images[i].b, wanted, &shown, err);
	if (result || shown)
		return result;
	return xp_refuse(err, -ENOENT,
			 "no symbol that passes the filters has code at hand to show");
}
