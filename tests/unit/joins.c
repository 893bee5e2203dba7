/* A made-up thread calls and returns, and its samples reach the pipeline when a test says so. */
#include <elf.h>
#include <errno.h>

#include "daemon/stack/unwind/code.h"
#include "libbase/clock.h"
#include "tests/unit/replay.h"
#include "tests/unit/suites.h"

enum {
	PID = 10,
	PAGE = XP_EXCERPT_PAGE_BYTES,
	CODE_AT = 16 * PAGE,
	JIT_AT = 17 * PAGE,
	STACK_END = 480 * PAGE,
	MEMORY_BYTES = 512 * PAGE,
	COPY_BYTES = 1024,
	SMALL = 64,
	LARGE = 8 * PAGE,
	DEEP = 40, /* small frames, which are more than a copy */
	RBP = 6,
	RSP = 7,
	RIP = 16,
	SAMPLED_RBP = 6,
	SAMPLED_RSP = 7,
	SAMPLED_RIP = 8,
};

/* Each is a function's one address. */
enum function {
	START = CODE_AT + 0x100,
	LEFT = CODE_AT + 0x200,
	RIGHT = CODE_AT + 0x300,
	PLAIN = CODE_AT + 0x400,
	ARRAY = CODE_AT + 0x500,  /* has a large frame, and saves the frame pointer */
	FRAMED = CODE_AT + 0x600, /* has a frame that only the frame pointer describes */
	BARE = CODE_AT + 0x700,	  /* the same, without a rule */
	TRAMPOLINE = CODE_AT + 0x800,
	WIDE = CODE_AT + 0x900,	    /* has a large frame, and saves nothing */
	COPYING = CODE_AT + 0xa00,  /* like PLAIN, at a `rep movs` */
	GENERATED = JIT_AT + 0x100, /* like PLAIN */
};

struct cpu {
	uint64_t pc, sp, fp;
};

struct xp_breakpoint {
	uint64_t address, written_ns;
};

struct taken {
	struct xp_sample sample;
	uint64_t regs[17];
	uint8_t stack[COPY_BYTES];
};

static uint8_t memory[MEMORY_BYTES];
static bool present[MEMORY_BYTES / PAGE];
static struct cpu cpu;
static uint32_t tid;
static uint64_t now_ns, reading_ns, first_sp, in_kernel_ns;
static GPtrArray *breakpoints;
static unsigned armings;
static int arm_result, read_result;
static void (*while_reading)(void);

static int arm(uint32_t thread G_GNUC_UNUSED, uint64_t address, unsigned size,
	       struct xp_breakpoint **result)
{
	ck_assert_uint_eq(address % size, 0);
	armings++;
	if (arm_result)
		return arm_result;
	*result = g_memdup2(&(struct xp_breakpoint){ address, UINT64_MAX }, sizeof(**result));
	g_ptr_array_add(breakpoints, *result);
	return 0;
}

static uint64_t written_ns(struct xp_breakpoint *breakpoint)
{
	return breakpoint->written_ns;
}

static void disarm(struct xp_breakpoint *breakpoint)
{
	ck_assert(g_ptr_array_remove(breakpoints, breakpoint));
}

static int read_pages(uint32_t thread G_GNUC_UNUSED, uint64_t address, unsigned pages,
		      struct xp_excerpt *result)
{
	void (*meanwhile)(void) = while_reading;

	if (read_result)
		return read_result;
	while_reading = NULL;
	if (meanwhile)
		meanwhile();
	*result = (struct xp_excerpt){ g_malloc0_n(pages, PAGE), 0 };
	now_ns += reading_ns;
	for (size_t i = 0; i < pages && address + i * PAGE < MEMORY_BYTES; i++) {
		result->present |= (uint64_t)present[address / PAGE + i] << i;
		memcpy(result->bytes + i * PAGE, memory + address + i * PAGE, PAGE);
	}
	return 0;
}

static uint64_t tell_first_sp(uint32_t pid G_GNUC_UNUSED, uint32_t thread G_GNUC_UNUSED)
{
	return first_sp;
}

static void tell_cpu_times(uint32_t thread G_GNUC_UNUSED, uint64_t *user_ns, uint64_t *system_ns)
{
	*user_ns = now_ns - in_kernel_ns;
	*system_ns = in_kernel_ns;
}

static uint64_t tell_time(void)
{
	return now_ns;
}

