/* Frames that are derived from instructions: of made-up code, and of real code against its CFI. */
#include <dlfcn.h>
#include <fcntl.h>
#include <inttypes.h>
#include <zlib.h>

#include "daemon/stack/runtimes.h"
#include "daemon/stack/unwind/derive/derive.h"
#include "daemon/stack/unwind/program.h"
#include "libbase/file.h"
#include "tests/unit/suites.h"

enum {
	CODE_AT = 0x10000
};

struct snippet {
	const struct xp_arch *arch;
	bool is_return;
	const char *bytes;
	size_t at, size;
	const char *rule; /* as describe() has it */
};

#define SNIPPET(arch, is_return, before, after, rule)                         \
	{                                                                     \
		&xp_arch_##arch, is_return, before after, sizeof(before) - 1, \
			sizeof(before after) - 1, rule                        \
	}

#define TIMES_16(bytes)                                                                           \
	bytes bytes bytes bytes bytes bytes bytes bytes bytes bytes bytes bytes bytes bytes bytes \
		bytes

static const struct snippet snippets[] = {
	/*
	 * A plain frame: push %rbx; push %rbp; sub $40, %rsp; 1: dec %rbp; HERE jnz 1b; add $40,
	 * %rsp; pop %rbp; pop %rbx; ret
	 */
	SNIPPET(x86_64, false, "\x53\x55\x48\x83\xec\x28\x48\xff\xcd",
		"\x75\xfb\x48\x83\xc4\x28\x5d\x5b\xc3", "r7+64 pc:-8 r3:-16 r6:-24"),
	/*
	 * Sp is aligned, and kept in a register: push %rbx; mov %rsp, %rbx; and $-4096, %rsp; HERE
	 * vzeroupper; mov %rbx, %rsp; pop %rbx; ret
	 */
	SNIPPET(x86_64, false, "\x53\x48\x89\xe3\x48\x81\xe4\x00\xf0\xff\xff",
		"\xc5\xf8\x77\x48\x89\xdc\x5b\xc3", "r3+16 pc:-8 r3:-16"),
	/* Or on the stack: HERE mov 32(%rsp), %rsp; pop %r12; ret */
	SNIPPET(x86_64, false, "", "\x48\x8b\x64\x24\x20\x41\x5c\xc3", "[r7+32]+16 pc:-8 r12:-16"),
	/*
	 * Or in a scratch register that a helper leaves alone: call 1f; HERE mov %rcx, %rsp; ret;
	 * 1: pxor %xmm1, %xmm1; ret
	 */
	SNIPPET(x86_64, true, "\xe8\x04\x00\x00\x00", "\x48\x89\xcc\xc3\x66\x0f\xef\xc9\xc3",
		"r2+8 pc:-8"),
	/*
	 * But not in one that it writes: call 1f; HERE mov %rcx, %rsp; ret; 1: movq %xmm1, %rcx;
	 * ret
	 */
	SNIPPET(x86_64, true, "\xe8\x04\x00\x00\x00", "\x48\x89\xcc\xc3\x66\x48\x0f\x7e\xc9\xc3",
		"none"),
	/* A register that comes back from a vector is unknown: HERE movq %xmm0, %rbx; ret */
	SNIPPET(x86_64, false, "", "\x66\x48\x0f\x7e\xc3\xc3", "r7+8 pc:-8 r3:?"),
	/* Sp moves by an unknown amount: sub %rdi, %rsp; HERE nop; add %rdi, %rsp; ret */
	SNIPPET(x86_64, false, "\x48\x29\xfc", "\x90\x48\x01\xfc\xc3", "none"),
	/* Or on only one path: HERE jz 1f; pop %rax; 1: ret */
	SNIPPET(x86_64, false, "", "\x74\x01\x58\xc3", "none"),
	/* Or in a loop: 1: sub $4096, %rsp; HERE cmp %r11, %rsp; jne 1b; add $65536, %rsp; ret */
	SNIPPET(x86_64, false, "\x48\x81\xec\x00\x10\x00\x00",
		"\x4c\x39\xdc\x75\xf4\x48\x81\xc4\x00\x00\x01\x00\xc3", "none"),
	/*
	 * A call ends its function, and a leaf follows: push %rbx; call *0x100(%rip); HERE xor
	 * %eax, %eax; ret
	 */
	SNIPPET(x86_64, true, "\x53\xff\x15\x00\x01\x00\x00", "\x31\xc0\xc3", "r7+16 pc:-8 r3:-16"),
	/* The code after a dead end: push %rbx; call *0x200(%rip); HERE call *%rax; int3 */
	SNIPPET(x86_64, false, "\x53\xff\x15\x00\x02\x00\x00", "\xff\xd0", "none"),
	/* A tail call: HERE pop %rbx; jmp *0x100(%rip). Then the same through a constant. */
	SNIPPET(x86_64, false, "", "\x5b\xff\x25\x00\x01\x00\x00", "r7+16 pc:-8 r3:-16"),
	SNIPPET(x86_64, false, "", "\x5b\xff\x25\x10\x00\x00\x00", "none"),
	/* A case that cannot happen: HERE je 1f; pop %rbx; ret; 1: nop; push %rbp; pop %rbp; ret */
	SNIPPET(x86_64, false, "", "\x74\x02\x5b\xc3\x90\x55\x5d\xc3", "r7+16 pc:-8 r3:-16"),
	/* Zeros are no code: HERE .byte 0, 0; ret */
	SNIPPET(x86_64, false, "", "\0\0\xc3", "none"),
	/* A function that passes its call on: HERE jmp *%rdx */
	SNIPPET(x86_64, false, "", "\xff\xe2", "r7+8 pc:-8 if aligned"),
	/* Two calls that may not return: push %rbx; call *0x100(%rip); the same; HERE int3 */
	SNIPPET(x86_64, true, "\x53\xff\x15\x00\x01\x00\x00\xff\x15\x00\x01\x00\x00", "",
		"r7+16 pc:-8 r3:-16 if called"),
	/*
	 * What looks like an entry may be a cold part, which goes back to a larger frame: HERE push
	 * %rbx; call *0x100(%rip); jmp 1f; .fill 2304; 1: add $24, %rsp; ret
	 */
	SNIPPET(x86_64, false, "",
		"\x53\xff\x15\x00\x01\x00\x00\xe9\x00\x09\x00\x00" TIMES_16(
			TIMES_16("\0\0\0\0\0\0\0\0\0")) "\x48\x83\xc4\x18\xc3",
		"r7+8 pc:-8 if called"),
	/* A function never returns: push %rbp; sub $16, %rsp; 1: call *%rbx; HERE jmp 1b */
	SNIPPET(x86_64, true, "\x55\x48\x83\xec\x10\xff\xd3", "\xeb\xfc", "r7+32 pc:-8 r6:-16"),
	/*
	 * A case of a switch: push %rbx; test %edi, %edi; jz 1f; jmp *%rax; call *0x100(%rip);
	 * HERE 1: pop %rbx; ret
	 */
	SNIPPET(x86_64, true, "\x53\x85\xff\x74\x08\xff\xe0\xff\x15\x00\x01\x00\x00", "\x5b\xc3",
		"r7+16 pc:-8 r3:-16"),
	/*
	 * A switch of coroutines is still on its own stack: push %rbx; push %rbp; push %r12; push
	 * %r13; push %r14; push %r15; mov %rsp, (%rdi); HERE mov (%rsi), %rsp; pop %r15; pop %r14;
	 * pop %r13; pop %r12; pop %rbp; pop %rbx; ret
	 */
	SNIPPET(x86_64, false, "\x53\x55\x41\x54\x41\x55\x41\x56\x41\x57\x48\x89\x27",
		"\x48\x8b\x26\x41\x5f\x41\x5e\x41\x5d\x41\x5c\x5d\x5b\xc3",
		"r7+56 pc:-8 r3:-16 r6:-24 r12:-32 r13:-40 r14:-48 r15:-56"),
	/* 32-bit code: HERE add $8, %esp; pop %esi; ret */
	SNIPPET(i386, false, "", "\x83\xc4\x08\x5e\xc3", "r4+16 pc:-4 r6:-8"),
	/* Whose callees may pop their arguments: call *%eax; HERE add $8, %esp; ret */
	SNIPPET(i386, true, "\xff\xd0", "\x83\xc4\x08\xc3", "none"),
	/* A leaf: 1: subs x0, x0, #1; HERE b.ne 1b; ret */
	SNIPPET(aarch64, false, "\x00\x04\x00\xf1", "\xe1\xff\xff\x54\xc0\x03\x5f\xd6",
		"r31+0 pc:r30"),
	/*
	 * A large frame: blr x1; HERE ldp x29, x30, [sp]; ldr x19, [sp, #16]; mov x12, #4112; add
	 * sp, sp, x12; ret
	 */
	SNIPPET(aarch64, true, "\x20\x00\x3f\xd6",
		"\xfd\x7b\x40\xa9\xf3\x0b\x40\xf9\x0c\x02\x82\xd2\xff\x63\x2c\x8b"
		"\xc0\x03\x5f\xd6",
		"r31+4112 pc:-4104 r19:-4096 r29:-4112"),
	/*
	 * A function that ends in a call, before a leaf: stp x29, x30, [sp, #-32]!; mov x29, sp;
	 * str x19, [sp, #16]; blr x1; HERE ret
	 */
	SNIPPET(aarch64, true, "\xfd\x7b\xbe\xa9\xfd\x03\x00\x91\xf3\x0b\x00\xf9\x20\x00\x3f\xd6",
		"\xc0\x03\x5f\xd6", "r29+32 pc:-24 r19:-16 r29:-32"),
	/*
	 * Only the path to a call that does not return saves x19: stp x29, x30, [sp, #-32]!; mov
	 * x29, sp; cbz x0, 1f; str x19, [sp, #16]; mov x19, x0; bl 2f; HERE 1: ldp x29, x30, [sp],
	 * #32; ret; 2: br x2
	 */
	SNIPPET(aarch64, true,
		"\xfd\x7b\xbe\xa9\xfd\x03\x00\x91\x80\x00\x00\xb4\xf3\x0b\x00\xf9"
		"\xf3\x03\x00\xaa\x03\x00\x00\x94",
		"\xfd\x7b\xc2\xa8\xc0\x03\x5f\xd6\x40\x00\x1f\xd6",
		"r31+32 pc:-24 r19:-16 r29:-32"),
	/* A link register that is lost: blr x1; HERE ret */
	SNIPPET(aarch64, true, "\x20\x00\x3f\xd6", "\xc0\x03\x5f\xd6", "none"),
};

