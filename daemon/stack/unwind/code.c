#include "daemon/stack/unwind/code.h"

#include "daemon/stack/unwind/cfi.h"
#include "daemon/stack/unwind/derive/dead_ends.h"
#include "daemon/stack/unwind/derive/derive.h"
#include "daemon/stack/unwind/derive/shape.h"
#include "daemon/stack/unwind/program.h"
#include "libbinary/binary.h"
#include "libbinary/start_routine.h"

enum {
	ENTRY_STUB_BYTES = 96,	/* the dynamic loader's _start is shorter */
	CLONE_TAIL_BYTES = 8,	/* from clone's system call to its parent's return */
	MAX_SWITCH_BYTES = 640, /* swapcontext() is shorter, also with shadow stacks */
	MAX_TAIL_BYTES = 32,	/* on x86, the return of setcontext() has an FDE of its own */
	SWITCH_TO_TAIL_BYTES = 80,
};

struct file_code {
	struct xp_code base;
	int fd;
	struct xp_binary_origin origin;
	bool opened;
	xp_rule_table_opener *open_table;
	struct xp_rule_table *table;
	struct xp_binary *binary;
	const struct xp_arch *arch;
	struct xp_cfi *cfi;
	GHashTable *dead_ends; /* once a frame has been derived */
};

static void open_code(struct file_code *code)
{
	code->opened = true;
	/* Read, not mapped: its owner can truncate it under us. */
	code->binary = xp_binary_new(code->fd, ELF_C_READ);
	if (!code->binary)
		return;
	code->arch = xp_arch_of_machine(code->binary->header.e_machine);
	code->table = code->arch ? code->open_table(code->binary) : NULL;
	code->cfi = xp_cfi_new(code->binary, &code->origin, code->arch);
}

/* The dynamic loader, whose entry code has no CFI, is the shared object without an .init. */
static bool is_loader_entry(const struct file_code *code, uint64_t elf_vaddr)
{
	const GElf_Ehdr *header = &code->binary->header;
	GElf_Shdr section;

	return header->e_type == ET_DYN && header->e_entry &&
	       elf_vaddr - header->e_entry < ENTRY_STUB_BYTES &&
	       !xp_binary_section(code->binary, ".interp", &section) &&
	       !xp_binary_section(code->binary, ".init", &section);
}

/*
 * Whether an address is in the run of instructions from the entry point to its first call. The
 * entry point of a library may be any function, but none of those sets fp without saving it.
 */
static bool is_in_entry_stub(const struct file_code *code, uint64_t elf_vaddr)
{
	const struct xp_arch *arch = code->arch;
	uint64_t entry = code->binary->header.e_entry, written = 0;
	uint8_t bytes[ENTRY_STUB_BYTES + XP_INSTRUCTION_BYTES];
	bool clears_fp = false;

	if (!entry || elf_vaddr - entry >= ENTRY_STUB_BYTES)
		return false;
	xp_binary_read(code->binary, entry, 0, bytes, sizeof(bytes));
	for (size_t at = 0; at < ENTRY_STUB_BYTES;) {
		struct xp_action next = { 0 };

		arch->action(arch, bytes + at, &next);
		written = next.move_count ? XP_BIT(next.moves->reg) : next.clobbers;
		if (!clears_fp && next.move_count && next.moves->kind == XP_MOVE_STORE)
			break;
		clears_fp |= written == XP_BIT(arch->fp);
		at += next.length;
		if (next.flow != XP_FLOW_ON)
			return clears_fp && elf_vaddr - entry < at;
	}
	return false;
}

/* False, with `rule` unchanged, unless the address is in a routine that starts a stack. */
static bool rule_from_start_routine(struct file_code *code, uint64_t elf_vaddr, bool is_return,
				    struct xp_rule *rule)
{
	struct xp_start_routine routine;

	if (!xp_start_routine_at(code->binary, elf_vaddr, &routine))
		return false;
	if (elf_vaddr - routine.elf_vaddr < routine.shared_size)
		*rule = (struct xp_rule){ .flags = is_return ? 0 : XP_RULE_AFTER_CLONE };
	else
		*rule = (struct xp_rule){ .kind = XP_RULE_ROOT,
					  .flags = is_return ? XP_RULE_UNCALLED : 0 };
	return true;
}

/*
 * No function makes a call with nothing on the stack. A rule that says so is wrong, as glibc's is
 * for __start_context, or is that of the return which ends the function before.
 */
static bool is_frameless(const struct xp_arch *arch, const struct xp_rule *rule)
{
	return rule->kind == XP_RULE_OFFSETS &&
	       (rule->cfa_reg == arch->sp ? rule->cfa_offset <= (int)arch->word_size :
					    !(XP_BIT(rule->cfa_reg) & arch->preserved));
}

/*
 * Once glibc's swapcontext() or setcontext() has begun to replace the registers, its CFI leads to
 * a word that may be no caller. That of swapcontext() says throughout that nothing has changed.
 * That of setcontext() has `turned` to the new context as the first such instruction is reached.
 */
