/* Which samples of a made-up thread are joined to their outer callers, and at what cost. */
#include <errno.h>

#include "libbase/clock.h"
#include "tests/unit/fake_thread.h"
#include "tests/unit/suites.h"

#define EXPECT(caller) ck_assert_str_eq(fake_drain(fake_take()), caller)
/* The first sample sets the breakpoint. */
#define EXPECT_SOON(caller)     \
	do {                    \
		EXPECT("cut");  \
		EXPECT(caller); \
	} while (0)

START_TEST(only_samples_from_after_the_reading_are_joined)
{
	struct taken first, second;

	fake_begin();
	fake_descend_from(LEFT);
	first = fake_take();
	second = fake_take();
	ck_assert_str_eq(fake_drain(first), "cut");
	ck_assert_str_eq(fake_drain(second), "cut");
	for (int i = 0; i < 100; i++)
		EXPECT("left");
	ck_assert_uint_eq(fake.armings, 1);
	fake_end();
}
END_TEST

START_TEST(a_write_parts_the_samples_before_it_from_those_after)
{
	struct taken before, after;
	struct cpu start;

	fake_begin();
	start = fake_descend_from(LEFT);
	EXPECT("cut");
	before = fake_take();
	fake.cpu = start;
	fake_descend_from(RIGHT);
	after = fake_take();
	ck_assert_str_eq(fake_drain(before), "left");
	ck_assert_str_eq(fake_drain(after), "cut");
	EXPECT("right");
	fake_end();
}
END_TEST

START_TEST(a_call_that_had_returned_leaves_its_stale_callers_to_nobody)
{
	struct taken late;
	struct cpu start;

	fake_begin();
	start = fake_descend_from(LEFT);
	late = fake_take();
	fake.cpu = start;
	ck_assert_str_eq(fake_drain(late), "cut");
	ck_assert_uint_eq(fake.breakpoints->len, 1);
	fake_descend_from(RIGHT);
	EXPECT_SOON("right");
	fake_end();
}
END_TEST

START_TEST(the_callers_are_those_of_the_reading_and_not_of_the_sample_that_asked)
{
	struct taken late;
	struct cpu start;

	fake_begin();
	start = fake_descend_from(LEFT);
	late = fake_take();
	fake.cpu = start;
	fake_descend_from(RIGHT);
	ck_assert_str_eq(fake_drain(late), "cut");
	EXPECT("right");
	fake_end();
}
END_TEST

static struct taken in_between;

static void change_callers(void)
{
	in_between = fake_take();
	fake.cpu = (struct cpu){ START, STACK_END, 0 };
	fake_descend_from(RIGHT);
}

START_TEST(a_thread_that_runs_on_during_the_reading_is_not_joined_to_it)
{
	fake_begin();
	fake_descend_from(LEFT);
	fake.while_reading = change_callers;
	EXPECT("cut");
	ck_assert_str_eq(fake_drain(in_between), "cut");
	EXPECT_SOON("right");
	fake_end();
}
END_TEST

START_TEST(callers_are_found_with_the_registers_of_the_sample)
{
	fake_begin();
	fake_call(LEFT);
	fake_call(FRAMED);
	fake.cpu.sp -= LARGE;
	fake_descend(DEEP);
	EXPECT_SOON("left");
	fake.cpu.fp = 0;
	EXPECT("cut");
	fake_end();
}
END_TEST

START_TEST(a_large_frame_is_passed_however_brief_its_callees)
{
	struct cpu in_left, in_array;

	fake_begin();
	in_left = fake_call(LEFT);
	fake_call(FRAMED);
	fake_call(ARRAY);
	EXPECT_SOON("left");
	for (int i = 0; i < 10; i++) {
		in_array = fake_call(PLAIN);
		EXPECT("left");
		fake.cpu = in_array;
	}
	ck_assert_uint_eq(fake.armings, 1);
	fake.cpu = in_left;
	fake_call(RIGHT);
	fake_call(FRAMED);
	fake_call(ARRAY);
	EXPECT_SOON("right");
	fake_end();
}
END_TEST

