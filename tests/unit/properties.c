/* What holds for any samples. Each case draws them from the seed _i. */
#include <fcntl.h>
#include <inttypes.h>

#include "libbase/file.h"
#include "libbase/interner.h"
#include "tests/unit/sessions.h"
#include "tests/unit/suites.h"

enum {
	SEEDS = 8,
	KINDS = 3, /* of images, of commands, of events and of offsets */
	MOST_FRAMES = 4,
	FLUSHES = 3
};

static const char *const names[KINDS] = { "a", "\xff\n b", "" };
static const uint64_t offsets[KINDS] = { 0, 0x1234, UINT64_MAX };

struct sample {
	uint32_t event, command, depth;
	struct xp_location frames[MOST_FRAMES]; /* outermost first */
	uint64_t count;
	int64_t weight;
};

struct total {
	uint64_t count;
	int64_t weight;
};

static uint32_t below(GRand *random, uint32_t limit)
{
	return (uint32_t)g_rand_int_range(random, 0, (int32_t)limit);
}

static struct sample *draw(GRand *random, size_t count)
{
	struct sample *samples = g_new0(struct sample, count);

	for (struct sample *sample = samples; sample < samples + count; sample++) {
		sample->event = below(random, KINDS);
		sample->command = below(random, KINDS);
		sample->depth = 1 + below(random, MOST_FRAMES);
		for (uint32_t i = 0; i < sample->depth; i++) {
			sample->frames[i].offset = offsets[below(random, KINDS)];
			sample->frames[i].image = below(random, KINDS);
		}
		sample->count = 1 + below(random, 1000);
		/* Beyond 2^53, where a sum in floating point would depend on the order. */
		sample->weight = (int32_t)g_rand_int(random);
		sample->weight *= 1 + below(random, 1 << 22);
	}
	return samples;
}

static GHashTable *totals_new(void)
{
	return g_hash_table_new_full(g_str_hash, g_str_equal, g_free, g_free);
}

/* Takes over `key`. */
static void add(GHashTable *totals, GString *key, uint64_t count, int64_t weight)
{
	const struct total *old = g_hash_table_lookup(totals, key->str);
	struct total sum = { count + (old ? old->count : 0), weight + (old ? old->weight : 0) };

	g_hash_table_replace(totals, g_string_free(key, FALSE), g_memdup2(&sum, sizeof(sum)));
}

static GHashTable *totals_drawn(const struct sample *samples, size_t count)
{
	GHashTable *totals = totals_new();

	for (const struct sample *sample = samples; sample < samples + count; sample++) {
		GString *key = g_string_new(NULL);

		g_string_printf(key, "%s;%s", names[sample->event], names[sample->command]);
		for (uint32_t i = sample->depth; i-- > 0;)
			g_string_append_printf(key, ";%s+%" PRIx64, names[sample->frames[i].image],
					       sample->frames[i].offset);
		add(totals, key, sample->count, sample->weight);
	}
	return totals;
}

/* Leaves out the stacks that it marks as damaged. */
static GHashTable *totals_loaded(const struct xp_profile *profile)
{
	g_autoptr(GArray) places = g_array_new(FALSE, FALSE, sizeof(uint32_t));
	GHashTable *totals = totals_new();

	for (guint i = 0; i < profile->stacks->len; i++) {
		const struct xp_stack *stack = XP_STACK(profile, i);
		GString *key = g_string_new(NULL);

		g_string_printf(key, "%s;%s", XP_EVENT(profile, stack->event)->info.name,
				XP_CONTEXT(profile, stack->context)->command);
		xp_stack_frames(profile->nodes, stack, places);
		for (guint k = 0; k < places->len; k++) {
			const struct xp_place *place = XP_PLACE(profile,
								g_array_index(places, uint32_t, k));

			g_string_append_printf(key, ";%s+%" PRIx64,
					       XP_IMAGE(profile, place->image)->info.path,
					       place->offset);
		}
		if (stack->end == XP_WALK_DAMAGED || stack->unseen || strstr(key->str, "[damaged]"))
			g_string_free(key, TRUE);
		else
			add(totals, key, stack->sum.count, stack->sum.weight);
	}
	return totals;
}

/* A segment's numbers are its own: here, each kind's is turned by `turn`. */
struct segment {
	struct xp_writer *writer;
	uint32_t turn;
	struct xp_interner locations, nodes;
};

static uint32_t id_of(const struct segment *segment, uint32_t kind)
{
	return (kind + segment->turn) % KINDS;
}

static uint32_t node_for(struct segment *segment, struct xp_tree_part *part, uint32_t parent,
			 struct xp_location location)
{
	uint32_t locations = segment->locations.count, nodes = segment->nodes.count, index;
	struct xp_node node = { parent, 0 };

