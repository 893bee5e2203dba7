#include "report/fleet/dimensions.h"

#include "report/fleet/upload_batch.h"
#include "report/model/machinery.h"

enum {
	KINDS = XP_TABLE_STACKS + 1
};

/* The things of one table. */
struct needed {
	struct xp_interner hashes;
	GArray *examples;	   /* struct xp_stack: one that has it; a frame is its `place` */
	struct xp_interner hashed; /* what has been hashed */
	GArray *hash_of;	   /* uint64_t, by the numbers in that */
};

struct xp_dimensions {
	const struct xp_profile *profile;
	struct needed needed[KINDS];
	struct xp_interner lines;
	uint64_t *of_place, *of_node; /* 0 until it is needed */
	GString *bytes;
	GArray *climbed;
};

struct xp_dimensions *xp_dimensions_new(const struct xp_profile *profile)
{
	struct xp_dimensions *dims = g_new0(struct xp_dimensions, 1);

	dims->profile = profile;
	for (int kind = 0; kind < KINDS; kind++) {
		dims->needed[kind].examples = g_array_new(FALSE, FALSE, sizeof(struct xp_stack));
		dims->needed[kind].hash_of = g_array_new(FALSE, FALSE, sizeof(uint64_t));
	}
	dims->of_place = g_new0(uint64_t, profile->places->len);
	dims->of_node = g_new0(uint64_t, profile->nodes->len);
	dims->bytes = g_string_new(NULL);
	dims->climbed = g_array_new(FALSE, FALSE, sizeof(uint32_t));
	return dims;
}

void xp_dimensions_free(struct xp_dimensions *dims)
{
	for (int kind = 0; kind < KINDS; kind++) {
		xp_interner_clear(&dims->needed[kind].hashes);
		g_array_unref(dims->needed[kind].examples);
		xp_interner_clear(&dims->needed[kind].hashed);
		g_array_unref(dims->needed[kind].hash_of);
	}
	xp_interner_clear(&dims->lines);
	g_free(dims->of_place);
	g_free(dims->of_node);
	g_string_free(dims->bytes, TRUE);
	g_array_unref(dims->climbed);
	g_free(dims);
}

static void put_frame_row(const struct xp_profile_image *image, const struct xp_function *function,
			  const struct xp_place *place, const char *no_lines, GString *out)
{
	bool is_file = image->info.kind == XP_IMAGE_FILE;
	unsigned language = is_file ? xp_image_language(&image->info) : XP_NO_LANGUAGE;

	xp_rowbinary_put(out, image->info.kind, 1);
	xp_rowbinary_put_text(out, image->info.path);
	xp_rowbinary_put_text(out, image->info.build_id);
	xp_rowbinary_put_text(out, image->info.identity);
	xp_rowbinary_put_text(out, function->symbol);
	xp_rowbinary_put_text(out, function->scope);
	xp_rowbinary_put_text(out, function->aliases);
	xp_rowbinary_put_text(out, function->unresolved);
	/* Other addresses hold only for one boot or one process. */
	xp_rowbinary_put_u64(out,
			     (is_file && function->image == place->image) || function->of_runtime ?
				     function->start :
				     0);
	xp_rowbinary_put(
		out, (function->shared ? XP_FRAME_SHARED : 0) | language * XP_FRAME_LANGUAGE, 1);
	xp_rowbinary_put_text(out, place->source.file);
	xp_put_le32(out, place->source.line);
	xp_rowbinary_put_text(out, no_lines);
}

/* `tasks` has no column for a context's `missing`, so a row of `frames` with the task's hash does.
 */
static void put_missing(const char *sentence, GString *out)
{
	put_frame_row(
		&(struct xp_profile_image){ .info = xp_made_up_image(XP_IMAGE_UNMAPPED, "", "") },
		&(struct xp_function){ .unresolved = sentence }, &(struct xp_place){ 0 }, NULL,
		out);
}

