#include "daemon/stack/unwind/cfi_guard.h"

#include <dwarf.h>
#include <elfutils/libdw.h>

enum {
	MAX_REGISTER = 1 << 14,
	MAX_STATES = 256,
	HEADER_BYTES = 12,
	ENTRY_BYTES = 8
};

/* r a register, n another LEB128, b a block, a an address; a digit, so many bytes. */
static const char *const operands[DW_CFA_advance_loc] = {
	[DW_CFA_nop] = "",
	[DW_CFA_set_loc] = "a",
	[DW_CFA_advance_loc1] = "1",
	[DW_CFA_advance_loc2] = "2",
	[DW_CFA_advance_loc4] = "4",
	[DW_CFA_offset_extended] = "rn",
	[DW_CFA_restore_extended] = "r",
	[DW_CFA_undefined] = "r",
	[DW_CFA_same_value] = "r",
	[DW_CFA_register] = "rn",
	[DW_CFA_remember_state] = "",
	[DW_CFA_restore_state] = "",
	[DW_CFA_def_cfa] = "nn",
	[DW_CFA_def_cfa_register] = "n",
	[DW_CFA_def_cfa_offset] = "n",
	[DW_CFA_def_cfa_expression] = "b",
	[DW_CFA_expression] = "rb",
	[DW_CFA_offset_extended_sf] = "rn",
	[DW_CFA_def_cfa_sf] = "nn",
	[DW_CFA_def_cfa_offset_sf] = "n",
	[DW_CFA_val_offset] = "rn",
	[DW_CFA_val_offset_sf] = "rn",
	[DW_CFA_val_expression] = "rb",
	[DW_CFA_MIPS_advance_loc8] = "8",
	[DW_CFA_GNU_window_save] = "",
	[DW_CFA_GNU_args_size] = "n",
	[DW_CFA_GNU_negative_offset_extended] = "rn",
};

static void skip_address(const struct xp_cfi_guard *guard, struct xp_cursor *cur, uint8_t encoding)
{
	unsigned form = encoding & 7;

	cur->failed |= form > DW_EH_PE_udata8 || (encoding & 0x70) == DW_EH_PE_aligned;
	if (form == DW_EH_PE_uleb128)
		xp_cursor_uleb(cur);
	else if (form == DW_EH_PE_absptr)
		xp_cursor_take(cur, guard->ident[EI_CLASS] == ELFCLASS32 ? 4 : 8);
	else
		xp_cursor_take(cur, 1U << (form - 1));
}

static bool is_modest_program(const struct xp_cfi_guard *guard, struct xp_cursor cur,
			      uint8_t encoding)
{
	for (int states = 0; xp_cursor_left(&cur) && !cur.failed;) {
		uint8_t op = xp_cursor_u8(&cur);
		const char *kind = op < DW_CFA_advance_loc	? operands[op] :
				   (op & 0xc0) == DW_CFA_offset ? "n" :
								  "";

		/* libdw goes no further either. */
		if (!kind)
			break;
		states += (op == DW_CFA_remember_state) - (op == DW_CFA_restore_state);
		cur.failed |= states > MAX_STATES;
		for (; *kind; kind++) {
			if (*kind == 'r')
				xp_cursor_below(&cur, MAX_REGISTER);
			else if (*kind == 'n')
				xp_cursor_uleb(&cur);
			else if (*kind == 'a')
				skip_address(guard, &cur, encoding);
			else
				xp_cursor_take(&cur, *kind == 'b' ? xp_cursor_uleb(&cur) :
								    (uint64_t)(*kind - '0'));
		}
	}
	return !cur.failed;
}

static bool find_encoding(const struct xp_cfi_guard *guard, const Dwarf_CIE *cie, uint8_t *encoding)
{
	struct xp_cursor cur = xp_cursor_over(cie->augmentation_data, cie->augmentation_data_size);

	*encoding = DW_EH_PE_absptr;
	for (const char *letter = cie->augmentation; *letter && strchr("zSLRP", *letter); letter++)
		if (*letter == 'R')
			*encoding = xp_cursor_u8(&cur);
		else if (*letter == 'L')
			xp_cursor_u8(&cur);
		else if (*letter == 'P')
			skip_address(guard, &cur, xp_cursor_u8(&cur));
	return !cur.failed;
}

static int read_entry(const struct xp_cfi_guard *guard, Dwarf_Off offset, Dwarf_Off *next,
		      Dwarf_CFI_Entry *entry)
{
	if (offset >= guard->frames.d_size)
		return 1;
	return dwarf_next_cfi(guard->ident, (Elf_Data *)&guard->frames, guard->is_eh, offset, next,
			      entry);
}

