#include "report/symbols/plt.h"

#include <string.h>

#include "libbase/cursor.h"

enum {
	STUB_BYTES = 16,
	AARCH64_STUB_BYTES = 24, /* at most, with branch protection */
	X86_ALIGNMENT = 8
};

#define AARCH64_BTI "\x5f\x24\x03\xd5"

static const char whole_plt[] = "[plt]";

static bool skip(struct xp_cursor *code, const char *opcode, size_t operand_bytes)
{
	size_t length = strlen(opcode);

	return xp_cursor_left(code) >= length && !memcmp(code->at, opcode, length) &&
	       xp_cursor_take(code, length + operand_bytes);
}

/* What %ebx holds: the start of .got.plt, except that mold's PLT header shows another base. */
static uint64_t i386_base(const struct xp_binary *binary)
{
	GElf_Shdr plt, got = { 0 };
	uint8_t header[STUB_BYTES] = { 0 };
	struct xp_cursor code = xp_cursor_over(header, sizeof(header));

	if (!xp_binary_section(binary, ".plt", &plt) ||
	    !xp_binary_section(binary, ".got.plt", &got))
		return xp_binary_section(binary, ".got", &got) ? got.sh_addr : 0;
	xp_binary_read(binary, plt.sh_addr, 0, header, sizeof(header));
	skip(&code, "\xf3\x0f\x1e", 1);
	/* push %ecx; lea .got.plt+4(%ebx), %ecx */
	return skip(&code, "\x51\x8d\x8b", 0) ? got.sh_addr + 4 - xp_cursor_le32(&code) :
						got.sh_addr;
}

/* [endbr] [mov $index, scratch] [bnd] jmp *slot */
static uint64_t x86_slot(const struct xp_binary *binary, uint64_t start, struct xp_cursor code)
{
	const uint8_t *first = code.at;
	uint32_t operand;

	skip(&code, "\xf3\x0f\x1e", 1);
	if (!skip(&code, "\x41\xbb", 4))
		skip(&code, "\xb9", 4);
	skip(&code, "\xf2", 0);
	if (skip(&code, "\xff\xa3", 0)) /* from %ebx */
		return (uint32_t)(i386_base(binary) + xp_cursor_le32(&code));
	if (!skip(&code, "\xff\x25", 0))
		return 0;
	operand = xp_cursor_le32(&code);
	if (binary->header.e_machine == EM_386)
		return operand;
	return start + (uint64_t)(code.at - first) + (uint64_t)(int64_t)(int32_t)operand;
}

/* [bti c;] adrp x16, page; ldr x17, [x16, #offset] */
static uint64_t aarch64_slot(uint64_t start, struct xp_cursor code)
{
	uint64_t pc = start + (skip(&code, AARCH64_BTI, 0) ? 4 : 0);
	uint32_t adrp = xp_cursor_le32(&code), ldr = xp_cursor_le32(&code);
	int32_t pages = (int32_t)((adrp >> 5 & 0x7ffff) << 13 | (adrp >> 29 & 3) << 11) / (1 << 11);

	if ((adrp & 0x9f00001f) != 0x90000010 || (ldr & 0xffc003ff) != 0xf9400211)
		return 0;
	return (pc & ~0xfffULL) + (uint64_t)((int64_t)pages * 4096) +
	       (uint64_t)(ldr >> 10 & 0xfff) * 8;
}

/* Looks back from `address` for the start of its stub. Returns that stub's GOT entry, or 0. */
static uint64_t find_stub(const struct xp_binary *binary, const GElf_Shdr *section,
			  uint64_t address, uint64_t *start)
{
	unsigned machine = binary->header.e_machine;
	uint64_t step = machine == EM_AARCH64 ? 4 : X86_ALIGNMENT,
		 into = address - section->sh_addr;
	uint64_t reach = machine == EM_AARCH64 ? AARCH64_STUB_BYTES : STUB_BYTES;
	uint8_t bytes[STUB_BYTES] = { 0 };
	const struct xp_cursor code = xp_cursor_over(bytes, sizeof(bytes));

	for (uint64_t back = into % step; back <= into && back < reach; back += step) {
		uint64_t slot = 0;

		*start = address - back;
		xp_binary_read(binary, *start, 0, bytes, sizeof(bytes));
		if (machine == EM_AARCH64)
			slot = aarch64_slot(*start, code);
		else if (machine == EM_X86_64 || machine == EM_386)
			slot = x86_slot(binary, *start, code);
		if (!slot)
			continue;
		xp_binary_read(binary, *start, 4, bytes, 4);
		*start -= machine == EM_AARCH64 && !memcmp(bytes, AARCH64_BTI, 4) ? 4 : 0;
		return slot;
	}
	return 0;
}

/* The plainest name of the indirect function whose resolver is at `resolver`. */
static const char *indirect_name(const struct xp_binary *binary, uint32_t table, uint64_t resolver)
{
	GElf_Shdr header;
	Elf_Scn *section = binary ? xp_binary_section_of_type(binary, table, &header) : NULL;
	Elf_Data *symbols = section ? elf_getdata(section, NULL) : NULL;
	const char *best = NULL, *name;
	uint32_t best_rank = UINT32_MAX;
	GElf_Sym symbol;

	for (int i = 1; symbols && gelf_getsym(symbols, i, &symbol); i++) {
		if (symbol.st_value != resolver || GELF_ST_TYPE(symbol.st_info) != STT_GNU_IFUNC ||
		    !(name = elf_strptr(binary->elf, header.sh_link, symbol.st_name)))
			continue;
		if (xp_alias_rank(name, GELF_ST_BIND(symbol.st_info), false) < best_rank) {
			best_rank = xp_alias_rank(name, GELF_ST_BIND(symbol.st_info), false);
			best = name;
		}
	}
	return best;
}

