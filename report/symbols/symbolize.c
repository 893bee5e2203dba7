#include "report/symbols/symbolize.h"

#include <inttypes.h>

#include "report/model/spelling.h"
#include "report/symbols/elf_names.h"
#include "report/symbols/origins.h"

struct sorted_place {
	uint64_t address;
	uint32_t place;
};

/* The functions so far. */
struct known {
	struct xp_interner functions, scopes;
	GArray *last_seen; /* struct xp_key, for each function: the image, and its start there */
};

/* The places of one image, by address. */
struct job {
	struct xp_profile *profile;
	struct known *known;
	uint32_t image;
	struct sorted_place *places;
	size_t count;
};

static struct xp_profile_image *image_of(const struct job *job)
{
	return XP_AT(job->profile->images, xp_profile_image, job->image);
}

static struct xp_place *place_of(const struct job *job, size_t i)
{
	return XP_AT(job->profile->places, xp_place, job->places[i].place);
}

/* One pass of a radix sort, which takes a quarter of qsort()'s time here. */
static void sort_by_byte(const struct job *job, unsigned shift)
{
	g_autofree struct sorted_place *before = g_memdup2(job->places,
							   job->count * sizeof(*before));
	size_t starts[UINT8_MAX + 2] = { 0 };

	for (size_t i = 0; i < job->count; i++)
		starts[(uint8_t)(before[i].address >> shift) + 1]++;
	for (int byte = 1; byte <= UINT8_MAX; byte++)
		starts[byte] += starts[byte - 1];
	for (size_t i = 0; i < job->count; i++)
		job->places[starts[(uint8_t)(before[i].address >> shift)]++] = before[i];
}

static uint64_t *sort_addresses(const struct job *job)
{
	uint64_t *addresses = g_new0(uint64_t, job->count), varying = 0;

	for (size_t i = 0; i < job->count; i++)
		varying |= job->places[i].address ^ job->places->address;
	for (unsigned shift = 0; shift < 64; shift += 8)
		if ((uint8_t)(varying >> shift))
			sort_by_byte(job, shift);
	for (size_t i = 0; i < job->count; i++)
		addresses[i] = job->places[i].address;
	return addresses;
}

static const char *made_up_name(const struct job *job, const struct xp_range *range)
{
	const struct xp_profile_image *image = image_of(job);
	const char *base = xp_image_base_name(image);
	g_autofree char *name = NULL;

	if (range->found)
		name = g_strdup_printf("%s+0x%" PRIx64, base, range->start);
	else if (image->info.kind == XP_IMAGE_UNMAPPED)
		name = g_strdup(strcmp(base, "[skipped]") ? "[unresolved]" : base);
	else if (*base == '[')
		name = g_strconcat("[unresolved in ", base + 1, NULL);
	else
		name = g_strdup_printf("[unresolved in %s]", base);
	return g_string_chunk_insert(job->profile->strings, name);
}

static uint32_t function_for(const struct job *job, const struct xp_range *range, const char *why)
{
	struct xp_profile *profile = job->profile;
	const struct xp_profile_image *image = image_of(job);
	struct known *known = job->known;
	struct xp_key here = { job->image, range->start };
	uint32_t index = 0;
	bool namesake = false;

	/*
	 * One name under one path is one function, across rebuilds, segments and boots. Static
	 * ones of different source files stay apart, as does a second one within a binary.
	 */
	if (range->name) {
		uint64_t scope = xp_intern(&known->scopes, (uintptr_t)image->info.path,
					   (uintptr_t)range->scope);

		index = xp_intern(&known->functions, (uintptr_t)range->name, scope | 1ULL << 63);
	}
	if (range->name && index < profile->functions->len && image->info.kind < XP_IMAGE_KERNEL) {
		struct xp_key *seen = XP_AT(known->last_seen, xp_key, index);

		if (seen->a != here.a)
			*seen = here;
		namesake = seen->b != here.b;
	}
	if (!range->name || namesake)
		index = xp_intern(&known->functions, range->found ? range->start : UINT64_MAX,
				  job->image);
	if (index == profile->functions->len) {
		struct xp_function function = {
			.symbol = range->name ? range->name : made_up_name(job, range),
			.unresolved = range->name ? NULL : why,
			.scope = range->scope,
			.aliases = range->aliases,
			.shared = range->shared,
			.image = job->image,
			.start = range->start,
			.style = range->name ? profile->lookup.style : XP_NAMES_MANGLED,
		};

		g_array_append_val(profile->functions, function);
		g_array_append_val(known->last_seen, here);
	}
	return index;
}

