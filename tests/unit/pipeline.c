/* Exact answers from the pipeline: whose address it is, what a sample weighs, and its row. */
#include "tests/unit/replay.h"
#include "tests/unit/suites.h"

enum {
	APP = 100,
	OTHER = 200
};

/* APP runs the program "app", which is mapped at 0x1000. */
static void begin_with(const struct xp_settings *settings, const struct xp_process_reader *reader)
{
	replay_begin(settings, reader);
	xp_tasks_expect(pipeline->tasks, APP);
	replay_exec(0, APP, "app");
	replay_mmap(0, APP, 0x1000, "/nonexistent/app");
}

static void begin(void)
{
	begin_with(&xp_record_settings, NULL);
}

static void expect_last_rows(const char *rows)
{
	const char *found = replay_rows();

	ck_assert_str_eq(found, rows);
	replay_end();
}

static uint64_t stacks_that_ended(enum xp_walk_end end)
{
	return xp_aggregate_counts(pipeline->aggregate)->ends[end];
}

START_TEST(a_child_has_the_mappings_that_its_parent_had_at_the_fork)
{
	begin();
	replay_fork(1, APP, OTHER, OTHER);
	replay_fork(1, APP, APP, APP + 1);
	replay_mmap(2, APP, 0x5000, "/nonexistent/late");
	replay_sample(sample_at(3, OTHER, 0x1010));
	replay_sample(sample_at(4, OTHER, 0x5010));
	replay_sample((struct xp_sample){ .pid = APP,
					  .tid = APP + 1,
					  .time_ns = AT_MS(5),
					  .weight = 1,
					  .mode = XP_MODE_USER,
					  .ip = 0x5010 });
	expect_last_rows("app/200 @3 x1 =1 app+10\n"
			 "app/200 @4 x1 =1 [unknown]+5010\n"
			 "app/101 @5 x1 =1 late+10\n");
}
END_TEST

START_TEST(an_address_belongs_to_what_was_mapped_there_at_the_time)
{
	begin();
	replay_sample(sample_at(1, APP, 0x1010));
	replay_mmap(2, APP, 0x1000, "/nonexistent/plugin (deleted)");
	replay_sample(sample_at(3, APP, 0x1010));
	replay_exec(4, APP, "next");
	replay_sample(sample_at(5, APP, 0x1010));
	replay_mmap(6, APP, 0x1000, "/nonexistent/next");
	replay_sample(sample_at(7, APP, 0x1010));
	expect_last_rows("app/100 @1 x1 =1 app+10\n"
			 "app/100 @3 x1 =1 plugin+10\n"
			 "next/100 @5 x1 =1 [unknown]+1010\n"
			 "next/100 @7 x1 =1 next+10\n");
}
END_TEST

START_TEST(a_pid_that_is_used_again_has_nothing_of_its_last_holder)
{
	begin();
	replay_exec(0, OTHER, "shell");
	replay_exit(1, APP, APP);
	replay_fork(2, OTHER, APP, APP);
	replay_sample(sample_at(3, APP, 0x1010));
	expect_last_rows("shell/100 @3 x1 =1 [unknown]+1010\n");
}
END_TEST

START_TEST(tasks_that_exit_are_forgotten)
{
	begin();
	for (int n = 1; n <= 100000; n++) {
		replay_fork(n, APP, APP + (uint32_t)n, APP + (uint32_t)n);
		replay_exit(n, APP + (uint32_t)n, APP + (uint32_t)n);
	}
	/* The parent, and those of the last two seconds. */
	ck_assert_uint_eq(xp_tasks_thread_counts(pipeline->tasks).known, 1 + 2001);
	ck_assert_uint_eq(xp_tasks_thread_counts(pipeline->tasks).living, 1);
	replay_end();
}
END_TEST

