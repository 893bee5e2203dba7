#include "daemon/stack/unwind/code.h"

#include <dwarf.h>
#include <stdlib.h>
#include <sys/stat.h>

#include "daemon/stack/unwind/cfi_guard.h"
#include "daemon/stack/unwind/program.h"
#include "daemon/stack/unwind/shape.h"
#include "libbase/file.h"
#include "libbinary/binary.h"

enum {
	MAX_CFI_BYTES = 128 << 20,
	ENTRY_STUB_BYTES = 96, /* the dynamic loader's _start is shorter */
	CLONE_TAIL_BYTES = 8,  /* from clone's system call to its parent's return */
};

struct file_code {
	struct xp_code base;
	int fd;
	bool opened, sought_debug_frame;
	xp_rule_table_opener *open_table;
	struct xp_rule_table *table;
	struct xp_binary *binary;
	const struct xp_arch *arch;
	Dwarf_CFI *eh_frame;
	Elf *whole; /* for that, if no section has it */
	struct xp_cfi_guard eh_guard, debug_guard;

	int debug_fd;
	struct xp_binary *debug_binary;
	Dwarf *dwarf;
	Dwarf_CFI *debug_frame;
};

/* libdw reads these sections whole; or, without them, the rest of the file. */
static bool has_modest_cfi(const struct xp_binary *binary)
{
	GElf_Shdr header;
	struct stat status;

	if (xp_binary_section(binary, ".eh_frame_hdr", &header) && header.sh_size > MAX_CFI_BYTES)
		return false;
	if (xp_binary_section(binary, ".eh_frame", &header))
		return header.sh_size <= MAX_CFI_BYTES;
	return !fstat(binary->fd, &status) && status.st_size <= MAX_CFI_BYTES;
}

/*
 * libdw has libelf read the whole file, and libelf then never frees the sections that it had read
 * before. So this takes a handle that has read none.
 */
static void open_eh_segment(struct file_code *code, const GElf_Phdr *segment)
{
	struct xp_cfi_guard *guard = &code->eh_guard;
	struct xp_cursor header;
	uint64_t frames_vaddr, offset;
	size_t size;
	char *file;

	code->whole = elf_begin(code->fd, ELF_C_READ, NULL);
	file = elf_rawfile(code->whole, &size);
	if (!file || segment->p_offset > size || segment->p_filesz > size - segment->p_offset)
		return;
	header = xp_cursor_over(file + segment->p_offset, segment->p_filesz);
	frames_vaddr = xp_cfi_frames_vaddr(guard->ident, header, segment->p_vaddr);
	offset = frames_vaddr - segment->p_vaddr + segment->p_offset;
	if (offset >= size)
		return;
	guard->frames = (Elf_Data){ .d_buf = file + offset, .d_size = size - offset };
	xp_cfi_guard_index(guard, header, segment->p_vaddr, frames_vaddr);
	code->eh_frame = dwarf_getcfi_elf(code->whole);
}

/*
 * libdw overlooks an index that comes after the frames, as gold and BOLT have it, and then parses
 * them all while the rings fill up. So the two, both still unread, change places in memory.
 */
static void put_index_first(const struct xp_binary *binary)
{
	GElf_Shdr frames, index;
	Elf_Scn *first = xp_binary_section(binary, ".eh_frame", &frames);
	Elf_Scn *second = xp_binary_section(binary, ".eh_frame_hdr", &index);

	if (first && second && elf_ndxscn(first) < elf_ndxscn(second) &&
	    gelf_update_shdr(first, &index))
		gelf_update_shdr(second, &frames);
}

