/* The parts of the unwinder that real programs reach too rarely for a statistical test. */
#include <dwarf.h>
#include <unistd.h>

#include "daemon/source/perf_event.h"
#include "daemon/stack/runtime/jit/dotnet.h"
#include "daemon/stack/runtimes.h"
#include "daemon/stack/stacks.h"
#include "daemon/stack/unwind/derive/shape.h"
#include "daemon/stack/unwind/program.h"
#include "daemon/system/live/live.h"
#include "tests/unit/suites.h"

/* How far the CFA is above sp at byte `at` of `code`, in a PLT; -1 if it is not recognized. */
static int plt_frame_size(const struct xp_arch *arch, const void *code, size_t size, size_t at)
{
	uint8_t padded[XP_CODE_BEFORE + 32 + XP_CODE_AFTER] = { 0 };
	const struct xp_code_site site = { .pc = padded + XP_CODE_BEFORE + at, .in_plt = true };
	struct xp_rule rule;

	memcpy(padded + XP_CODE_BEFORE, code, size);
	return arch->recognize(arch, &site, &rule) ? rule.cfa_offset : -1;
}

START_TEST(each_step_of_lazy_binding_has_its_frame)
{
	/* The x86-64 psABI's PLT: push GOT+8; jmp *GOT+16; nop; then jmp *slot; push $0; jmp. */
	static const char x86[] = "\xff\x35\1\1\0\0\xff\x25\1\1\0\0\x0f\x1f\x40\0"
				  "\xff\x25\1\1\0\0\x68\0\0\0\0\xe9\xe0\xff\xff\xff";
	/* stp x16, x30, [sp, #-16]!; adrp; ldr; add; br; three nops. */
	const uint32_t arm[] = { GUINT32_TO_LE(0xa9bf7bf0), 1, 2, 3, 4, 5, 6, 7 };

	ck_assert_int_eq(plt_frame_size(&xp_arch_x86_64, x86, 32, 16), 8);
	ck_assert_int_eq(plt_frame_size(&xp_arch_x86_64, x86, 32, 22), 8);
	ck_assert_int_eq(plt_frame_size(&xp_arch_x86_64, x86, 32, 27), 16);
	ck_assert_int_eq(plt_frame_size(&xp_arch_x86_64, x86, 32, 0), 16);
	ck_assert_int_eq(plt_frame_size(&xp_arch_x86_64, x86, 32, 6), 24);
	ck_assert_int_eq(plt_frame_size(&xp_arch_i386, x86, 32, 6), 12);
	ck_assert_int_eq(plt_frame_size(&xp_arch_aarch64, arm, 32, 0), 0);
	ck_assert_int_eq(plt_frame_size(&xp_arch_aarch64, arm, 32, 16), 16);
	ck_assert_int_eq(plt_frame_size(&xp_arch_aarch64, arm, 32, 32), 0);
}
END_TEST

static enum xp_call_kind call_in(const struct xp_arch *arch, const char *code, size_t size,
				 int64_t *distance)
{
	uint8_t padded[XP_CODE_BEFORE + XP_CODE_AFTER] = { 0 };

	memcpy(padded + XP_CODE_BEFORE - size, code, size);
	return arch->call_before(padded + XP_CODE_BEFORE, distance);
}

START_TEST(calls_are_told_from_other_instructions)
{
	const struct xp_arch *x86 = &xp_arch_x86_64, *arm = &xp_arch_aarch64;
	int64_t distance;

	ck_assert_int_eq(call_in(x86, "\xe8\xf0\xfe\xff\xff", 5, &distance), XP_CALL_BARE);
	ck_assert_int_eq(distance, -0x110);
	ck_assert_int_eq(call_in(x86, "\xff\xd0", 2, &distance), XP_CALL_UNKNOWN); /* *%rax */
	ck_assert_int_eq(call_in(x86, "\xff\x54\x24\x08", 4, &distance), XP_CALL_UNKNOWN);
	ck_assert_int_eq(call_in(x86, "\xff\x15\1\2\0\0", 6, &distance), XP_CALL_UNKNOWN);
	ck_assert_int_eq(call_in(x86, "\xff\xe0", 2, &distance), XP_CALL_NONE);		/* jmp */
	ck_assert_int_eq(call_in(arm, "\xfe\xff\xff\x97", 4, &distance), XP_CALL_BARE); /* bl .-8 */
	ck_assert_int_eq(distance, -12);
	ck_assert_int_eq(call_in(arm, "\x20\x00\x3f\xd6", 4, &distance), XP_CALL_UNKNOWN); /* blr */
	ck_assert_int_eq(call_in(arm, "\x20\x00\x1f\xd6", 4, &distance), XP_CALL_NONE);	   /* br */
}
END_TEST