static void read_snippet(const void *source, uint64_t address, size_t before, uint8_t *bytes,
			 size_t size)
{
	const struct snippet *snippet = source;
	uint8_t trap = snippet->arch == &xp_arch_aarch64 ? 0 : 0xcc;

	for (size_t i = 0; i < size; i++) {
		uint64_t at = address - before + i - CODE_AT;

		bytes[i] = at < snippet->size ? (uint8_t)snippet->bytes[at] : trap;
	}
}

/* The CFA, the return address, and each preserved register that is not as the caller had it. */
static char *describe(const struct xp_arch *arch, const struct xp_rule *rule)
{
	const struct xp_derived *derived = &rule->derived;
	const int16_t *saved = derived->saved;
	GString *text;

	if (rule->kind != XP_RULE_DERIVED)
		return g_strdup("none");
	text = g_string_new("");
	if (derived->indirect)
		g_string_printf(text, "[r%d%+d]", rule->cfa_reg, derived->cfa_slot);
	else
		g_string_printf(text, "r%d", rule->cfa_reg);
	g_string_append_printf(text, "%+d pc:%s%d", rule->cfa_offset, derived->link_slot ? "" : "r",
			       derived->link_slot ? derived->link_slot : derived->link_reg);
	for (uint64_t left = arch->preserved; left; left &= left - 1, saved++) {
		if (*saved == XP_SAVED_UNKNOWN)
			g_string_append_printf(text, " r%d:?", __builtin_ctzll(left));
		else if (*saved != XP_SAVED_UNCHANGED)
			g_string_append_printf(text, " r%d:%d", __builtin_ctzll(left), *saved);
	}
	g_string_append(text, derived->entry ? " if called" : "");
	g_string_append(text, rule->flags & XP_RULE_IF_ALIGNED ? " if aligned" : "");
	return g_string_free(text, false);
}