static void open_eh_frame(struct file_code *code)
{
	const struct xp_binary *binary = code->binary;
	struct xp_cfi_guard *guard = &code->eh_guard;
	GElf_Shdr frames, index;
	Elf_Scn *section = xp_binary_section(binary, ".eh_frame", &frames);
	Elf_Scn *index_section = xp_binary_section(binary, ".eh_frame_hdr", &index);
	Elf_Data *data = elf_rawdata(section, NULL), *table = NULL;
	GElf_Phdr segment;

	*guard = (struct xp_cfi_guard){ .ident = binary->header.e_ident, .is_eh = true };
	for (int i = 0; !section && !code->whole && i < binary->header.e_phnum; i++)
		if (gelf_getphdr(binary->elf, i, &segment) && segment.p_type == PT_GNU_EH_FRAME)
			open_eh_segment(code, &segment);
	if (!data || !data->d_buf)
		return;
	guard->frames = *data;
	/* libdw looks no further than the frames. */
	if (index_section && elf_ndxscn(index_section) < elf_ndxscn(section))
		table = elf_rawdata(index_section, NULL);
	if (table && table->d_buf)
		xp_cfi_guard_index(guard, xp_cursor_over(table->d_buf, table->d_size),
				   index.sh_addr, frames.sh_addr);
	else
		xp_cfi_guard_scan(guard);
	code->eh_frame = dwarf_getcfi_elf(binary->elf);
}

static void open_code(struct file_code *code)
{
	code->opened = true;
	/* Read, not mapped: its owner can truncate it under us. */
	code->binary = xp_binary_new(code->fd, ELF_C_READ);
	if (!code->binary)
		return;
	put_index_first(code->binary);
	code->arch = xp_arch_of_machine(code->binary->header.e_machine);
	code->table = code->arch ? code->open_table(code->binary) : NULL;
	if (has_modest_cfi(code->binary))
		open_eh_frame(code);
}

/* libdw loads every debug section when it starts, so hide all the others from it. */
static Dwarf *open_debug_frame(const struct xp_binary *binary, struct xp_cfi_guard *guard)
{
	Dwarf *dwarf;
	Elf_Data *data;
	GElf_Shdr header;
	GElf_Chdr packed;
	Elf_Scn *wanted = xp_binary_section(binary, ".debug_frame", &header);

	if (!wanted)
		wanted = xp_binary_section(binary, ".zdebug_frame", &header);
	if (!wanted || header.sh_size > MAX_CFI_BYTES ||
	    (gelf_getchdr(wanted, &packed) && packed.ch_size > MAX_CFI_BYTES))
		return NULL;
	for (Elf_Scn *section = NULL; (section = elf_nextscn(binary->elf, section));) {
		if (section != wanted && gelf_getshdr(section, &header) &&
		    header.sh_type == SHT_PROGBITS && !(header.sh_flags & SHF_ALLOC)) {
			header.sh_type = SHT_NOBITS;
			gelf_update_shdr(section, &header);
		}
	}
	dwarf = dwarf_begin_elf(binary->elf, DWARF_C_READ, NULL);
	/* By now it is decompressed. */
	data = dwarf ? elf_getdata(wanted, NULL) : NULL;
	if (data && data->d_buf) {
		*guard = (struct xp_cfi_guard){ .ident = binary->header.e_ident, .frames = *data };
		xp_cfi_guard_scan(guard);
	}
	return dwarf;
}

static Dwarf_CFI *debug_frame_of(struct file_code *code)
{
	if (code->sought_debug_frame)
		return code->debug_frame;
	if (code->binary->would_wait) {
		*code->binary->would_wait = true;
		return NULL;
	}
	code->sought_debug_frame = true;
	code->dwarf = open_debug_frame(code->binary, &code->debug_guard);
	if (!code->dwarf) {
		code->debug_fd = xp_binary_open_debug_file(code->binary->build_id);
		if (code->debug_fd >= 0 &&
		    (code->debug_binary = xp_binary_new(code->debug_fd, ELF_C_READ)))
			code->dwarf = open_debug_frame(code->debug_binary, &code->debug_guard);
	}
	code->debug_frame = code->dwarf ? dwarf_getcfi(code->dwarf) : NULL;
	return code->debug_frame;
}

/* To be freed with free(); NULL if no CFI covers the address. */
static Dwarf_Frame *find_frame(struct file_code *code, uint64_t elf_vaddr)
{
	Dwarf_Frame *frame;

	if (xp_cfi_guard_allows(&code->eh_guard, elf_vaddr) &&
	    !dwarf_cfi_addrframe(code->eh_frame, elf_vaddr, &frame))
		return frame;
	if (debug_frame_of(code) && xp_cfi_guard_allows(&code->debug_guard, elf_vaddr) &&
	    !dwarf_cfi_addrframe(code->debug_frame, elf_vaddr, &frame))
		return frame;
	return NULL;
}

