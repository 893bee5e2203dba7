#include "report/annotate/listing.h"

#include <string.h>

#include "libbase/text.h"
#include "report/annotate/targets.h"
#include "report/model/compare.h"
#include "report/model/gaps.h"
#include "report/model/prefetch.h"
#include "report/symbols/extents.h"
#include "report/symbols/origins.h"

struct xp_sum *xp_listing_cells(const struct xp_listing *listing)
{
	struct xp_sum *cells = xp_cells_new(listing->columns);

	g_ptr_array_add(listing->cells, cells);
	return cells;
}

static void free_file(void *lines)
{
	if (lines)
		g_ptr_array_unref(lines);
}

static bool address_of(const struct xp_listing *listing, uint32_t index, uint64_t *address)
{
	const struct xp_place *place = XP_PLACE(listing->selection, index);

	if (place->function != listing->hot->function || place->image != listing->hot->image)
		return false;
	*address = place->address;
	return !listing->object || xp_object_vaddr(listing->object, place->offset, address);
}

static GArray *sampled_addresses(const struct xp_listing *listing)
{
	GArray *addresses = g_array_new(FALSE, FALSE, sizeof(uint64_t));
	uint64_t address;

	for (guint i = 0; i < listing->selection->places->len; i++)
		if (address_of(listing, i, &address))
			g_array_append_val(addresses, address);
	g_array_sort(addresses, xp_by_value);
	return addresses;
}

/* A name may stand for several ranges, as the kernel's static functions do. */
static int disassemble(const struct xp_listing *listing, const GArray *sampled, bool intel,
		       GArray *decoded, struct xp_error *err)
{
	const uint64_t *addresses = (const void *)sampled->data;
	GStringChunk *strings = listing->selection->strings;
	g_autofree struct xp_range *functions = xp_extents_find(listing->object, addresses,
								sampled->len, strings);
	uint64_t done = 0;
	int result = 0;

	for (guint i = 0; i < sampled->len && !result; i++) {
		uint64_t start = functions[i].start, end = start + functions[i].size;

		if (!functions[i].found)
			return xp_refuse(err, -ENOENT,
					 "nothing says where this code begins and ends");
		if (addresses[i] < done ||
		    (i + 1 < sampled->len && functions[i + 1].start == start))
			continue;
		result = xp_disassemble(listing->object->binary, MAX(start, done), end, intel,
					strings, decoded, err);
		done = end;
	}
	if (!result)
		xp_targets_name(listing->object, decoded, strings);
	return result;
}

static struct xp_listed_instruction *instruction_at(const struct xp_listing *listing,
						    uint64_t address)
{
	return XP_AT(listing->instructions, xp_listed_instruction,
		     xp_instruction_at(listing->instructions, address));
}

static void add_instruction(struct xp_listing *listing, uint64_t address, const char *text)
{
	struct xp_listed_instruction instruction = { .address = address,
						     .text = text,
						     .cells = xp_listing_cells(listing) };

	g_array_append_val(listing->instructions, instruction);
}

static void list_instructions(struct xp_listing *listing, const struct xp_listing_options *options)
{
	g_autoptr(GArray) sampled = sampled_addresses(listing);
	g_autoptr(GArray) decoded = g_array_new(FALSE, FALSE, sizeof(struct xp_instruction));
	struct xp_error why;

	if (disassemble(listing, sampled, options->intel, decoded, &why)) {
		for (guint i = 0; i < sampled->len; i++)
			add_instruction(listing, g_array_index(sampled, uint64_t, i), NULL);
		if (options->assembly)
			xp_texts_add(listing->warnings, "No assembly: %s.", why.message);
		return;
	}
	listing->has_assembly = true;
	for (guint i = 0; i < decoded->len; i++)
		add_instruction(listing, XP_AT(decoded, xp_instruction, i)->address,
				XP_AT(decoded, xp_instruction, i)->text);
	for (guint i = 0; i < decoded->len; i++) {
		uint64_t target = XP_AT(decoded, xp_instruction, i)->target;

		XP_AT(listing->instructions, xp_listed_instruction, i)->target = target;
		instruction_at(listing, target)->is_target |=
			instruction_at(listing, target)->address == target;
	}
}

static void find_origins(struct xp_listing *listing, bool wanted)
{
	guint count = listing->instructions->len;
	g_autofree uint64_t *addresses = g_new(uint64_t, count);
	g_autofree struct xp_source_position *sources = g_new0(struct xp_source_position, count);
	g_autofree uint32_t *calls = g_new0(uint32_t, count);
	struct xp_origins origins = { .sources = sources,
				      .innermost = calls,
				      .calls = listing->calls,
				      .strings = listing->selection->strings };
	struct xp_units *units = xp_units_open(listing->object);

	for (guint i = 0; i < count; i++)
		addresses[i] = XP_AT(listing->instructions, xp_listed_instruction, i)->address;
	xp_origins_find(listing->object, units, addresses, count, &origins);
	xp_units_close(units);
	for (guint i = 0; i < count; i++) {
		XP_AT(listing->instructions, xp_listed_instruction, i)->source = sources[i];
		XP_AT(listing->instructions, xp_listed_instruction, i)->call = calls[i];
		listing->has_source |= sources[i].file != NULL;
	}
	if (wanted && (origins.problem || !listing->has_source))
		xp_texts_add(listing->warnings, "%s: %s.",
			     listing->has_source ? "Some detail is missing" : "No source",
			     origins.problem ? origins.problem :
					       "its DWARF does not cover this function");
}