START_TEST(a_frame_is_derived_only_where_it_is_certain)
{
	g_autoptr(GHashTable) dead_ends = g_hash_table_new(NULL, NULL);

	g_hash_table_add(dead_ends, GSIZE_TO_POINTER(CODE_AT + 0x207));
	for (size_t i = 0; i < G_N_ELEMENTS(snippets); i++) {
		const struct snippet *snippet = &snippets[i];
		g_autofree char *found = NULL;
		struct xp_rule rule;

		xp_derive_rule((struct xp_text){ snippet->arch, read_snippet, snippet, dead_ends,
						 CODE_AT + 0x100 },
			       CODE_AT + snippet->at, snippet->is_return, &rule);
		found = describe(snippet->arch, &rule);
		ck_assert_msg(!strcmp(found, snippet->rule), "snippet %zu gives %s, not %s", i,
			      found, snippet->rule);
	}
}
END_TEST

START_TEST(the_reach_of_a_function_takes_in_its_tail_calls)
{
	static const struct snippet functions[] = {
		/* 1: ret; int3; HERE jz 1b; call *%rax; ret */
		SNIPPET(x86_64, false, "\xc3\xcc", "\x74\xfc\xff\xd0\xc3", "-2 4"),
		/* HERE jz 1f; ret; 1: jmp *%rax */
		SNIPPET(x86_64, false, "", "\x74\x01\xc3\xff\xe0", "any"),
		/* A retpoline: HERE call 2f; 1: pause; jmp 1b; 2: mov %rax, (%rsp); ret */
		SNIPPET(x86_64, false, "", "\xe8\x04\0\0\0\xf3\x90\xeb\xfc\x48\x89\x04\x24\xc3",
			"any"),
	};

	for (size_t i = 0; i < G_N_ELEMENTS(functions); i++) {
		const struct snippet *snippet = &functions[i];
		g_autofree char *found = NULL;
		struct xp_rule rule;

		xp_derive_reach((struct xp_text){ snippet->arch, read_snippet, snippet, NULL, 0 },
				CODE_AT + snippet->at, &rule);
		found = g_strdup_printf("%" PRId64 " %" PRId64, rule.reach.first, rule.reach.last);
		ck_assert_str_eq(rule.reach.last == INT64_MAX ? "any" : found, snippet->rule);
	}
}
END_TEST