static void assign_one(const struct job *job, size_t i, const struct xp_range *function,
		       const char *why)
{
	struct xp_place *place = place_of(job, i);

	place->address = job->places[i].address;
	place->function = function_for(job, function, why);
}

static void assign(const struct job *job, const struct xp_range *functions, const char *why)
{
	static const struct xp_range nothing;

	for (size_t i = 0; i < job->count; i++) {
		const struct xp_range *function = functions ? &functions[i] : &nothing;

		/* Most places are in the function of the one before. */
		if (i && functions && function->name && function->name == function[-1].name &&
		    function->start == function[-1].start) {
			place_of(job, i)->address = job->places[i].address;
			place_of(job, i)->function = place_of(job, i - 1)->function;
		} else {
			assign_one(job, i, function, why);
		}
	}
}

static void name_from_session(const struct job *job, const struct xp_profile_image *image)
{
	const char *why =
		image->info.kind == XP_IMAGE_MODULE ?
			"the module was unloaded before its symbols could be read" :
			"the code is neither the kernel's own nor a module's, as with BPF";
	g_autofree uint64_t *addresses = sort_addresses(job);
	struct xp_matches matches;

	xp_matches_init(&matches, addresses, job->count);
	for (guint i = 0; image->symbols && i < image->symbols->len; i++) {
		const struct xp_symbol_info *symbol = XP_AT(image->symbols, xp_symbol_info, i);

		xp_matches_offer(&matches, (struct xp_range){ .start = symbol->start,
							      .size = symbol->size,
							      .name = symbol->name });
	}
	for (size_t i = 0; i < job->count; i++)
		assign_one(job, i, xp_matches_holding(&matches, i),
			   *image->info.problem ? image->info.problem : why);
	xp_matches_clear(&matches);
}

/* One name, file and first line are one function, across processes, segments and recordings. */
static uint32_t runtime_function_for(const struct job *job, const struct xp_symbol_info *symbol)
{
	struct xp_profile *profile = job->profile;
	struct known *known = job->known;
	const char *file = *symbol->file ? symbol->file : NULL;
	uint32_t line = symbol->line < XP_FUNCTION_LINES ? (uint32_t)symbol->line : 0;
	uint64_t scope = xp_intern(&known->scopes, (uintptr_t)image_of(job)->info.path,
				   (uintptr_t)file);
	uint32_t index = xp_intern(&known->functions, (uintptr_t)symbol->name,
				   scope | (uint64_t)line << 32 | 1ULL << 63);
	const struct xp_function function = { .symbol = symbol->name,
					      .scope = file,
					      .image = job->image,
					      .start = line,
					      .entry = { file, line },
					      .style = XP_NAMES_MANGLED,
					      .of_runtime = true };

	if (index == profile->functions->len) {
		g_array_append_val(profile->functions, function);
		g_array_set_size(known->last_seen, profile->functions->len);
	}
	return index;
}