START_TEST(a_saved_register_proves_nothing_of_a_function_that_saves_none)
{
	struct cpu start;

	fake_begin();
	start = fake_call(LEFT);
	fake_call(PLAIN);
	fake_call(ARRAY);
	EXPECT_SOON("left");
	fake.cpu = start;
	fake_call(RIGHT);
	fake_call(PLAIN);
	fake_call(WIDE);
	EXPECT_SOON("cut");
	fake_end();
}
END_TEST

START_TEST(a_sample_in_the_kernel_may_be_ahead_of_the_hit_that_its_leaf_caused)
{
	struct taken taken;

	fake_begin();
	fake_call(LEFT);
	fake_call(ARRAY);
	EXPECT_SOON("left");
	taken = fake_take();
	taken.sample.mode = XP_MODE_KERNEL;
	ck_assert_str_eq(fake_drain(taken), "cut");
	fake_call(PLAIN);
	taken = fake_take();
	taken.sample.mode = XP_MODE_KERNEL;
	ck_assert_str_eq(fake_drain(taken), "left");
	fake_end();
}
END_TEST

START_TEST(a_tail_call_keeps_the_callers)
{
	fake_begin();
	fake_call(LEFT);
	fake_call(ARRAY);
	for (int i = 0; i < 12; i++)
		fake_call(PLAIN);
	EXPECT_SOON("left");
	fake.cpu.sp += 12ULL * SMALL - sizeof(fake.cpu.pc);
	fake_enter(FRAMED);
	EXPECT("left");
	ck_assert_uint_eq(fake.armings, 1);
	fake_end();
}
END_TEST

/* The kernel puts the second frame where the first was, and no breakpoint sees that. */
START_TEST(the_return_address_of_a_signal_handler_proves_nothing)
{
	fake_begin();
	for (unsigned depth = 0; depth < COPY_BYTES / SMALL; depth++) {
		for (int right = 0; right < 2; right++) {
			fake.cpu = (struct cpu){ START, STACK_END, 0 };
			fake_descend_from(right ? RIGHT : LEFT);
			fake_deliver_signal(STACK_END - 4 * PAGE + 512, PLAIN);
			fake_descend(depth);
			ck_assert_str_ne(fake_drain(fake_take()), right ? "left" : "right");
			ck_assert_str_ne(fake_drain(fake_take()), right ? "left" : "right");
		}
	}
	fake_end();
}
END_TEST

START_TEST(a_handler_is_followed_from_its_own_stack_to_the_threads)
{
	fake_begin();
	fake_descend_from(LEFT);
	fake_deliver_signal(_i ? STACK_END + 8 * PAGE + 512 : 100 * PAGE + 512, PLAIN);
	fake_call(PLAIN);
	EXPECT_SOON("left");
	fake_end();
}
END_TEST

START_TEST(a_coroutine_is_not_joined_and_a_thread_from_clone_is)
{
	static const uint8_t clone[] = { 0x0f, 0x05, 0x85, 0xc0, 0x75, 0x09, 0xff, 0xd0 };

	fake_begin();
	fake_tell(PERF_RECORD_FORK, fake.tid = _i ? PID + 1 : PID);
	fake.first_sp += PAGE;
	fake.present[CODE_AT / PAGE] = true;
	memset(fake.memory + START - sizeof(clone), 0x90, sizeof(clone));
	fake_descend_from(LEFT);
	EXPECT_SOON("cut");
	ck_assert_uint_eq(fake.breakpoints->len, 0);
	memcpy(fake.memory + START - sizeof(clone), clone, sizeof(clone));
	EXPECT_SOON("left");
	fake_end();
}
END_TEST

START_TEST(callers_beyond_generated_code_or_a_link_to_another_stack_are_not_joined)
{
	fake_begin();
	fake_call(LEFT);
	fake_call(_i ? BARE : GENERATED);
	fake.cpu.sp -= _i == 1 ? LARGE : 0;
	fake_descend(DEEP);
	EXPECT_SOON(_i == 2 ? "left" : "cut");
	fake_end();
}
END_TEST

