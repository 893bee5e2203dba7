/* What the flusher and the writing thread make of replayed samples, as read back from the disk. */
#include "daemon/run/flusher.h"

#include <fcntl.h>
#include <inttypes.h>

#include "libbase/file.h"
#include "libsession/layout.h"
#include "libsession/reader.h"
#include "tests/unit/replay.h"
#include "tests/unit/sessions.h"
#include "tests/unit/suites.h"

#define UNIX_AT_MS(ms) (1700000000 * XP_SECOND + (uint64_t)(ms)*XP_MS)

enum {
	APP = 100
};

static struct test_session session;
static struct xp_flusher flusher;

struct segment {
	struct xp_run_info run;
	struct xp_tally tally;
	struct xp_progress progress;
	unsigned images, contexts;
	GString *slices;
};

static void begin(const struct xp_settings *settings, uint64_t max_age_ns)
{
	struct xp_writer_thread_setup setup = { .settings = settings,
						.run = { .description = "app" },
						.events = replay_events,
						.event_count = 1,
						.max_age_ns = max_age_ns };

	replay_begin(settings, NULL);
	session.dir = g_dir_make_tmp("xprof-unit.XXXXXX", NULL);
	ck_assert_int_eq(xp_store_open(session.dir, false, &session.store, NULL), 0);
	setup.store = session.store;
	flusher = (struct xp_flusher){ 0 };
	ck_assert_int_eq(xp_flusher_open(&flusher, pipeline, setup, NULL), 0);
	xp_writer_thread_commit(flusher.writer_thread, UNIX_AT_MS(0));
	xp_flusher_start(&flusher, START_NS);
	replay_exec(0, APP, "app");
	replay_mmap(0, APP, 0x1000, "/nonexistent/app");
}

static bool flush(int ms, enum xp_flush_kind kind)
{
	return xp_flusher_flush(&flusher, kind, AT_MS(ms), UNIX_AT_MS(ms));
}

static void take_entry(void *user, const struct xp_entry *entry)
{
	struct segment *segment = user;

	segment->images += entry->tag == XP_ENTRY_IMAGE;
	segment->contexts += entry->tag == XP_ENTRY_CONTEXT;
	if (entry->tag == XP_ENTRY_RUN)
		segment->run = entry->run;
	else if (entry->tag == XP_ENTRY_TALLY)
		segment->tally = entry->tally;
	else if (entry->tag == XP_ENTRY_PROGRESS)
		segment->progress = entry->progress;
}

static void take_rows(void *user, const struct xp_row *rows, size_t count)
{
	for (size_t i = 0; i < count; i++)
		g_string_append_printf(((struct segment *)user)->slices, " @%u", rows[i].slice);
}

static void describe_segment(const char *path, GString *text)
{
	g_autoptr(GStringChunk) strings = g_string_chunk_new(1 << 10);
	g_autoptr(GString) slices = g_string_new(NULL);
	struct segment segment = { .slices = slices };
	const struct xp_segment_visitor visitor = { take_entry, NULL, take_rows, .user = &segment,
						    .strings = strings };

	ck_assert_int_eq(xp_segment_read(path, &visitor, NULL), 0);
	ck_assert_uint_eq(segment.run.started_unix_ns, UNIX_AT_MS(0) + segment.run.offset_ns);
	/* Each tells anew of what it uses. */
	ck_assert_uint_eq(segment.images, slices->len > 0);
	ck_assert_uint_eq(segment.contexts, slices->len > 0);
	g_string_append_printf(
		text, "%" PRIu64 "+%" PRIu64 " ms, %s, %" PRIu64 " stored, %" PRIu64 " lost:%s\n",
		(uint64_t)(segment.run.offset_ns / XP_MS),
		(uint64_t)(segment.progress.elapsed_ns / XP_MS),
		segment.progress.state == XP_SEGMENT_CLOSED ? "closed" : "open",
		segment.tally.stored, segment.tally.lost, slices->str);
}

/* Ends the test. Returns what the flusher says of the whole. */
static struct xp_outcome expect_segments(const char *expected)
{
	g_autofree char *current = g_build_filename(session.dir, XP_CURRENT, NULL);
	g_autoptr(GString) text = g_string_new(NULL);
	g_autoptr(GPtrArray) names = NULL;
	struct xp_outcome outcome;

