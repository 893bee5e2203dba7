/* The files on disk: what is written is read, and harm costs only what it touches. */
#include <stdio.h>

#include "libsession/chunk.h"
#include "libsession/row_set.h"
#include "tests/unit/sessions.h"
#include "tests/unit/suites.h"

static const char *const files[] = { "kernel.samples", XP_STACKS_FILE, XP_TABLES_FILE };

/* The weights are 1, 2 and -8, so their sum tells which of them were read. */
static void write_three_flushes(struct test_session *session)
{
	session_begin(session);
	session_flush(session, AT_B, 1);
	session_flush(session, AT_B, 2);
	session_flush(session, AT_C, -8);
	session_end(session);
}

struct found {
	int64_t weight;
	uint64_t samples;
	bool told; /* of the harm */
};

static struct found read_back(const struct test_session *session)
{
	struct xp_error err;
	int result;
	struct xp_profile *profile = session_load(session, &result, &err);
	struct found found = { .told = result || profile->warnings->len || profile->unfinished };

	for (guint i = 0; i < profile->stacks->len; i++) {
		if (XP_STACK(profile, i)->unseen)
			continue;
		found.weight += XP_STACK(profile, i)->sum.weight;
		found.samples += XP_STACK(profile, i)->sum.count;
	}
	xp_profile_free(profile);
	return found;
}

START_TEST(rows_keep_every_field_and_extreme_weights)
{
	const struct xp_row rows[] = {
		{ { 0, 9 },
		  1,
		  6,
		  2,
		  3,
		  4,
		  5,
		  XP_WALK_ROOT,
		  XP_BRANCH_TAKEN,
		  7,
		  .weight = INT64_MIN },
		{ { UINT64_MAX, 9 },
		  .event = XP_MAX_EVENTS - 1,
		  .cpu = XP_MAX_CPUS - 1,
		  .count = 1,
		  .weight = INT64_MAX,
		  .data = { UINT64_MAX, 2, 3, XP_MAX_IMAGES, UINT32_MAX } },
		{ { 5, 9 }, .end = XP_WALK_SHORT_COPY, .count = 2 },
	};
	g_autoptr(GArray) read = g_array_new(FALSE, FALSE, sizeof(struct xp_row));
	g_autoptr(GString) bytes = g_string_new(NULL);
	struct xp_cursor cur;

	xp_rows_put(bytes, rows, G_N_ELEMENTS(rows));
	cur = xp_cursor_over(bytes->str, bytes->len);
	ck_assert(xp_rows_get(&cur, XP_FORMAT_VERSION, read));
	ck_assert_uint_eq(read->len, G_N_ELEMENTS(rows));
	for (guint i = 0; i < read->len; i++) {
		const struct xp_row *a = &rows[i], *b = &g_array_index(read, struct xp_row, i);

		ck_assert(a->leaf.offset == b->leaf.offset && a->leaf.image == b->leaf.image);
		ck_assert(a->slice == b->slice && a->event == b->event && a->context == b->context);
		ck_assert(a->cpu == b->cpu && a->caller == b->caller && a->end == b->end);
		ck_assert(a->length == b->length && a->count == b->count && a->weight == b->weight);
		ck_assert(a->branch == b->branch && !memcmp(&a->data, &b->data, sizeof(a->data)));
	}
	for (size_t size = 0; size < bytes->len; size++) {
		cur = xp_cursor_over(bytes->str, size);
		ck_assert(!xp_rows_get(&cur, XP_FORMAT_VERSION, read));
	}
}
END_TEST

static struct xp_row read_one_row(const uint8_t *bytes, size_t size, uint32_t version)
{
	g_autoptr(GArray) read = g_array_new(FALSE, FALSE, sizeof(struct xp_row));
	struct xp_cursor cur = xp_cursor_over(bytes, size);

	ck_assert(xp_rows_get(&cur, version, read));
	ck_assert_uint_eq(read->len, 1);
	return g_array_index(read, struct xp_row, 0);
}

