#include "report/fleet/dimensions.h"

#include "report/fleet/upload_batch.h"

enum {
	KINDS = XP_TABLE_STACKS + 1
};

/* The things of one table. */
struct needed {
	struct xp_interner hashes;
	GArray *examples; /* struct xp_stack: one that has it; a frame is its `place` */
};

struct xp_dimensions {
	const struct xp_profile *profile;
	struct needed needed[KINDS];
	struct xp_interner lines, frames, tasks, paths;	  /* what has been hashed */
	GArray *frame_hashes, *task_hashes, *path_hashes; /* uint64_t, by the numbers in those */
	uint64_t *of_place, *of_node;			  /* 0 until it is needed */
	GString *bytes;
	GArray *climbed;
};

struct xp_dimensions *xp_dimensions_new(const struct xp_profile *profile)
{
	struct xp_dimensions *dimensions = g_new0(struct xp_dimensions, 1);

	dimensions->profile = profile;
	for (int kind = 0; kind < KINDS; kind++)
		dimensions->needed[kind].examples = g_array_new(FALSE, FALSE,
								sizeof(struct xp_stack));
	dimensions->frame_hashes = g_array_new(FALSE, FALSE, sizeof(uint64_t));
	dimensions->task_hashes = g_array_new(FALSE, FALSE, sizeof(uint64_t));
	dimensions->path_hashes = g_array_new(FALSE, FALSE, sizeof(uint64_t));
	dimensions->of_place = g_new0(uint64_t, profile->places->len);
	dimensions->of_node = g_new0(uint64_t, profile->nodes->len);
	dimensions->bytes = g_string_new(NULL);
	dimensions->climbed = g_array_new(FALSE, FALSE, sizeof(uint32_t));
	return dimensions;
}

void xp_dimensions_free(struct xp_dimensions *dimensions)
{
	for (int kind = 0; kind < KINDS; kind++) {
		xp_interner_clear(&dimensions->needed[kind].hashes);
		g_array_unref(dimensions->needed[kind].examples);
	}
	xp_interner_clear(&dimensions->lines);
	xp_interner_clear(&dimensions->frames);
	xp_interner_clear(&dimensions->tasks);
	xp_interner_clear(&dimensions->paths);
	g_array_unref(dimensions->frame_hashes);
	g_array_unref(dimensions->task_hashes);
	g_array_unref(dimensions->path_hashes);
	g_free(dimensions->of_place);
	g_free(dimensions->of_node);
	g_string_free(dimensions->bytes, TRUE);
	g_array_unref(dimensions->climbed);
	g_free(dimensions);
}

/* Both write a row but for its hash, which is that of these bytes. */
static void put_frame(const struct xp_profile *profile, const struct xp_stack *example,
		      GString *out)
{
	const struct xp_place *place = XP_PLACE(profile, example->place);
	const struct xp_profile_image *image = XP_IMAGE(profile, place->image);
	const struct xp_function *function = XP_FUNCTION(profile, place->function);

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
			     image->info.kind == XP_IMAGE_FILE && function->image == place->image ?
				     function->start :
				     0);
	xp_rowbinary_put(out, function->shared ? XP_FRAME_SHARED : 0, 1);
	xp_rowbinary_put_text(out, place->source.file);
	xp_put_le32(out, place->source.line);
	xp_rowbinary_put_text(out, profile->needs.lines ? image->no_lines :
							  "it was pushed without --lines");
}

static void put_task(const struct xp_profile *profile, const struct xp_stack *example, GString *out)
{
	const struct xp_context_info *context = XP_CONTEXT(profile, example->context);

	xp_rowbinary_put_text(out, XP_EVENT(profile, example->event)->info.name);
	xp_rowbinary_put_text(out, context->command);
	xp_rowbinary_put(out, context->flags & XP_CONTEXT_IDLE, 1);
	xp_rowbinary_put(out, example->end, 1);
}

static uint64_t need(struct xp_dimensions *dimensions, enum xp_table_id table, uint64_t hash,
		     const struct xp_stack *example)
{
	struct needed *needed = &dimensions->needed[table];

	if (xp_intern(&needed->hashes, hash, 0) == needed->examples->len)
		g_array_append_vals(needed->examples, example, 1);
	return hash;
}

static uint64_t hash_row(struct xp_dimensions *dimensions, enum xp_table_id table, GArray *hashes,
			 uint32_t number, const struct xp_stack *example)
{
	uint64_t hash;

	if (number < hashes->len)
		return g_array_index(hashes, uint64_t, number);
	g_string_truncate(dimensions->bytes, 0);
	(table == XP_TABLE_FRAMES ? put_frame : put_task)(dimensions->profile, example,
							  dimensions->bytes);
	hash = need(dimensions, table, xp_sha256_64(dimensions->bytes->str, dimensions->bytes->len),
		    example);
	g_array_append_val(hashes, hash);
	return hash;
}

static uint64_t frame_hash(struct xp_dimensions *dimensions, uint32_t index)
{
	const struct xp_place *place = XP_PLACE(dimensions->profile, index);
	uint64_t line;

	if (dimensions->of_place[index])
		return dimensions->of_place[index];
	line = xp_intern(&dimensions->lines, (uintptr_t)place->source.file, place->source.line);
	return dimensions->of_place[index] =
		       hash_row(dimensions, XP_TABLE_FRAMES, dimensions->frame_hashes,
				xp_intern(&dimensions->frames,
					  (uint64_t)place->image << 32 | place->function, line),
				&(struct xp_stack){ .place = index });
}