START_TEST(an_exec_a_new_thread_or_a_loss_ends_the_proof)
{
	fake_begin();
	fake_descend_from(LEFT);
	EXPECT_SOON("left");
	if (_i == 0)
		replay_exec(5, PID, "app");
	else
		fake_tell(_i == 1 ? PERF_RECORD_FORK : PERF_RECORD_LOST, PID);
	fake_map(CODE_AT, "/bin/app");
	fake_write_unseen(STACK_END - SMALL - sizeof(fake.cpu.pc), RIGHT);
	EXPECT_SOON("right");
	fake_end();
}
END_TEST

START_TEST(callers_are_named_by_the_mappings_of_the_sample)
{
	struct taken taken;

	fake_begin();
	fake_descend_from(LEFT);
	EXPECT_SOON("left");
	fake_map(CODE_AT, "/bin/new");
	taken = fake_take();
	taken.sample.regs = taken.regs;
	taken.sample.stack = taken.stack;
	replay_sample(taken.sample);
	ck_assert_ptr_nonnull(strstr(replay_rows(), "new+1ff < new+ff\n"));
	fake_end();
}
END_TEST

START_TEST(a_stack_of_a_mebibyte_is_joined_and_a_much_deeper_one_is_not)
{
	fake_begin();
	fake_call(LEFT);
	fake_descend((_i ? 1800U : 1024U) * 1024 / SMALL);
	EXPECT_SOON(_i ? "cut" : "left");
	fake_end();
}
END_TEST

START_TEST(a_breakpoint_goes_when_its_call_is_over_or_it_is_idle)
{
	struct cpu start;

	fake_begin();
	start = fake_descend_from(LEFT);
	EXPECT_SOON("left");
	xp_pipeline_update(pipeline, fake.now_ns + XP_SECOND / 2);
	ck_assert_uint_eq(fake.breakpoints->len, 1);
	if (_i) {
		xp_pipeline_update(pipeline, fake.now_ns + 2 * XP_SECOND);
	} else {
		fake.cpu = start;
		fake_call(RIGHT);
		fake_call(PLAIN);
		EXPECT("right");
	}
	ck_assert_uint_eq(fake.breakpoints->len, 0);
	fake_end();
}
END_TEST

START_TEST(calls_that_never_last_get_few_breakpoints_and_no_early_drains)
{
	fake_begin();
	for (int ms = 0; ms < 3000; ms++) {
		fake.cpu = (struct cpu){ START, STACK_END, 0 };
		fake_descend_from(ms % 2 ? LEFT : RIGHT);
		EXPECT("cut");
		if (ms == 500)
			ck_assert_uint_eq(xp_pipeline_update(pipeline, fake.now_ns),
					  fake.now_ns + XP_MS);
	}
	ck_assert_uint_le(fake.armings, 3000 / 7);
	ck_assert_uint_gt(xp_pipeline_update(pipeline, fake.now_ns), fake.now_ns + 50 * XP_MS);
	fake_end();
}
END_TEST

START_TEST(breakpoints_are_limited_for_a_thread_and_for_all)
{
	fake_begin();
	fake_call(LEFT);
	for (int i = 0; i < 10; i++) {
		fake_descend(DEEP);
		EXPECT_SOON("left");
	}
	ck_assert_uint_eq(fake.breakpoints->len, 2);
	for (fake.tid = PID + 1; fake.tid < PID + 2000; fake.tid++) {
		static const uint8_t clone[] = { 0x0f, 0x05, 0xff, 0xd0 };

		fake.present[CODE_AT / PAGE] = true;
		memcpy(fake.memory + START - sizeof(clone), clone, sizeof(clone));
		EXPECT("cut");
	}
	ck_assert_uint_eq(fake.breakpoints->len, 128);
	fake_end();
}
END_TEST

START_TEST(slow_readings_take_a_small_share_of_the_time)
{
	fake_begin();
	fake.reading_ns = 50 * XP_MS;
	for (int ms = 0; ms < 3000; ms++) {
		fake.cpu = (struct cpu){ START, STACK_END, 0 };
		fake_descend_from(LEFT);
		EXPECT("cut");
	}
	ck_assert_uint_le(fake.armings * fake.reading_ns, (fake.now_ns - START_NS) / 5);
	ck_assert_uint_gt(fake.armings, 1);
	fake_end();
}
END_TEST

