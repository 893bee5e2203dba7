/* Rollups of segments: they give the answers that the segments do, and are never needed. */
#include <stdio.h>

#include "libbase/clock.h"
#include "libsession/layout.h"
#include "libsession/reader.h"
#include "libsession/rollup.h"
#include "libsession/rollup_writer.h"
#include "tests/unit/sessions.h"
#include "tests/unit/suites.h"

enum {
	SEGMENTS = 21, /* one rollup of 16, one of 4, and a segment */
	ROWS = 300,
	COUNT = 1000, /* in a row, so that four segments are worth a rollup */
	KERNEL = 0,
	JIT = 1,
	PYTHON = 2,
	INTERPRETER = 3,
};

#define START (1767571200 * XP_SECOND)
#define LENGTH (10 * XP_SECOND + 12345)

/* Each segment numbers its images, threads and nodes in another way. */
static void add_tables(struct xp_writer *writer, uint64_t part)
{
	uint64_t flip = part % 2;
	g_autofree char *code = g_strdup_printf("code%d", (int)part / 3);
	const struct xp_entry entries[] = {
		{ XP_ENTRY_IMAGE,
		  .image = { KERNEL ^ flip, XP_IMAGE_KERNEL, .path = "[kernel]", .load = "boot" } },
		{ XP_ENTRY_IMAGE,
		  .image = { JIT ^ flip, XP_IMAGE_ANONYMOUS, .path = "[anon]", .load = "node" } },
		{ XP_ENTRY_IMAGE, .image = { PYTHON ^ flip, XP_IMAGE_RUNTIME, .path = "[python]",
					     .load = "functions" } },
		{ XP_ENTRY_IMAGE, .image = { INTERPRETER ^ flip, XP_IMAGE_FILE,
					     .path = "/nowhere/python3", .runtime = "python" } },
		{ XP_ENTRY_SYMBOL, .symbol = { PYTHON ^ flip, XP_FUNCTION_LINES, XP_FUNCTION_LINES,
					       "serve", "app.py", 7 } },
		{ XP_ENTRY_CONTEXT, .context = { flip, part + 1, part + 1, .command = "web" } },
		{ XP_ENTRY_CONTEXT,
		  .context = { !flip, part + 100, part + 100,
			       .flags = part % 4 ? XP_CONTEXT_IDLE : 0, .command = "db",
			       .missing = part % 3 ? "" : "No names." } },
		{ XP_ENTRY_SYMBOL, .symbol = { KERNEL ^ flip, AT_A, 16, .name = "a" } },
		{ XP_ENTRY_SYMBOL, .symbol = { KERNEL ^ flip, AT_B, 16, .name = "b" } },
	};
	const struct xp_location locations[] = { { AT_A, KERNEL ^ flip },
						 { AT_C, JIT ^ flip },
						 { XP_FUNCTION_LINES + 8 + part % 3,
						   PYTHON ^ flip },
						 { AT_A, INTERPRETER ^ flip } };
	const struct xp_node nodes[] = { { 0, flip }, { 0, !flip }, { 1, 0 }, { 0, 2 }, { 4, 3 } };
	struct xp_tree_part tree;

	for (size_t i = 0; i < G_N_ELEMENTS(entries); i++)
		xp_writer_add(writer, &entries[i]);
	if (part % 3 == 0)
		xp_writer_add(writer,
			      &(struct xp_entry){
				      XP_ENTRY_JIT,
				      .jit = { "node", part, AT_C, 16, part * LENGTH, part * LENGTH,
					       part ? XP_JIT_REPLACES : 0, .name = code } });
	xp_tree_part_init(&tree);
	tree.first_node = 1;
	g_array_append_vals(tree.locations, locations, G_N_ELEMENTS(locations));
	g_array_append_vals(tree.nodes, nodes, G_N_ELEMENTS(nodes));
	xp_writer_add_tree(writer, &tree);
	xp_tree_part_clear(&tree);
}