static void name_from_runtime(const struct job *job, const struct xp_profile_image *image)
{
	XP_AUTO_INTERNER starts = { 0 };

	/* The loader has kept one symbol for each start, so these numbers are their indexes. */
	for (guint i = 0; image->symbols && i < image->symbols->len; i++)
		xp_intern(&starts, XP_AT(image->symbols, xp_symbol_info, i)->start, 0);
	for (size_t i = 0; i < job->count; i++) {
		struct xp_place *place = place_of(job, i);
		uint32_t line = place->offset % XP_FUNCTION_LINES;
		uint32_t symbol = xp_interner_find(&starts, place->offset - line, 0);

		place->address = line;
		if (!image->symbols || symbol == XP_NONE)
			place->function = function_for(job, &(struct xp_range){ 0 },
						       *image->info.problem ?
							       image->info.problem :
							       "its name is not in the session");
		else
			place->function = runtime_function_for(
				job, XP_AT(image->symbols, xp_symbol_info, symbol));
		/* Each recording has an image of its own, and a function is listed in just one. */
		place->image = XP_FUNCTION(job->profile, place->function)->image;
		place->source.file = XP_FUNCTION(job->profile, place->function)->scope;
		place->source.line = place->source.file ? line : 0;
	}
}

/* A kernel that had no names at hand has one symbol in the session, to place its file by. */
static bool is_named_by_file(const struct xp_image_info *image)
{
	return image->kind == XP_IMAGE_FILE || (image->kind == XP_IMAGE_KERNEL && *image->problem);
}

/* Each function's places are together, but for those of one that lies within another. */
static void find_entries(const struct job *job, struct xp_object *object, struct xp_units *units)
{
	struct xp_profile *profile = job->profile;
	g_autofree uint64_t *starts = g_new(uint64_t, job->count);
	g_autofree struct xp_function **functions = g_new(struct xp_function *, job->count);
	g_autofree struct xp_source_position *sources = g_new0(struct xp_source_position,
							       job->count);
	size_t count = 0;

	for (size_t i = 0; i < job->count; i++) {
		struct xp_function *function = XP_AT(profile->functions, xp_function,
						     place_of(job, i)->function);
		uint64_t start = function->start -
				 (is_named_by_file(&object->info) ? 0 : object->slide);

		if (function->unresolved || function->image != job->image ||
		    (count && start <= starts[count - 1]))
			continue;
		functions[count] = function;
		starts[count++] = start;
	}
	xp_origins_find(object, units, starts, count,
			&(struct xp_origins){ .sources = sources,
					      .strings = profile->strings,
					      .are_entries = true });
	for (size_t i = 0; i < count; i++)
		functions[i]->entry = sources[i];
}

static void declare(struct xp_function *function, const struct xp_declaration *declaration)
{
	if (function->first_line || function->unresolved)
		return;
	function->first_line = declaration->first_line;
	function->go_name = declaration->is_go ? declaration->symbol : NULL;
}

/* `addresses` are those of the job's places, in their order. */
static void find_origins(const struct job *job, struct xp_object *object, const uint64_t *addresses)
{
	struct xp_profile *profile = job->profile;
	g_autofree struct xp_source_position *sources = g_new0(struct xp_source_position,
							       job->count);
	g_autofree uint32_t *calls = g_new0(uint32_t, job->count);
	bool finds_calls = profile->needs.inlines || profile->needs.call_lines;
	g_autofree struct xp_declaration *holders = g_new0(
		struct xp_declaration, finds_calls && profile->needs.declarations ? job->count : 0);
	struct xp_origins origins = { .sources = sources,
				      .innermost = finds_calls ? calls : NULL,
				      .holders = holders,
				      .calls = profile->calls,
				      .strings = profile->strings };
	struct xp_units *units = xp_units_open(object);

	xp_origins_find(object, units, addresses, job->count, &origins);
	if (profile->needs.entries)
		find_entries(job, object, units);
	xp_units_close(units);
	image_of(job)->no_lines = origins.problem;
	for (size_t i = 0; i < job->count; i++) {
		struct xp_place *place = place_of(job, i);

		place->address = addresses[i];
		place->source = sources[i];
		place->call = calls[i];
		if (holders)
			declare(XP_AT(profile->functions, xp_function, place->function),
				&holders[i]);
		while (place->call && !profile->needs.inlines) {
			const struct xp_inlined_call *call = XP_AT(profile->calls, xp_inlined_call,
								   place->call - 1);

			place->source = call->site;
			place->call = call->outer;
		}
	}
}