struct counting {
	struct xp_listing *listing;
	struct xp_interner lines; /* file and line */
	GHashTable *counted;	  /* the cells whose callees have the stack in hand */
};

static struct xp_sum *cells_of_line(struct counting *job, struct xp_source_position source,
				    bool is_own)
{
	GArray *lines = job->listing->lines;
	uint32_t index = xp_intern(&job->lines, (uintptr_t)source.file, source.line);

	if (index == lines->len)
		g_array_append_vals(
			lines,
			&(struct xp_listed_line){ source, false, xp_listing_cells(job->listing) },
			1);
	XP_AT(lines, xp_listed_line, index)->is_own |= is_own;
	return XP_AT(lines, xp_listed_line, index)->cells;
}

/* However often a stack recurs through a call, it counts there once. */
static void count(struct counting *job, struct xp_sum *cells, const struct xp_stack *stack,
		  bool own)
{
	if (stack && (own || g_hash_table_add(job->counted, cells)))
		xp_cells_count(job->listing->columns, cells, stack, own);
}

/* Without a stack, this only lists the instruction's lines. */
static void count_at(struct counting *job, const struct xp_listed_instruction *instruction,
		     const struct xp_stack *stack, bool own)
{
	const GArray *calls = job->listing->calls;

	count(job, instruction->cells, stack, own);
	count(job, cells_of_line(job, instruction->source, !instruction->call), stack, own);
	for (uint32_t at = instruction->call; at;
	     at = XP_AT(calls, xp_inlined_call, at - 1)->outer) {
		const struct xp_inlined_call *call = XP_AT(calls, xp_inlined_call, at - 1);

		count(job, cells_of_line(job, call->site, !call->outer), stack, false);
	}
}

static int in_reading_order(const void *left, const void *right, void *own_file)
{
	const struct xp_source_position *a = left, *b = right;

	if (a->file == b->file)
		return (a->line > b->line) - (a->line < b->line);
	if (a->file == own_file || !b->file)
		return -1;
	return b->file == own_file || !a->file ? 1 : strcmp(a->file, b->file);
}

static void count_samples(struct xp_listing *listing)
{
	const struct xp_selection *selection = listing->selection;
	struct counting job = { .listing = listing, .counted = g_hash_table_new(NULL, NULL) };
	const char *own_file = NULL;
	uint64_t address;

	for (guint i = 0; i < listing->instructions->len; i++)
		count_at(&job, XP_AT(listing->instructions, xp_listed_instruction, i), NULL, false);
	for (guint i = 0; i < selection->stacks->len; i++) {
		const struct xp_stack *stack = XP_STACK(selection, i);

		xp_prefetch_stacks(selection, i);
		if (stack->left_out || !selection->filter.context[stack->context])
			continue;
		g_hash_table_remove_all(job.counted);
		if (address_of(listing, stack->place, &address))
			count_at(&job, instruction_at(listing, address), stack, true);
		for (uint32_t node = stack->caller; node; node = XP_NODE(selection, node)->parent)
			if (address_of(listing, XP_NODE(selection, node)->location, &address))
				count_at(&job, instruction_at(listing, address), stack, false);
	}
	for (guint i = 0; i < listing->lines->len && !own_file; i++)
		if (XP_AT(listing->lines, xp_listed_line, i)->is_own)
			own_file = XP_AT(listing->lines, xp_listed_line, i)->source.file;
	g_array_sort_with_data(listing->lines, in_reading_order, own_file ? (void *)own_file : "");
	g_hash_table_unref(job.counted);
	xp_interner_clear(&job.lines);
}

static struct xp_branch_counts *branch_counts_at(const struct xp_listing *listing, uint32_t place)
{
	uint64_t address;

	if (place == XP_NONE || !address_of(listing, place, &address) ||
	    instruction_at(listing, address)->address != address)
		return NULL;
	return &listing->branches[xp_instruction_at(listing->instructions, address)];
}

static void count_branches(struct xp_listing *listing)
{
	g_autoptr(GArray) branches = xp_branches_of(listing->selection);

	listing->branches = branches->len ?
				    g_new0(struct xp_branch_counts, listing->instructions->len) :
				    NULL;
	for (guint i = 0; i < branches->len; i++) {
		const struct xp_branch *branch = XP_AT(branches, xp_branch, i);
		struct xp_branch_counts *last = branch_counts_at(listing, branch->from);

		if (last)
			xp_branch_counts_add(branch_counts_at(listing, branch->start), last,
					     branch);
	}
}