static bool ask(struct xp_code *code G_GNUC_UNUSED, uint64_t offset, enum xp_question question,
		bool may_wait G_GNUC_UNUSED, struct xp_rule *rule)
{
	uint64_t pc = offset < CODE_AT ? CODE_AT + offset : offset;
	bool saves = pc == ARRAY || pc == FRAMED;

	*rule = (struct xp_rule){ .kind = XP_RULE_NONE };
	if (pc == COPYING && question == XP_ASK_CALL)
		*rule = (struct xp_rule){ XP_RULE_CALL, .call.at_string = true };
	if (pc == BARE && question == XP_ASK_RETURN_SHAPE)
		*rule = (struct xp_rule){ XP_RULE_SHAPE, .shape = { XP_YES, XP_NO, false } };
	if (pc == BARE || (question != XP_ASK_EXACT && question != XP_ASK_RETURN))
		return true;
	if (pc == START || pc == TRAMPOLINE) {
		rule->kind = pc == START ? XP_RULE_ROOT : XP_RULE_SIGCONTEXT;
		rule->flags = pc == START ? 0 : XP_RULE_SIGNAL;
		return true;
	}
	*rule = (struct xp_rule){ XP_RULE_OFFSETS, .cfa_reg = pc == FRAMED ? RBP : RSP,
				  .cfa_offset = pc == FRAMED		  ? 16 :
						pc == ARRAY || pc == WIDE ? LARGE :
									    SMALL };
	if (saves)
		xp_rule_save(rule, RBP, -16);
	xp_rule_save(rule, RIP, -8);
	return true;
}

static void tell(uint32_t type, uint32_t thread)
{
	replay_record((struct xp_record){ type, PID, thread, ++now_ns,
					  .parent = { .pid = PID, .tid = PID } });
}

static void map(uint64_t start, const char *path)
{
	static struct xp_code code = { .ask = ask };
	struct xp_image *image;

	replay_mmap((int)((now_ns - START_NS) / XP_MS), PID, start, path);
	image = xp_maps_find(&xp_tasks_known(pipeline->tasks, PID)->process->maps, start)->image;
	image->machine = EM_X86_64;
	g_free(image->code);
	image->code = g_memdup2(&code, sizeof(code));
	image->free_code = g_free;
}

static void begin_with(const struct xp_settings *settings)
{
	static const struct xp_stack_watcher watcher = { arm,	     written_ns,    disarm,
							 read_pages, tell_first_sp, tell_cpu_times,
							 tell_time };

	memset(present, 0, sizeof(present));
	breakpoints = g_ptr_array_new_with_free_func(g_free);
	cpu = (struct cpu){ START, STACK_END, 0 };
	first_sp = STACK_END + 16;
	tid = PID;
	now_ns = AT_MS(1);
	reading_ns = 1;
	in_kernel_ns = 0;
	armings = 0;
	arm_result = read_result = 0;
	replay_begin_watched(settings, &watcher);
	map(CODE_AT, "/bin/app");
	map(JIT_AT, "//anon");
}

static void begin(void)
{
	begin_with(&xp_record_settings);
}

static void end(void)
{
	replay_end();
	ck_assert_uint_eq(breakpoints->len, 0);
	g_ptr_array_unref(breakpoints);
}

/* As the kernel or another thread does it, which no breakpoint sees. */
static void write_unseen(uint64_t address, uint64_t value)
{
	memcpy(memory + address, &value, sizeof(value));
	present[address / PAGE] = true;
}

static void push(uint64_t value)
{
	write_unseen(cpu.sp -= sizeof(value), value);
	now_ns++;
	for (guint i = 0; i < breakpoints->len; i++) {
		struct xp_breakpoint *breakpoint = breakpoints->pdata[i];

		if (breakpoint->address == cpu.sp)
			breakpoint->written_ns = MIN(breakpoint->written_ns, now_ns);
	}
}

static void enter(enum function function)
{
	uint64_t above = cpu.sp + sizeof(cpu.pc);

	if (function == ARRAY || function == FRAMED || function == BARE) {
		push(cpu.fp);
		cpu.fp = function == ARRAY ? 1 : cpu.sp;
	}
	cpu.pc = function;
	cpu.sp = above - (function == ARRAY || function == WIDE ? LARGE : SMALL);
	present[cpu.sp / PAGE] = true;
}

/* Returns the state that a return, a longjmp or an exception would restore. */
static struct cpu call(enum function function)
{
	struct cpu before = cpu;