START_TEST(rows_of_both_versions_are_as_the_manual_says)
{
	static const uint8_t first[] = { 9, 1, 50, 2, 3, 4, 5, 6, 1, 7, 15 };
	/* Each column is its tag, its length, its least value, and for the offsets what they add.
	 */
	static const uint8_t second[] = { 9, 1, 1, 2, 40, 10, 2, 1, 2, 3, 1, 3, 4, 1,  4, 5,
					  1, 5, 6, 1, 6,  7,  1, 1, 8, 1, 7, 9, 1, 15, 0 };
	struct xp_row row = _i == 1 ? read_one_row(first, sizeof(first), 1) :
				      read_one_row(second, sizeof(second), 2);

	ck_assert(row.leaf.image == 9 && row.leaf.offset == 50 && row.slice == 2 && !row.length);
	ck_assert(row.event == 3 && row.context == 4 && row.cpu == 5 && row.caller == 6);
	ck_assert(row.end == XP_WALK_ROOT && row.count == 7 && row.weight == -8);
}
END_TEST

START_TEST(an_unknown_column_or_end_of_a_stack_is_no_damage)
{
	static const uint8_t bytes[] = { 0, 1, 1, 2, 50, 0, 7, 1, 99, 8, 1, 1, 77, 3, 1, 2, 3, 0 };
	struct xp_row row = read_one_row(bytes, sizeof(bytes), 2);

	ck_assert(row.leaf.offset == 50 && row.count == 1);
	ck_assert_uint_eq(row.end, XP_WALK_UNKNOWN);
}
END_TEST

START_TEST(rows_add_up_only_with_weights_of_one_size_and_sign)
{
	static const int64_t weights[] = { -1000, -1, -1001, 1000, -1, INT64_MIN, 600 };
	static const int64_t sums[] = { -2001, -2, 1600, INT64_MIN };
	g_autoptr(GArray) rows = g_array_new(FALSE, FALSE, sizeof(struct xp_row));
	struct xp_row_set set = { 0 };

	for (size_t i = 0; i < G_N_ELEMENTS(weights); i++)
		xp_row_set_add(&set, rows, &(struct xp_row){ .count = 1, .weight = weights[i] });
	ck_assert_uint_eq(rows->len, G_N_ELEMENTS(sums));
	for (guint i = 0; i < rows->len; i++)
		ck_assert_int_eq(g_array_index(rows, struct xp_row, i).weight, sums[i]);
	xp_row_set_clear(&set);
}
END_TEST

START_TEST(a_node_cannot_be_its_own_ancestor)
{
	static const uint8_t own_parent[] = { 0, 0, 1, 1, 0, 0 }, sound[] = { 0, 0, 1, 1, 1, 0 };
	struct xp_cursor cur = xp_cursor_over(own_parent, sizeof(own_parent));
	struct xp_tree_part part;

	xp_tree_part_init(&part);
	ck_assert(!xp_tree_part_get(&cur, 1, &part));
	cur = xp_cursor_over(sound, sizeof(sound));
	ck_assert(xp_tree_part_get(&cur, 1, &part));
	xp_tree_part_clear(&part);
}
END_TEST

START_TEST(unknown_entries_and_fields_are_skipped)
{
	/* An entry of tag 99; a symbol with two bytes too many; a symbol with only its image. */
	static const uint8_t bytes[] = { 99, 2, 1, 1, XP_ENTRY_SYMBOL, 10, 1, 2, 3, 'f', 0, 'g',
					 0,  8, 9, 9, XP_ENTRY_SYMBOL, 1,  4 };
	struct xp_cursor cur = xp_cursor_over(bytes, sizeof(bytes));
	GStringChunk *strings = g_string_chunk_new(64);
	struct xp_entry entry;

	ck_assert(xp_entry_next(&cur, strings, &entry));
	ck_assert_str_eq(entry.symbol.name, "f");
	ck_assert_uint_eq(entry.symbol.line, 8);
	ck_assert(xp_entry_next(&cur, strings, &entry));
	ck_assert_uint_eq(entry.symbol.image, 4);
	ck_assert_str_eq(entry.symbol.name, "");
	ck_assert(!xp_entry_next(&cur, strings, &entry) && !cur.failed);
	g_string_chunk_free(strings);
}
END_TEST