uint64_t xp_dimensions_task(struct xp_dimensions *dimensions, const struct xp_stack *stack)
{
	return hash_row(dimensions, XP_TABLE_TASKS, dimensions->task_hashes,
			xp_intern(&dimensions->tasks, stack->context,
				  (uint64_t)stack->event << 32 | stack->end),
			stack);
}

uint64_t xp_dimensions_leaf(struct xp_dimensions *dimensions, const struct xp_stack *stack)
{
	return frame_hash(dimensions, stack->place);
}

/* The hash of the callers' hash, which is 0 for none, and of the frame's. */
static uint64_t path_hash(struct xp_dimensions *dimensions, uint64_t callers, uint32_t place)
{
	uint64_t frame = frame_hash(dimensions, place), hash;
	uint32_t number = xp_intern(&dimensions->paths, callers, frame);

	if (number == dimensions->path_hashes->len) {
		hash = xp_sha256_64((uint64_t[]){ GUINT64_TO_LE(callers), GUINT64_TO_LE(frame) },
				    2 * sizeof(uint64_t));
		g_array_append_val(dimensions->path_hashes, hash);
	}
	return g_array_index(dimensions->path_hashes, uint64_t, number);
}

uint64_t xp_dimensions_stack(struct xp_dimensions *dimensions, const struct xp_stack *stack)
{
	const struct xp_profile *profile = dimensions->profile;
	GArray *climbed = g_array_set_size(dimensions->climbed, 0);

	for (uint32_t node = stack->caller; node && !dimensions->of_node[node];
	     node = XP_NODE(profile, node)->parent)
		g_array_append_val(climbed, node);
	for (guint i = climbed->len; i-- > 0;) {
		uint32_t index = g_array_index(climbed, uint32_t, i);
		const struct xp_node *node = XP_NODE(profile, index);

		dimensions->of_node[index] =
			path_hash(dimensions, dimensions->of_node[node->parent], node->location);
	}
	return need(dimensions, XP_TABLE_STACKS,
		    path_hash(dimensions, dimensions->of_node[stack->caller], stack->place), stack);
}

static void put_stack(struct xp_dimensions *dimensions, const struct xp_stack *example,
		      GString *out)
{
	GArray *places = dimensions->climbed;

	xp_stack_frames(dimensions->profile->nodes, example, places);
	xp_put_uleb(out, places->len);
	for (guint i = 0; i < places->len; i++)
		xp_rowbinary_put_u64(out,
				     frame_hash(dimensions, g_array_index(places, uint32_t, i)));
}

static bool is_stored(const struct xp_interner *stored, enum xp_table_id table, uint64_t hash)
{
	return xp_interner_find(stored, hash, table) != XP_NONE;
}

/* Asking costs 8 bytes for each, and most are there from other hosts. */
static int ask(const struct needed *needed, enum xp_table_id table, struct xp_clickhouse *server,
	       struct xp_interner *stored, struct xp_error *err)
{
	g_autoptr(GString) doubtful = g_string_new(NULL);
	struct xp_cursor rows;
	int result;

	for (uint32_t i = 0; i < needed->hashes.count; i++)
		if (!is_stored(stored, table, needed->hashes.keys[i].a))
			xp_rowbinary_put_u64(doubtful, needed->hashes.keys[i].a);
	result = xp_clickhouse_fetch(server, xp_schema_name(table), "hash", doubtful, &rows, err);
	while (!result && xp_cursor_left(&rows) >= sizeof(uint64_t))
		xp_intern(stored, xp_rowbinary_u64(&rows), table);
	return result ? result : xp_clickhouse_finish(server, &rows, err);
}

static int send_table(struct xp_dimensions *dimensions, enum xp_table_id table,
		      struct xp_clickhouse *server, struct xp_interner *stored,
		      struct xp_error *err)
{
	const struct needed *needed = &dimensions->needed[table];
	g_autoptr(GString) rows = g_string_new(NULL);
	int result = ask(needed, table, server, stored, err);

	for (uint32_t i = 0; i < needed->hashes.count && !result; i++) {
		const struct xp_stack *example = XP_AT(needed->examples, xp_stack, i);

		if (is_stored(stored, table, needed->hashes.keys[i].a))
			continue;
		xp_rowbinary_put_u64(rows, needed->hashes.keys[i].a);
		if (table == XP_TABLE_STACKS)
			put_stack(dimensions, example, rows);
		else
			(table == XP_TABLE_FRAMES ? put_frame : put_task)(dimensions->profile,
									  example, rows);
	}
	if (!result)
		result = xp_clickhouse_insert(server, xp_schema_name(table),
					      xp_schema_columns(table), rows, err);
	for (uint32_t i = 0; i < needed->hashes.count && !result; i++)
		xp_intern(stored, needed->hashes.keys[i].a, table);
	return result;
}

int xp_dimensions_send(struct xp_dimensions *dimensions, struct xp_clickhouse *server,
		       struct xp_interner *stored, struct xp_error *err)
{
	int result = 0;

	for (int table = 0; table < KINDS && !result; table++)
		result = send_table(dimensions, table, server, stored, err);
	return result;
}