	push(cpu.pc);
	enter(function);
	return before;
}

static void descend(unsigned frames)
{
	while (frames--)
		call(PLAIN);
}

static struct cpu descend_from(enum function caller)
{
	struct cpu before = call(caller);

	descend(DEEP);
	return before;
}

static void deliver_signal(uint64_t frame_sp, enum function handler)
{
	const int16_t *at = xp_arch_x86_64.sigcontext;

	write_unseen(frame_sp + (uint64_t)at[RIP], cpu.pc);
	write_unseen(frame_sp + (uint64_t)at[RSP], cpu.sp);
	write_unseen(frame_sp + (uint64_t)at[RBP], cpu.fp);
	write_unseen(cpu.sp = frame_sp - sizeof(cpu.pc), TRAMPOLINE);
	enter(handler);
}

static struct taken take(void)
{
	struct taken taken = {
		sample_at(0, PID, cpu.pc),
		.regs = { [SAMPLED_RBP] = cpu.fp, [SAMPLED_RSP] = cpu.sp, [SAMPLED_RIP] = cpu.pc }
	};
	struct xp_sample *sample = &taken.sample;

	sample->tid = tid;
	sample->time_ns = now_ns += XP_MS;
	sample->callers = XP_CALLERS_STACK_COPY;
	sample->machine = EM_X86_64;
	sample->regs_mask = xp_arch_x86_64.perf_regs;
	while (sample->stack_size < COPY_BYTES && present[(cpu.sp + sample->stack_size) / PAGE])
		sample->stack_size++;
	sample->stack_end = sample->stack_size < COPY_BYTES ? XP_WALK_STACK_GAP :
							      XP_WALK_SHORT_COPY;
	memcpy(taken.stack, memory + cpu.sp, sample->stack_size);
	return taken;
}

/* The caller that its row has: "left" or "right"; or "cut". */
static const char *drain(struct taken taken)
{
	const uint64_t *ends = xp_aggregate_counts(pipeline->aggregate)->ends;
	uint64_t complete = ends[XP_WALK_ROOT];
	const char *row;

	taken.sample.regs = taken.regs;
	taken.sample.stack = taken.stack;
	replay_sample(taken.sample);
	row = replay_rows();
	if (!strstr(row, "app+1ff") && !strstr(row, "app+2ff"))
		return "cut";
	/* A copy may end just after the caller, but no join does. */
	if (ends[XP_WALK_ROOT] == complete)
		ck_assert_uint_le(STACK_END - taken.regs[SAMPLED_RSP], COPY_BYTES + SMALL);
	return strstr(row, "app+1ff") ? "left" : "right";
}

#define EXPECT(caller) ck_assert_str_eq(drain(take()), caller)
/* The first sample sets the breakpoint. */
#define EXPECT_SOON(caller)     \
	do {                    \
		EXPECT("cut");  \
		EXPECT(caller); \
	} while (0)

START_TEST(only_samples_from_after_the_reading_are_joined)
{
	struct taken first, second;

	begin();
	descend_from(LEFT);
	first = take();
	second = take();
	ck_assert_str_eq(drain(first), "cut");
	ck_assert_str_eq(drain(second), "cut");
	for (int i = 0; i < 100; i++)
		EXPECT("left");
	ck_assert_uint_eq(armings, 1);
	end();
}
END_TEST

START_TEST(a_write_parts_the_samples_before_it_from_those_after)
{
	struct taken before, after;
	struct cpu start;

	begin();
	start = descend_from(LEFT);
	EXPECT("cut");
	before = take();
	cpu = start;
	descend_from(RIGHT);
	after = take();
	ck_assert_str_eq(drain(before), "left");
	ck_assert_str_eq(drain(after), "cut");
	EXPECT("right");
	end();
}
END_TEST

START_TEST(a_call_that_had_returned_leaves_its_stale_callers_to_nobody)
{
	struct taken late;
	struct cpu start;

	begin();
	start = descend_from(LEFT);
	late = take();
	cpu = start;
	ck_assert_str_eq(drain(late), "cut");
	ck_assert_uint_eq(breakpoints->len, 1);
	descend_from(RIGHT);
	EXPECT_SOON("right");
	end();
}
END_TEST