START_TEST(one_stall_in_a_reading_does_not_forbid_the_next)
{
	struct cpu start;

	fake_begin();
	fake.reading_ns = XP_SECOND / 2;
	start = fake_descend_from(LEFT);
	EXPECT_SOON("left");
	fake.cpu = start;
	fake_descend_from(RIGHT);
	EXPECT_SOON("right");
	fake_end();
}
END_TEST

/* It copies memory itself, or is in the kernel: nearly always, or as much as a compiler. */
START_TEST(a_thread_that_breakpoints_slow_down_seldom_has_one)
{
	bool copies = _i & 1, heavy = _i & 2;
	unsigned steps = 3000, with_breakpoint = 0;

	fake_begin();
	fake_descend_from(LEFT);
	for (unsigned step = 0; step < steps; step++) {
		uint64_t kernel_ns = copies ? 0 : heavy ? 3 * XP_MS : XP_MS;

		fake.cpu.pc = copies && (heavy || step % 40 == 0) ? COPYING : PLAIN;
		fake.in_kernel_ns += kernel_ns;
		fake.now_ns += 3 * XP_MS;
		fake_drain(fake_take());
		xp_pipeline_update(pipeline, fake.now_ns);
		with_breakpoint += fake.breakpoints->len;
	}
	ck_assert_uint_ge(with_breakpoint, heavy ? steps / 50 : steps);
	ck_assert_uint_le(with_breakpoint, heavy ? steps / 8 : steps);
	fake_end();
}
END_TEST

START_TEST(a_refusal_is_final_but_a_debug_register_may_come_free)
{
	fake_begin();
	fake_descend_from(LEFT);
	fake.arm_result = _i == 0 ? -ENOSPC : _i == 1 ? -EACCES : 0;
	fake.read_result = -EACCES;
	EXPECT("cut");
	ck_assert_uint_eq(fake.breakpoints->len, 0);
	fake.arm_result = fake.read_result = 0;
	EXPECT_SOON(_i ? "cut" : "left");
	fake_end();
}
END_TEST

START_TEST(memory_that_was_locked_is_read_again_but_only_a_few_times)
{
	fake_begin();
	fake_descend_from(LEFT);
	fake.read_result = -ETIMEDOUT;
	for (int ms = 0; ms < (_i ? 2000 : 40); ms++)
		EXPECT("cut");
	ck_assert_uint_eq(fake.armings, _i ? 4 : 1);
	fake.read_result = 0;
	fake.now_ns += 20 * XP_MS;
	EXPECT_SOON(_i ? "cut" : "left");
	fake_end();
}
END_TEST

START_TEST(the_daemon_sets_no_breakpoint)
{
	fake_begin_with(&xp_daemon_settings);
	fake_descend_from(LEFT);
	EXPECT_SOON("cut");
	ck_assert_uint_eq(fake.armings, 0);
	fake_end();
}
END_TEST