static void write_segment(struct xp_store *store, uint64_t part, GRand *random, uint64_t count)
{
	const struct xp_event_info event = { .name = "hits", .period = 10 };
	const struct xp_run_info run = {
		START + part * LENGTH,	     XP_MS,
		.stack_mode = XP_STACKS_CFI, .part = part,
		.offset_ns = part * LENGTH,  .earlier_samples = part * ROWS * count
	};
	/* The busy segments miss much, and the counter is shared in every fifth. */
	const struct xp_tally tally = { .lost = part,
					.weight = ROWS * count * 10,
					.counted = ROWS * count * (part % 4 ? 10 : 17),
					.running_ns = part % 5 ? LENGTH : LENGTH / 2,
					.enabled_ns = LENGTH };
	g_autoptr(GArray) rows = g_array_new(FALSE, FALSE, sizeof(struct xp_row));
	struct xp_rollup_writer rollups = { 0 };
	struct xp_writer *writer;

	ck_assert_int_eq(
		xp_writer_open(xp_store_begin_segment(store, NULL), &run, &event, 1, &writer, NULL),
		0);
	ck_assert_int_eq(xp_store_commit_segment(store, NULL), 0);
	add_tables(writer, part);
	for (int i = 0; i < ROWS; i++) {
		const struct xp_row row = { { g_rand_boolean(random) ? AT_A : AT_B,
					      KERNEL ^ (part % 2) },
					    .slice = (uint32_t)g_rand_int_range(random, 100, 9900),
					    .context = (uint32_t)g_rand_int_range(random, 0, 2),
					    .cpu = (uint32_t)i % 8,
					    .caller = (uint32_t)g_rand_int_range(random, 0, 6),
					    .end = XP_WALK_ROOT,
					    .count = count,
					    .weight = (int64_t)count * (i % 7 ? 10 : -10) };

		g_array_append_val(rows, row);
	}
	ck_assert_int_eq(
		xp_writer_flush(writer, rows, &tally, 1,
				&(struct xp_progress){ LENGTH, .state = XP_SEGMENT_CLOSED }, NULL),
		0);
	xp_writer_close(writer);
	xp_rollup_writer_start(&rollups, xp_store_fd(store), part, (part + 1) * ROWS * count);
	xp_rollup_writer_finish(&rollups, true);
}

static void write_session(struct test_session *session, uint64_t count)
{
	g_autoptr(GRand) random = g_rand_new_with_seed(1);

	*session = (struct test_session){ .dir = g_dir_make_tmp("xprof-unit.XXXXXX", NULL) };
	ck_assert_int_eq(xp_store_open(session->dir, false, &session->store, NULL), 0);
	for (uint64_t part = 0; part < SEGMENTS; part++)
		write_segment(session->store, part, random, count);
	session_end(session);
}

static char *path_in(const struct test_session *session, int segment, const char *file)
{
	return g_strdup_printf("%s/current/%08d%s%s", session->dir, segment, *file ? "/" : "",
			       file);
}

static bool has_file(const struct test_session *session, int segment, const char *file)
{
	g_autofree char *path = path_in(session, segment, file);

	return g_file_test(path, G_FILE_TEST_EXISTS);
}

static guint files_to_read(const struct test_session *session)
{
	g_autofree char *path = g_build_filename(session->dir, "current", NULL);
	g_autoptr(GPtrArray) paths = xp_layout_segments(path);

	xp_rollups_substitute(paths, true, NULL, NULL);
	return paths->len;
}

static void append_frame(GString *line, const struct xp_profile *profile, uint32_t index)
{
	const struct xp_place *place = XP_PLACE(profile, index);
	const struct xp_profile_image *image = XP_IMAGE(profile, place->image);
	const struct xp_symbol_info *symbol = image->symbols ?
						      XP_AT(image->symbols, xp_symbol_info, 0) :
						      NULL;

	if (image->info.kind == XP_IMAGE_RUNTIME && symbol)
		g_string_append_printf(line, " %s:%d", symbol->file, (int)symbol->line);
	g_string_append_printf(line, " %s+%x", symbol ? symbol->name : image->info.runtime,
			       (unsigned)place->offset);
}

static int by_text(const void *left, const void *right)
{
	return strcmp(*(char *const *)left, *(char *const *)right);
}