static struct xp_stack_copy copy_of(const void *bytes, uint64_t address, size_t size,
				    unsigned word_size)
{
	return (struct xp_stack_copy){ { bytes, address, size, XP_WALK_SHORT_COPY },
				       .word_size = word_size };
}

static enum xp_walk_end eval(const struct xp_operation *ops, size_t count, uint64_t pc,
			     uint64_t *value)
{
	static const uint64_t words[] = { 111, 222 };
	struct xp_stack_copy stack = copy_of(words, 0x7000, sizeof(words), 8);
	struct xp_regs regs = { 0 };

	xp_regs_set(&regs, 7, 0x7000);
	xp_regs_set(&regs, 16, pc);
	return xp_expression_eval(ops, count, &regs, &stack, 0, value);
}

#define OP(name, operand)                                 \
	{                                                 \
		.atom = DW_OP_##name, .number = (operand) \
	}

START_TEST(expressions_are_evaluated_within_bounds)
{
	/* GNU ld's, for a PLT: rsp + 8 + ((rip & 15) >= 11) * 8 */
	const struct xp_operation plt[] = { OP(breg7, 8), OP(breg16, 0), OP(lit15, 0),
					    OP(and, 0),	  OP(lit11, 0),	 OP(ge, 0),
					    OP(lit3, 0),  OP(shl, 0),	 OP(plus, 0) };
	const struct xp_operation inside[] = { OP(breg7, 8), OP(deref, 0) };
	const struct xp_operation outside[] = { OP(breg7, 9), OP(deref, 0) };
	const struct xp_operation endless[] = { OP(skip, (uint64_t)-3) };
	const struct xp_operation unknown_register[] = { OP(breg3, 0) },
				  underflow[] = { OP(plus, 0) };
	uint64_t value;

	ck_assert(!eval(plt, G_N_ELEMENTS(plt), 0x1026, &value) && value == 0x7008);
	ck_assert(!eval(plt, G_N_ELEMENTS(plt), 0x102b, &value) && value == 0x7010);
	ck_assert(!eval(inside, 2, 0, &value) && value == 222);
	ck_assert_int_eq(eval(outside, 2, 0, &value), XP_WALK_SHORT_COPY);
	ck_assert_int_eq(eval(endless, 1, 0, &value), XP_WALK_BAD_FRAME);
	ck_assert_int_eq(eval(unknown_register, 1, 0, &value), XP_WALK_BAD_FRAME);
	ck_assert_int_eq(eval(underflow, 1, 0, &value), XP_WALK_BAD_FRAME);
}
END_TEST

/* An address in this program's code or on the pretended stack, as real stacks are full of. */
static uint64_t plausible_word(GRand *random, const struct xp_maps *maps)
{
	const struct xp_mapping *mapping =
		&maps->sorted[g_rand_int_range(random, 0, (int)maps->count)];

	if (g_rand_boolean(random))
		return 0x7000 + 8 * (uint64_t)g_rand_int_range(random, 0, 300);
	return mapping->start + g_rand_int(random) % (mapping->end - mapping->start);
}

