#include "report/fleet/frames.h"

#include "report/model/machinery.h"
#include "report/model/spelling.h"

struct fetching {
	struct xp_clickhouse *server;
	struct xp_profile *profile;
	struct xp_profile_index index;
	struct xp_interner names, functions;
};

static const char *text_or_null(struct fetching *job, struct xp_cursor *row)
{
	const char *text = xp_rowbinary_text(row, job->profile->strings);

	return *text ? text : NULL;
}

static uint64_t pair(struct fetching *job, const void *one, const void *other)
{
	return xp_intern(&job->names, (uintptr_t)one, (uintptr_t)other);
}

/* As in a session, one name under one path is one function in every build; nameless code is not. */
static struct xp_place add_function(struct fetching *job, struct xp_image_info image,
				    struct xp_function function)
{
	struct xp_profile *profile = job->profile;
	struct xp_place place = { .offset = function.start, .address = function.start };

	image.problem = function.unresolved && image.kind != XP_IMAGE_FILE ? function.unresolved :
									     "";
	function.image = place.image = xp_profile_image(
		profile, &job->index,
		(struct xp_key){ pair(job, image.path, *image.problem ? image.problem : NULL),
				 pair(job, image.identity, image.build_id) },
		&image);
	/* A host that read no runtimes has not marked their binaries. */
	if (*image.runtime)
		XP_AT(profile->images, xp_profile_image, place.image)->info.runtime = image.runtime;
	function.of_runtime = image.kind == XP_IMAGE_RUNTIME && !function.unresolved;
	if (function.of_runtime)
		function.entry = (struct xp_source_position){ function.scope,
							      (uint32_t)function.start };
	function.style = function.unresolved || function.of_runtime ? XP_NAMES_MANGLED :
								      profile->lookup.style;
	place.function = xp_intern(
		&job->functions, (uintptr_t)function.symbol,
		function.unresolved ?
			place.image | 1ULL << 63 :
			pair(job, image.path, function.scope) |
				(uint64_t)(function.entry.line % XP_FUNCTION_LINES) << 32);
	if (place.function == profile->functions->len)
		g_array_append_val(profile->functions, function);
	return place;
}

static struct xp_place read_frame(struct fetching *job, struct xp_cursor *row)
{
	GStringChunk *strings = job->profile->strings;
	struct xp_image_info image = xp_made_up_image(xp_cursor_u8(row), "", "");
	struct xp_function function = { 0 };
	struct xp_place place;
	const char *no_lines;
	uint8_t flags;

	image.path = xp_rowbinary_text(row, strings);
	image.build_id = xp_rowbinary_text(row, strings);
	image.identity = xp_rowbinary_text(row, strings);
	function.symbol = xp_rowbinary_text(row, strings);
	function.scope = text_or_null(job, row);
	function.aliases = text_or_null(job, row);
	function.unresolved = text_or_null(job, row);
	function.start = xp_rowbinary_u64(row);
	flags = xp_cursor_u8(row);
	function.shared = (flags & XP_FRAME_SHARED) && function.aliases;
	image.runtime = xp_language_name(flags / XP_FRAME_LANGUAGE % XP_LANGUAGES);
	place = add_function(job, image, function);
	place.source.file = text_or_null(job, row);
	place.source.line = xp_cursor_le32(row);
	no_lines = text_or_null(job, row);
	XP_AT(job->profile->images, xp_profile_image, place.image)->no_lines = no_lines;
	return place;
}

static struct xp_place nowhere(struct fetching *job, uint64_t hash)
{
	const char *name = g_string_chunk_insert_const(job->profile->strings,
						       hash ? "[not stored]" : "[any]");
	const char *why = hash ? "their stacks or frames were deleted from ClickHouse" : NULL;
	struct xp_image_info image = xp_made_up_image(XP_IMAGE_ANONYMOUS, name, "");

	return add_function(job, image, (struct xp_function){ .symbol = name, .unresolved = why });
}

/* The profile's places are then the frames, in the order of their numbers. */
static int fetch_frames(struct fetching *job, const struct xp_interner *hashes,
			struct xp_error *err)
{
	GArray *places = g_array_set_size(job->profile->places, hashes->count);
	g_autofree bool *found = g_new0(bool, hashes->count);
	struct xp_cursor rows;
	int result = xp_clickhouse_fetch(job->server, "frames", xp_schema_columns(XP_TABLE_FRAMES),
					 hashes, &rows, err);

	for (uint32_t number; xp_clickhouse_next(&rows, hashes, &number);) {
		*XP_AT(places, xp_place, number) = read_frame(job, &rows);
		found[number] = true;
	}
	for (uint32_t i = 0; i < hashes->count; i++)
		if (!found[i])
			*XP_AT(places, xp_place, i) = nowhere(job, hashes->keys[i].a);
	return result ? result : xp_clickhouse_finish(job->server, &rows, err);
}

/* Its frames come innermost first. */
static struct xp_fetched_stack read_stack(struct fetching *job, struct xp_cursor *row,
					  struct xp_interner *frames)
{
	uint32_t depth = xp_rowbinary_length(row);
	const uint8_t *hashes = xp_cursor_take(row, (uint64_t)depth * sizeof(uint64_t));
	struct xp_fetched_stack path = { XP_NONE, 0 };

	for (uint32_t i = row->failed ? 0 : depth; i-- > 0;) {
		struct xp_cursor hash = xp_cursor_over(hashes + i * sizeof(uint64_t),
						       sizeof(uint64_t));

		if (path.place != XP_NONE)
			path.caller = xp_profile_node(job->profile, &job->index,
						      (struct xp_node){ path.caller, path.place });
		path.place = xp_intern(frames, xp_rowbinary_u64(&hash), 0);
	}
	return path;
}

static int fetch_stacks(struct fetching *job, const struct xp_interner *hashes,
			struct xp_fetched_stack *paths, struct xp_error *err)
{
	XP_AUTO_INTERNER frames = { 0 };
	struct xp_cursor rows;
	int result = xp_clickhouse_fetch(job->server, "stacks", xp_schema_columns(XP_TABLE_STACKS),
					 hashes, &rows, err);

	for (uint32_t i = 0; i < hashes->count; i++)
		paths[i] = (struct xp_fetched_stack){ XP_NONE, 0 };
	for (uint32_t number; xp_clickhouse_next(&rows, hashes, &number);)
		paths[number] = read_stack(job, &rows, &frames);
	/* No frame has a stack's hash. */
	for (uint32_t i = 0; i < hashes->count; i++)
		if (paths[i].place == XP_NONE)
			paths[i].place = xp_intern(&frames, hashes->keys[i].a, 0);
	if (!result)
		result = xp_clickhouse_finish(job->server, &rows, err);
	if (!result)
		result = fetch_frames(job, &frames, err);
	return result;
}

int xp_frames_fetch(struct xp_clickhouse *server, struct xp_profile *profile,
		    const struct xp_interner *hashes, bool leaves, struct xp_fetched_stack *paths,
		    struct xp_error *err)
{
	struct fetching job = { .server = server, .profile = profile };
	int result = leaves ? fetch_frames(&job, hashes, err) :
			      fetch_stacks(&job, hashes, paths, err);

	for (uint32_t i = 0; leaves && i < hashes->count; i++)
		paths[i] = (struct xp_fetched_stack){ i, 0 };
	xp_functions_shorten_files(profile->functions);
	xp_profile_index_clear(&job.index);
	xp_interner_clear(&job.names);
	xp_interner_clear(&job.functions);
	return result;
}