static bool has_cfi(struct file_code *code, uint64_t elf_vaddr)
{
	Dwarf_Frame *frame = find_frame(code, elf_vaddr);
	bool found = frame;

	free(frame);
	return found;
}

static bool is_root(Dwarf_Frame *frame)
{
	int link = dwarf_frame_info(frame, NULL, NULL, NULL);
	Dwarf_Op *ops, room[3];
	size_t count;

	return !dwarf_frame_register(frame, link, room, &ops, &count) && !count && ops == room;
}

/* False if the frame needs more than XP_RULE_OFFSETS can say. */
static bool to_offsets(const struct xp_arch *arch, Dwarf_Frame *frame, struct xp_rule *rule)
{
	Dwarf_Op *ops, room[3];
	size_t count;

	if (dwarf_frame_cfa(frame, &ops, &count) || count != 1 || ops->atom != DW_OP_bregx ||
	    ops->number >= arch->reg_count || (int64_t)ops->number2 != (int32_t)ops->number2)
		return false;
	*rule = (struct xp_rule){ .kind = XP_RULE_OFFSETS,
				  .cfa_reg = (uint8_t)ops->number,
				  .cfa_offset = (int32_t)ops->number2 };
	for (uint64_t left = arch->preserved | XP_BIT(arch->link); left; left &= left - 1) {
		int reg = __builtin_ctzll(left);
		int64_t offset;

		if (dwarf_frame_register(frame, reg, room, &ops, &count))
			return false;
		/* "Undefined" counts as unchanged too: it is libdw's default for some registers. */
		if (!count)
			continue;
		if (count > 2 || ops[0].atom != DW_OP_call_frame_cfa ||
		    (count == 2 && ops[1].atom != DW_OP_plus_uconst))
			return false;
		offset = count == 2 ? (int64_t)ops[1].number : 0;
		if (offset != (int16_t)offset)
			return false;
		xp_rule_save(rule, (unsigned)reg, (int)offset);
	}
	/* The stack pointer is the CFA, unless a frame such as longjmp's says otherwise. */
	return !dwarf_frame_register(frame, (int)arch->sp, room, &ops, &count) &&
	       (!count || (count == 2 && ops[1].atom == DW_OP_stack_value));
}

/* The frame of the call that returns to an address, or of the signal trampoline that is there. */
static Dwarf_Frame *find_calling_frame(struct file_code *code, uint64_t return_vaddr)
{
	Dwarf_Frame *frame = find_frame(code, return_vaddr - 1), *next;
	Dwarf_Addr end = return_vaddr;
	bool signal = false;

	/* A trampoline's CFI should start a byte early for this lookup; not every one does. */
	dwarf_frame_info(frame, NULL, &end, NULL);
	next = end == return_vaddr ? find_frame(code, return_vaddr) : NULL;
	dwarf_frame_info(next, NULL, NULL, &signal);
	free(signal ? frame : next);
	return signal ? next : frame;
}

static bool is_linked(const struct xp_arch *arch, Dwarf_Frame *frame)
{
	Dwarf_Op *ops, room[3];
	size_t count;

	if (!dwarf_frame_cfa(frame, &ops, &count) && count == 1 && ops->atom == DW_OP_bregx &&
	    ops->number == arch->fp)
		return true;
	if (dwarf_frame_register(frame, (int)arch->fp, room, &ops, &count) || !count)
		return false;
	/* On aarch64 the CFA is based on sp even so, and only the saved register shows it. */
	if (arch->link != arch->pc)
		return true;
	/* A frame that realigns the stack says that the register is saved where it points. */
	return ops[count - 1].atom == DW_OP_breg0 + arch->fp;
}