static bool is_switching(struct file_code *code, uint64_t elf_vaddr, const struct xp_fde *fde,
			 const struct xp_rule *rule)
{
	const struct xp_arch *arch = code->arch;
	bool turned = rule->kind != XP_RULE_OFFSETS || rule->cfa_reg != arch->sp;
	uint8_t bytes[MAX_SWITCH_BYTES + XP_INSTRUCTION_BYTES];
	size_t into = elf_vaddr - fde->start, size = fde->end - fde->start;

	if ((rule->kind != XP_RULE_PROGRAM && !is_frameless(arch, rule)) || size > MAX_SWITCH_BYTES)
		return false;
	if (size < MAX_TAIL_BYTES)
		into += SWITCH_TO_TAIL_BYTES;
	xp_binary_read(code->binary, elf_vaddr, into, bytes, into + XP_INSTRUCTION_BYTES);
	for (const char *const *mark = arch->switch_marks; *mark; mark++) {
		size_t length = strlen(*mark);

		if (memmem(bytes, into + (turned ? length : 0), *mark, length))
			return true;
	}
	return false;
}

/* As xp_cfi_rule(), but it knows where glibc's is wrong. */
static bool rule_from_cfi(struct file_code *code, uint64_t elf_vaddr, bool is_return,
			  struct xp_rule *rule)
{
	struct xp_fde fde;

	if (!xp_cfi_rule(code->cfi, elf_vaddr, is_return, &fde, rule))
		return false;
	if (!code->arch || (is_frameless(code->arch, rule) &&
			    rule_from_start_routine(code, elf_vaddr, is_return, rule)))
		return true;
	if (!is_return && is_switching(code, elf_vaddr, &fde, rule)) {
		if (rule->kind == XP_RULE_PROGRAM)
			xp_program_free(rule->program);
		*rule = (struct xp_rule){ .kind = XP_RULE_UNSURE };
	}
	return true;
}

/* glibc ends clone's CFI before the system call, where it would be wrong for the child. */
static bool rule_after_syscall(struct file_code *code, uint64_t elf_vaddr, const uint8_t *pc,
			       struct xp_rule *rule)
{
	const struct xp_arch *arch = code->arch;
	struct xp_fde fde;

	for (unsigned back = 0; back <= CLONE_TAIL_BYTES; back++) {
		if (arch->after_syscall(pc - back) &&
		    xp_cfi_rule(code->cfi, elf_vaddr - back - arch->syscall_size - 1, false, &fde,
				rule)) {
			if (!(rule->flags & XP_RULE_SIGNAL))
				rule->flags |= XP_RULE_AFTER_CLONE;
			return true;
		}
	}
	return false;
}

static void rule_from_instructions(struct file_code *code, uint64_t elf_vaddr, bool is_return,
				   struct xp_rule *rule)
{
	uint8_t bytes[XP_CODE_BEFORE + XP_CODE_AFTER];
	GElf_Shdr header = { 0 };
	const char *section = xp_binary_section_at(code->binary, elf_vaddr, &header);
	const struct xp_code_site site = {
		.pc = bytes + XP_CODE_BEFORE,
		.is_return = is_return,
		.in_plt = xp_section_is_plt(section),
		.at_entry = elf_vaddr == header.sh_addr &&
			    (!strcmp(section, ".init") || !strcmp(section, ".fini")),
	};

	if (elf_vaddr == code->binary->header.e_entry && is_loader_entry(code, elf_vaddr)) {
		rule->kind = XP_RULE_ROOT;
		return;
	}
	if (code->arch && is_in_entry_stub(code, elf_vaddr - is_return)) {
		rule->kind = XP_RULE_ROOT;
		return;
	}
	if (rule_from_start_routine(code, elf_vaddr, is_return, rule))
		return;
	xp_binary_read(code->binary, elf_vaddr, XP_CODE_BEFORE, bytes, sizeof(bytes));
	if (code->arch && (code->arch->recognize(code->arch, &site, rule) ||
			   (!is_return && rule_after_syscall(code, elf_vaddr, site.pc, rule))))
		return;
	if (is_loader_entry(code, elf_vaddr) &&
	    !(code->arch && is_in_entry_stub(code, code->binary->header.e_entry)))
		rule->flags = XP_RULE_NEAR_ENTRY;
}

static bool is_string_instruction(const uint8_t *at)
{
	uint8_t opcode = at[at[1] == 0x48 ? 2 : 1] & ~1;

	return at[0] == 0xf3 && (opcode == 0xa4 || opcode == 0xaa);
}