START_TEST(the_callers_are_those_of_the_reading_and_not_of_the_sample_that_asked)
{
	struct taken late;
	struct cpu start;

	begin();
	start = descend_from(LEFT);
	late = take();
	cpu = start;
	descend_from(RIGHT);
	ck_assert_str_eq(drain(late), "cut");
	EXPECT("right");
	end();
}
END_TEST

static struct taken in_between;

static void change_callers(void)
{
	in_between = take();
	cpu = (struct cpu){ START, STACK_END, 0 };
	descend_from(RIGHT);
}

START_TEST(a_thread_that_runs_on_during_the_reading_is_not_joined_to_it)
{
	begin();
	descend_from(LEFT);
	while_reading = change_callers;
	EXPECT("cut");
	ck_assert_str_eq(drain(in_between), "cut");
	EXPECT_SOON("right");
	end();
}
END_TEST

START_TEST(callers_are_found_with_the_registers_of_the_sample)
{
	begin();
	call(LEFT);
	call(FRAMED);
	cpu.sp -= LARGE;
	descend(DEEP);
	EXPECT_SOON("left");
	cpu.fp = 0;
	EXPECT("cut");
	end();
}
END_TEST

START_TEST(a_large_frame_is_passed_however_brief_its_callees)
{
	struct cpu in_left, in_array;

	begin();
	in_left = call(LEFT);
	call(FRAMED);
	call(ARRAY);
	EXPECT_SOON("left");
	for (int i = 0; i < 10; i++) {
		in_array = call(PLAIN);
		EXPECT("left");
		cpu = in_array;
	}
	ck_assert_uint_eq(armings, 1);
	cpu = in_left;
	call(RIGHT);
	call(FRAMED);
	call(ARRAY);
	EXPECT_SOON("right");
	end();
}
END_TEST

START_TEST(a_saved_register_proves_nothing_of_a_function_that_saves_none)
{
	struct cpu start;

	begin();
	start = call(LEFT);
	call(PLAIN);
	call(ARRAY);
	EXPECT_SOON("left");
	cpu = start;
	call(RIGHT);
	call(PLAIN);
	call(WIDE);
	EXPECT_SOON("cut");
	end();
}
END_TEST

START_TEST(a_sample_in_the_kernel_may_be_ahead_of_the_hit_that_its_leaf_caused)
{
	struct taken taken;

	begin();
	call(LEFT);
	call(ARRAY);
	EXPECT_SOON("left");
	taken = take();
	taken.sample.mode = XP_MODE_KERNEL;
	ck_assert_str_eq(drain(taken), "cut");
	call(PLAIN);
	taken = take();
	taken.sample.mode = XP_MODE_KERNEL;
	ck_assert_str_eq(drain(taken), "left");
	end();
}
END_TEST

START_TEST(a_tail_call_keeps_the_callers)
{
	begin();
	call(LEFT);
	call(ARRAY);
	for (int i = 0; i < 12; i++)
		call(PLAIN);
	EXPECT_SOON("left");
	cpu.sp += 12ULL * SMALL - sizeof(cpu.pc);
	enter(FRAMED);
	EXPECT("left");
	ck_assert_uint_eq(armings, 1);
	end();
}
END_TEST

/* The kernel puts the second frame where the first was, and no breakpoint sees that. */
START_TEST(the_return_address_of_a_signal_handler_proves_nothing)
{
	begin();
	for (unsigned depth = 0; depth < COPY_BYTES / SMALL; depth++) {
		for (int right = 0; right < 2; right++) {
			cpu = (struct cpu){ START, STACK_END, 0 };
			descend_from(right ? RIGHT : LEFT);
			deliver_signal(STACK_END - 4 * PAGE + 512, PLAIN);
			descend(depth);
			ck_assert_str_ne(drain(take()), right ? "left" : "right");
			ck_assert_str_ne(drain(take()), right ? "left" : "right");
		}
	}
	end();
}
END_TEST

START_TEST(a_handler_is_followed_from_its_own_stack_to_the_threads)
{
	begin();
	descend_from(LEFT);
	deliver_signal(_i ? STACK_END + 8 * PAGE + 512 : 100 * PAGE + 512, PLAIN);
	call(PLAIN);
	EXPECT_SOON("left");
	end();
}
END_TEST