START_TEST(a_walk_over_noise_ends_with_a_reason_and_caches_its_rules)
{
	const struct xp_arch *arch = xp_arch_native() ? xp_arch_native() : &xp_arch_x86_64;
	g_autofree struct xp_frames *frames = g_new(struct xp_frames, 1);
	struct xp_system *system = &xp_live_system_new()->system;
	struct xp_runtimes *runtimes = xp_runtimes_new(system);
	struct xp_tasks *tasks = xp_tasks_new(system->processes, xp_runtimes_hooks(runtimes));
	const struct xp_maps *maps = &xp_tasks_find(tasks, getpid(), getpid())->process->maps;
	uint64_t stack[256], misses[2];
	struct xp_rule_cache rules;

	xp_rule_cache_init(&rules, xp_runtimes_open_rules);
	for (int pass = 0; pass < 2; pass++) {
		g_autoptr(GRand) random = g_rand_new_with_seed(2);

		rules.misses = 0;
		for (int walk = 0; walk < 1000; walk++) {
			struct xp_regs regs = { 0 };
			enum xp_walk_end end;

			for (size_t i = 0; i < G_N_ELEMENTS(stack); i++)
				stack[i] = plausible_word(random, maps);
			for (unsigned reg = 0; reg < arch->reg_count; reg++)
				xp_regs_set(&regs, reg, plausible_word(random, maps));
			xp_regs_set(&regs, arch->sp, 0x7000);
			frames->count = 0;
			end = xp_walk(&rules, arch, maps, &regs,
				      (struct xp_stack_copy[]){ copy_of(
					      stack, 0x7000, sizeof(stack), arch->word_size) },
				      frames);
			ck_assert((end >= XP_WALK_ROOT && end <= XP_WALK_TOO_DEEP) ||
				  end == XP_WALK_SKIPPED);
		}
		misses[pass] = rules.misses;
	}
	ck_assert_uint_gt(misses[0], 300);
	ck_assert_uint_lt(misses[1], misses[0] / 10);
	xp_rule_cache_clear(&rules);
	xp_tasks_free(tasks);
	xp_runtimes_free(runtimes);
	xp_system_free(system);
}
END_TEST

struct snippet {
	const void *bytes;
	size_t size;
};

static void read_snippet(const void *source, uint64_t address, size_t before, uint8_t *bytes,
			 size_t size)
{
	const struct snippet *snippet = source;

	memset(bytes, 0, size);
	memcpy(bytes + before - address, snippet->bytes, snippet->size);
}

static struct xp_shape shape_in(const struct xp_arch *arch, struct snippet snippet, size_t at,
				bool is_return)
{
	struct xp_rule rule;

	xp_shape_rule(arch, read_snippet, &snippet, at, is_return, &rule);
	return rule.shape;
}

/* Whether the frame pointer is its own, for the function whose call ends `before`. */
#define LINKED(arch, before, after)                                                       \
	shape_in(&xp_arch_##arch, (struct snippet){ before after, sizeof(before after) }, \
		 sizeof(before) - 1, true)                                                \
		.linked

#define ENTER "\x55\x48\x89\xe5"
#define CALL "\xff\xd0"
#define POP_RET "\x5d\xc3"
#define SUB "\x48\x83\xec\x10"
#define ADD "\x48\x83\xc4\x10"

