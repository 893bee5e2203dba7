#include "daemon/stack/unwind/cfi.h"

#include <dwarf.h>
#include <stdlib.h>
#include <sys/stat.h>

#include "daemon/stack/unwind/cfi_guard.h"
#include "daemon/stack/unwind/program.h"
#include "libbase/file.h"

enum {
	MAX_CFI_BYTES = 128 << 20
};

struct xp_cfi {
	const struct xp_binary *binary;
	const struct xp_arch *arch;
	bool sought_debug_frame;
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
static void open_eh_segment(struct xp_cfi *cfi, const GElf_Phdr *segment)
{
	struct xp_cfi_guard *guard = &cfi->eh_guard;
	struct xp_cursor header;
	uint64_t frames_vaddr, offset;
	size_t size;
	char *file;

	cfi->whole = elf_begin(cfi->binary->fd, ELF_C_READ, NULL);
	file = elf_rawfile(cfi->whole, &size);
	if (!file || segment->p_offset > size || segment->p_filesz > size - segment->p_offset)
		return;
	header = xp_cursor_over(file + segment->p_offset, segment->p_filesz);
	frames_vaddr = xp_cfi_frames_vaddr(guard->ident, header, segment->p_vaddr);
	offset = frames_vaddr - segment->p_vaddr + segment->p_offset;
	if (offset >= size)
		return;
	guard->frames = (Elf_Data){ .d_buf = file + offset, .d_size = size - offset };
	xp_cfi_guard_index(guard, header, segment->p_vaddr, frames_vaddr);
	cfi->eh_frame = dwarf_getcfi_elf(cfi->whole);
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

static void open_eh_frame(struct xp_cfi *cfi)
{
	const struct xp_binary *binary = cfi->binary;
	struct xp_cfi_guard *guard = &cfi->eh_guard;
	GElf_Shdr frames, index;
	Elf_Scn *section = xp_binary_section(binary, ".eh_frame", &frames);
	Elf_Scn *index_section = xp_binary_section(binary, ".eh_frame_hdr", &index);
	Elf_Data *data = elf_rawdata(section, NULL), *table = NULL;
	GElf_Phdr segment;

	*guard = (struct xp_cfi_guard){ .ident = binary->header.e_ident, .is_eh = true };
	for (int i = 0; !section && !cfi->whole && i < binary->header.e_phnum; i++)
		if (gelf_getphdr(binary->elf, i, &segment) && segment.p_type == PT_GNU_EH_FRAME)
			open_eh_segment(cfi, &segment);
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
	cfi->eh_frame = dwarf_getcfi_elf(binary->elf);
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

static Dwarf_CFI *debug_frame_of(struct xp_cfi *cfi)
{
	if (cfi->sought_debug_frame)
		return cfi->debug_frame;
	if (cfi->binary->would_wait) {
		*cfi->binary->would_wait = true;
		return NULL;
	}
	cfi->sought_debug_frame = true;
	cfi->dwarf = open_debug_frame(cfi->binary, &cfi->debug_guard);
	if (!cfi->dwarf) {
		cfi->debug_fd = xp_binary_open_debug_file(cfi->binary->build_id);
		if (cfi->debug_fd >= 0 &&
		    (cfi->debug_binary = xp_binary_new(cfi->debug_fd, ELF_C_READ)))
			cfi->dwarf = open_debug_frame(cfi->debug_binary, &cfi->debug_guard);
	}
	cfi->debug_frame = cfi->dwarf ? dwarf_getcfi(cfi->dwarf) : NULL;
	return cfi->debug_frame;
}

/* To be freed with free(); NULL if no CFI covers the address. */
static Dwarf_Frame *find_frame(struct xp_cfi *cfi, uint64_t elf_vaddr)
{
	Dwarf_Frame *frame;

	if (xp_cfi_guard_allows(&cfi->eh_guard, elf_vaddr) &&
	    !dwarf_cfi_addrframe(cfi->eh_frame, elf_vaddr, &frame))
		return frame;
	if (debug_frame_of(cfi) && xp_cfi_guard_allows(&cfi->debug_guard, elf_vaddr) &&
	    !dwarf_cfi_addrframe(cfi->debug_frame, elf_vaddr, &frame))
		return frame;
	return NULL;
}

bool xp_cfi_covers(struct xp_cfi *cfi, uint64_t elf_vaddr)
{
	Dwarf_Frame *frame = find_frame(cfi, elf_vaddr);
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
static Dwarf_Frame *find_calling_frame(struct xp_cfi *cfi, uint64_t return_vaddr)
{
	Dwarf_Frame *frame = find_frame(cfi, return_vaddr - 1), *next;
	Dwarf_Addr end = return_vaddr;
	bool signal = false;

	/* A trampoline's CFI should start a byte early for this lookup; not every one does. */
	dwarf_frame_info(frame, NULL, &end, NULL);
	next = end == return_vaddr ? find_frame(cfi, return_vaddr) : NULL;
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
static bool rule_from_frame(const struct xp_cfi *cfi, Dwarf_Frame *frame, struct xp_rule *rule)
{
	bool signal = false;
	int link;

	if (!frame)
		return false;
	link = dwarf_frame_info(frame, NULL, NULL, &signal);
	if (is_root(frame)) {
		*rule = (struct xp_rule){ .kind = XP_RULE_ROOT };
	} else if (!cfi->arch) {
		*rule = (struct xp_rule){ .kind = XP_RULE_NONE };
	} else if (signal || link != (int)cfi->arch->link || !to_offsets(cfi->arch, frame, rule)) {
		*rule = (struct xp_rule){ .program = xp_program_new(cfi->arch, frame) };
		rule->kind = rule->program ? XP_RULE_PROGRAM : XP_RULE_NONE;
		rule->flags = signal ? XP_RULE_SIGNAL : 0;
	}
	if (cfi->arch && !signal && is_linked(cfi->arch, frame))
		rule->flags |= XP_RULE_LINKED;
	free(frame);
	return true;
}

bool xp_cfi_rule(struct xp_cfi *cfi, uint64_t elf_vaddr, bool is_return, struct xp_rule *rule)
{
	return rule_from_frame(
		cfi, is_return ? find_calling_frame(cfi, elf_vaddr) : find_frame(cfi, elf_vaddr),
		rule);
}

struct xp_cfi *xp_cfi_new(const struct xp_binary *binary, const struct xp_arch *arch)
{
	struct xp_cfi *cfi = g_new(struct xp_cfi, 1);

	*cfi = (struct xp_cfi){ .binary = binary, .arch = arch, .debug_fd = -1 };
	put_index_first(binary);
	if (has_modest_cfi(binary))
		open_eh_frame(cfi);
	return cfi;
}

void xp_cfi_free(struct xp_cfi *cfi)
{
	if (!cfi)
		return;
	dwarf_end(cfi->dwarf);
	xp_binary_free(cfi->debug_binary);
	xp_close(&cfi->debug_fd);
	dwarf_cfi_end(cfi->eh_frame);
	elf_end(cfi->whole);
	g_free(cfi);
}