/* Calls, returns and late drains at random. Whatever is joined has the right caller. */
START_TEST(no_order_of_calls_and_drains_gives_a_wrong_caller)
{
	static const enum function functions[] = { PLAIN, PLAIN, PLAIN, FRAMED };
	g_autoptr(GRand) random = g_rand_new_with_seed(17);
	struct cpu returns[4 * DEEP];
	struct taken waiting[4];
	const char *truths[4], *truth = NULL;
	size_t depth = 0, count = 0, joined = 0;

	fake_begin();
	for (int step = 0; step < 20000; step++) {
		size_t goal = (size_t)g_rand_int_range(random, 0, 3 * DEEP);
		int nearby = (int)depth + g_rand_int_range(random, -4, 5);

		if (g_rand_int_range(random, 0, 6))
			goal = (size_t)CLAMP(nearby, 1, 3 * DEEP);
		else if (depth)
			fake.cpu = returns[depth = 0];
		if (goal < depth)
			fake.cpu = returns[depth = goal];
		if (!depth) {
			truth = g_rand_boolean(random) ? "left" : "right";
			returns[depth++] = fake_call(*truth == 'l' ? LEFT : RIGHT);
		}
		for (; depth < goal; depth++)
			returns[depth] =
				fake_call(depth == 5 && g_rand_boolean(random) ?
						  ARRAY :
						  functions[g_rand_int_range(random, 0, 4)]);
		truths[count] = truth;
		waiting[count++] = fake_take();
		if (count < G_N_ELEMENTS(waiting) && g_rand_boolean(random))
			continue;
		for (size_t i = 0; i < count; i++) {
			const char *caller = fake_drain(waiting[i]);

			if (strcmp(caller, "cut") != 0)
				ck_assert_str_eq(caller, truths[i]);
			joined += *caller != 'c' &&
				  STACK_END - waiting[i].regs[SAMPLED_RSP] > COPY_BYTES + SMALL;
		}
		count = 0;
	}
	ck_assert_uint_gt(joined, 2000);
	fake_end();
}
END_TEST

void add_join_tests(TCase *tests)
{
	tcase_add_test(tests, only_samples_from_after_the_reading_are_joined);
	tcase_add_test(tests, a_write_parts_the_samples_before_it_from_those_after);
	tcase_add_test(tests, a_call_that_had_returned_leaves_its_stale_callers_to_nobody);
	tcase_add_test(tests,
		       the_callers_are_those_of_the_reading_and_not_of_the_sample_that_asked);
	tcase_add_test(tests, a_thread_that_runs_on_during_the_reading_is_not_joined_to_it);
	tcase_add_test(tests, callers_are_found_with_the_registers_of_the_sample);
	tcase_add_test(tests, a_large_frame_is_passed_however_brief_its_callees);
	tcase_add_test(tests, a_saved_register_proves_nothing_of_a_function_that_saves_none);
	tcase_add_test(tests, a_sample_in_the_kernel_may_be_ahead_of_the_hit_that_its_leaf_caused);
	tcase_add_test(tests, a_tail_call_keeps_the_callers);
	tcase_add_test(tests, the_return_address_of_a_signal_handler_proves_nothing);
	tcase_add_loop_test(tests, a_handler_is_followed_from_its_own_stack_to_the_threads, 0, 2);
	tcase_add_loop_test(tests, a_coroutine_is_not_joined_and_a_thread_from_clone_is, 0, 2);
	tcase_add_loop_test(tests,
			    callers_beyond_generated_code_or_a_link_to_another_stack_are_not_joined,
			    0, 3);
	tcase_add_loop_test(tests, an_exec_a_new_thread_or_a_loss_ends_the_proof, 0, 3);
	tcase_add_test(tests, callers_are_named_by_the_mappings_of_the_sample);
	tcase_add_loop_test(tests, a_stack_of_a_mebibyte_is_joined_and_a_much_deeper_one_is_not, 0,
			    2);
	tcase_add_loop_test(tests, a_breakpoint_goes_when_its_call_is_over_or_it_is_idle, 0, 2);
	tcase_add_test(tests, calls_that_never_last_get_few_breakpoints_and_no_early_drains);
	tcase_add_test(tests, breakpoints_are_limited_for_a_thread_and_for_all);
	tcase_add_test(tests, slow_readings_take_a_small_share_of_the_time);
	tcase_add_test(tests, one_stall_in_a_reading_does_not_forbid_the_next);
	tcase_add_loop_test(tests, a_thread_that_breakpoints_slow_down_seldom_has_one, 0, 4);
	tcase_add_loop_test(tests, a_refusal_is_final_but_a_debug_register_may_come_free, 0, 3);
	tcase_add_loop_test(tests, memory_that_was_locked_is_read_again_but_only_a_few_times, 0, 2);
	tcase_add_test(tests, the_daemon_sets_no_breakpoint);
	tcase_add_test(tests, no_order_of_calls_and_drains_gives_a_wrong_caller);
}