/* Both write a row but for its hash, which is that of these bytes and of any `missing`. */
static void put_frame(const struct xp_profile *profile, const struct xp_stack *example,
		      GString *out)
{
	const struct xp_place *place;
	const struct xp_profile_image *image;

	if (example->place == XP_NONE) {
		put_missing(XP_CONTEXT(profile, example->context)->missing, out);
		return;
	}
	place = XP_PLACE(profile, example->place);
	image = XP_IMAGE(profile, place->image);
	put_frame_row(image, XP_FUNCTION(profile, place->function), place,
		      profile->needs.lines || xp_image_is_runtime(image) ?
			      image->no_lines :
			      "it was pushed without --lines",
		      out);
}

static void put_task(const struct xp_profile *profile, const struct xp_stack *example, GString *out)
{
	const struct xp_context_info *context = XP_CONTEXT(profile, example->context);

	xp_rowbinary_put_text(out, XP_EVENT(profile, example->event)->info.name);
	xp_rowbinary_put_text(out, context->command);
	xp_rowbinary_put(out, context->flags & XP_CONTEXT_IDLE, 1);
	xp_rowbinary_put(out, example->end, 1);
}

static uint64_t need(struct xp_dimensions *dims, enum xp_table_id table, uint64_t hash,
		     const struct xp_stack *example)
{
	struct needed *needed = &dims->needed[table];

	if (xp_intern(&needed->hashes, hash, 0) == needed->examples->len)
		g_array_append_vals(needed->examples, example, 1);
	return hash;
}

static uint64_t hash_row(struct xp_dimensions *dims, enum xp_table_id table, struct xp_key key,
			 const struct xp_stack *example)
{
	GArray *hashes = dims->needed[table].hash_of;
	uint32_t number = xp_intern(&dims->needed[table].hashed, key.a, key.b);
	const char *missing = table == XP_TABLE_TASKS ?
				      XP_CONTEXT(dims->profile, example->context)->missing :
				      "";
	uint64_t hash;

	if (number < hashes->len)
		return g_array_index(hashes, uint64_t, number);
	g_string_truncate(dims->bytes, 0);
	(table == XP_TABLE_FRAMES ? put_frame : put_task)(dims->profile, example, dims->bytes);
	g_string_append(dims->bytes, missing);
	hash = need(dims, table, xp_sha256_64(dims->bytes->str, dims->bytes->len), example);
	if (*missing)
		need(dims, XP_TABLE_FRAMES, hash,
		     &(struct xp_stack){ .context = example->context, .place = XP_NONE });
	g_array_append_val(hashes, hash);
	return hash;
}

uint64_t xp_dimensions_frame(struct xp_dimensions *dims, uint32_t index)
{
	const struct xp_place *place = XP_PLACE(dims->profile, index);
	struct xp_key key = { (uint64_t)place->image << 32 | place->function, 0 };

	if (dims->of_place[index])
		return dims->of_place[index];
	key.b = xp_intern(&dims->lines, (uintptr_t)place->source.file, place->source.line);
	return dims->of_place[index] = hash_row(dims, XP_TABLE_FRAMES, key,
						&(struct xp_stack){ .place = index });
}

uint64_t xp_dimensions_task(struct xp_dimensions *dims, const struct xp_stack *stack)
{
	return hash_row(
		dims, XP_TABLE_TASKS,
		(struct xp_key){ stack->context, (uint64_t)stack->event << 32 | stack->end },
		stack);
}

/* The hash of the callers' hash, which is 0 for none, and of the frame's. */
static uint64_t path_hash(struct xp_dimensions *dims, uint64_t callers, uint32_t place)
{
	struct needed *paths = &dims->needed[XP_TABLE_STACKS];
	uint64_t frame = xp_dimensions_frame(dims, place), hash;
	uint32_t number = xp_intern(&paths->hashed, callers, frame);

	if (number == paths->hash_of->len) {
		hash = xp_sha256_64((uint64_t[]){ GUINT64_TO_LE(callers), GUINT64_TO_LE(frame) },
				    2 * sizeof(uint64_t));
		g_array_append_val(paths->hash_of, hash);
	}
	return g_array_index(paths->hash_of, uint64_t, number);
}