static void name_from_object(const struct job *job, struct xp_object *object)
{
	g_autofree struct xp_range *functions = g_new(struct xp_range, job->count);
	g_autofree uint64_t *addresses = NULL;

	/* An offset outside every segment gets an address that no symbol has. */
	for (size_t i = 0; i < job->count; i++)
		if (!xp_object_vaddr(object, job->places[i].address, &job->places[i].address))
			job->places[i].address = UINT64_MAX;
	addresses = sort_addresses(job);
	if (is_named_by_file(&object->info)) {
		xp_elf_names(object, addresses, job->count, job->profile->strings, functions);
		assign(job, functions, XP_NO_SYMBOLS);
	}
	if (xp_needs_dwarf(&job->profile->needs))
		find_origins(job, object, addresses);
}

static void name_image(const struct job *job)
{
	struct xp_profile_image *image = image_of(job);
	bool dwarf = xp_needs_dwarf(&job->profile->needs);
	bool is_file = image->info.kind == XP_IMAGE_FILE;
	bool by_file = is_file || (is_named_by_file(&image->info) && image->symbols);
	const char *why = "xprof reads lines only for programs, libraries and the kernel itself";
	struct xp_object *object = NULL;

	if (image->unwanted) {
		assign(job, NULL, "it was not asked for");
		return;
	}
	if (xp_image_is_state(image)) {
		for (size_t i = 0; i < job->count; i++)
			place_of(job, i)->function = function_for(
				job, &(struct xp_range){ .name = image->info.path, .found = true },
				NULL);
		return;
	}
	if (xp_image_is_runtime(image)) {
		name_from_runtime(job, image);
		return;
	}
	if (!by_file)
		name_from_session(job, image);
	if (by_file ||
	    (image->info.kind == XP_IMAGE_KERNEL && (dwarf || job->profile->lookup.vmlinux))) {
		image->attempts = g_ptr_array_new_with_free_func(g_free);
		object = xp_object_open(job->profile, job->image, image->attempts, &why);
	}
	if (object)
		name_from_object(job, object);
	else if (by_file)
		assign(job, NULL, is_file ? why : image->info.problem);
	if (!object && dwarf)
		image->no_lines = why;
	xp_object_close(object);
}

void xp_symbolize(struct xp_profile *profile)
{
	guint count = profile->places->len, images = profile->images->len;
	g_autofree struct sorted_place *places = NULL;
	g_autofree guint *ends = NULL;
	struct known known = { 0 };

	if (profile->functions->len)
		return;
	known.last_seen = g_array_new(FALSE, FALSE, sizeof(struct xp_key));
	/* A counting sort by image. */
	places = g_new0(struct sorted_place, count);
	ends = g_new0(guint, images + 1);
	for (guint i = 0; i < count; i++)
		ends[XP_PLACE(profile, i)->image + 1]++;
	for (guint image = 0; image < images; image++)
		ends[image + 1] += ends[image];
	for (guint i = 0; i < count; i++)
		places[ends[XP_PLACE(profile, i)->image]++] =
			(struct sorted_place){ XP_PLACE(profile, i)->offset, i };

	for (guint image = 0, first = 0; image < images; first = ends[image++])
		if (first < ends[image])
			name_image(&(struct job){ profile, &known, image, places + first,
						  ends[image] - first });
	xp_functions_shorten_files(profile->functions);
	xp_interner_clear(&known.functions);
	xp_interner_clear(&known.scopes);
	g_array_unref(known.last_seen);
}