static const char *target_of(const struct xp_binary *binary, const struct xp_binary *debug_file,
			     const GElf_Shdr *table, const GElf_Rela *relocation)
{
	Elf_Scn *symbols = elf_getscn(binary->elf, table->sh_link);
	uint64_t resolver = (uint64_t)relocation->r_addend;
	const char *name;
	GElf_Shdr header;
	GElf_Sym symbol;
	uint32_t word;

	if (GELF_R_SYM(relocation->r_info))
		return gelf_getshdr(symbols, &header) &&
				       gelf_getsym(elf_getdata(symbols, NULL),
						   (int)GELF_R_SYM(relocation->r_info), &symbol) ?
			       elf_strptr(binary->elf, header.sh_link, symbol.st_name) :
			       NULL;
	if (table->sh_type == SHT_REL) { /* the addend is in the slot */
		xp_binary_read(binary, relocation->r_offset, 0, (uint8_t *)&word, sizeof(word));
		resolver = le32toh(word);
	}
	if ((name = indirect_name(binary, SHT_DYNSYM, resolver)) ||
	    (name = indirect_name(binary, SHT_SYMTAB, resolver)))
		return name;
	return indirect_name(debug_file, SHT_SYMTAB, resolver);
}

static bool get_relocation(Elf_Data *data, uint32_t type, int index, GElf_Rela *relocation)
{
	GElf_Rel plain;

	if (type == SHT_RELA)
		return gelf_getrela(data, index, relocation);
	if (!gelf_getrel(data, index, &plain))
		return false;
	*relocation = (GElf_Rela){ plain.r_offset, plain.r_info, 0 };
	return true;
}

/* From the last section: the PLT's own small table follows the large one. */
static void find_targets(const struct xp_binary *binary, const struct xp_binary *debug_file,
			 GHashTable *slots)
{
	guint left = g_hash_table_size(slots);
	size_t index = 0;

	elf_getshdrnum(binary->elf, &index);
	while (left && index-- > 1) {
		Elf_Scn *section = elf_getscn(binary->elf, index);
		GElf_Rela relocation;
		GElf_Shdr table;
		Elf_Data *data;

		if (!gelf_getshdr(section, &table) || !(table.sh_flags & SHF_ALLOC) ||
		    (table.sh_type != SHT_RELA && table.sh_type != SHT_REL) ||
		    !(data = elf_getdata(section, NULL)))
			continue;
		for (int i = 0; left && get_relocation(data, table.sh_type, i, &relocation); i++) {
			struct xp_got_slot *slot = g_hash_table_lookup(slots, &relocation.r_offset);

			if (slot && !slot->symbol) {
				slot->symbol = target_of(binary, debug_file, &table, &relocation);
				slot->target = GELF_R_SYM(relocation.r_info) ?
						       0 :
						       (uint64_t)relocation.r_addend;
				left--;
			}
		}
	}
}

void xp_plt_read_slots(const struct xp_binary *binary, const struct xp_binary *debug_file,
		       struct xp_got_slot *slots, size_t count)
{
	/* One slot for each address, which is its first member. */
	g_autoptr(GHashTable) distinct = g_hash_table_new(g_int64_hash, g_int64_equal);

	for (size_t i = 0; i < count; i++)
		if (slots[i].address)
			g_hash_table_add(distinct, &slots[i]);
	find_targets(binary, debug_file, distinct);
	for (size_t i = 0; i < count; i++)
		if (slots[i].address)
			slots[i] = *(struct xp_got_slot *)g_hash_table_lookup(distinct, &slots[i]);
}

static void offer_stub(const char *symbol, uint64_t start, uint64_t end, GStringChunk *strings,
		       struct xp_matches *matches)
{
	g_autofree char *name = g_strdup_printf("%.*s@plt", (int)strcspn(symbol, "@"), symbol);
	const char *kept = g_string_chunk_insert_const(strings, name);

	xp_matches_offer(matches, (struct xp_range){ start, end - start, .name = kept });
}

void xp_plt_offer(const struct xp_binary *binary, const struct xp_binary *debug_file,
		  GStringChunk *strings, struct xp_matches *matches)
{
	g_autofree struct xp_got_slot *slots = g_new0(struct xp_got_slot, matches->count);
	g_autofree uint64_t *starts = g_new0(uint64_t, matches->count);
	GElf_Shdr section = { 0 };
	bool in_plt = false;

	for (size_t i = 0; i < matches->count; i++) {
		uint64_t address = matches->addresses[i];

		if (xp_matches_holding(matches, i)->found &&
		    xp_matches_holding(matches, i)->name != whole_plt)
			continue;
		if (!(section.sh_flags & SHF_EXECINSTR) ||
		    address - section.sh_addr >= section.sh_size) {
			in_plt = xp_section_is_plt(xp_binary_section_at(binary, address, &section));
			if (in_plt)
				xp_matches_offer(matches, (struct xp_range){
								  section.sh_addr, section.sh_size,
								  whole_plt, .rank = UINT32_MAX });
		}
		if (in_plt)
			slots[i].address = find_stub(binary, &section, address, &starts[i]);
	}
	xp_plt_read_slots(binary, debug_file, slots, matches->count);
	for (size_t i = 0; i < matches->count; i++)
		if (slots[i].symbol)
			offer_stub(slots[i].symbol, starts[i], matches->addresses[i] + 1, strings,
				   matches);
}