uint64_t xp_dimensions_stack(struct xp_dimensions *dims, const struct xp_stack *stack)
{
	const struct xp_profile *profile = dims->profile;
	GArray *climbed = g_array_set_size(dims->climbed, 0);

	for (uint32_t node = stack->caller; node && !dims->of_node[node];
	     node = XP_NODE(profile, node)->parent)
		g_array_append_val(climbed, node);
	for (guint i = climbed->len; i-- > 0;) {
		uint32_t index = g_array_index(climbed, uint32_t, i);
		const struct xp_node *node = XP_NODE(profile, index);

		dims->of_node[index] = path_hash(dims, dims->of_node[node->parent], node->location);
	}
	return need(dims, XP_TABLE_STACKS,
		    path_hash(dims, dims->of_node[stack->caller], stack->place), stack);
}

static void put_stack(struct xp_dimensions *dims, const struct xp_stack *example, GString *out)
{
	GArray *places = dims->climbed;

	xp_stack_frames(dims->profile->nodes, example, places);
	xp_put_uleb(out, places->len);
	for (guint i = 0; i < places->len; i++)
		xp_rowbinary_put_u64(out,
				     xp_dimensions_frame(dims, g_array_index(places, uint32_t, i)));
}

static bool is_stored(const struct xp_interner *stored, enum xp_table_id table, uint64_t hash)
{
	return xp_interner_find(stored, hash, table) != XP_NONE;
}

/* Asking costs 8 bytes for each, and most are there from other hosts. */
static int ask(const struct needed *needed, enum xp_table_id table, struct xp_clickhouse *server,
	       struct xp_interner *stored, struct xp_error *err)
{
	XP_AUTO_INTERNER doubtful = { 0 };
	struct xp_cursor rows;
	int result;

	for (uint32_t i = 0; i < needed->hashes.count; i++)
		if (!is_stored(stored, table, needed->hashes.keys[i].a))
			xp_intern(&doubtful, needed->hashes.keys[i].a, 0);
	if (!doubtful.keys)
		return 0;
	result = xp_clickhouse_fetch(server, xp_schema_name(table), "hash", &doubtful, &rows, err);
	for (uint32_t number; xp_clickhouse_next(&rows, &doubtful, &number);)
		xp_intern(stored, doubtful.keys[number].a, table);
	return result ? result : xp_clickhouse_finish(server, &rows, err);
}

static int send_table(struct xp_dimensions *dims, enum xp_table_id table,
		      struct xp_clickhouse *server, struct xp_interner *stored,
		      struct xp_error *err)
{
	const struct needed *needed = &dims->needed[table];
	g_autoptr(GString) rows = g_string_new(NULL);
	int result = ask(needed, table, server, stored, err);

	for (uint32_t i = 0; i < needed->hashes.count && !result; i++) {
		const struct xp_stack *example = XP_AT(needed->examples, xp_stack, i);

		if (is_stored(stored, table, needed->hashes.keys[i].a))
			continue;
		xp_rowbinary_put_u64(rows, needed->hashes.keys[i].a);
		if (table == XP_TABLE_STACKS)
			put_stack(dims, example, rows);
		else
			(table == XP_TABLE_FRAMES ? put_frame : put_task)(dims->profile, example,
									  rows);
	}
	if (!result)
		result = xp_schema_insert(server, table, rows, err);
	for (uint32_t i = 0; i < needed->hashes.count && !result; i++)
		xp_intern(stored, needed->hashes.keys[i].a, table);
	return result;
}

int xp_dimensions_send(struct xp_dimensions *dims, struct xp_clickhouse *server,
		       struct xp_interner *stored, struct xp_error *err)
{
	int result = 0;

	for (int table = 0; table < KINDS && !result; table++)
		result = send_table(dims, table, server, stored, err);
	return result;
}