/* Code without end, in which each branch passes a call, and each call leads to a later one. */
static void read_endless(const void *source, uint64_t address, size_t before, uint8_t *bytes,
			 size_t size)
{
	size_t *const *total = source;

	**total += size;
	for (size_t i = 0; i < size; i++)
		bytes[i] = (uint8_t) "\x74\x05\xe8\x09\0\0\0"[(address - before + i) % 7];
}

START_TEST(the_work_for_one_question_is_bounded)
{
	size_t total = 0, *source = &total;
	struct xp_rule rule;

	xp_derive_rule((struct xp_text){ &xp_arch_x86_64, read_endless, &source, NULL, 0 },
		       UINT64_C(7) * CODE_AT, false, &rule);
	ck_assert_int_eq(rule.kind, XP_RULE_NONE);
	ck_assert_uint_gt(total, 0);
	ck_assert_uint_lt(total, 2 << 20);
}
END_TEST

/* Whether both give the frame from one register. If so, they must agree. */
static bool compare(const struct xp_arch *arch, struct xp_code *code, uint64_t file_off,
		    bool is_return)
{
	struct xp_rule cfi, rule;

	code->ask(code, file_off, is_return ? XP_ASK_RETURN : XP_ASK_EXACT, true, &cfi);
	code->ask(code, file_off, is_return ? XP_ASK_RETURN_DERIVED : XP_ASK_EXACT_DERIVED, true,
		  &rule);
	if (cfi.kind == XP_RULE_PROGRAM)
		xp_program_free(cfi.program);
	if (cfi.kind != XP_RULE_OFFSETS || rule.kind != XP_RULE_DERIVED || rule.derived.entry ||
	    rule.derived.indirect || rule.cfa_reg != cfi.cfa_reg)
		return false;
	ck_assert_msg(rule.cfa_offset == cfi.cfa_offset, "the CFA differs at %#" PRIx64, file_off);
	for (unsigned i = 0; i < cfi.saved_count; i++) {
		uint64_t bit = XP_BIT(cfi.saved.reg[i]);
		int slot = rule.derived.link_slot;

		if (bit & arch->preserved)
			slot = rule.derived
				       .saved[__builtin_popcountll(arch->preserved & (bit - 1))];
		ck_assert_msg(slot >= 0 || slot == cfi.saved.offset[i], "r%d differs at %#" PRIx64,
			      cfi.saved.reg[i], file_off);
	}
	return true;
}