/* All that a view could show, as text. */
static char *answer(const struct test_session *session, struct xp_load_options options)
{
	struct xp_profile *profile = xp_profile_new();
	g_autoptr(GPtrArray) lines = g_ptr_array_new_with_free_func(g_free);
	struct xp_error err;

	options.dir = session->dir;
	options.needs.callers = true;
	ck_assert_int_eq(xp_profile_load(profile, &options, &err), 0);
	ck_assert_uint_eq(profile->warnings->len, 0);
	for (guint i = 0; i < profile->stacks->len; i++) {
		const struct xp_stack *stack = XP_STACK(profile, i);
		GString *line = g_string_new(XP_CONTEXT(profile, stack->context)->command);

		g_string_append(line, XP_CONTEXT(profile, stack->context)->missing);
		append_frame(line, profile, stack->place);
		for (uint32_t node = stack->caller; node; node = XP_NODE(profile, node)->parent)
			append_frame(line, profile, XP_NODE(profile, node)->location);
		g_string_append_printf(line, " cpu %u at %.0f: %.0f %.0f %.0f %.6g", stack->cpu,
				       profile->period_ns ? (double)XP_AT(profile->periods,
									  xp_period, stack->period)
								    ->start_unix_ns :
							    0,
				       (double)stack->sum.count, (double)stack->sum.weight,
				       stack->sum.gross, stack->sum.spread.variance);
		g_ptr_array_add(lines, g_string_free(line, FALSE));
	}
	g_ptr_array_sort(lines, by_text);
	g_ptr_array_add(lines, g_strdup_printf("%.0f ns, %.0f lost", (double)profile->elapsed_ns,
					       (double)profile->coverage.sum.lost));
	g_ptr_array_add(lines, NULL);
	xp_profile_free(profile);
	return g_strjoinv("\n", (char **)lines->pdata);
}

static void remove_rollups(const struct test_session *session)
{
	for (int segment = 4; segment <= SEGMENTS; segment += 4) {
		g_autofree char *small = path_in(session, segment, "4.rollup");
		g_autofree char *large = path_in(session, segment, "16.rollup");

		remove(small);
		remove(large);
	}
}

static void expect_same_without(struct test_session *session, struct xp_load_options options)
{
	g_autofree char *with = answer(session, options), *without = NULL;

	remove_rollups(session);
	without = answer(session, options);
	ck_assert_msg(!strcmp(with, without), "%.1500s\n\nis not\n\n%.1500s", with, without);
	ck_assert_ptr_nonnull(strstr(with, "code2+"));
	ck_assert_ptr_nonnull(strstr(with, " python+"));
	ck_assert_ptr_nonnull(strstr(with, " app.py:7 serve+100009"));
	session_delete(session);
}

static const struct xp_load_options questions[] = {
	{ 0 },
	{ .window = { START + 15 * XP_SECOND, START + 175 * XP_SECOND } },
	{ .window = { START + 4 * LENGTH, START + 8 * LENGTH } },
	{ .needs.timeline = true, .needs.period_ns = 100 * XP_SECOND },
	{ .needs.cpus = true },
};

START_TEST(rollups_change_no_answer)
{
	struct test_session session;

	write_session(&session, COUNT);
	ck_assert_uint_eq(files_to_read(&session), 3);
	expect_same_without(&session, questions[_i]);
}
END_TEST

START_TEST(a_reader_takes_a_rollup_in_place_of_its_segments)
{
	struct test_session session;
	g_autofree char *samples = NULL, *before = NULL, *after = NULL;

	write_session(&session, COUNT);
	before = answer(&session, questions[0]);
	samples = path_in(&session, 7, "kernel.samples");
	ck_assert_int_eq(remove(samples), 0);
	after = answer(&session, questions[0]);
	ck_assert(!strcmp(before, after));
	session_delete(&session);
}
END_TEST

START_TEST(a_rollup_of_a_segment_that_has_gone_is_not_used)
{
	struct test_session session;
	g_autofree char *segment = NULL, *away = NULL;

	write_session(&session, COUNT);
	segment = path_in(&session, 1 + _i, "");
	away = g_strconcat(segment, ".old", NULL);
	ck_assert_int_eq(rename(segment, away), 0);
	ck_assert_uint_eq(files_to_read(&session), 3 + 4 + 1);
	expect_same_without(&session, questions[0]);
}
END_TEST