START_TEST(only_the_targets_own_samples_are_taken)
{
	struct xp_sample sample = sample_at(1, OTHER, 0x1010);

	begin();
	sample.observer.sees_others = true;
	ck_assert_int_eq(replay_sample(sample), XP_SAMPLE_OF_OTHER);
	xp_tasks_expect(pipeline->tasks, OTHER);
	ck_assert_int_eq(replay_sample(sample), XP_SAMPLE_IGNORED);

	sample = sample_at(2, APP, 0x1010);
	sample.observer.attached_tid = APP;
	ck_assert_int_eq(replay_sample(sample), XP_SAMPLE_TAKEN);
	sample.observer.attached_tid = APP + 1;
	ck_assert_int_eq(replay_sample(sample), XP_SAMPLE_IGNORED);

	replay_exit(2, APP, APP);
	sample.observer = (struct xp_observer){ .sees_others = true };
	ck_assert_int_eq(replay_sample(sample), XP_SAMPLE_OF_OTHER);
	expect_last_rows("app/100 @2 x1 =1 app+10\n");
}
END_TEST

static char *read_program(uint32_t pid G_GNUC_UNUSED)
{
	return g_strdup("/nonexistent/app");
}

static void read_mappings(uint32_t pid, xp_mapping_sink *sink, void *user)
{
	sink(user, pid,
	     &(struct xp_mapping_record){ 0x1000, MAPPING_BYTES, .path = "/nonexistent/missed" });
}

static void read_comm(uint32_t pid G_GNUC_UNUSED, uint32_t tid G_GNUC_UNUSED,
		      char name[XP_COMM_BYTES])
{
	g_strlcpy(name, "reread", XP_COMM_BYTES);
}

START_TEST(mappings_go_with_the_last_thread_only_if_no_other_can_be_left)
{
	static const struct xp_process_reader reader = { read_program, read_mappings, read_comm,
							 .memory = NULL };
	struct xp_sample of_unknown_thread = sample_at(5, APP, 0x1010);

	begin_with(&xp_record_settings, &reader);
	replay_fork(1, APP, OTHER, OTHER);
	ck_assert_uint_eq(xp_tasks_known(pipeline->tasks, OTHER)->process->maps.count, 1);
	replay_exit(2, OTHER, OTHER);
	ck_assert_uint_eq(xp_tasks_known(pipeline->tasks, OTHER)->process->maps.count, 0);

	replay_fork(2, APP, OTHER + 1, OTHER + 1);
	replay_fork(2, OTHER + 1, OTHER + 1, OTHER + 2);
	replay_exit(3, OTHER + 1, OTHER + 1);
	replay_sample((struct xp_sample){ .pid = OTHER + 1,
					  .tid = OTHER + 2,
					  .time_ns = AT_MS(4),
					  .weight = 1,
					  .mode = XP_MODE_USER,
					  .ip = 0x1010 });

	replay_exit(4, APP, APP);
	of_unknown_thread.tid = APP + 1;
	replay_sample(of_unknown_thread);
	expect_last_rows("app/202 @4 x1 =1 app+10\n"
			 "reread/101 @5 x1 =1 app+10\n");
}
END_TEST

START_TEST(after_a_gap_no_mapping_is_trusted_until_the_process_is_read_again)
{
	static const struct xp_process_reader reader = { read_program, read_mappings, read_comm,
							 .memory = NULL };
	struct xp_sample later = sample_at(0, APP, 0x1010);

	begin_with(&xp_record_settings, &reader);
	pipeline->sink.missed_mappings(&pipeline->sink, AT_MS(10), AT_MS(20));
	replay_sample(sample_at(10, APP, 0x1010));
	replay_sample(sample_at(11, APP, 0x1010));
	ck_assert_str_eq(replay_rows(), "app/100 @10 x1 =1 app+10\n"
					"app/100 @11 x1 =1 [unverified]+1010\n");

	/* The reading happens now, and says nothing of the time before. */
	replay_sample(sample_at(21, APP, 0x1010));
	ck_assert_str_eq(replay_rows(), "reread/100 @21 x1 =1 [unverified]+1010\n");
	later.time_ns = xp_now_ns();
	replay_sample(later);
	ck_assert(g_str_has_suffix(replay_rows(), " x1 =1 missed+10\n"));
	replay_end();
}
END_TEST