	location.image = id_of(segment, location.image);
	node.location = xp_intern(&segment->locations, location.offset, location.image);
	if (node.location == locations)
		g_array_append_val(part->locations, location);
	index = xp_intern(&segment->nodes, parent, node.location);
	if (index == nodes)
		g_array_append_val(part->nodes, node);
	return index + 1;
}

static void flush(struct segment *segment, GRand *random, const struct sample *sample,
		  const struct sample *end, bool last)
{
	const struct xp_progress progress = { .state = last ? XP_SEGMENT_CLOSED : XP_SEGMENT_OPEN };
	g_autoptr(GArray) rows = g_array_new(FALSE, FALSE, sizeof(struct xp_row));
	struct xp_tally tallies[KINDS] = { 0 };
	struct xp_tree_part part;

	xp_tree_part_init(&part);
	part.first_location = segment->locations.count;
	part.first_node = segment->nodes.count + 1;
	for (; sample < end; sample++) {
		struct xp_row row = { .leaf = sample->frames[sample->depth - 1],
				      .slice = below(random, 1000),
				      .event = id_of(segment, sample->event),
				      .context = id_of(segment, sample->command),
				      .end = XP_WALK_ROOT,
				      .count = sample->count,
				      .weight = sample->weight };

		row.leaf.image = id_of(segment, row.leaf.image);
		for (uint32_t i = 0; i + 1 < sample->depth; i++)
			row.caller = node_for(segment, &part, row.caller, sample->frames[i]);
		g_array_append_val(rows, row);
	}
	xp_writer_add_tree(segment->writer, &part);
	xp_tree_part_clear(&part);
	ck_assert_int_eq(xp_writer_flush(segment->writer, rows, tallies, KINDS, &progress, NULL),
			 0);
}

static void write_segment(struct xp_store *store, GRand *random, const struct sample *samples,
			  size_t count)
{
	struct segment segment = { .turn = below(random, KINDS) };
	struct xp_event_info events[KINDS];

	for (uint32_t i = 0; i < KINDS; i++)
		events[i] = (struct xp_event_info){ .id = id_of(&segment, i), .name = names[i] };
	ck_assert_int_eq(xp_writer_open(xp_store_begin_segment(store, NULL),
					&(struct xp_run_info){ 0 }, events, KINDS, &segment.writer,
					NULL),
			 0);
	ck_assert_int_eq(xp_store_commit_segment(store, NULL), 0);
	for (uint32_t i = 0; i < KINDS; i++) {
		const struct xp_entry image = { .tag = XP_ENTRY_IMAGE,
						.image = { .id = events[i].id, .path = names[i] } };
		const struct xp_entry context = { .tag = XP_ENTRY_CONTEXT,
						  .context = { .id = events[i].id,
							       .command = names[i] } };

		xp_writer_add(segment.writer, &image);
		xp_writer_add(segment.writer, &context);
	}
	for (size_t i = 0; i < FLUSHES; i++)
		flush(&segment, random, samples + count * i / FLUSHES,
		      samples + count * (i + 1) / FLUSHES, i + 1 == FLUSHES);
	xp_writer_close(segment.writer);
	xp_interner_clear(&segment.locations);
	xp_interner_clear(&segment.nodes);
}

static struct test_session write_session(GRand *random, const struct sample *samples, size_t count,
					 size_t segments)
{
	struct test_session session = { .dir = g_dir_make_tmp("xprof-unit.XXXXXX", NULL) };

	ck_assert_int_eq(xp_store_open(session.dir, false, &session.store, NULL), 0);
	for (; segments; segments--) {
		size_t part = segments == 1 ? count : below(random, (uint32_t)count + 1);

		write_segment(session.store, random, samples, part);
		samples += part;
		count -= part;
	}
	xp_store_close(session.store);
	return session;
}

/* Deletes the session. */
static void expect_totals(struct test_session session, GHashTable *drawn)
{
	int result;
	struct xp_profile *profile = session_load(&session, &result, NULL);
	g_autoptr(GHashTable) loaded = totals_loaded(profile);
	GHashTableIter all;
	void *key, *total;

	ck_assert(!result && !profile->warnings->len && !profile->unfinished);
	ck_assert_uint_eq(profile->stacks->len, g_hash_table_size(drawn));
	for (g_hash_table_iter_init(&all, drawn); g_hash_table_iter_next(&all, &key, &total);) {
		ck_assert_msg(g_hash_table_contains(loaded, key), "%s", (char *)key);
		ck_assert_mem_eq(g_hash_table_lookup(loaded, key), total, sizeof(struct total));
	}
	xp_profile_free(profile);
	session_delete(&session);
}