START_TEST(a_rollup_that_is_cut_or_damaged_is_not_used)
{
	struct test_session session;
	g_autofree char *path = NULL, *bytes = NULL;
	gsize size;

	write_session(&session, COUNT);
	path = path_in(&session, 20, "4.rollup");
	ck_assert(g_file_get_contents(path, &bytes, &size, NULL));
	for (gsize at = 0; at < size; at += at < 200 || at + 200 > size ? 1 : 37) {
		struct xp_rollup_info info;

		session_replace_file(path, bytes, at);
		ck_assert(!xp_rollup_check(path, &info));
		bytes[at] ^= 0x10;
		session_replace_file(path, bytes, size);
		bytes[at] ^= 0x10;
		ck_assert(!xp_rollup_check(path, &info));
	}
	ck_assert_uint_eq(files_to_read(&session), 1 + 5);
	expect_same_without(&session, questions[0]);
}
END_TEST

START_TEST(rollups_go_with_their_first_segments)
{
	struct test_session session;
	g_autofree char *first = NULL, *away = NULL, *current = NULL;

	write_session(&session, COUNT);
	first = path_in(&session, 1, "");
	away = g_strconcat(first, ".old", NULL);
	current = g_path_get_dirname(first);
	ck_assert_int_eq(rename(first, away), 0);
	xp_rollups_drop_stale(current);
	ck_assert(!has_file(&session, 4, "4.rollup") && !has_file(&session, 16, "16.rollup"));
	ck_assert(has_file(&session, 8, "4.rollup") && has_file(&session, 16, "4.rollup"));
	session_delete(&session);
}
END_TEST

START_TEST(a_rollup_that_is_withdrawn_gives_its_segments_back)
{
	struct test_session session;
	g_autofree char *current = NULL;
	g_autoptr(GPtrArray) all = NULL, paths = NULL;

	write_session(&session, COUNT);
	current = g_build_filename(session.dir, "current", NULL);
	all = xp_layout_segments(current);
	paths = xp_layout_segments(current);
	xp_rollups_substitute(paths, true, NULL, NULL);
	xp_rollups_withdraw(paths, 1);
	xp_rollups_withdraw(paths, 0);
	ck_assert_uint_eq(paths->len, all->len);
	for (guint i = 0; i < all->len; i++)
		ck_assert_str_eq(paths->pdata[i], all->pdata[i]);
	session_delete(&session);
}
END_TEST

START_TEST(a_large_segment_has_a_rollup_of_its_own)
{
	struct test_session session;
	g_autofree char *with = NULL, *without = NULL;

	write_session(&session, COUNT * 2ULL);
	with = answer(&session, questions[1]);
	for (int segment = 1; segment <= SEGMENTS; segment++) {
		g_autofree char *path = path_in(&session, segment, "1.rollup");

		ck_assert_int_eq(remove(path), 0);
	}
	remove_rollups(&session);
	without = answer(&session, questions[1]);
	ck_assert(!strcmp(with, without));
	session_delete(&session);
}
END_TEST

START_TEST(few_samples_get_no_rollup)
{
	struct test_session session;

	write_session(&session, COUNT / 10);
	ck_assert_uint_eq(files_to_read(&session), SEGMENTS);
	session_delete(&session);
}
END_TEST

void add_rollup_tests(TCase *tests)
{
	tcase_add_loop_test(tests, rollups_change_no_answer, 0, G_N_ELEMENTS(questions));
	tcase_add_test(tests, a_reader_takes_a_rollup_in_place_of_its_segments);
	tcase_add_loop_test(tests, a_rollup_of_a_segment_that_has_gone_is_not_used, 0, 3);
	tcase_add_test(tests, a_rollup_that_is_cut_or_damaged_is_not_used);
	tcase_add_test(tests, rollups_go_with_their_first_segments);
	tcase_add_test(tests, a_rollup_that_is_withdrawn_gives_its_segments_back);
	tcase_add_test(tests, a_large_segment_has_a_rollup_of_its_own);
	tcase_add_test(tests, few_samples_get_no_rollup);
}