/* At every call of the system's zlib, and at every eighth instruction. */
START_TEST(derived_frames_agree_with_a_compilers_cfi)
{
	Dl_info library;
	XP_AUTO_FD fd = dladdr(zlibVersion(), &library) ? open(library.dli_fname, O_RDONLY) : -1;
	g_autoptr(xp_binary_t) binary = xp_binary_new(fd, ELF_C_READ);
	const struct xp_arch *arch = xp_arch_of_machine(binary->header.e_machine);
	size_t count = 0, asked = 0, agreed = 0;
	struct xp_code *code;
	GElf_Shdr text;

	ck_assert(xp_binary_section(binary, ".text", &text));
	code = xp_file_code_new(fd, (struct xp_binary_origin){ .path = "" },
				xp_runtimes_open_rules);
	for (uint64_t at = 0; at < text.sh_size;) {
		uint8_t bytes[XP_INSTRUCTION_BYTES];
		struct xp_action action = { 0 };
		bool calls;

		xp_binary_read(binary, text.sh_addr + at, 0, bytes, sizeof(bytes));
		arch->action(arch, bytes, &action);
		calls = action.flow == XP_FLOW_CALL;
		if (calls || (!action.pads && ++count % 8 == 0)) {
			asked++;
			agreed += compare(arch, code,
					  text.sh_offset + at + (calls ? action.length : 0), calls);
		}
		at += action.length;
	}
	ck_assert_uint_gt(asked, 1000);
	ck_assert_uint_gt(agreed, asked * 3 / 4);
	xp_file_code_free(code);
}
END_TEST

void add_derive_tests(TCase *tests)
{
	tcase_add_test(tests, a_frame_is_derived_only_where_it_is_certain);
	tcase_add_test(tests, the_reach_of_a_function_takes_in_its_tail_calls);
	tcase_add_test(tests, the_work_for_one_question_is_bounded);
	/* Elsewhere, calls are not followed. */
	if (xp_arch_native() && !xp_arch_native()->callee_pops)
		tcase_add_test(tests, derived_frames_agree_with_a_compilers_cfi);
}