START_TEST(a_stack_has_the_kernels_frames_and_then_the_users)
{
	static const uint64_t kernel[] = { 0xf010, 0xe021 },
			      user[] = { 0x1030, 0x1041, 0x9999, 0x1051 };
	struct xp_sample sample = sample_at(1, APP, kernel[0]);

	begin();
	replay_record((struct xp_record){
		PERF_RECORD_MMAP2, .misc = PERF_RECORD_MISC_KERNEL,
		.mapping = { 0xe000, 0x2000, 0xe000, .path = "[kernel.kallsyms]_text" } });
	replay_record((struct xp_record){ PERF_RECORD_KSYMBOL,
					  .code = { 0xf000, 0x100, "filter", .is_bpf = true } });
	sample.mode = XP_MODE_KERNEL;
	sample.callers = XP_CALLERS_CALL_RECORD;
	sample.kernel_chain = (struct xp_chain){ kernel, G_N_ELEMENTS(kernel) };
	sample.user_chain = (struct xp_chain){ user, G_N_ELEMENTS(user) };
	replay_sample(sample_at(0, APP, 0x1000));
	replay_rows();
	replay_sample(sample);
	ck_assert_uint_eq(stacks_that_ended(XP_WALK_CHAIN_END), 1);

	replay_record((struct xp_record){
		PERF_RECORD_KSYMBOL, .code = { 0xf000, 0x100, "filter", true, .gone = true } });
	sample.chain_limit = G_N_ELEMENTS(kernel);
	replay_sample(sample);
	ck_assert_uint_eq(stacks_that_ended(XP_WALK_TOO_DEEP), 1);
	expect_last_rows("app/100 @1 x1 =1 [bpf]+f010 < [kernel]+e020 < app+30 < app+40\n"
			 "app/100 @1 x1 =1 [kernel]+f010 < [kernel]+e020\n");
}
END_TEST

static void sample_wait(int ms)
{
	struct xp_sample sample = sample_at(ms, APP, 0x1020);

	sample.event = WAIT_EVENT;
	replay_sample(sample);
}

static void switch_out(int ms, uint32_t pid, bool preempted, uint32_t next_tid)
{
	replay_record((struct xp_record){ PERF_RECORD_SWITCH_CPU_WIDE, pid, pid, AT_MS(ms),
					  .task_switch = { 0, next_tid, true, preempted } });
}

static void switch_in(int ms, uint32_t pid)
{
	replay_record(
		(struct xp_record){ PERF_RECORD_SWITCH_CPU_WIDE, pid, pid, .time_ns = AT_MS(ms) });
}

START_TEST(a_wait_lasts_from_switch_to_switch)
{
	begin();
	sample_wait(1);
	switch_out(2, APP, false, 0);
	ck_assert_str_eq(replay_rows(), "");
	switch_in(7, APP);
	switch_in(9, APP);
	expect_last_rows("app/100 @7-5 x1 =5000000 app+20\n");
}
END_TEST

START_TEST(a_wait_ends_when_another_thread_gives_way_to_it)
{
	begin();
	sample_wait(1);
	switch_out(1, APP, true, 0);
	switch_out(4, OTHER, false, APP);
	switch_in(5, APP);
	expect_last_rows("app/100 @4-3 x1 =3000000 [waiting for a CPU]+0 < app+20\n");
}
END_TEST

START_TEST(a_long_wait_shows_at_each_flush_and_adds_up)
{
	begin();
	sample_wait(1);
	switch_out(1, APP, false, 0);
	xp_pipeline_flush(pipeline, AT_MS(500));
	xp_pipeline_flush(pipeline, AT_MS(500));
	switch_in(701, APP);
	xp_pipeline_flush(pipeline, AT_MS(1000));
	expect_last_rows("app/100 @500-499 x1 =499000000 app+20\n"
			 "app/100 @701-201 x1 =201000000 app+20\n");
}
END_TEST