/* Takes over `frame`. False if that is NULL. */
static bool rule_from_frame(const struct file_code *code, Dwarf_Frame *frame, struct xp_rule *rule)
{
	bool signal = false;
	int link;

	if (!frame)
		return false;
	link = dwarf_frame_info(frame, NULL, NULL, &signal);
	if (is_root(frame)) {
		*rule = (struct xp_rule){ .kind = XP_RULE_ROOT };
	} else if (!code->arch) {
		*rule = (struct xp_rule){ .kind = XP_RULE_NONE };
	} else if (signal || link != (int)code->arch->link ||
		   !to_offsets(code->arch, frame, rule)) {
		*rule = (struct xp_rule){ .program = xp_program_new(code->arch, frame) };
		rule->kind = rule->program ? XP_RULE_PROGRAM : XP_RULE_NONE;
		rule->flags = signal ? XP_RULE_SIGNAL : 0;
	}
	if (code->arch && !signal && is_linked(code->arch, frame))
		rule->flags |= XP_RULE_LINKED;
	free(frame);
	return true;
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

/* glibc ends clone's CFI before the system call, where it would be wrong for the child. */
static bool rule_after_syscall(struct file_code *code, uint64_t elf_vaddr, const uint8_t *pc,
			       struct xp_rule *rule)
{
	const struct xp_arch *arch = code->arch;

	for (unsigned back = 0; back <= CLONE_TAIL_BYTES; back++) {
		if (arch->after_syscall(pc - back) &&
		    rule_from_frame(code,
				    find_frame(code, elf_vaddr - back - arch->syscall_size - 1),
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
	xp_binary_read(code->binary, elf_vaddr, XP_CODE_BEFORE, bytes, sizeof(bytes));
	if (code->arch && (code->arch->recognize(code->arch, &site, rule) ||
			   (!is_return && rule_after_syscall(code, elf_vaddr, site.pc, rule))))
		return;
	if (is_loader_entry(code, elf_vaddr))
		rule->flags = XP_RULE_NEAR_ENTRY;
}

static void describe_call(struct file_code *code, uint64_t elf_vaddr, struct xp_rule *rule)
{
	uint8_t bytes[XP_CODE_BEFORE + XP_CODE_AFTER];
	uint64_t callee;
	GElf_Shdr header;

	xp_binary_read(code->binary, elf_vaddr - 1, XP_CODE_BEFORE - 1, bytes, sizeof(bytes));
	rule->kind = XP_RULE_CALL;
	rule->call.kind = code->arch->call_before(bytes + XP_CODE_BEFORE, &rule->call.distance);
	if (rule->call.kind != XP_CALL_BARE)
		return;
	callee = elf_vaddr + (uint64_t)rule->call.distance;
	if (xp_section_is_plt(xp_binary_section_at(code->binary, callee, &header)))
		rule->call.kind = XP_CALL_UNKNOWN;
	else if (has_cfi(code, callee))
		rule->call.kind = XP_CALL_DESCRIBED;
}

static void read_binary(const void *binary, uint64_t elf_vaddr, size_t before, uint8_t *bytes,
			size_t size)
{
	xp_binary_read(binary, elf_vaddr, before, bytes, size);
}

static void find_rule(struct file_code *code, uint64_t file_off, enum xp_question question,
		      struct xp_rule *rule)
{
	/* A call can end its function, so step back into the call itself. */
	unsigned back = question != XP_ASK_EXACT && question != XP_ASK_EXACT_SHAPE;
	bool of_shape = question == XP_ASK_EXACT_SHAPE || question == XP_ASK_RETURN_SHAPE;
	uint64_t inside;

	*rule = (struct xp_rule){ .kind = XP_RULE_NONE };
	if (!code->opened)
		open_code(code);
	if (!code->binary || !xp_binary_vaddr(code->binary, file_off - back, &inside))
		return;
	if (of_shape) {
		if (code->arch)
			xp_shape_rule(code->arch, read_binary, code->binary, inside + back, back,
				      rule);
	} else if (question == XP_ASK_CALL) {
		if (code->arch)
			describe_call(code, inside + back, rule);
	} else if (!(code->table && code->table->find(code->table, code->arch, inside, rule)) &&
		   !rule_from_frame(code,
				    back ? find_calling_frame(code, inside + 1) :
					   find_frame(code, inside),
				    rule)) {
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

struct xp_code *xp_file_code_new(int fd, xp_rule_table_opener *open_table)
{
	struct file_code code = { { ask }, fd, .open_table = open_table, .debug_fd = -1 };

	return g_memdup2(&code, sizeof(code));
}

void xp_file_code_free(void *data)
{
	struct file_code *code = data;

	g_free(code->table);
	dwarf_end(code->dwarf);
	xp_binary_free(code->debug_binary);
	xp_close(&code->debug_fd);
	dwarf_cfi_end(code->eh_frame);
	elf_end(code->whole);
	xp_binary_free(code->binary);
	g_free(code);
}