START_TEST(x86_code_shows_whose_the_frame_pointer_is)
{
	ck_assert_int_eq(LINKED(x86_64, ENTER CALL, POP_RET), XP_YES);
	ck_assert_int_eq(LINKED(i386, "\x55\x89\xe5" CALL, POP_RET), XP_YES);
	/* With a mov scheduled into the prologue; then with push %r13 and a store of it. */
	ck_assert_int_eq(LINKED(x86_64, "\x55\xb8\1\0\0\0\x48\x89\xe5" CALL, POP_RET), XP_YES);
	ck_assert_int_eq(LINKED(x86_64, ENTER "\x41\x55" SUB "\x4c\x89\x6c\x24\x08" CALL, ""),
			 XP_YES);
	/* Past an epilogue: in the same function only if a branch leads there. */
	ck_assert_int_eq(LINKED(x86_64, ENTER "\x74\x02" POP_RET CALL, POP_RET), XP_YES);
	ck_assert_int_eq(LINKED(x86_64, ENTER POP_RET SUB CALL, ADD "\xc3"), XP_NO);
	ck_assert_int_eq(LINKED(x86_64, ENTER "\x5d\xeb\x02" SUB CALL, ADD "\xc3"), XP_NO);
	/* The register points to a local. */
	ck_assert_int_eq(LINKED(x86_64, "\x55" SUB "\x48\x89\xe5" CALL, ADD POP_RET), XP_NO);
	/* HotSpot's two prologues, with -XX:+PreserveFramePointer and without. */
	ck_assert_int_eq(LINKED(x86_64, "\x55\x48\x8b\xec" SUB CALL, ADD POP_RET), XP_YES);
	ck_assert_int_eq(LINKED(x86_64, "\x55" SUB CALL, ADD POP_RET), XP_NO);
#define STORE "\x48\x81\xec\x18\0\0\0\x48\x89\x6c\x24\x10"
	ck_assert_int_eq(LINKED(x86_64, STORE "\x48\x8b\xec\x48\x83\xc5\x10" CALL, ADD POP_RET),
			 XP_YES);
	ck_assert_int_eq(LINKED(x86_64, STORE CALL, ADD POP_RET), XP_NO);
	/* No prologue is in sight. */
	ck_assert_int_eq(LINKED(x86_64, CALL, "\xc9\xc3"), XP_YES);
	ck_assert_int_eq(LINKED(x86_64, CALL, "\xff\xe0"), XP_MAYBE);
}
END_TEST

START_TEST(aarch64_code_shows_whose_the_frame_pointer_is)
{
	static const char code[] = "\xfd\x7b\xbf\xa9"  /* 0: stp x29, x30, [sp, #-16]! */
				   "\xfd\x03\x00\x91"  /* mov x29, sp */
				   "\x60\x00\x00\xb4"  /* cbz x0, 20 */
				   "\xfd\x7b\xc1\xa8"  /* ldp x29, x30, [sp], #16 */
				   "\xc0\x03\x5f\xd6"  /* ret */
				   "\x20\x00\x3f\xd6"  /* 20: blr x1 */
				   "\xfd\xff\xff\x17"  /* b 12 */
				   "\xfe\x0f\x1f\xf8"  /* 28: str x30, [sp, #-16]! */
				   "\x20\x00\x3f\xd6"  /* blr x1 */
				   "\xfe\x07\x41\xf8"  /* ldr x30, [sp], #16 */
				   "\xc0\x03\x5f\xd6"  /* ret */
				   "\x00\x04\x00\xf1"  /* 44: subs x0, x0, #1 */
				   "\xe1\xff\xff\x54"  /* b.ne 44 */
				   "\xc0\x03\x5f\xd6"  /* ret */
				   "\xff\x83\x00\xd1"  /* 56: sub sp, sp, #32 */
				   "\xfd\x7b\x01\xa9"  /* stp x29, x30, [sp, #16] */
				   "\xfd\x43\x00\x91"  /* add x29, sp, #16 */
				   "\x20\x00\x3f\xd6"; /* blr x1 */
	const struct snippet snippet = { code, sizeof(code) };
	const struct xp_arch *arm = &xp_arch_aarch64;

	ck_assert_int_eq(shape_in(arm, snippet, 24, true).linked, XP_YES);
	ck_assert_int_eq(shape_in(arm, snippet, 36, true).linked, XP_NO);
	ck_assert_int_eq(shape_in(arm, snippet, 36, false).empty, XP_NO);
	ck_assert_int_eq(shape_in(arm, snippet, 44, false).empty, XP_YES);
	ck_assert_int_eq(shape_in(arm, snippet, 72, true).linked, XP_YES);
}
END_TEST