static bool includes_none(const void *user G_GNUC_UNUSED,
			  const struct xp_thread *thread G_GNUC_UNUSED)
{
	return false;
}

START_TEST(a_wait_ends_when_its_thread_is_no_longer_sampled)
{
	begin();
	xp_pipeline_start(pipeline, 0, (struct xp_thread_scope){ .includes = includes_none });
	sample_wait(1);
	switch_out(1, APP, false, 0);
	for (int ms = 500; ms <= 2000; ms += 500)
		xp_pipeline_flush(pipeline, AT_MS(ms));
	expect_last_rows("app/100 @500-499 x1 =499000000 app+20\n");
}
END_TEST

START_TEST(a_wait_that_lost_its_stack_counts_and_one_that_lost_its_end_does_not)
{
	begin();
	sample_wait(1);
	switch_out(1, APP, false, 0);
	switch_out(10, APP, false, 0);
	switch_in(12, APP);
	ck_assert_uint_eq(stacks_that_ended(XP_WALK_UNMAPPED), 1);
	expect_last_rows("app/100 @12-2 x1 =2000000 [lost]+0\n");
}
END_TEST

START_TEST(a_new_task_waits_to_start_and_a_dead_or_idle_one_for_nothing)
{
	begin();
	replay_fork(1, APP, OTHER, OTHER);
	switch_out(2, 0, false, 0);
	switch_in(4, OTHER);
	replay_exit(5, APP, APP);
	sample_wait(6);
	switch_out(6, APP, false, 0);
	xp_pipeline_flush(pipeline, AT_MS(100));
	expect_last_rows("app/200 @4-3 x1 =3000000 [waiting to start]+0\n");
}
END_TEST

START_TEST(a_sample_that_comes_with_its_length_keeps_it)
{
	struct xp_sample sample = sample_at(9, APP, 0x1010);

	begin();
	sample.length_ns = 4 * XP_MS;
	replay_sample(sample);
	sample.length_ns = 9 * XP_MS;
	replay_sample(sample);
	sample.length_ns = 9 * XP_MS + 1; /* from before the segment */
	replay_sample(sample);
	sample.length_ns = XP_SECOND; /* but not from before the clock's start */
	replay_sample(sample);
	expect_last_rows("app/100 @9-4 x1 =1 app+10\n"
			 "app/100 @9-9 x1 =1 app+10\n"
			 "app/100 @9-10 x2 =2 app+10\n");
}
END_TEST

START_TEST(weights_share_a_row_only_with_those_of_their_size_and_sign)
{
	static const int64_t weights[] = { -4, -7, -4000, 5, -4001, 6, -8 };
	struct xp_sample sample = sample_at(1, APP, 0x1010);

	begin();
	for (size_t i = 0; i < G_N_ELEMENTS(weights); i++) {
		sample.weight = weights[i];
		replay_sample(sample);
	}
	expect_last_rows("app/100 @1 x2 =-11 app+10\n"
			 "app/100 @1 x2 =-8001 app+10\n"
			 "app/100 @1 x2 =11 app+10\n"
			 "app/100 @1 x1 =-8 app+10\n");
}
END_TEST

START_TEST(a_recording_keeps_each_millisecond_apart)
{
	struct xp_sample sample = sample_at(1, APP, 0x1010);

	begin();
	replay_sample(sample);
	sample.time_ns = AT_MS(2) - 1;
	replay_sample(sample);
	replay_sample(sample_at(2, APP, 0x1010));
	expect_last_rows("app/100 @1 x2 =2 app+10\n"
			 "app/100 @2 x1 =1 app+10\n");
}
END_TEST