START_TEST(a_sample_file_cut_at_any_byte_keeps_its_earlier_chunks)
{
	static const int64_t weight_of_first[] = { 0, 1, 3 };
	struct test_session session;
	g_autofree char *path = NULL, *bytes = NULL;
	uint64_t most = 0;
	gsize size;

	write_three_flushes(&session);
	ck_assert_int_eq(read_back(&session).weight, -5);
	ck_assert(!read_back(&session).told);
	path = session_file(&session, files[0]);
	ck_assert(g_file_get_contents(path, &bytes, &size, NULL));
	for (size_t cut = 0; cut < size; cut++) {
		struct found found;

		session_replace_file(path, bytes, cut);
		found = read_back(&session);
		ck_assert(found.told);
		ck_assert(found.samples >= most && found.samples < 3);
		ck_assert_int_eq(found.weight, weight_of_first[found.samples]);
		most = found.samples;
	}
	ck_assert_uint_eq(most, 2);
	session_delete(&session);
}
END_TEST

START_TEST(any_damaged_byte_is_noticed_and_costs_one_chunk_at_most)
{
	struct test_session session;
	g_autofree char *path = NULL, *bytes = NULL;
	gsize size;

	write_three_flushes(&session);
	path = session_file(&session, files[_i]);
	ck_assert(g_file_get_contents(path, &bytes, &size, NULL));
	for (size_t at = 0; at < size; at++) {
		struct found found;

		bytes[at] ^= 0x10;
		session_replace_file(path, bytes, size);
		bytes[at] ^= 0x10;
		found = read_back(&session);
		ck_assert_msg(found.told, "%s, byte %zu", files[_i], at);
		ck_assert_uint_ge(found.samples, _i ? 3 : 2);
		ck_assert(found.weight == -5 || found.weight == -6 || found.weight == -7 ||
			  found.weight == 3);
	}
	session_delete(&session);
}
END_TEST

START_TEST(a_newer_version_is_refused_by_name)
{
	g_autoptr(GString) header = g_string_new(NULL);
	g_autofree char *path = NULL;
	struct test_session session;
	struct xp_error err;
	int result;

	write_three_flushes(&session);
	xp_chunk_put_header(header, 77);
	path = session_file(&session, XP_TABLES_FILE);
	session_replace_file(path, header->str, header->len);
	xp_profile_free(session_load(&session, &result, &err));
	ck_assert_int_eq(result, -EPROTONOSUPPORT);
	ck_assert_ptr_nonnull(strstr(err.message, "format version 77"));
	session_delete(&session);
}
END_TEST

void add_format_tests(TCase *tests)
{
	tcase_add_test(tests, rows_keep_every_field_and_extreme_weights);
	tcase_add_loop_test(tests, rows_of_both_versions_are_as_the_manual_says, 1, 3);
	tcase_add_test(tests, an_unknown_column_or_end_of_a_stack_is_no_damage);
	tcase_add_test(tests, rows_add_up_only_with_weights_of_one_size_and_sign);
	tcase_add_test(tests, a_node_cannot_be_its_own_ancestor);
	tcase_add_test(tests, unknown_entries_and_fields_are_skipped);
	tcase_add_test(tests, a_sample_file_cut_at_any_byte_keeps_its_earlier_chunks);
	tcase_add_loop_test(tests, any_damaged_byte_is_noticed_and_costs_one_chunk_at_most, 0,
			    G_N_ELEMENTS(files));
	tcase_add_test(tests, a_newer_version_is_refused_by_name);
}
