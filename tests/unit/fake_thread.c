#include "tests/unit/fake_thread.h"

#include <elf.h>

#include "daemon/stack/unwind/code.h"
#include "libbase/clock.h"
#include "tests/unit/suites.h"

struct xp_breakpoint {
	uint64_t address, written_ns;
};

struct fake_thread fake;

static int arm(uint32_t thread G_GNUC_UNUSED, uint64_t address, unsigned size,
	       struct xp_breakpoint **result)
{
	ck_assert_uint_eq(address % size, 0);
	fake.armings++;
	if (fake.arm_result)
		return fake.arm_result;
	*result = g_memdup2(&(struct xp_breakpoint){ address, UINT64_MAX }, sizeof(**result));
	g_ptr_array_add(fake.breakpoints, *result);
	return 0;
}

static uint64_t written_ns(struct xp_breakpoint *breakpoint)
{
	return breakpoint->written_ns;
}

static void disarm(struct xp_breakpoint *breakpoint)
{
	ck_assert(g_ptr_array_remove(fake.breakpoints, breakpoint));
}

static int read_pages(uint32_t thread G_GNUC_UNUSED, uint64_t address, unsigned pages,
		      struct xp_excerpt *result)
{
	void (*meanwhile)(void) = fake.while_reading;

	if (fake.read_result)
		return fake.read_result;
	fake.while_reading = NULL;
	if (meanwhile)
		meanwhile();
	*result = (struct xp_excerpt){ g_malloc0_n(pages, PAGE), 0 };
	fake.now_ns += fake.reading_ns;
	for (size_t i = 0; i < pages && address + i * PAGE < MEMORY_BYTES; i++) {
		result->present |= (uint64_t)fake.present[address / PAGE + i] << i;
		memcpy(result->bytes + i * PAGE, fake.memory + address + i * PAGE, PAGE);
	}
	return 0;
}

static uint64_t tell_first_sp(uint32_t pid G_GNUC_UNUSED, uint32_t thread G_GNUC_UNUSED)
{
	return fake.first_sp;
}

static void tell_cpu_times(uint32_t thread G_GNUC_UNUSED, uint64_t *user_ns, uint64_t *system_ns)
{
	*user_ns = fake.now_ns - fake.in_kernel_ns;
	*system_ns = fake.in_kernel_ns;
}

static uint64_t tell_time(void)
{
	return fake.now_ns;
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

void fake_tell(uint32_t type, uint32_t thread)
{
	replay_record((struct xp_record){ type, PID, thread, ++fake.now_ns,
					  .parent = { .pid = PID, .tid = PID } });
}

void fake_map(uint64_t start, const char *path)
{
	static struct xp_code code = { .ask = ask };
	struct xp_image *image;

	replay_mmap((int)((fake.now_ns - START_NS) / XP_MS), PID, start, path);
	image = xp_maps_find(&xp_tasks_known(pipeline->tasks, PID)->process->maps, start)->image;
	image->machine = EM_X86_64;
	g_free(image->code);
	image->code = g_memdup2(&code, sizeof(code));
	image->free_code = g_free;
}

void fake_begin_with(const struct xp_settings *settings)
{
	static const struct xp_stack_watcher watcher = { arm,	     written_ns,    disarm,
							 read_pages, tell_first_sp, tell_cpu_times,
							 tell_time };

	memset(fake.present, 0, sizeof(fake.present));
	fake.breakpoints = g_ptr_array_new_with_free_func(g_free);
	fake.cpu = (struct cpu){ START, STACK_END, 0 };
	fake.first_sp = STACK_END + 16;
	fake.tid = PID;
	fake.now_ns = AT_MS(1);
	fake.reading_ns = 1;
	fake.in_kernel_ns = 0;
	fake.armings = 0;
	fake.arm_result = fake.read_result = 0;
	replay_begin_watched(settings, &watcher);
	fake_map(CODE_AT, "/bin/app");
	fake_map(JIT_AT, "//anon");
}

void fake_begin(void)
{
	fake_begin_with(&xp_record_settings);
}

void fake_end(void)
{
	replay_end();
	ck_assert_uint_eq(fake.breakpoints->len, 0);
	g_ptr_array_unref(fake.breakpoints);
}

void fake_write_unseen(uint64_t address, uint64_t value)
{
	memcpy(fake.memory + address, &value, sizeof(value));
	fake.present[address / PAGE] = true;
}

static void push(uint64_t value)
{
	fake_write_unseen(fake.cpu.sp -= sizeof(value), value);
	fake.now_ns++;
	for (guint i = 0; i < fake.breakpoints->len; i++) {
		struct xp_breakpoint *breakpoint = fake.breakpoints->pdata[i];

		if (breakpoint->address == fake.cpu.sp)
			breakpoint->written_ns = MIN(breakpoint->written_ns, fake.now_ns);
	}
}

void fake_enter(enum function function)
{
	uint64_t above = fake.cpu.sp + sizeof(fake.cpu.pc);

	if (function == ARRAY || function == FRAMED || function == BARE) {
		push(fake.cpu.fp);
		fake.cpu.fp = function == ARRAY ? 1 : fake.cpu.sp;
	}
	fake.cpu.pc = function;
	fake.cpu.sp = above - (function == ARRAY || function == WIDE ? LARGE : SMALL);
	fake.present[fake.cpu.sp / PAGE] = true;
}

struct cpu fake_call(enum function function)
{
	struct cpu before = fake.cpu;

	push(fake.cpu.pc);
	fake_enter(function);
	return before;
}

void fake_descend(unsigned frames)
{
	while (frames--)
		fake_call(PLAIN);
}

struct cpu fake_descend_from(enum function caller)
{
	struct cpu before = fake_call(caller);

	fake_descend(DEEP);
	return before;
}

void fake_deliver_signal(uint64_t frame_sp, enum function handler)
{
	const int16_t *at = xp_arch_x86_64.sigcontext;

	fake_write_unseen(frame_sp + (uint64_t)at[RIP], fake.cpu.pc);
	fake_write_unseen(frame_sp + (uint64_t)at[RSP], fake.cpu.sp);
	fake_write_unseen(frame_sp + (uint64_t)at[RBP], fake.cpu.fp);
	fake_write_unseen(fake.cpu.sp = frame_sp - sizeof(fake.cpu.pc), TRAMPOLINE);
	fake_enter(handler);
}

struct taken fake_take(void)
{
	struct taken taken = { sample_at(0, PID, fake.cpu.pc),
			       .regs = { [SAMPLED_RBP] = fake.cpu.fp,
					 [SAMPLED_RSP] = fake.cpu.sp,
					 [SAMPLED_RIP] = fake.cpu.pc } };
	struct xp_sample *sample = &taken.sample;

	sample->tid = fake.tid;
	sample->time_ns = fake.now_ns += XP_MS;
	sample->callers = XP_CALLERS_STACK_COPY;
	sample->machine = EM_X86_64;
	sample->regs_mask = xp_arch_x86_64.perf_regs;
	while (sample->stack_size < COPY_BYTES &&
	       fake.present[(fake.cpu.sp + sample->stack_size) / PAGE])
		sample->stack_size++;
	sample->stack_end = sample->stack_size < COPY_BYTES ? XP_WALK_STACK_GAP :
							      XP_WALK_SHORT_COPY;
	memcpy(taken.stack, fake.memory + fake.cpu.sp, sample->stack_size);
	return taken;
}

const char *fake_drain(struct taken taken)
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