/* Its slices are 4 ms long, and the middle one of 25 stands for them all. */
START_TEST(the_daemon_adds_up_a_tenth_of_a_second_but_for_generated_code)
{
	begin_with(&xp_daemon_settings, NULL);
	replay_mmap(0, APP, 0x7000, "//anon");
	replay_sample(sample_at(0, APP, 0x1010));
	replay_sample(sample_at(99, APP, 0x1010));
	replay_sample(sample_at(100, APP, 0x1010));
	replay_sample(sample_at(103, APP, 0x7010));
	replay_sample(sample_at(104, APP, 0x7010));
	expect_last_rows("app/100 @12 x2 =2 app+10\n"
			 "app/100 @37 x1 =1 app+10\n"
			 "app/100 @25 x1 =1 [anon]+7010\n"
			 "app/100 @26 x1 =1 [anon]+7010\n");
}
END_TEST

static const struct xp_image *image_at(uint32_t pid, uint64_t address)
{
	return xp_maps_find(&xp_tasks_known(pipeline->tasks, pid)->process->maps, address)->image;
}

START_TEST(each_process_has_its_own_image_of_generated_code)
{
	begin();
	replay_mmap(0, APP, 0x7000, "//anon");
	replay_mmap(0, APP, 0x9000, "/memfd:code (deleted)");
	replay_mmap(0, APP, 0xb000, "/nonexistent/jit-100.dump");
	replay_fork(1, APP, OTHER, OTHER);
	replay_sample(sample_at(2, OTHER, 0xb010));
	ck_assert_ptr_eq(image_at(APP, 0x7000), image_at(APP, 0x9000));
	ck_assert_ptr_eq(image_at(OTHER, 0x7000), image_at(OTHER, 0x9000));
	ck_assert_ptr_ne(image_at(APP, 0x7000), image_at(OTHER, 0x7000));
	ck_assert_ptr_eq(image_at(APP, 0x1000), image_at(OTHER, 0x1000));
	expect_last_rows("app/200 @2 x1 =1 [unknown]+b010\n");
}
END_TEST

void add_pipeline_tests(TCase *tests)
{
	tcase_add_test(tests, a_child_has_the_mappings_that_its_parent_had_at_the_fork);
	tcase_add_test(tests, an_address_belongs_to_what_was_mapped_there_at_the_time);
	tcase_add_test(tests, a_pid_that_is_used_again_has_nothing_of_its_last_holder);
	tcase_add_test(tests, tasks_that_exit_are_forgotten);
	tcase_add_test(tests, only_the_targets_own_samples_are_taken);
	tcase_add_test(tests, mappings_go_with_the_last_thread_only_if_no_other_can_be_left);
	tcase_add_test(tests, after_a_gap_no_mapping_is_trusted_until_the_process_is_read_again);
	tcase_add_test(tests, a_stack_has_the_kernels_frames_and_then_the_users);
	tcase_add_test(tests, a_wait_lasts_from_switch_to_switch);
	tcase_add_test(tests, a_wait_ends_when_another_thread_gives_way_to_it);
	tcase_add_test(tests, a_long_wait_shows_at_each_flush_and_adds_up);
	tcase_add_test(tests, a_wait_ends_when_its_thread_is_no_longer_sampled);
	tcase_add_test(tests, a_wait_that_lost_its_stack_counts_and_one_that_lost_its_end_does_not);
	tcase_add_test(tests, a_new_task_waits_to_start_and_a_dead_or_idle_one_for_nothing);
	tcase_add_test(tests, a_sample_that_comes_with_its_length_keeps_it);
	tcase_add_test(tests, weights_share_a_row_only_with_those_of_their_size_and_sign);
	tcase_add_test(tests, a_recording_keeps_each_millisecond_apart);
	tcase_add_test(tests, the_daemon_adds_up_a_tenth_of_a_second_but_for_generated_code);
	tcase_add_test(tests, each_process_has_its_own_image_of_generated_code);
}
