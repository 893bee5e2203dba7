#include "tests/unit/sessions.h"

#include <check.h>
#include <ftw.h>
#include <stdio.h>

static void add_tables(struct xp_writer *writer)
{
	const struct xp_entry entries[] = {
		{ .tag = XP_ENTRY_IMAGE, .image = { .kind = XP_IMAGE_KERNEL, .path = "[kernel]" } },
		{ .tag = XP_ENTRY_CONTEXT, .context = { .pid = 7, .tid = 7, .command = "app" } },
		{ .tag = XP_ENTRY_SYMBOL, .symbol = { .start = AT_A, .size = 16, .name = "a" } },
		{ .tag = XP_ENTRY_SYMBOL, .symbol = { .start = AT_B, .size = 16, .name = "b" } },
		{ .tag = XP_ENTRY_SYMBOL, .symbol = { .start = AT_C, .size = 16, .name = "c" } },
	};
	struct xp_tree_part tree;

	for (size_t i = 0; i < G_N_ELEMENTS(entries); i++)
		xp_writer_add(writer, &entries[i]);
	xp_tree_part_init(&tree);
	tree.first_node = 1;
	g_array_append_vals(tree.locations, &(struct xp_location){ AT_A + 4, 0 }, 1);
	g_array_append_vals(tree.nodes, &(struct xp_node){ 0, 0 }, 1);
	xp_writer_add_tree(writer, &tree);
	xp_tree_part_clear(&tree);
}

void session_begin(struct test_session *session)
{
	const struct xp_event_info event = { .name = "hits", .period = 10 };
	const struct xp_run_info run = { .description = "app", .stack_mode = XP_STACKS_CFI };

	session->dir = g_dir_make_tmp("xprof-unit.XXXXXX", NULL);
	ck_assert_int_eq(xp_store_open(session->dir, false, &session->store, NULL), 0);
	ck_assert_int_eq(xp_writer_open(xp_store_begin_segment(session->store, NULL), &run, &event,
					1, &session->writer, NULL),
			 0);
	ck_assert_int_eq(xp_store_commit_segment(session->store, NULL), 0);
	add_tables(session->writer);
}

void session_flush(struct test_session *session, uint64_t address, int64_t weight)
{
	g_autoptr(GArray) rows = g_array_new(FALSE, FALSE, sizeof(struct xp_row));
	const struct xp_row row = { .leaf = { address, 0 },
				    .caller = 1,
				    .end = XP_WALK_ROOT,
				    .count = 1,
				    .weight = weight };

	g_array_append_val(rows, row);
	ck_assert_int_eq(xp_writer_flush(session->writer, rows, &(struct xp_tally){ 0 }, 1,
					 &(struct xp_progress){ .state = XP_SEGMENT_CLOSED }, NULL),
			 0);
}

void session_end(struct test_session *session)
{
	xp_writer_close(session->writer);
	xp_store_close(session->store);
}

static int remove_one(const char *path, const struct stat *status, int kind, struct FTW *walk)
{
	(void)status;
	(void)kind;
	(void)walk;
	return remove(path);
}

void session_delete(struct test_session *session)
{
	ck_assert_int_eq(nftw(session->dir, remove_one, 8, FTW_DEPTH | FTW_PHYS), 0);
	g_free(session->dir);
}

char *session_file(const struct test_session *session, const char *name)
{
	return g_build_filename(session->dir, "current", "00000001", name, NULL);
}

void session_replace_file(const char *path, const char *bytes, size_t size)
{
	ck_assert_int_eq(remove(path), 0);
	ck_assert(g_file_set_contents(path, bytes, (gssize)size, NULL));
}

struct xp_profile *session_load(const struct test_session *session, int *result,
				struct xp_error *err)
{
	struct xp_profile *profile = xp_profile_new();

	*result = xp_profile_load(
		profile, &(struct xp_load_options){ .dir = session->dir, .needs.callers = true },
		err);
	return profile;
}