static void describe_call(struct file_code *code, uint64_t elf_vaddr, struct xp_rule *rule)
{
	uint8_t bytes[XP_CODE_BEFORE + XP_CODE_AFTER];
	uint64_t callee;
	struct xp_fde fde;
	GElf_Shdr header;

	xp_binary_read(code->binary, elf_vaddr - 1, XP_CODE_BEFORE - 1, bytes, sizeof(bytes));
	rule->kind = XP_RULE_CALL;
	rule->call.at_string = is_string_instruction(bytes + XP_CODE_BEFORE);
	rule->call.kind = code->arch->call_before(bytes + XP_CODE_BEFORE, &rule->call.distance);
	if (rule->call.kind != XP_CALL_BARE)
		return;
	callee = elf_vaddr + (uint64_t)rule->call.distance;
	if (xp_section_is_plt(xp_binary_section_at(code->binary, callee, &header)))
		rule->call.kind = XP_CALL_UNKNOWN;
	else if (xp_cfi_find(code->cfi, callee, &fde))
		rule->call.kind = XP_CALL_DESCRIBED;
}

static void read_binary(const void *binary, uint64_t elf_vaddr, size_t before, uint8_t *bytes,
			size_t size)
{
	xp_binary_read(binary, elf_vaddr, before, bytes, size);
}

static uint64_t lowest_writable(const struct xp_binary *binary)
{
	uint64_t lowest = UINT64_MAX;

	for (guint i = 0; i < binary->loads->len; i++) {
		const GElf_Phdr *load = &g_array_index(binary->loads, GElf_Phdr, i);

		if (load->p_flags & PF_W)
			lowest = MIN(lowest, load->p_vaddr);
	}
	return lowest;
}

/* Returns the steps that it took. */
static int follow_instructions(struct file_code *code, uint64_t elf_vaddr, bool is_return,
			       enum xp_question question, struct xp_rule *rule)
{
	struct xp_binary *binary = code->binary;
	struct xp_text text = { code->arch, read_binary, binary, code->dead_ends,
				lowest_writable(binary) };
	struct xp_fde fde;

	if (question == XP_ASK_EXACT_SHAPE || question == XP_ASK_RETURN_SHAPE)
		return xp_shape_rule(code->arch, read_binary, binary, elf_vaddr, is_return, rule);
	if (question == XP_ASK_DEPTH)
		return xp_cfi_find(code->cfi, elf_vaddr - 1, &fde) ?
			       xp_derive_depth(text, fde.start, elf_vaddr, rule) :
			       0;
	if (question == XP_ASK_REACH)
		return xp_derive_reach(text, elf_vaddr, rule);
	if (!code->dead_ends && binary->would_wait) {
		*binary->would_wait = true;
		return 0;
	}
	if (!code->dead_ends)
		text.dead_ends = code->dead_ends = xp_dead_ends_read(code->fd);
	return xp_derive_rule(text, elf_vaddr, is_return, rule);
}

static void find_rule(struct file_code *code, uint64_t file_off, enum xp_question question,
		      struct xp_rule *rule)
{
	/* A call can end its function, so step back into the call itself. */
	unsigned back = question == XP_ASK_RETURN || question == XP_ASK_CALL ||
			question == XP_ASK_RETURN_SHAPE || question == XP_ASK_RETURN_DERIVED;
	uint64_t inside;

	*rule = (struct xp_rule){ .kind = XP_RULE_NONE };
	if (!code->opened)
		open_code(code);
	if (!code->binary || !xp_binary_vaddr(code->binary, file_off - back, &inside))
		return;
	if (xp_question_is_slow(question)) {
		if (code->arch)
			code->base.steps += (uint64_t)follow_instructions(code, inside + back, back,
									  question, rule);
	} else if (question == XP_ASK_CALL) {
		if (code->arch)
			describe_call(code, inside + back, rule);
	} else if (!(code->table && code->table->find(code->table, code->arch, inside, rule)) &&
		   !rule_from_cfi(code, inside + back, back, rule)) {
		rule_from_instructions(code, inside + back, back, rule);
	}
}

static bool ask(struct xp_code *base, uint64_t file_off, enum xp_question question, bool may_wait,
		struct xp_rule *rule)
{
	struct file_code *code = (struct file_code *)base;
	bool would_wait = false;

	if (!may_wait && !code->opened)
		return false;
	if (!may_wait && code->binary)
		code->binary->would_wait = &would_wait;
	find_rule(code, file_off, question, rule);
	if (code->binary)
		code->binary->would_wait = NULL;
	if (would_wait && rule->kind == XP_RULE_PROGRAM)
		xp_program_free(rule->program);
	return !would_wait;
}

struct xp_code *xp_file_code_new(int fd, struct xp_binary_origin origin,
				 xp_rule_table_opener *open_table)
{
	struct file_code code = { { .ask = ask }, fd, origin, .open_table = open_table };

	return g_memdup2(&code, sizeof(code));
}

void xp_file_code_free(void *data)
{
	struct file_code *code = data;

	g_free(code->table);
	g_clear_pointer(&code->dead_ends, g_hash_table_unref);
	xp_cfi_free(code->cfi);
	xp_binary_free(code->binary);
	g_free(code);
}