START_TEST(a_coroutine_is_not_joined_and_a_thread_from_clone_is)
{
	static const uint8_t clone[] = { 0x0f, 0x05, 0x85, 0xc0, 0x75, 0x09, 0xff, 0xd0 };

	begin();
	tell(PERF_RECORD_FORK, tid = _i ? PID + 1 : PID);
	first_sp += PAGE;
	present[CODE_AT / PAGE] = true;
	memset(memory + START - sizeof(clone), 0x90, sizeof(clone));
	descend_from(LEFT);
	EXPECT_SOON("cut");
	ck_assert_uint_eq(breakpoints->len, 0);
	memcpy(memory + START - sizeof(clone), clone, sizeof(clone));
	EXPECT_SOON("left");
	end();
}
END_TEST

START_TEST(callers_beyond_generated_code_or_a_link_to_another_stack_are_not_joined)
{
	begin();
	call(LEFT);
	call(_i ? BARE : GENERATED);
	cpu.sp -= _i == 1 ? LARGE : 0;
	descend(DEEP);
	EXPECT_SOON(_i == 2 ? "left" : "cut");
	end();
}
END_TEST

START_TEST(an_exec_a_new_thread_or_a_loss_ends_the_proof)
{
	begin();
	descend_from(LEFT);
	EXPECT_SOON("left");
	if (_i == 0)
		replay_exec(5, PID, "app");
	else
		tell(_i == 1 ? PERF_RECORD_FORK : PERF_RECORD_LOST, PID);
	map(CODE_AT, "/bin/app");
	write_unseen(STACK_END - SMALL - sizeof(cpu.pc), RIGHT);
	EXPECT_SOON("right");
	end();
}
END_TEST

START_TEST(callers_are_named_by_the_mappings_of_the_sample)
{
	struct taken taken;

	begin();
	descend_from(LEFT);
	EXPECT_SOON("left");
	map(CODE_AT, "/bin/new");
	taken = take();
	taken.sample.regs = taken.regs;
	taken.sample.stack = taken.stack;
	replay_sample(taken.sample);
	ck_assert_ptr_nonnull(strstr(replay_rows(), "new+1ff < new+ff\n"));
	end();
}
END_TEST

START_TEST(a_stack_of_a_mebibyte_is_joined_and_a_much_deeper_one_is_not)
{
	begin();
	call(LEFT);
	descend((_i ? 1800U : 1024U) * 1024 / SMALL);
	EXPECT_SOON(_i ? "cut" : "left");
	end();
}
END_TEST

START_TEST(a_breakpoint_goes_when_its_call_is_over_or_it_is_idle)
{
	struct cpu start;

	begin();
	start = descend_from(LEFT);
	EXPECT_SOON("left");
	xp_pipeline_update(pipeline, now_ns + XP_SECOND / 2);
	ck_assert_uint_eq(breakpoints->len, 1);
	if (_i) {
		xp_pipeline_update(pipeline, now_ns + 2 * XP_SECOND);
	} else {
		cpu = start;
		call(RIGHT);
		call(PLAIN);
		EXPECT("right");
	}
	ck_assert_uint_eq(breakpoints->len, 0);
	end();
}
END_TEST

START_TEST(calls_that_never_last_get_few_breakpoints_and_no_early_drains)
{
	begin();
	for (int ms = 0; ms < 3000; ms++) {
		cpu = (struct cpu){ START, STACK_END, 0 };
		descend_from(ms % 2 ? LEFT : RIGHT);
		EXPECT("cut");
		if (ms == 500)
			ck_assert_uint_eq(xp_pipeline_update(pipeline, now_ns), now_ns + XP_MS);
	}
	ck_assert_uint_le(armings, 3000 / 7);
	ck_assert_uint_gt(xp_pipeline_update(pipeline, now_ns), now_ns + 50 * XP_MS);
	end();
}
END_TEST

START_TEST(breakpoints_are_limited_for_a_thread_and_for_all)
{
	begin();
	call(LEFT);
	for (int i = 0; i < 10; i++) {
		descend(DEEP);
		EXPECT_SOON("left");
	}
	ck_assert_uint_eq(breakpoints->len, 2);
	for (tid = PID + 1; tid < PID + 2000; tid++) {
		static const uint8_t clone[] = { 0x0f, 0x05, 0xff, 0xd0 };

		present[CODE_AT / PAGE] = true;
		memcpy(memory + START - sizeof(clone), clone, sizeof(clone));
		EXPECT("cut");
	}
	ck_assert_uint_eq(breakpoints->len, 128);
	end();
}
END_TEST