	xp_writer_thread_finish(flusher.writer_thread);
	outcome = xp_flusher_outcome(&flusher);
	names = xp_file_list(AT_FDCWD, current);
	for (guint i = 0; i < names->len; i++) {
		g_autofree char *path = g_build_filename(current, names->pdata[i], NULL);

		if (xp_is_segment_name(names->pdata[i]))
			describe_segment(path, text);
	}
	xp_flusher_close(&flusher);
	xp_store_close(session.store);
	session_delete(&session);
	replay_end();
	ck_assert_str_eq(text->str, expected);
	return outcome;
}

START_TEST(each_segment_has_its_own_part_of_the_totals)
{
	struct xp_outcome outcome;

	begin(&xp_record_settings, 0);
	replay_sample(sample_at(10, APP, 0x1010));
	flusher.totals.tallies[0].lost = 3;
	ck_assert(!flush(500, XP_FLUSH_GO_ON));
	replay_sample(sample_at(510, APP, 0x1010));
	flusher.totals.tallies[0].lost = 4;
	ck_assert(flush(1000, XP_FLUSH_NEW_SEGMENT));
	replay_sample(sample_at(1007, APP, 0x1010));
	flusher.totals.tallies[0].lost = 9;
	ck_assert(!flush(1200, XP_FLUSH_END));
	outcome = expect_segments("0+1000 ms, closed, 2 stored, 4 lost: @10 @510\n"
				  "1000+200 ms, closed, 1 stored, 5 lost: @7\n");
	ck_assert_uint_eq(outcome.coverage.sum.stored, 3);
	ck_assert_uint_eq(outcome.coverage.sum.lost, 9);
	ck_assert_uint_eq(outcome.elapsed_ns, 1200 * XP_MS);
}
END_TEST

START_TEST(a_segment_ends_after_ten_minutes_or_a_quarter_of_the_age_limit)
{
	int ms = _i ? 100000 : 600000;
	g_autofree char *expected = g_strdup_printf("0+%d ms, closed, 0 stored, 0 lost:\n"
						    "%d+5 ms, closed, 1 stored, 0 lost: @1\n",
						    ms, ms);

	begin(&xp_record_settings, _i ? 400 * XP_SECOND : 0);
	ck_assert(!xp_flusher_is_due(&flusher, AT_MS(ms) - 1));
	ck_assert(!flush(ms - 1, XP_FLUSH_GO_ON));
	ck_assert(xp_flusher_is_due(&flusher, AT_MS(ms)));
	ck_assert(flush(ms, XP_FLUSH_GO_ON));
	replay_sample(sample_at(ms + 1, APP, 0x1010));
	flush(ms + 5, XP_FLUSH_END);
	expect_segments(expected);
}
END_TEST

START_TEST(a_segment_ends_when_its_tree_of_callers_is_full)
{
	static const uint64_t chain[] = { 0x1010, 0x1020, 0x1030, 0x1040 };
	struct xp_settings small = xp_record_settings;
	struct xp_sample sample = sample_at(1, APP, chain[0]);

	small.max_nodes = 3;
	begin(&small, 0);
	sample.callers = XP_CALLERS_CALL_RECORD;
	sample.user_chain = (struct xp_chain){ chain, 2 };
	replay_sample(sample);
	ck_assert(!flush(2, XP_FLUSH_GO_ON));
	sample.user_chain.count = 4;
	replay_sample(sample);
	ck_assert(flush(3, XP_FLUSH_GO_ON));
	ck_assert(!xp_flusher_is_due(&flusher, AT_MS(3)));
	flush(4, XP_FLUSH_END);
	expect_segments("0+3 ms, closed, 2 stored, 0 lost: @1 @1\n"
			"3+1 ms, closed, 0 stored, 0 lost:\n");
}
END_TEST

START_TEST(a_recording_that_was_cut_off_keeps_its_samples_and_stays_open)
{
	begin(&xp_record_settings, 0);
	replay_sample(sample_at(1, APP, 0x1010));
	flush(2, XP_FLUSH_CUT_OFF);
	expect_segments("0+2 ms, open, 1 stored, 0 lost: @1\n");
}
END_TEST

void add_flusher_tests(TCase *tests)
{
	tcase_add_test(tests, each_segment_has_its_own_part_of_the_totals);
	tcase_add_loop_test(tests, a_segment_ends_after_ten_minutes_or_a_quarter_of_the_age_limit,
			    0, 2);
	tcase_add_test(tests, a_segment_ends_when_its_tree_of_callers_is_full);
	tcase_add_test(tests, a_recording_that_was_cut_off_keeps_its_samples_and_stays_open);
}