START_TEST(what_is_written_is_read)
{
	g_autoptr(GRand) random = g_rand_new_with_seed(_i);
	size_t count = 1 + below(random, 1000);
	g_autofree struct sample *samples = draw(random, count);
	g_autoptr(GHashTable) drawn = totals_drawn(samples, count);

	expect_totals(write_session(random, samples, count, 1), drawn);
}
END_TEST

START_TEST(segments_in_any_order_and_of_any_size_give_one_total)
{
	const uint32_t count = 300;
	g_autoptr(GRand) random = g_rand_new_with_seed(_i);
	g_autofree struct sample *samples = draw(random, count);
	g_autoptr(GHashTable) drawn = totals_drawn(samples, count);

	for (size_t segments = 2; segments <= 5; segments++) {
		for (uint32_t i = count; i > 1; i--) {
			struct sample *other = &samples[below(random, i)], moved = *other;

			*other = samples[i - 1];
			samples[i - 1] = moved;
		}
		expect_totals(write_session(random, samples, count, segments), drawn);
	}
}
END_TEST

/* Returns the samples that are whole. None may be made up, and no loss may go untold. */
static uint64_t read_cut(const struct test_session *session, GHashTable *drawn)
{
	int result;
	struct xp_profile *profile = session_load(session, &result, NULL);
	g_autoptr(GHashTable) loaded = totals_loaded(profile);
	uint64_t grand_total = 0;
	GHashTableIter all;
	void *key, *total;

	ck_assert(result || profile->warnings->len || profile->unfinished);
	for (g_hash_table_iter_init(&all, loaded); g_hash_table_iter_next(&all, &key, &total);) {
		const struct total *most = g_hash_table_lookup(drawn, key), *got = total;

		ck_assert_msg(most && got->count <= most->count, "%s", (char *)key);
		ck_assert(got->count < most->count || got->weight == most->weight);
		grand_total += got->count;
	}
	xp_profile_free(profile);
	return grand_total;
}

START_TEST(any_file_cut_at_any_byte_gives_only_what_was_written)
{
	const size_t count = 30;
	g_autoptr(GRand) random = g_rand_new_with_seed(_i);
	g_autofree struct sample *samples = draw(random, count);
	g_autoptr(GHashTable) drawn = totals_drawn(samples, count);
	struct test_session session = write_session(random, samples, count, 1);
	g_autofree char *dir = session_file(&session, "");
	g_autoptr(GPtrArray) files = xp_file_list(AT_FDCWD, dir);

	ck_assert_uint_eq(files->len, 2 + KINDS);
	for (guint i = 0; i < files->len; i++) {
		g_autofree char *path = session_file(&session, files->pdata[i]), *bytes = NULL;
		XP_AUTO_FD fd = open(path, O_WRONLY | O_CLOEXEC);
		uint64_t first = 0, last = 0;
		gsize size;

		ck_assert(g_file_get_contents(path, &bytes, &size, NULL) && !ftruncate(fd, 0));
		for (size_t cut = 0; cut < size; cut++) {
			uint64_t grand_total = read_cut(&session, drawn);

			ck_assert_uint_ge(grand_total, last);
			first = cut ? first : grand_total;
			last = grand_total;
			ck_assert_int_eq(xp_file_write_at(fd, bytes + cut, 1, (off_t)cut), 0);
		}
		ck_assert_uint_gt(last, first);
	}
	expect_totals(session, drawn);
}
END_TEST

START_TEST(a_tree_numbers_its_nodes_as_a_plain_table_does)
{
	g_autoptr(GRand) random = g_rand_new_with_seed((guint32)_i);
	g_autoptr(GArray)
		tree = g_array_set_size(g_array_new(FALSE, TRUE, sizeof(struct xp_node)), 1);
	struct xp_node_index index = { 0 };
	struct xp_interner plain = { 0 };

	for (int stack = 0; stack < 2000; stack++) {
		uint32_t parent = 0;

		for (int depth = g_rand_int_range(random, 1, 12); depth; depth--) {
			uint32_t label = (uint32_t)g_rand_int_range(random, 0, KINDS);
			uint32_t child = xp_node_index_find(&index, tree,
							    (struct xp_node){ parent, label });

			ck_assert_uint_eq(child, xp_intern(&plain, parent, label) + 1);
			parent = child;
		}
	}
	ck_assert_uint_eq(tree->len, plain.count + 1);
	xp_node_index_clear(&index);
	xp_interner_clear(&plain);
}
END_TEST

void add_property_tests(TCase *tests)
{
	tcase_add_loop_test(tests, what_is_written_is_read, 0, SEEDS);
	tcase_add_loop_test(tests, segments_in_any_order_and_of_any_size_give_one_total, 0, SEEDS);
	tcase_add_loop_test(tests, any_file_cut_at_any_byte_gives_only_what_was_written, 0, 2);
	tcase_add_loop_test(tests, a_tree_numbers_its_nodes_as_a_plain_table_does, 0, SEEDS);
}