START_TEST(slow_readings_take_a_small_share_of_the_time)
{
	begin();
	reading_ns = 50 * XP_MS;
	for (int ms = 0; ms < 3000; ms++) {
		cpu = (struct cpu){ START, STACK_END, 0 };
		descend_from(LEFT);
		EXPECT("cut");
	}
	ck_assert_uint_le(armings * reading_ns, (now_ns - START_NS) / 5);
	ck_assert_uint_gt(armings, 1);
	end();
}
END_TEST

START_TEST(one_stall_in_a_reading_does_not_forbid_the_next)
{
	struct cpu start;

	begin();
	reading_ns = XP_SECOND / 2;
	start = descend_from(LEFT);
	EXPECT_SOON("left");
	cpu = start;
	descend_from(RIGHT);
	EXPECT_SOON("right");
	end();
}
END_TEST

/* It copies memory itself, or is in the kernel: nearly always, or as much as a compiler. */
START_TEST(a_thread_that_breakpoints_slow_down_seldom_has_one)
{
	bool copies = _i & 1, heavy = _i & 2;
	unsigned steps = 3000, with_breakpoint = 0;

	begin();
	descend_from(LEFT);
	for (unsigned step = 0; step < steps; step++) {
		uint64_t kernel_ns = copies ? 0 : heavy ? 3 * XP_MS : XP_MS;

		cpu.pc = copies && (heavy || step % 40 == 0) ? COPYING : PLAIN;
		in_kernel_ns += kernel_ns;
		now_ns += 3 * XP_MS;
		drain(take());
		xp_pipeline_update(pipeline, now_ns);
		with_breakpoint += breakpoints->len;
	}
	ck_assert_uint_ge(with_breakpoint, heavy ? steps / 50 : steps);
	ck_assert_uint_le(with_breakpoint, heavy ? steps / 8 : steps);
	end();
}
END_TEST

START_TEST(a_refusal_is_final_but_a_debug_register_may_come_free)
{
	begin();
	descend_from(LEFT);
	arm_result = _i == 0 ? -ENOSPC : _i == 1 ? -EACCES : 0;
	read_result = -EACCES;
	EXPECT("cut");
	ck_assert_uint_eq(breakpoints->len, 0);
	arm_result = read_result = 0;
	EXPECT_SOON(_i ? "cut" : "left");
	end();
}
END_TEST

START_TEST(memory_that_was_locked_is_read_again_but_only_a_few_times)
{
	begin();
	descend_from(LEFT);
	read_result = -ETIMEDOUT;
	for (int ms = 0; ms < (_i ? 2000 : 40); ms++)
		EXPECT("cut");
	ck_assert_uint_eq(armings, _i ? 4 : 1);
	read_result = 0;
	now_ns += 20 * XP_MS;
	EXPECT_SOON(_i ? "cut" : "left");
	end();
}
END_TEST

START_TEST(the_daemon_sets_no_breakpoint)
{
	begin_with(&xp_daemon_settings);
	descend_from(LEFT);
	EXPECT_SOON("cut");
	ck_assert_uint_eq(armings, 0);
	end();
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

	begin();
	for (int step = 0; step < 20000; step++) {
		size_t goal = (size_t)g_rand_int_range(random, 0, 3 * DEEP);
		int nearby = (int)depth + g_rand_int_range(random, -4, 5);

		if (g_rand_int_range(random, 0, 6))
			goal = (size_t)CLAMP(nearby, 1, 3 * DEEP);
		else if (depth)
			cpu = returns[depth = 0];
		if (goal < depth)
			cpu = returns[depth = goal];
		if (!depth) {
			truth = g_rand_boolean(random) ? "left" : "right";
			returns[depth++] = call(*truth == 'l' ? LEFT : RIGHT);
		}
		for (; depth < goal; depth++)
			returns[depth] = call(depth == 5 && g_rand_boolean(random) ?
						      ARRAY :
						      functions[g_rand_int_range(random, 0, 4)]);
		truths[count] = truth;
		waiting[count++] = take();
		if (count < G_N_ELEMENTS(waiting) && g_rand_boolean(random))
			continue;
		for (size_t i = 0; i < count; i++) {
			const char *caller = drain(waiting[i]);

			if (strcmp(caller, "cut") != 0)
				ck_assert_str_eq(caller, truths[i]);
			joined += *caller != 'c' &&
				  STACK_END - waiting[i].regs[SAMPLED_RSP] > COPY_BYTES + SMALL;
		}
		count = 0;
	}
	ck_assert_uint_gt(joined, 2000);
	end();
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