/* What libdw cannot read either does no harm. */
static bool is_modest_fde(const struct xp_cfi_guard *guard, const Dwarf_FDE *fde)
{
	struct xp_cursor cur = { fde->start, fde->end, false };
	Dwarf_CFI_Entry entry;
	const Dwarf_CIE *cie = &entry.cie;
	Dwarf_Off next;
	uint8_t encoding;

	if (read_entry(guard, fde->CIE_pointer, &next, &entry) || !dwarf_cfi_cie_p(&entry))
		return true;
	if (fde->start > fde->end || cie->initial_instructions > cie->initial_instructions_end ||
	    !find_encoding(guard, cie, &encoding))
		return false;
	skip_address(guard, &cur, encoding);
	skip_address(guard, &cur, encoding & 0xf);
	xp_cursor_take(&cur, *cie->augmentation == 'z' ? xp_cursor_uleb(&cur) :
							 cie->fde_augmentation_data_size);
	return is_modest_program(guard, cur, encoding) &&
	       is_modest_program(guard,
				 (struct xp_cursor){ cie->initial_instructions,
						     cie->initial_instructions_end, false },
				 encoding);
}

void xp_cfi_guard_scan(struct xp_cfi_guard *guard)
{
	Dwarf_CFI_Entry entry;

	guard->sound = true;
	/* libdw steps over an entry that is damaged but has a length. */
	for (Dwarf_Off at = 0, next = 0; guard->sound; at = next) {
		int result = read_entry(guard, at, &next, &entry);

		if (!result && !dwarf_cfi_cie_p(&entry))
			guard->sound = is_modest_fde(guard, &entry.fde);
		if (result > 0 || next <= at)
			break;
	}
}

static uint64_t signed_at(const unsigned char *ident, const uint8_t *at)
{
	struct xp_cursor cur = xp_cursor_over(at, 4);

	return (uint64_t)(int32_t)xp_cursor_fixed(&cur, 4, ident[EI_DATA] == ELFDATA2MSB);
}

uint64_t xp_cfi_frames_vaddr(const unsigned char *ident, struct xp_cursor header,
			     uint64_t header_vaddr)
{
	return xp_cursor_left(&header) < 8 ? 0 : header_vaddr + 4 + signed_at(ident, header.at + 4);
}

/* Linkers write only these two forms, with a table and without. */
void xp_cfi_guard_index(struct xp_cfi_guard *guard, struct xp_cursor header, uint64_t header_vaddr,
			uint64_t frames_vaddr)
{
	size_t size = xp_cursor_left(&header);

	if (size < 8 || xp_cfi_frames_vaddr(guard->ident, header, header_vaddr) != frames_vaddr)
		return;
	if (!memcmp(header.at, "\1\x1b\xff\xff", 4))
		xp_cfi_guard_scan(guard);
	if (size < HEADER_BYTES || memcmp(header.at, "\1\x1b\3\x3b", 4) != 0)
		return;
	guard->table = header.at + HEADER_BYTES;
	guard->count = signed_at(guard->ident, header.at + 8);
	guard->header_vaddr = header_vaddr;
	guard->frames_vaddr = frames_vaddr;
	guard->sound = guard->count && guard->count <= (size - HEADER_BYTES) / ENTRY_BYTES;
}

/* Column 0 is where a function starts, and 1 its FDE. */
static uint64_t cell(const struct xp_cfi_guard *guard, uint64_t row, size_t column)
{
	return guard->header_vaddr +
	       signed_at(guard->ident, guard->table + row * ENTRY_BYTES + 4 * column);
}

/* It probes the rows that libdw will, so that the two agree on a table that is not sorted. */
bool xp_cfi_guard_allows(const struct xp_cfi_guard *guard, uint64_t elf_vaddr)
{
	Dwarf_CFI_Entry entry;
	Dwarf_Off next;

	if (!guard->sound || !guard->table)
		return guard->sound;
	for (uint64_t low = 0, high = guard->count; low < high;) {
		uint64_t row = (low + high) / 2;

		if (elf_vaddr < cell(guard, row, 0))
			high = row;
		else if (row + 1 < guard->count && elf_vaddr >= cell(guard, row + 1, 0))
			low = row + 1;
		else
			return !read_entry(guard, cell(guard, row, 1) - guard->frames_vaddr, &next,
					   &entry) &&
			       !dwarf_cfi_cie_p(&entry) && is_modest_fde(guard, &entry.fde);
	}
	return false;
}