/* How a sample in the kernel ends, if it has that many frames there and nothing of the user's. */
static enum xp_walk_end end_in_kernel(struct xp_thread *thread, uint64_t sample_type, size_t depth)
{
	const uint64_t ip = UINT64_C(0xffffffff81000000);
	const uint64_t chain[] = { PERF_CONTEXT_KERNEL, ip, ip, ip, ip, ip, ip };
	const struct perf_event_attr attr = { .sample_type = sample_type | PERF_SAMPLE_CALLCHAIN,
					      .sample_max_stack = PERF_MAX_STACK_DEPTH };
	const struct xp_record record = {
		.type = PERF_RECORD_SAMPLE,
		.pid = 1,
		.sample = { .ip = ip, .in_kernel = true, .chain = chain, .chain_length = 1 + depth }
	};
	g_autofree struct xp_stacks *stacks = g_new0(struct xp_stacks, 1);
	struct xp_system *system = &xp_live_system_new()->system;
	struct xp_sample sample;
	enum xp_walk_end end;

	xp_stacks_init(stacks, system);
	xp_perf_sample(&attr, &record, 0, &sample);
	end = xp_stacks_gather(stacks, &sample, thread, false);
	xp_stacks_clear(stacks);
	xp_system_free(system);
	return end;
}

START_TEST(only_a_task_without_a_user_stack_is_complete_without_one)
{
	const uint64_t type = _i ? PERF_SAMPLE_STACK_USER : 0;
	struct xp_process kernels = { 0 }, users = { .maps.count = 1 };
	struct xp_process loading = { .maps.count = 1, .exec = XP_EXEC_LOADING };
	struct xp_process loaded = { .maps.count = 1, .exec = XP_EXEC_LOADED };
	struct xp_thread user = { .process = &users, .comm = "app" };
	const struct {
		struct xp_process *process;
		const char *comm;
		uint64_t exited_ns;
	} others[] = {
		{ &kernels, "swapper", 0 },  { &kernels, "kworker/0:1", 0 },
		{ &users, "iou-wrk-77", 0 }, { &users, "iou-sqp-77", 0 },
		{ &users, "vhost-77", 0 },   { &users, "app", 1 },
		{ &loading, "app", 0 },	     { &loaded, "app", 0 },
	};

	ck_assert_int_eq(end_in_kernel(&user, type, 1), XP_WALK_NO_REGISTERS);
	for (size_t i = 0; i < G_N_ELEMENTS(others); i++) {
		struct xp_thread other = { .process = others[i].process,
					   .exited_ns = others[i].exited_ns };

		g_strlcpy(other.comm, others[i].comm, sizeof(other.comm));
		ck_assert_int_eq(end_in_kernel(&other, type, 1), XP_WALK_ROOT);
	}
	/* Deep in the kernel a chain is empty only in exit, which may not be announced yet. */
	ck_assert_int_eq(end_in_kernel(&user, type, 6), type ? XP_WALK_NO_REGISTERS : XP_WALK_ROOT);
}
END_TEST

START_TEST(a_frame_has_its_kind_and_its_stack_pointer)
{
	enum {
		SP = 0x7000,
		CODE = 0x1000,
		GENERATED = 0x2000
	};
	/* Two records of a frame pointer and a return address. */
	const uint64_t stack[] = { SP + 16, GENERATED + 0x21, 0, CODE + 0x31 };
	const struct xp_arch *arch = &xp_arch_x86_64;
	g_autofree struct xp_frames *frames = g_new0(struct xp_frames, 1);
	struct xp_image *file = xp_image_new(XP_IMAGE_FILE, "app"),
			*jit = xp_image_anonymous("[anon]");
	struct xp_regs regs = { 0 };
	struct xp_maps maps = { 0 };
	struct xp_rule_cache rules;

	xp_rule_cache_init(&rules, xp_runtimes_open_rules);
	xp_maps_add(&maps, (struct xp_mapping){ CODE, GENERATED, CODE, file });
	xp_maps_add(&maps, (struct xp_mapping){ GENERATED, GENERATED + 0x1000, 0, jit });
	xp_regs_set(&regs, arch->pc, CODE + 0x10);
	xp_regs_set(&regs, arch->sp, SP);
	xp_regs_set(&regs, arch->fp, SP);
	xp_walk(&rules, arch, &maps, &regs,
		(struct xp_stack_copy[]){ copy_of(stack, SP, sizeof(stack), arch->word_size) },
		frames);
	ck_assert_uint_eq(frames->count, 3);
	for (size_t i = 0; i < frames->count; i++) {
		ck_assert_uint_eq(frames->frame[i].sp, SP + 16 * i);
		ck_assert_uint_eq(frames->frame[i].kind,
				  i == 1 ? XP_FRAME_GENERATED : XP_FRAME_NATIVE);
	}
	xp_maps_clear(&maps);
	xp_rule_cache_clear(&rules);
	xp_image_put(file);
	xp_image_put(jit);
}
END_TEST