const struct xp_branch_counts *xp_listing_branch(const struct xp_listing *listing,
						 const struct xp_listed_instruction *instruction)
{
	const struct xp_branch_counts *counts;

	if (!listing->branches)
		return NULL;
	counts = &listing->branches[xp_instruction_at(listing->instructions, instruction->address)];
	return counts->taken || (counts->runs && xp_is_conditional_jump(instruction->text)) ?
		       counts :
		       NULL;
}

/* A runtime's function has no code to show. Its addresses are its lines. */
static int list_runtime_function(struct xp_listing *listing,
				 const struct xp_listing_options *options, struct xp_error *err)
{
	const struct xp_function *function = XP_FUNCTION(listing->selection,
							 listing->hot->function);
	g_autoptr(GArray) lines = sampled_addresses(listing);

	if (!function->scope)
		return xp_refuse(err, -ENOENT, "%s",
				 function->unresolved ? function->unresolved : "it has no source");
	if (function->start)
		g_array_sort(g_array_append_val(lines, function->start), xp_by_value);
	for (guint i = 0; i < lines->len; i++) {
		uint64_t line = g_array_index(lines, uint64_t, i);

		add_instruction(listing, line, NULL);
		XP_AT(listing->instructions, xp_listed_instruction, i)->source =
			(struct xp_source_position){ function->scope, (uint32_t)line };
	}
	if (lines->len && !g_array_index(lines, uint64_t, 0))
		xp_texts_add(listing->warnings, "Some samples have no line: %s.",
			     xp_runtime_no_line(listing->selection, function));
	if (!options->source)
		xp_texts_add(listing->warnings, "No assembly: no file holds its code.");
	listing->has_source = true;
	count_samples(listing);
	return 0;
}

int xp_listing_build(struct xp_listing *listing, const struct xp_listing_options *options,
		     struct xp_error *err)
{
	uint64_t kind = XP_IMAGE(listing->selection, listing->hot->image)->info.kind;
	const char *why = "no file holds its code";

	listing->instructions = g_array_new(FALSE, FALSE, sizeof(struct xp_listed_instruction));
	listing->lines = g_array_new(FALSE, FALSE, sizeof(struct xp_listed_line));
	listing->calls = g_array_new(FALSE, FALSE, sizeof(struct xp_inlined_call));
	listing->warnings = g_ptr_array_new_with_free_func(g_free);
	listing->files = g_hash_table_new_full(NULL, NULL, NULL, free_file);
	listing->source_options = &options->files;
	listing->cells = g_ptr_array_new_with_free_func(g_free);
	if (kind == XP_IMAGE_RUNTIME)
		return list_runtime_function(listing, options, err);
	if (kind == XP_IMAGE_FILE || kind == XP_IMAGE_KERNEL)
		listing->object = xp_object_open(listing->selection->profile, listing->hot->image,
						 NULL, &why);
	if (!listing->object)
		return xp_refuse(err, -ENOENT, "%s",
				 kind == XP_IMAGE_MODULE ?
					 "xprof does not read the code of modules or BPF programs" :
					 why);
	/* Only for this binary, so that no other's DWARF is read or fetched. */
	listing->object->needs_dwarf = options->source;
	list_instructions(listing, options);
	if (!listing->instructions->len)
		return xp_refuse(err, -ENOENT, "its samples lie outside the file's segments");
	if (options->source || !listing->has_assembly)
		find_origins(listing, options->source);
	count_samples(listing);
	count_branches(listing);
	return 0;
}

void xp_listing_clear(struct xp_listing *listing)
{
	g_clear_pointer(&listing->instructions, g_array_unref);
	g_clear_pointer(&listing->branches, g_free);
	g_clear_pointer(&listing->lines, g_array_unref);
	g_clear_pointer(&listing->calls, g_array_unref);
	g_clear_pointer(&listing->warnings, g_ptr_array_unref);
	g_clear_pointer(&listing->files, g_hash_table_unref);
	g_clear_pointer(&listing->cells, g_ptr_array_unref);
	g_clear_pointer(&listing->object, xp_object_close);
}

const GPtrArray *xp_listing_file(struct xp_listing *listing, const char *path)
{
	GPtrArray *lines;
	uint32_t last = 0;

	if (!path || g_hash_table_contains(listing->files, path))
		return g_hash_table_lookup(listing->files, path);
	lines = xp_source_read(listing->source_options, listing->selection->profile,
			       listing->hot->image, path, listing->warnings);
	g_hash_table_insert(listing->files, (char *)path, lines);
	for (guint i = 0; i < listing->lines->len; i++)
		if (XP_AT(listing->lines, xp_listed_line, i)->source.file == path)
			last = XP_AT(listing->lines, xp_listed_line, i)->source.line;
	if (lines && listing->object && last > lines->len)
		xp_texts_add(listing->warnings,
			     "%s has no line %u, so it is not the file that was compiled.", path,
			     last);
	return lines;
}

const char *xp_listing_text(struct xp_listing *listing, struct xp_source_position source)
{
	const GPtrArray *lines = xp_listing_file(listing, source.file);

	return lines && source.line && source.line <= lines->len ? lines->pdata[source.line - 1] :
								   NULL;
}