/* How far the CFA is above sp at byte `at` of a .NET method; -1 if there is no rule. */
static int dotnet_frame_size(const char *code, size_t at, bool is_return)
{
	uint8_t padded[XP_DOTNET_BYTES_BEFORE + 32 + XP_DOTNET_BYTES_AFTER];
	const struct xp_code_site site = { .pc = padded + XP_DOTNET_BYTES_BEFORE + at,
					   .is_return = is_return };
	struct xp_rule rule = { .kind = XP_RULE_NONE };

	memset(padded, 0xcc, sizeof(padded));
	memcpy(padded + XP_DOTNET_BYTES_BEFORE, code, strnlen(code, 32));
	xp_dotnet_recognize(&xp_arch_x86_64, &site, &rule);
	return rule.kind == XP_RULE_NONE ? -1 : rule.cfa_offset;
}

START_TEST(a_dotnet_method_has_a_rule_only_where_the_frame_pointer_is_its_callers)
{
	/* push rbx; sub $16, rsp; call; add $16, rsp; pop rbx; ret */
	static const char frameless[] = "\x53\x48\x83\xec\x10\xe8\1\1\1\1\x48\x83\xc4\x10\x5b\xc3";
	/* push rbp; push rbx; sub $8, rsp; lea 16(rsp), rbp; nop; add $8, rsp; pop rbx; pop rbp;
	 * ret */
	static const char framed[] = "\x55\x53\x48\x83\xec\x08\x48\x8d\x6c\x24\x10\x90"
				     "\x48\x83\xc4\x08\x5b\x5d\xc3";

	ck_assert_int_eq(dotnet_frame_size(frameless, 0, false), 8);
	ck_assert_int_eq(dotnet_frame_size(frameless, 1, false), 16);
	ck_assert_int_eq(dotnet_frame_size(frameless, 10, true), 32);
	ck_assert_int_eq(dotnet_frame_size(frameless, 15, false), 8);
	ck_assert_int_eq(dotnet_frame_size(framed, 1, false), 16);
	ck_assert_int_eq(dotnet_frame_size(framed, 6, false), 32);
	ck_assert_int_eq(dotnet_frame_size(framed, 11, false), -1);
	/* An endless loop, a jump out of the bytes that were read, and a jump through a table. */
	ck_assert_int_eq(dotnet_frame_size("\xeb\xfe", 0, false), -1);
	ck_assert_int_eq(dotnet_frame_size("\xe9\1\1\1\x80", 0, false), -1);
	ck_assert_int_eq(dotnet_frame_size("\xff\xe0", 0, false), -1);
}
END_TEST

void add_unwind_tests(TCase *tests)
{
	tcase_add_test(tests,
		       a_dotnet_method_has_a_rule_only_where_the_frame_pointer_is_its_callers);
	tcase_add_test(tests, a_frame_has_its_kind_and_its_stack_pointer);
	tcase_add_test(tests, each_step_of_lazy_binding_has_its_frame);
	tcase_add_test(tests, calls_are_told_from_other_instructions);
	tcase_add_test(tests, expressions_are_evaluated_within_bounds);
	tcase_add_test(tests, a_walk_over_noise_ends_with_a_reason_and_caches_its_rules);
	tcase_add_test(tests, x86_code_shows_whose_the_frame_pointer_is);
	tcase_add_test(tests, aarch64_code_shows_whose_the_frame_pointer_is);
	tcase_add_loop_test(tests, only_a_task_without_a_user_stack_is_complete_without_one, 0, 2);
}
